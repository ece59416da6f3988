// The services that Grafana's Profiles Drilldown and Alloy call besides queries and uploads.
// RecordingRulesService is absent, as it is from a Pyroscope that does not have it switched on.
#include "server/grafana.h"

#include "adhocprofiles/v1/adhocprofiles.pb-c.h"
#include "capabilities/v1/feature_flags.pb-c.h"
#include "debuginfo/v1alpha1/debuginfo.pb-c.h"
#include "settings/v1/setting.pb-c.h"

static struct pyro_error *get_feature_flags(void *context, struct rpc_call *call,
                                            const void *request)
{
    (void)context, (void)request;
    static const struct {
        char *name;
        bool is_enabled;
    } FLAGS[] = {
        {"pyroscopeRuler", false},
        {"pyroscopeRulerFunctions", false},
        {"utf8LabelNames", false},
        {"v2StorageLayer", true},
    };
    Capabilities__V1__GetFeatureFlagsResponse reply =
        CAPABILITIES__V1__GET_FEATURE_FLAGS_RESPONSE__INIT;
    reply.n_feature_flags = ARRAY_LEN(FLAGS);
    reply.feature_flags =
        message_list(&capabilities__v1__feature_flag__descriptor, ARRAY_LEN(FLAGS), &call->arena);
    if (!reply.feature_flags)
        return error_no_memory();
    for (size_t i = 0; i < ARRAY_LEN(FLAGS); i++) {
        reply.feature_flags[i]->name = FLAGS[i].name;
        reply.feature_flags[i]->enabled = FLAGS[i].is_enabled;
    }
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *decline_debug_file(void *context, struct rpc_call *call,
                                             const void *request)
{
    (void)context, (void)request;
    Debuginfo__V1alpha1__ShouldInitiateUploadResponse reply =
        DEBUGINFO__V1ALPHA1__SHOULD_INITIATE_UPLOAD_RESPONSE__INIT;
    reply.reason = "this server takes symbols from `pyrometer upload --symbols`";
    return rpc_reply(call, &reply.base);
}

// It carries a file, unlike the other requests of its lane, which are held to a small size.
static void upload_ad_hoc(struct server *server, struct http_request *request,
                          struct http_response *response)
{
    static const struct rpc_method METHOD = {&adhocprofiles__v1__upload_request__descriptor,
                                             grafana_upload_ad_hoc};
    rpc_serve(&METHOD, server, server->max_decoded_bytes, request, response);
}

static void refuse_source_view(struct server *server, struct http_request *request,
                               struct http_response *response)
{
    (void)server, (void)request;
    http_fail(response, 501, "this server does not fetch source code from GitHub");
}

#define VCS_ROUTE(method)                                                                          \
    {                                                                                              \
        "POST", "/vcs.v1.VCSService/" method, HTTP_LANE_READ, refuse_source_view                   \
    }

// All in the lane of queries need only the right to read, even those that store something: Grafana
// makes every call with its data source's credential. What they store is bounded, and no query
// depends on it.
const struct route grafana_routes[] = {
    RPC_ROUTE("/settings.v1.SettingsService/Get", HTTP_LANE_READ,
              settings__v1__get_settings_request, grafana_get_settings),
    RPC_ROUTE("/settings.v1.SettingsService/Set", HTTP_LANE_READ,
              settings__v1__set_settings_request, grafana_set_setting),
    RPC_ROUTE("/settings.v1.SettingsService/Delete", HTTP_LANE_READ,
              settings__v1__delete_settings_request, grafana_delete_setting),
    RPC_ROUTE("/capabilities.v1.FeatureFlagsService/GetFeatureFlags", HTTP_LANE_READ,
              capabilities__v1__get_feature_flags_request, get_feature_flags),
    {"POST", "/adhocprofiles.v1.AdHocProfileService/Upload", HTTP_LANE_READ, upload_ad_hoc},
    RPC_ROUTE("/adhocprofiles.v1.AdHocProfileService/Get", HTTP_LANE_READ,
              adhocprofiles__v1__get_request, grafana_get_ad_hoc),
    RPC_ROUTE("/adhocprofiles.v1.AdHocProfileService/Diff", HTTP_LANE_READ,
              adhocprofiles__v1__diff_request, grafana_diff_ad_hoc),
    RPC_ROUTE("/debuginfo.v1alpha1.DebuginfoService/ShouldInitiateUpload", HTTP_LANE_WRITE,
              debuginfo__v1alpha1__should_initiate_upload_request, decline_debug_file),
    VCS_ROUTE("GithubApp"),
    VCS_ROUTE("GithubLogin"),
    VCS_ROUTE("GithubRefresh"),
    VCS_ROUTE("GetFile"),
    VCS_ROUTE("GetCommit"),
    VCS_ROUTE("GetCommits"),
    {0},
};
