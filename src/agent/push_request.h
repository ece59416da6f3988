// The body of a call to push.v1.PusherService/Push, which Pyroscope takes too.
#pragma once

#include "agent/tags.h"
#include "base/buf.h"

#define PUSH_PATH "/push.v1.PusherService/Push"

/**
 * Adds a profile to a request, taking the content of `pprof`. `name` is its backend's, and
 * `session_id` is 16 hex digits that tell this process from others with the same tags.
 */
struct pyro_error *push_request_add(struct buf *request, const char *name, const struct tags *tags,
                                    const char *session_id, struct buf *pprof);
