// AdHocProfileService: shows a file that someone drops on Profiles Drilldown. It is kept for a
// while, so that they can pick another of its sample types or compare it, but joins no series.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "adhocprofiles/v1/adhocprofiles.pb-c.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/utf8.h"
#include "format/format.h"
#include "server/files.h"
#include "server/flamebearer.h"
#include "server/grafana.h"
#include "store/shelf.h"

enum {
    MAX_KEPT = 16, // of one tenant; the oldest makes room
    MAX_NAME_BYTES = 1024,
    MAX_TYPES = 256, // a diff compares each with each
};

// The document is named by the id, and its value is the name of the file.
struct view {
    struct document document;
    struct buf file;
    struct pyro_profile *profile;
    struct call_tree tree; // of the type that is shown
};

static void view_deinit(struct view *view)
{
    buf_deinit(&view->file);
    profile_destroy(view->profile);
    call_tree_deinit(&view->tree);
}

static struct shelf files_of(const struct server *server, const struct rpc_call *call)
{
    return (struct shelf){server->store, {call->http->tenant, "ad hoc profile"}};
}

// A file of a kind that we cannot read, or a type that it lacks, is the request's fault.
static struct pyro_error *blame_file(const struct view *view, struct pyro_error *cause)
{
    AUTO(error_release) struct pyro_error *error = cause;
    if (!error || pyro_error_code(error) == PYRO_ERROR_NO_MEMORY)
        return TAKE(error);
    return error_new(PYRO_ERROR_INVALID, "%s: %s", (const char *)view->document.value,
                     pyro_error_message(error));
}

static struct pyro_error *parse(const struct server *server, struct view *view)
{
    TRY(blame_file(view,
                   server_read_file(server, view->file.data, view->file.len, &view->profile)));
    if (view->profile->types.len <= MAX_TYPES)
        return NULL;
    return blame_file(view, error_new(PYRO_ERROR_LIMIT, "it has over %d sample types", MAX_TYPES));
}

static struct pyro_error *load(const struct server *server, struct shelf *shelf, const char *id,
                               struct view *view)
{
    TRY(shelf_find(shelf, id, &view->document));
    if (!view->document.name)
        return error_new(ERROR_ABSENT,
                         "there is no such profile; only the last %d are kept, so upload it again",
                         MAX_KEPT);
    uint8_t *room = buf_reserve(&view->file, view->document.blob_len);
    if (!room)
        return error_no_memory();
    view->file.len = view->document.blob_len;
    TRY(error_advise(shelf_read_blob(shelf, &view->document, 0, room, view->file.len),
                     "upload the profile again"));
    return parse(server, view);
}

// Lists the sample types of a file that `other` has too.
static struct pyro_error *list_types(const struct view *view, const struct view *other,
                                     struct arena *arena, struct string_list *out)
{
    const struct pyro_profile *profile = view->profile;
    *out = (struct string_list){arena_array(arena, const char *, profile->types.len)};
    if (!out->items)
        return error_no_memory();
    vec_each (column, &profile->types) {
        const char *name = profile_string(profile, column->type);
        size_t found;
        AUTO(error_release)
        struct pyro_error *absent =
            other == view ? NULL : profile_find_column(other->profile, name, &found);
        if (!absent)
            out->items[out->len++] = name;
    }
    return out->len ? NULL : error_new(PYRO_ERROR_INVALID, "there is no sample type in common");
}

// Builds the tree of a sample type, and gives its unit.
static struct pyro_error *choose(struct view *view, const char *type, const char **unit)
{
    size_t column;
    TRY(blame_file(view, profile_find_column(view->profile, type, &column)));
    *unit = profile_string(view->profile, view->profile->types.items[column].unit);
    return call_tree_of_profile(&view->tree, view->profile, column);
}

/** What the replies share. It points into the views. */
struct drawing {
    struct string_list types;
    const char *type; // that is shown
    struct buf json;
};

static void drawing_deinit(struct drawing *drawing)
{
    buf_deinit(&drawing->json);
}

