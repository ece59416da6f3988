// A store in a temporary folder, with uploads and answers as text.
//
// With PYRO_TEST_POSTGRES_URL, PYRO_TEST_S3_BUCKET and AWS's variables it is two nodes of a new
// cluster instead. That empties the database.
#pragma once

#include "query/query.h"
#include "store/intake.h"
#include "store/limits.h"
#include "store/upkeep.h"

/** The type of what put() uploads. */
#define TEST_TYPE "cpu:samples:count::"
#define TEST_TENANT "anonymous"

/** The store's clock. test_store_init() sets it to noon of a day in 2023. */
extern _Atomic int64_t test_now_ms;

struct test_store {
    struct store *store;
    struct store *other; // node, in a cluster
    struct store_options options;
    char path[256];
    struct log log;
    struct buf logged; // warnings and errors, a line each
    struct arena arena;
};

/** Makes the folder for a zeroed `t`, and opens the store with `options`. */
void test_store_init(struct test_store *t, struct store_options options);

/** Closes the store, and removes its folder. */
void test_store_deinit(struct test_store *t);
void test_store_reopen(struct test_store *t);

/** Goes on with a cluster's other node. */
void test_store_swap(struct test_store *t);

#define TEST_STORE(name, ...)                                                                      \
    AUTO(test_store_deinit) struct test_store name = {0};                                          \
    test_store_init(&name, (struct store_options){.path = NULL, __VA_ARGS__})

/** Compacts all that there is, and applies the retention. Nothing else in a test does. */
void compact(struct test_store *t);

/** Returns how many of the store's files match a pattern. */
size_t count_files(struct test_store *t, const char *pattern);

/** Returns the path of a file in the store's folder. */
const char *path_in(struct test_store *t, const char *name);

/** Returns the labels of text such as "service_name=api,pod=a". */
struct series_labels labels_of(struct test_store *t, const char *text);

/** Returns labels in the form that labels_of() reads. */
const char *labels_text(struct test_store *t, struct series_labels labels);

/** These put a batch through one intake. After an error nothing is stored, nor `done` called. */
struct pyro_error *store_submit(struct store *store, const char *tenant,
                                const struct store_upload *uploads, size_t count,
                                store_done_fn *done, void *context);
struct pyro_error *store_write(struct store *store, const char *tenant,
                               const struct store_upload *uploads, size_t count);

/** Uploads folded stacks as TEST_TYPE. The text is also the body by which a retry is known. */
struct pyro_error *put(struct test_store *t, const char *labels, int64_t time_ms,
                       const char *stacks);

/** Uploads a profile with exactly these labels and no time. */
struct pyro_error *put_profile(struct test_store *t, const char *labels,
                               const struct pyro_profile *profile);

/** Returns the query for TEST_TYPE over all time. */
struct query query_of(struct test_store *t, const char *selector);

/** Returns the merge as sorted folded text. */
const char *merged_by(struct test_store *t, const struct query *query);
const char *merged(struct test_store *t, const char *selector);

/** Returns the items with a space after each but the last. */
const char *list_text(struct test_store *t, struct string_list list);

/** Returns a line "LABELS: TIME=VALUE ..." for each timeline. */
const char *timelines_text(struct test_store *t, const struct query *query,
                           struct timeline_options options);
