// The body of a call to push.v1.PusherService/Push, which Pyroscope takes too.
#pragma once

#include "agent/tags.h"
#include "base/buf.h"
#include "profile/profile.h"

#define PUSH_PATH "/push.v1.PusherService/Push"

/** Appends a request that carries one profile. `name` is its backend's. */
struct pyro_error *push_request_write(const char *name, const struct tags *tags,
                                      const struct pyro_profile *profile, struct buf *out);
