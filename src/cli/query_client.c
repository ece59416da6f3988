#include "cli/query_client.h"

#include <jansson.h>
#include <string.h>

#include "base/clock.h"
#include "format/bounds.h"
#include "format/pprof.h"
#include "net/http.h"
#include "net/message.h"
#include "profile/series_labels.h"
#include "querier/v1/querier.pb-c.h"

#define QUERIER "/querier.v1.QuerierService/"
#define PROFILES "/pyrometer.v1.ProfileService/"
#define TIMEOUT_NS (600 * NS_PER_SEC) // for a server that hangs; it limits its own queries
#define COMMAND_TIMEOUT_NS NS_PER_DAY

void query_client_deinit(struct query_client *client)
{
    remote_link_deinit(&client->link);
    remote_server_deinit(&client->remote);
    arena_deinit(&client->results);
    intern_deinit(&client->warned);
}

static const char *remedy_for(int status)
{
    if (status == 401)
        return "; give a valid --auth-token, or --basic-auth-user and --basic-auth-password";
    if (status == 403)
        return "; check that the credentials have that right, and --tenant-id";
    bool is_elsewhere = status == 404 || status == 405 || status / 100 == 3;
    return is_elsewhere ? "; check that --server-address is a Pyrometer server, with any sub-path"
                        : "";
}

// A proxy's page of HTML would say nothing in one line, so only our own messages are quoted.
static struct pyro_error *refusal(const struct remote_server *remote, int status, struct buf *reply)
{
    json_auto_t *body = json_loads(buf_str(reply), 0, NULL);
    const char *reason = json_string_value(json_object_get(body, "message"));
    if (status == 400 && reason)
        return error_new(PYRO_ERROR_INVALID, "%s", reason);
    return error_new(PYRO_ERROR_OTHER, "%s answered %d%s%s%s", remote->shown_url, status,
                     reason ? ": " : "", reason ?: "", remedy_for(status));
}

static struct pyro_error *exchange(struct query_client *client,
                                   const struct remote_request *request, struct buf *reply)
{
    int status = 0;
    AUTO(error_release)
    struct pyro_error *error = remote_post(&client->remote, &client->link, request, reply, &status);
    if (!error)
        return NULL;
    if (status >= 300)
        return refusal(&client->remote, status, reply);
    return error_advise(error_wrap(TAKE(error), "no answer from %s", client->remote.shown_url),
                        "check that the server is running, and --server-address");
}

static void pass_on_warnings(struct query_client *client, const char *head)
{
    static const char start[] = "\n" HTTP_WARNING_HEADER ": ";
    while ((head = strcasestr(head, start))) {
        head += strlen(start);
        size_t len = strcspn(head, "\r\n"), known = intern_count(&client->warned);
        if (intern_add(&client->warned, head, len) >= known)
            log_warn(client->log, "%.*s", (int)len, head);
    }
}

static struct pyro_error *post(struct query_client *client, const char *path,
                               const ProtobufCMessage *message, struct buf *reply)
{
    AUTO(buf_deinit) struct buf body = {0};
    message_write_proto(message, &body);
    TRY(buf_error(&body));
    AUTO(buf_deinit) struct buf head = {0};
    struct remote_request request = {path, &body, TIMEOUT_NS, .reply_limit = FORMAT_MAX_BYTES,
                                     &head};
    TRY(exchange(client, &request, reply));
    pass_on_warnings(client, buf_str(&head));
    return NULL;
}

struct pyro_error *send_command(struct query_client *client, const char *path)
{
    AUTO(buf_deinit) struct buf reply = {0};
    const struct buf nothing = {0};
    return exchange(client, &(struct remote_request){path, &nothing, COMMAND_TIMEOUT_NS}, &reply);
}

static struct pyro_error *unreadable(const struct query_client *client, struct pyro_error *fault)
{
    AUTO(error_release) struct pyro_error *cause = fault;
    if (!cause)
        return NULL;
    return error_new(PYRO_ERROR_CORRUPT, "the reply from %s is unreadable: %s%s",
                     client->remote.shown_url, pyro_error_message(cause), remedy_for(404));
}

static struct pyro_error *call(struct query_client *client, const char *path,
                               const ProtobufCMessage *request,
                               const ProtobufCMessageDescriptor *reply_type, ProtobufCMessage **out)
{
    AUTO(buf_deinit) struct buf reply = {0};
    TRY(post(client, path, request, &reply));
    return unreadable(client, message_read_proto(reply_type, reply.data, reply.len,
                                                 FORMAT_MAX_BYTES, &client->results, out));
}

// The server's ranges include their end.
#define SET_RANGE(request, scope)                                                                  \
    ((request).start = (scope)->from_ms, (request).end = (scope)->until_ms - 1)
#define SET_LIST_SCOPE(request, scope)                                                             \
    ((request).matchers = (char **)&(scope)->selector, (request).n_matchers = 1,                   \
     SET_RANGE(request, scope))
#define SET_MERGE_SCOPE(request, scope)                                                            \
    ((request).profile_typeid = (char *)(scope)->type_id,                                          \
     (request).label_selector = (char *)(scope)->selector, SET_RANGE(request, scope))

static char *value_in(const Types__V1__Labels *set, const char *name)
{
    for (size_t i = 0; i < set->n_labels; i++)
        if (!strcmp(set->labels[i]->name, name))
            return set->labels[i]->value;
    return (char *)"";
}

