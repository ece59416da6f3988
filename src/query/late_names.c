#include "query/late_names.h"

#include <string.h>

#include "store/location_copier.h"
#include "store/symbols.h"

struct unnamed_frame {
    uint64_t file_offset;
    uint32_t build_id, location;
};

struct naming {
    struct store *store;
    const char *tenant;
    struct buf *warnings;
    const struct pyro_profile *stored;

    struct arena scratch;
    bool *is_stack_needed;             // it is used, or is a caller in one that is
    VEC(struct unnamed_frame) unnamed; // by build id and offset

    struct pyro_profile *found; // the locations that got names
    uint32_t *replacements;     // for each stored location, one of `found` or 0
};

static void naming_deinit(struct naming *naming)
{
    arena_deinit(&naming->scratch);
    vec_deinit(&naming->unnamed);
    profile_destroy(naming->found);
}

// Our own profiler calls such a frame by its file and its function's address.
static bool lacks_name(const struct pyro_profile *profile, const struct location *location)
{
    if (!location->line_count)
        return true;
    const struct function *function =
        profile_function(profile, location->lines[location->line_count - 1].function);
    uint32_t name = function->name ?: function->system_name;
    return !name || frame_is_unnamed(profile_string(profile, name));
}

static uint32_t build_id_to_ask(const struct pyro_profile *profile, uint32_t id)
{
    const struct location *location = profile_location(profile, id);
    uint32_t build_id = profile_mapping(profile, location->mapping)->build_id;
    return build_id && lacks_name(profile, location) ? build_id : 0;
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
    bool *is_needed = naming->is_stack_needed = arena_array(&naming->scratch, bool, used.count);
    if (!is_seen || !is_needed)
        return error_no_memory();
    for (size_t stack = used.count; stack-- > 1;) {
        if (!used.sums[stack] && !is_needed[stack])
            continue;
        struct trie_node node = used.dictionary->stacks.nodes.items[stack];
        is_needed[stack] = is_needed[node.parent] = true;
        uint32_t build_id = is_seen[node.key] ? 0 : build_id_to_ask(naming->stored, node.key);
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
    TRY(symbols_open(naming->store, naming->tenant, build_id, &symbols));
    for (size_t i = 0; i < count && symbols.document.name; i++) {
        struct source_frames names;
        TRY(symbols_describe(&symbols, frames[i].file_offset, &names));
        if (names.count)
            TRY(add_replacement(naming, &frames[i], &names));
    }
    return NULL;
}

// Takes ownership of `error`, and returns it unless it tells of damage.
static struct pyro_error *warn_of_damage(struct buf *warnings, const char *build_id,
                                         struct pyro_error *error)
{
    if (!error || pyro_error_code(error) != PYRO_ERROR_CORRUPT)
        return error;
    if (warnings && !strstr(buf_str(warnings), build_id))
        buf_printf(warnings, "the symbols of build id %s are damaged (%s); upload them again\n",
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
        TRY(warn_of_damage(naming->warnings, build_id,
                           name_frames_of_binary(naming, build_id, frames + first, end - first)));
    }
    return NULL;
}

// A stack that is not needed keeps its place, with a frame that says nothing.
static struct pyro_error *copy_stacks(const struct naming *naming, struct used_stacks used,
                                      struct dictionary *named)
{
    TRY(dictionary_init(named));
    AUTO(location_copier_deinit) struct location_copier as_stored = {0};
    AUTO(location_copier_deinit) struct location_copier as_found = {0};
    TRY(location_copier_init(&as_stored, naming->stored, named->symbols));
    TRY(location_copier_init(&as_found, naming->found, named->symbols));
    size_t first = named->stacks.nodes.len;
    if (!vec_resize(&named->stacks.nodes, MAX(used.count, first)))
        return error_no_memory();
    for (size_t stack = first; stack < used.count; stack++) {
        if (!naming->is_stack_needed[stack])
            continue;
        struct trie_node node = used.dictionary->stacks.nodes.items[stack];
        uint32_t replacement = naming->replacements[node.key];
        node.key = replacement ? location_copy(&as_found, replacement)
                               : location_copy(&as_stored, node.key);
        named->stacks.nodes.items[stack] = node;
    }
    return dictionary_index(named);
}

struct pyro_error *late_names_apply(struct store *store, const char *tenant,
                                    struct used_stacks used, struct buf *warnings,
                                    struct dictionary *named)
{
    if (!has_build_ids(used.dictionary->symbols))
        return NULL;
    AUTO(naming_deinit) struct naming naming = {store, tenant, warnings, used.dictionary->symbols};
    TRY(list_unnamed(&naming, used));
    TRY(name_frames(&naming));
    return naming.found ? copy_stacks(&naming, used, named) : NULL;
}
