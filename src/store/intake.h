// The way into the store for the profiles of one request or one scrape. Each is checked and encoded
// as it is added, so the caller needs to hold only one at a time.
//
//     AUTO(intake_deinit) struct intake intake = {store, tenant};
//     TRY(intake_add(&intake, &first)); // returning here stores nothing; going on keeps the rest
//     TRY(intake_add(&intake, &second));
//     return intake_commit(&intake);
//
// Threads: one at a time for each intake.
#pragma once

#include "store/store.h"

struct intake {
    struct store *store;
    const char *tenant;
    struct batch *batch; // starts as NULL
};

/**
 * Applies the rules of docs/uploading.md to a profile, and adds it. Nothing that `upload` points to
 * is used after the call. An error leaves out this profile alone, and has been counted:
 * PYRO_ERROR_INVALID and PYRO_ERROR_LIMIT blame the profile, ERROR_EXHAUSTED means that the tenant
 * has too many series, and PYRO_ERROR_UNAVAILABLE that the disk is behind.
 */
struct pyro_error *intake_add(struct intake *intake, const struct store_upload *upload);

/** Counts and logs a profile that could not even be read, and returns `why`. NULL gives NULL. */
struct pyro_error *intake_refuse(const struct intake *intake, struct pyro_error *why);

/**
 * Stores all that was added, or with PYRO_ERROR_UNAVAILABLE none of it. On success it is durable
 * and in every later query. The intake is then empty.
 */
struct pyro_error *intake_commit(struct intake *intake);

/** The same without waiting. `done` is called once, perhaps before this returns. */
void intake_submit(struct intake *intake, store_done_fn *done, void *context);

/** Discards what was not committed. */
void intake_deinit(struct intake *intake);
