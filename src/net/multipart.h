// Bodies of type multipart/form-data.
#pragma once

#include "base/error.h"

#define MULTIPART_MAX_PARTS 16

struct form_part {
    char name[64];       // cut if it is longer
    const uint8_t *data; // within the body
    size_t len;
};

struct form {
    struct form_part parts[MULTIPART_MAX_PARTS];
    size_t count;
};

/** Splits a body at the boundary that `content_type` names. Bad input is PYRO_ERROR_CORRUPT. */
struct pyro_error *multipart_read(const char *content_type, const void *body, size_t len,
                                  struct form *out);

/** Returns the first part of this name, or NULL. */
const struct form_part *form_find(const struct form *form, const char *name);
