// Delivers Push requests in the background. Whatever the server does, a caller never waits:
// requests queue up to a bound and are tried again, and trouble is logged once rather than for
// each. Its threads have descriptors of their own, so their messages wait for a caller to log them.
#pragma once

#include <semaphore.h>

#include "agent/remote.h"
#include "base/log.h"

struct uploader_options {
    struct remote_options server;
    uint32_t max_threads; // more than one start only when there is a backlog
    int64_t request_timeout_ns;
};

struct uploader;

/**
 * Checks the options. It starts no thread until there is something to send. `has_messages` is
 * posted whenever uploader_log() has something to write.
 */
struct pyro_error *uploader_create(const struct uploader_options *options, sem_t *has_messages,
                                   struct uploader **out);

/** The uploader must be new or finished. NULL is allowed. */
void uploader_destroy(struct uploader *uploader);

/** Returns the server's URL, without any password. */
const char *uploader_url(const struct uploader *uploader);

/** Queues a request, taking the content of `body`. A full queue drops its oldest. */
void uploader_send(struct uploader *uploader, struct buf *body);

/** Writes the messages that are waiting. */
void uploader_log(struct uploader *uploader, const struct log *log);

/**
 * Tries what is queued at once, until all is delivered, a try fails, or time is up. It then gives
 * up on the rest, and is as new. The error says what has been lost since it was last new.
 */
struct pyro_error *uploader_finish(struct uploader *uploader, int64_t timeout_ns);

/** To be called around fork(). In the child it is as new, and leaves the parent's connections be.
 */
void uploader_before_fork(struct uploader *uploader);
void uploader_after_fork(struct uploader *uploader, bool is_child);
