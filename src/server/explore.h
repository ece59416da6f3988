// Reads the messages that the calls of pyrometer.v1 have in common.
#pragma once

#include "pyrometer/v1/profile_service.pb-c.h"
#include "server/querier_select.h"

/** A missing `profiles` is the request's fault. `lens` may be NULL. */
struct pyro_error *explore_query(const struct server *server, struct rpc_call *rpc,
                                 const Pyrometer__V1__Profiles *profiles,
                                 const Pyrometer__V1__Lens *lens, struct query *out);