// Draws a diff if `right` is another view. Drilldown captions a graph that it did not ask a type
// for with the first type, whatever the file's default.
static struct pyro_error *draw(struct view *left, struct view *right, int64_t max_nodes,
                               struct arena *arena, struct drawing *drawing)
{
    TRY(list_types(left, right, arena, &drawing->types));
    const char *type = *drawing->type ? drawing->type : drawing->types.items[0], *unit = "";
    drawing->type = type;
    TRY(choose(left, type, &unit));
    struct flamebearer reply = {.is_diff = right != left,
                                .metadata = flamebearer_metadata_of(type, unit)};
    if (!reply.is_diff) {
        TRY(flame_graph_of_tree(&left->tree, max_nodes, arena, &reply.graph));
        return flamebearer_write(&reply, &drawing->json);
    }
    const char *right_unit = "";
    TRY(choose(right, type, &right_unit));
    if (strcmp(unit, right_unit) != 0)
        return error_new(PYRO_ERROR_INVALID, "the left side is in %s and the right side in %s",
                         unit, right_unit);
    TRY(flame_diff_of_trees(&left->tree, &right->tree, max_nodes, arena, &reply.graph));
    return flamebearer_write(&reply, &drawing->json);
}

static struct pyro_error *show(const struct server *server, struct rpc_call *call,
                               struct view *view, const char *type, int64_t max_nodes)
{
    AUTO(drawing_deinit) struct drawing drawing = {.type = type};
    TRY(draw(view, view, max_nodes ?: server->default_max_nodes, &call->arena, &drawing));
    Adhocprofiles__V1__GetResponse reply = ADHOCPROFILES__V1__GET_RESPONSE__INIT;
    reply.n_profile_types = drawing.types.len;
    reply.profile_types = (char **)drawing.types.items;
    reply.profile_type = (char *)drawing.type;
    reply.flamebearer_profile = (char *)buf_str(&drawing.json);
    reply.id = (char *)view->document.name;
    reply.name = (char *)view->document.value;
    reply.uploaded_at = view->document.time_ms;
    return buf_error(&drawing.json) ?: rpc_reply(call, &reply.base);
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
    AUTO(view_deinit) struct view view = {0};
    if (!*request->profile || !base64_decode(request->profile, &view.file))
        return error_new(PYRO_ERROR_INVALID, "the profile is missing, or not in base64");
    TRY(buf_error(&view.file));

    char id[33];
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(view.file.data, view.file.len, XXH3_64bits(request->name, name_len));
    snprintf(id, sizeof id, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    view.document = (struct document){id, request->name, name_len, clock_wall_ns() / NS_PER_MS,
                                      .blob_len = view.file.len};
    TRY(parse(context, &view));
    TRY(show(context, call, &view, "", request->max_nodes)); // only what can be shown is kept
    return keep(context, call, &view);
}

struct pyro_error *grafana_get_ad_hoc(void *context, struct rpc_call *call, const void *message)
{
    const Adhocprofiles__V1__GetRequest *request = message;
    AUTO(shelf_deinit) struct shelf shelf = files_of(context, call);
    AUTO(view_deinit) struct view view = {0};
    TRY(load(context, &shelf, request->id, &view));
    return show(context, call, &view, request->profile_type, request->max_nodes);
}

struct pyro_error *grafana_diff_ad_hoc(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Adhocprofiles__V1__DiffRequest *request = message;
    AUTO(shelf_deinit) struct shelf shelf = files_of(server, call);
    AUTO(view_deinit) struct view left = {0}, right = {0};
    TRY(error_wrap(load(server, &shelf, request->left_id, &left), "left"));
    TRY(error_wrap(load(server, &shelf, request->right_id, &right), "right"));
    AUTO(drawing_deinit) struct drawing drawing = {.type = request->profile_type};
    TRY(draw(&left, &right, request->max_nodes ?: server->default_max_nodes, &call->arena,
             &drawing));
    Adhocprofiles__V1__DiffResponse reply = ADHOCPROFILES__V1__DIFF_RESPONSE__INIT;
    reply.n_profile_types = drawing.types.len;
    reply.profile_types = (char **)drawing.types.items;
    reply.flamebearer_profile = (char *)buf_str(&drawing.json);
    return buf_error(&drawing.json) ?: rpc_reply(call, &reply.base);
}
