// AdHocProfileService: shows a file that someone drops on Profiles Drilldown. It is kept for a
// while, so that they can pick another of its sample types, but joins no series.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "adhocprofiles/v1/adhocprofiles.pb-c.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/utf8.h"
#include "format/format.h"
#include "format/gzip.h"
#include "server/flamebearer.h"
#include "server/grafana.h"
#include "server/upload.h"
#include "store/shelf.h"

enum {
    MAX_KEPT = 16, // of one tenant; the oldest makes room
    MAX_NAME_BYTES = 1024,
};

// The document is named by the id, and its value is the name of the file.
struct view {
    struct document document;
    struct buf file;
    const char *sample_type; // "" for the file's default
    int64_t max_nodes;
};

static void view_deinit(struct view *view)
{
    buf_deinit(&view->file);
}

static struct shelf files_of(const struct server *server, const struct rpc_call *call)
{
    return (struct shelf){server->store, {call->http->tenant, "ad hoc profile"}};
}

// format_read() would inflate to its own, much higher limit.
static struct pyro_error *inflate_file(const struct server *server, const struct buf *file,
                                       struct buf *out)
{
    TRY(upload_inflate(file->data, file->len, server->max_decoded_bytes, out));
    return gzip_detect(out->data, out->len) ? error_new(PYRO_ERROR_INVALID, "it is gzipped twice")
                                            : NULL;
}

static struct pyro_error *write_graph(const struct pyro_profile *profile, size_t column,
                                      int64_t max_nodes, struct buf *out)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    struct value_type type = profile->types.items[column];
    struct flamebearer reply = {.metadata =
                                    flamebearer_metadata_of(profile_string(profile, type.type),
                                                            profile_string(profile, type.unit))};
    TRY(call_tree_of_profile(&tree, profile, column));
    TRY(flame_graph_of_tree(&tree, max_nodes, &arena, &reply.graph));
    return flamebearer_write(&reply, out);
}

static struct pyro_error *reply_with(const struct server *server, struct rpc_call *call,
                                     const struct view *view)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    AUTO(buf_deinit) struct buf content = {0};
    AUTO(buf_deinit) struct buf graph = {0};
    size_t column;
    TRY(inflate_file(server, &view->file, &content));
    TRY(format_read(content.data, content.len, &profile));
    TRY(format_pick_column(profile, *view->sample_type ? view->sample_type : NULL, &column));
    TRY(write_graph(profile, column, view->max_nodes ?: server->default_max_nodes, &graph));

    Adhocprofiles__V1__GetResponse reply = ADHOCPROFILES__V1__GET_RESPONSE__INIT;
    reply.n_profile_types = profile->types.len;
    reply.profile_types = arena_array(&call->arena, char *, profile->types.len);
    reply.flamebearer_profile = (char *)buf_str(&graph);
    if (!reply.profile_types || graph.failed)
        return error_no_memory();
    for (size_t i = 0; i < profile->types.len; i++)
        reply.profile_types[i] = (char *)profile_string(profile, profile->types.items[i].type);
    reply.profile_type = reply.profile_types[column];
    reply.id = (char *)view->document.name;
    reply.name = (char *)view->document.value;
    reply.uploaded_at = view->document.time_ms;
    return rpc_reply(call, &reply.base);
}

// A file of a kind that we cannot read, or a type that it lacks, is the request's fault.
static struct pyro_error *show(const struct server *server, struct rpc_call *call,
                               const struct view *view)
{
    AUTO(error_release) struct pyro_error *error = reply_with(server, call, view);
    if (!error || pyro_error_code(error) == PYRO_ERROR_NO_MEMORY)
        return TAKE(error);
    return error_new(PYRO_ERROR_INVALID, "%s: %s", (const char *)view->document.value,
                     pyro_error_message(error));
}

static struct pyro_error *keep(const struct server *server, struct rpc_call *call,
                               const struct view *view)
{
    AUTO(shelf_deinit) struct shelf shelf = files_of(server, call);
    AUTO(vec_deinit) document_list kept = {0};
    TRY(shelf_put(&shelf, view->document, view->file.data));
    TRY(shelf_list(&shelf, &kept));
    for (size_t i = 0; i + MAX_KEPT < kept.len; i++)
        TRY(shelf_remove(&shelf, kept.items[i].name));
    return NULL;
}

struct pyro_error *grafana_upload_ad_hoc(void *context, struct rpc_call *call, const void *message)
{
    const Adhocprofiles__V1__UploadRequest *request = message;
    size_t name_len = strlen(request->name);
    if (name_len > MAX_NAME_BYTES || !utf8_valid(request->name, name_len))
        return error_new(PYRO_ERROR_INVALID, "the name must be UTF-8 of at most %d bytes",
                         MAX_NAME_BYTES);
    AUTO(view_deinit) struct view view = {.sample_type = "", .max_nodes = request->max_nodes};
    if (!*request->profile || !base64_decode(request->profile, &view.file))
        return error_new(PYRO_ERROR_INVALID, "the profile is missing, or not in base64");
    TRY(buf_error(&view.file));

    char id[33];
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(view.file.data, view.file.len, XXH3_64bits(request->name, name_len));
    snprintf(id, sizeof id, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    view.document = (struct document){id, request->name, name_len, clock_wall_ns() / NS_PER_MS,
                                      .blob_len = view.file.len};
    TRY(show(context, call, &view)); // first, as only what can be shown is kept
    return keep(context, call, &view);
}

struct pyro_error *grafana_get_ad_hoc(void *context, struct rpc_call *call, const void *message)
{
    const Adhocprofiles__V1__GetRequest *request = message;
    AUTO(shelf_deinit) struct shelf shelf = files_of(context, call);
    AUTO(view_deinit)
    struct view view = {.sample_type = request->profile_type, .max_nodes = request->max_nodes};
    TRY(shelf_find(&shelf, request->id, &view.document));
    if (!view.document.name)
        return error_new(ERROR_ABSENT,
                         "there is no such profile; only the last %d are kept, so "
                         "upload it again",
                         MAX_KEPT);
    uint8_t *room = buf_reserve(&view.file, view.document.blob_len);
    if (!room)
        return error_no_memory();
    view.file.len = view.document.blob_len;
    TRY(error_advise(shelf_read_blob(&shelf, &view.document, 0, room, view.file.len),
                     "upload the profile again"));
    return show(context, call, &view);
}
