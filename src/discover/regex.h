// Regular expressions that match a whole text, with bounded effort.
//
// Threads: one at a time.
#pragma once

#include "base/error.h"

struct regex;

struct pyro_error *regex_create(const char *pattern, struct regex **out);

/** Accepts NULL. */
void regex_destroy(struct regex *regex);
DEFINE_RELEASE(regex_release, struct regex, regex_destroy)

/** Too much backtracking is PYRO_ERROR_LIMIT. */
struct pyro_error *regex_matches(struct regex *regex, const char *text, bool *out);

/** After a match: the length and the place of what a group, by number or name, took. 0 if none. */
size_t regex_group(const struct regex *regex, const char *name, size_t *start);