static int compare_sets(const void *left, const void *right)
{
    const Types__V1__Labels *a = *(Types__V1__Labels *const *)left,
                            *b = *(Types__V1__Labels *const *)right;
    return strcmp(value_in(a, LABEL_SERVICE), value_in(b, LABEL_SERVICE))
               ?: strcmp(value_in(a, LABEL_PROFILE_TYPE), value_in(b, LABEL_PROFILE_TYPE));
}

static struct pyro_error *group_by_service(Types__V1__Labels **sets, size_t count,
                                           struct arena *arena, struct service_list *out)
{
    *out = (struct service_list){arena_array(arena, struct service_types, count)};
    char **ids = arena_array(arena, char *, count);
    if (!out->items || !ids)
        return error_no_memory();
    if (count)
        qsort(sets, count, sizeof(Types__V1__Labels *), compare_sets);
    for (size_t i = 0; i < count; i++) {
        char *service = value_in(sets[i], LABEL_SERVICE);
        if (!i || strcmp(service, out->items[out->len - 1].service) != 0)
            out->items[out->len++] = (struct service_types){service, {&ids[i]}};
        ids[i] = value_in(sets[i], LABEL_PROFILE_TYPE);
        out->items[out->len - 1].type_ids.len++;
    }
    return NULL;
}

struct pyro_error *fetch_services(struct query_client *client, const struct query_scope *scope,
                                  struct service_list *out)
{
    const char *labels[] = {LABEL_SERVICE, LABEL_PROFILE_TYPE};
    Querier__V1__SeriesRequest request = QUERIER__V1__SERIES_REQUEST__INIT;
    SET_LIST_SCOPE(request, scope);
    request.label_names = (char **)labels;
    request.n_label_names = ARRAY_LEN(labels);
    ProtobufCMessage *message;
    TRY(call(client, QUERIER "Series", &request.base, &querier__v1__series_response__descriptor,
             &message));
    Querier__V1__SeriesResponse *reply = (Querier__V1__SeriesResponse *)message;
    return group_by_service(reply->labels_set, reply->n_labels_set, &client->results, out);
}

static struct pyro_error *call_for_names(struct query_client *client, const char *path,
                                         const ProtobufCMessage *request, struct name_list *out)
{
    ProtobufCMessage *message;
    TRY(call(client, path, request, &querier__v1__names_response__descriptor, &message));
    const Querier__V1__NamesResponse *reply = (Querier__V1__NamesResponse *)message;
    *out = (struct name_list){reply->names, reply->n_names};
    return NULL;
}

struct pyro_error *fetch_label_names(struct query_client *client, const struct query_scope *scope,
                                     struct name_list *out)
{
    Querier__V1__LabelNamesRequest request = QUERIER__V1__LABEL_NAMES_REQUEST__INIT;
    SET_LIST_SCOPE(request, scope);
    return call_for_names(client, QUERIER "LabelNames", &request.base, out);
}

struct pyro_error *fetch_label_values(struct query_client *client, const struct query_scope *scope,
                                      const char *label, struct name_list *out)
{
    Querier__V1__LabelValuesRequest request = QUERIER__V1__LABEL_VALUES_REQUEST__INIT;
    SET_LIST_SCOPE(request, scope);
    request.name = (char *)label;
    return call_for_names(client, QUERIER "LabelValues", &request.base, out);
}

struct pyro_error *fetch_top(struct query_client *client, const struct query_scope *scope,
                             int64_t limit, top_reply **out)
{
    Pyrometer__V1__SelectTopFunctionsRequest request =
        PYROMETER__V1__SELECT_TOP_FUNCTIONS_REQUEST__INIT;
    SET_MERGE_SCOPE(request, scope);
    request.limit = limit;
    ProtobufCMessage *message;
    TRY(call(client, PROFILES "SelectTopFunctions", &request.base,
             &pyrometer__v1__select_top_functions_response__descriptor, &message));
    *out = (top_reply *)message;
    return NULL;
}

struct pyro_error *fetch_profile(struct query_client *client, const struct query_scope *scope,
                                 struct pyro_profile **out)
{
    Querier__V1__SelectMergeProfileRequest request =
        QUERIER__V1__SELECT_MERGE_PROFILE_REQUEST__INIT;
    SET_MERGE_SCOPE(request, scope);
    AUTO(buf_deinit) struct buf reply = {0};
    TRY(post(client, PROFILES "SelectMergeProfile", &request.base, &reply));
    *out = NULL;
    return reply.len ? unreadable(client, pprof_read(reply.data, reply.len, out)) : NULL;
}

struct pyro_error *fetch_explanation(struct query_client *client, const struct query_scope *before,
                                     const struct query_scope *after, const double requests[2],
                                     Pyrometer__V1__Explanation *out)
{
    Pyrometer__V1__Profiles sides[] = {PYROMETER__V1__PROFILES__INIT,
                                       PYROMETER__V1__PROFILES__INIT};
    SET_MERGE_SCOPE(sides[0], before);
    SET_MERGE_SCOPE(sides[1], after);
    Pyrometer__V1__Comparison request = PYROMETER__V1__COMPARISON__INIT;
    request.before = &sides[0];
    request.after = &sides[1];
    request.requests_before = requests[0];
    request.requests_after = requests[1];
    ProtobufCMessage *message;
    TRY(call(client, "/pyrometer.v1.ChangeService/Explain", &request.base,
             &pyrometer__v1__explanation__descriptor, &message));
    *out = *(Pyrometer__V1__Explanation *)message;
    return NULL;
}
