// Uploads whose samples have labels, for the tests of filters and averages.
#pragma once

#include "support/stores.h"

#define IN_USE_TYPE "memory:inuse_space:bytes::"

struct test_upload {
    const char *labels; // such as "pod=a"
    int64_t time_ms, duration_ms;

    /** Lines of "root;leaf value", each perhaps followed by labels: "a;b 3 span_id=...,k=v". */
    const char *samples;
    bool is_in_use; // IN_USE_TYPE instead of TEST_TYPE
};

void put_upload(struct test_store *t, struct test_upload upload);

/** Returns the flame graph's tree as folded text in pre-order. */
const char *tree_text(struct test_store *t, const struct query *query);

#define STRINGS(...)                                                                               \
    ((struct string_list){(const char *[]){__VA_ARGS__},                                           \
                          ARRAY_LEN(((const char *[]){__VA_ARGS__}))})
