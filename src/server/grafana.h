// The methods behind grafana.c's routes. Their context is the server.
#pragma once

#include "server/route.h"

struct pyro_error *grafana_get_settings(void *context, struct rpc_call *call, const void *request);
struct pyro_error *grafana_set_setting(void *context, struct rpc_call *call, const void *request);
struct pyro_error *grafana_delete_setting(void *context, struct rpc_call *call,
                                          const void *request);

struct pyro_error *grafana_upload_ad_hoc(void *context, struct rpc_call *call, const void *request);
struct pyro_error *grafana_get_ad_hoc(void *context, struct rpc_call *call, const void *request);
struct pyro_error *grafana_diff_ad_hoc(void *context, struct rpc_call *call, const void *request);
