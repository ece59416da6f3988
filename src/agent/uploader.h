// Delivers Push requests in the background. Whatever the server does, a caller never waits:
// requests queue up to a bound and are tried again, and trouble is logged once rather than for
// each.
#pragma once

#include "agent/remote.h"
#include "base/buf.h"
#include "base/log.h"

struct uploader_options {
    struct remote_options server;
    uint32_t max_threads; // more than one start only when there is a backlog
    int64_t request_timeout_ns;
};

struct uploader;

/** Checks the options. It starts no thread until there is something to send. */
struct pyro_error *uploader_create(const struct uploader_options *options, const struct log *log,
                                   struct uploader **out);

/** Gives up on whatever has not been delivered. */
void uploader_destroy(struct uploader *uploader);

/** Returns the server's URL, without any password. */
const char *uploader_url(const struct uploader *uploader);

/** Queues a request, taking the content of `body`. A full queue drops its oldest. */
void uploader_send(struct uploader *uploader, struct buf *body);

/** Tries what is queued at once, and waits until all is delivered, a try fails, or time is up. */
void uploader_flush(struct uploader *uploader, int64_t timeout_ns);
