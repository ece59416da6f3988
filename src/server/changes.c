// ChangeService: deploys and annotations, baselines, and what changed.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "query/deploys.h"
#include "query/selector.h"
#include "server/explanation.h"
#include "server/explore.h"
#include "store/shelf.h"

enum {
    MOST_ANNOTATIONS = 10000,
    MOST_TEXT_BYTES = 1024
};

// A document's value is the service, a NUL and the text.
static struct shelf annotations_of(const struct server *server, const struct rpc_call *rpc)
{
    return (struct shelf){server->store, {rpc->http->tenant, "annotation"}};
}

static struct pyro_error *list_annotations(struct shelf *shelf, const struct query *query,
                                           Pyrometer__V1__ListEventsResponse *reply)
{
    AUTO(selector_deinit) struct selector selector = {0};
    TRY(selector_parse(&selector, *query->selectors));
    const char *service = selector_demands(&selector, LABEL_SERVICE);
    AUTO(vec_deinit) document_list stored = {0};
    TRY(shelf_list(shelf, &stored));
    reply->annotations =
        message_list(&pyrometer__v1__annotation__descriptor, stored.len, &shelf->arena);
    if (!reply->annotations)
        return error_no_memory();
    vec_each (document, &stored) {
        char *own = (char *)document->value;
        if (document->time_ms < query->start_ms || document->time_ms > query->end_ms ||
            strlen(own) == document->len || (service && *own && strcmp(own, service) != 0))
            continue;
        Pyrometer__V1__Annotation *annotation = reply->annotations[reply->n_annotations++];
        *annotation = (Pyrometer__V1__Annotation){annotation->base, (char *)document->name,
                                                  document->time_ms, own, strchr(own, 0) + 1};
    }
    return NULL;
}

static struct pyro_error *list_events(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    struct query query;
    struct deploy_list deploys;
    TRY(explore_query(server, rpc, message, NULL, &query));
    TRY(query_deploys(server->store, &query, &rpc->arena, &deploys));
    Pyrometer__V1__ListEventsResponse reply = PYROMETER__V1__LIST_EVENTS_RESPONSE__INIT;
    reply.n_deploys = deploys.len;
    if (!(reply.deploys =
              message_list(&pyrometer__v1__deploy__descriptor, deploys.len, &rpc->arena)))
        return error_no_memory();
    for (size_t i = 0; i < deploys.len; i++) {
        const struct deploy *deploy = &deploys.items[i];
        *reply.deploys[i] =
            (Pyrometer__V1__Deploy){reply.deploys[i]->base, deploy->time_ms, (char *)deploy->label,
                                    (char *)deploy->from, (char *)deploy->to};
    }
    AUTO(shelf_deinit) struct shelf shelf = annotations_of(server, rpc);
    TRY(list_annotations(&shelf, &query, &reply));
    return rpc_reply(rpc, &reply.base);
}

// Its id is a hash of all that it says, so a retry adds nothing.
static struct pyro_error *annotate(void *context, struct rpc_call *rpc, const void *message)
{
    Pyrometer__V1__Annotation note = *(const Pyrometer__V1__Annotation *)message;
    AUTO(buf_deinit) struct buf value = {0};
    buf_printf(&value, "%s%c%s", note.service, 0, note.text);
    TRY(buf_error(&value));
    if (!*note.text || value.len > MOST_TEXT_BYTES || !utf8_valid(note.text, strlen(note.text)) ||
        !utf8_valid(note.service, strlen(note.service)))
        return error_new(PYRO_ERROR_INVALID,
                         "an annotation needs a text, in UTF-8 and under %d bytes with its service",
                         MOST_TEXT_BYTES);
    if (note.time && note.time < INT64_C(1) << 36)
        return error_new(PYRO_ERROR_INVALID, "give the time in milliseconds since 1970");
    note.time = note.time ?: clock_wall_ns() / NS_PER_MS;
    char id[17];
    snprintf(id, sizeof id, "%016" PRIx64,
             XXH3_64bits_withSeed(value.data, value.len, (uint64_t)note.time));
    note.id = id;

    AUTO(shelf_deinit) struct shelf shelf = annotations_of(context, rpc);
    AUTO(vec_deinit) document_list stored = {0};
    shelf_hold(&shelf);
    TRY(shelf_list(&shelf, &stored));
    if (stored.len >= MOST_ANNOTATIONS)
        return error_new(ERROR_EXHAUSTED, "a tenant may have at most %d annotations; delete some",
                         MOST_ANNOTATIONS);
    TRY(shelf_put(&shelf, (struct document){id, value.data, value.len, note.time}, NULL));
    return rpc_reply(rpc, &note.base);
}

static struct pyro_error *delete_annotation(void *context, struct rpc_call *rpc,
                                            const void *message)
{
    const Pyrometer__V1__Annotation *note = message;
    if (!*note->id)
        return error_new(PYRO_ERROR_INVALID, "the request has no id");
    AUTO(shelf_deinit) struct shelf shelf = annotations_of(context, rpc);
    TRY(shelf_remove(&shelf, note->id));
    return rpc_reply(rpc, &note->base);
}

static struct pyro_error *choose_baseline(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__ChooseBaselineRequest *request = message;
    struct query query;
    struct window windows[SIDES];
    TRY(explore_query(server, rpc, request->profiles, NULL, &query));
    TRY(change_choose_windows(server->store, &query, request->at, &rpc->arena, windows));
    Pyrometer__V1__Profiles sides[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        sides[side] = *request->profiles;
        sides[side].label_selector = (char *)windows[side].selector;
        sides[side].start = windows[side].start_ms;
        sides[side].end = windows[side].end_ms;
    }
    Pyrometer__V1__Comparison reply = PYROMETER__V1__COMPARISON__INIT;
    reply.before = &sides[BEFORE];
    reply.after = &sides[AFTER];
    return rpc_reply(rpc, &reply.base);
}

static struct pyro_error *explain(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__Comparison *request = message;
    struct query queries[SIDES];
    TRY(error_wrap(explore_query(server, rpc, request->before, NULL, &queries[BEFORE]), "before"));
    TRY(error_wrap(explore_query(server, rpc, request->after, NULL, &queries[AFTER]), "after"));
    struct change change;
    TRY(change_of_queries(server->store, queries,
                          (double[]){request->requests_before, request->requests_after},
                          &rpc->arena, &change));
    Pyrometer__V1__Explanation reply;
    TRY(explanation_of(&change, &rpc->arena, &reply));
    return rpc_reply(rpc, &reply.base);
}

#define CHANGE_ROUTE(method, lane, request_type, run)                                              \
    RPC_ROUTE("/pyrometer.v1.ChangeService/" method, lane, request_type, run)

const struct route change_routes[] = {
    CHANGE_ROUTE("ListEvents", HTTP_LANE_READ, pyrometer__v1__profiles, list_events),
    CHANGE_ROUTE("Annotate", HTTP_LANE_WRITE, pyrometer__v1__annotation, annotate),
    CHANGE_ROUTE("DeleteAnnotation", HTTP_LANE_WRITE, pyrometer__v1__annotation, delete_annotation),
    CHANGE_ROUTE("ChooseBaseline", HTTP_LANE_READ, pyrometer__v1__choose_baseline_request,
                 choose_baseline),
    CHANGE_ROUTE("Explain", HTTP_LANE_READ, pyrometer__v1__comparison, explain),
    {0},
};
