#include "query/late_names.h"

#include "store/location_copier.h"
#include "store/symbols.h"

struct unnamed_frame {
    uint64_t file_offset;
    uint32_t build_id, location;
};

struct naming {
    struct store_view *view;
    const char *tenant;
    const struct pyro_profile *stored;

    struct arena scratch;
    bool *is_node_needed;              // it is on a stack that is used
    VEC(struct unnamed_frame) unnamed; // by build id and offset

    struct pyro_profile *found; // the locations that got names
    uint32_t *replacements;     // for each stored location, one of `found` or 0
};

static void naming_deinit(struct naming *naming)
{
    arena_deinit(&naming->scratch);
    free(naming->is_node_needed);
    vec_deinit(&naming->unnamed);
    profile_destroy(naming->found);
}

static bool has_build_ids(const struct pyro_profile *profile)
{
    for (uint32_t id = 1; id < intern_count(&profile->mappings); id++)
        if (profile_mapping(profile, id)->build_id)
            return true;
    return false;
}

static int compare_frames(const void *left, const void *right)
{
    const struct unnamed_frame *a = left, *b = right;
    return COMPARE(a->build_id, b->build_id) ?: COMPARE(a->file_offset, b->file_offset);
}

static struct pyro_error *list_unnamed(struct naming *naming, struct used_stacks used)
{
    bool *is_seen = arena_array(&naming->scratch, bool, intern_count(&naming->stored->locations));
    naming->is_node_needed = dictionary_used_nodes(used.dictionary, used.sums);
    if (!is_seen || !naming->is_node_needed)
        return error_no_memory();
    for (size_t id = 1; id < used.dictionary->stacks.nodes.len; id++) {
        if (!naming->is_node_needed[id])
            continue;
        struct trie_node node = used.dictionary->stacks.nodes.items[id];
        uint32_t build_id =
            is_seen[node.key] ? 0 : location_awaits_build_id(naming->stored, node.key);
        is_seen[node.key] = true;
        if (build_id &&
            !vec_push(&naming->unnamed,
                      (struct unnamed_frame){profile_location(naming->stored, node.key)->address,
                                             build_id, node.key}))
            return error_no_memory();
    }
    vec_sort(&naming->unnamed, compare_frames);
    return NULL;
}

static struct pyro_error *add_replacement(struct naming *naming, const struct unnamed_frame *frame,
                                          const struct source_frames *names)
{
    const struct pyro_profile *stored = naming->stored;
    if (!naming->found) {
        TRY(profile_create(&naming->found));
        naming->replacements =
            arena_array(&naming->scratch, uint32_t, intern_count(&stored->locations));
    }
    if (!naming->replacements)
        return error_no_memory();
    struct pyro_profile *found = naming->found;
    uint32_t file =
        profile_mapping(stored, profile_location(stored, frame->location)->mapping)->file;
    uint32_t path = profile_add_string(found, profile_string(stored, file));
    uint32_t build_id = profile_add_string(found, profile_string(stored, frame->build_id));
    uint32_t mapping = profile_add_mapping(found, mapping_of_file(path, build_id));
    naming->replacements[frame->location] =
        location_of_frames(found, mapping, frame->file_offset, names);
    return profile_error(found);
}

static struct pyro_error *name_frames_of_binary(struct naming *naming, const char *build_id,
                                                const struct unnamed_frame *frames, size_t count)
{
    AUTO(symbols_close) struct symbols symbols = {0};
    TRY(symbols_open(naming->view->store, naming->tenant, build_id, &symbols));
    for (size_t i = 0; i < count && symbols.document.name; i++) {
        struct source_frames names;
        TRY(symbols_describe(&symbols, frames[i].file_offset, &names));
        if (names.count)
            TRY(add_replacement(naming, &frames[i], &names));
    }
    return NULL;
}

// Takes ownership of `error`, and returns it unless it tells of damage.
static struct pyro_error *warn_of_damage(struct store_view *view, const char *build_id,
                                         struct pyro_error *error)
{
    if (!error || pyro_error_code(error) != PYRO_ERROR_CORRUPT)
        return error;
    store_view_warn(view, "the symbols of build id %s are damaged (%s); upload them again",
                    build_id, pyro_error_message(error));
    pyro_error_destroy(error);
    return NULL;
}

static struct pyro_error *name_frames(struct naming *naming)
{
    const struct unnamed_frame *frames = naming->unnamed.items;
    for (size_t first = 0, end = 0; first < naming->unnamed.len; first = end) {
        while (end < naming->unnamed.len && frames[end].build_id == frames[first].build_id)
            end++;
        const char *build_id = profile_string(naming->stored, frames[first].build_id);
        TRY(warn_of_damage(naming->view, build_id,
                           name_frames_of_binary(naming, build_id, frames + first, end - first)));
    }
    return NULL;
}

// A node that is not needed keeps its place, with a frame that says nothing.
static struct pyro_error *copy_stacks(const struct naming *naming, struct used_stacks used,
                                      struct dictionary *named)
{
    TRY(dictionary_init(named));
    AUTO(location_copier_deinit) struct location_copier as_stored = {0};
    AUTO(location_copier_deinit) struct location_copier as_found = {0};
    TRY(location_copier_init(&as_stored, naming->stored, named->symbols));
    TRY(location_copier_init(&as_found, naming->found, named->symbols));
    const struct dictionary *stored = used.dictionary;
    size_t first = named->stacks.nodes.len;
    if (!vec_resize(&named->stacks.nodes, stored->stacks.nodes.len))
        return error_no_memory();
    for (size_t id = first; id < stored->stacks.nodes.len; id++) {
        if (!naming->is_node_needed[id])
            continue;
        struct trie_node node = stored->stacks.nodes.items[id];
        uint32_t replacement = naming->replacements[node.key];
        node.key = replacement ? location_copy(&as_found, replacement)
                               : location_copy(&as_stored, node.key);
        named->stacks.nodes.items[id] = node;
    }
    vec_each (node, &stored->node_of_stack)
        if (!vec_push(&named->node_of_stack, *node))
            return error_no_memory();
    return profile_error(named->symbols);
}

struct pyro_error *late_names_exist(struct store *store, const char *tenant, const char *build_id,
                                    bool *out)
{
    AUTO(shelf_deinit) struct shelf shelf = {store, {tenant, SYMBOLS_SHELF}};
    struct document document;
    TRY(shelf_find(&shelf, build_id, &document));
    *out = document.name;
    return NULL;
}

struct pyro_error *late_names_apply(struct store_view *view, const char *tenant,
                                    struct used_stacks used, struct dictionary *named)
{
    if (!has_build_ids(used.dictionary->symbols))
        return NULL;
    AUTO(naming_deinit) struct naming naming = {view, tenant, used.dictionary->symbols};
    TRY(list_unnamed(&naming, used));
    TRY(name_frames(&naming));
    return naming.found ? copy_stacks(&naming, used, named) : NULL;
}
