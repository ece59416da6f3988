// Building uploads with labels on their samples, and reading back the series that they made.
#pragma once

#include "support/stores.h"

/** Returns a line for each series, with the labels of these names, or with all if there are none.
 */
const char *series_text(struct test_store *t, const char *const *names, size_t count);

/** Adds a sample of one frame. A label without a value is a numeric one. */
void add_sample(struct test_store *t, struct pyro_profile *profile, const char *frame,
                const char *labels, const int64_t *values);

const char *repeated(struct test_store *t, const char *text, size_t count);
