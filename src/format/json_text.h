// JSON files as people save them, and the members of their objects.
#pragma once

#include <jansson.h>

#include "base/error.h"

/** Takes what text_decode() does. Bad input is PYRO_ERROR_CORRUPT, with the line. */
struct pyro_error *json_text_load(const void *data, size_t len, json_t **out);

/** Returns "" for a member that is absent or is no string. */
const char *json_string_at(const json_t *object, const char *key);

struct pyro_error *json_array_at(const json_t *object, const char *key, const json_t **out);

/** A long double holds every 64-bit integer, which a double does not. What is no number is 0. */
long double json_exact_number(const json_t *number);
