#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "format/bounds.h"
#include "format/cpuprofile.h"
#include "format/json_text.h"
#include "format/open_stack.h"

#define NO_PARENT SIZE_MAX

struct node {
    const json_t *json;
    size_t parent;
    uint32_t location; // 0 for the root, which is no call
    int64_t samples;
    long double microseconds;
};

struct cpuprofile_reader {
    struct open_stack stack;
    VEC(struct node) nodes;
    struct map node_of_id; // to an index in `nodes`, plus 1
    struct buf name;
    long double start_us, duration_us;
};

static void cpuprofile_reader_deinit(struct cpuprofile_reader *r)
{
    open_stack_deinit(&r->stack);
    vec_deinit(&r->nodes);
    map_deinit(&r->node_of_id);
    buf_deinit(&r->name);
}

static bool read_id(const json_t *number, uint64_t *id)
{
    long double value = json_exact_number(number);
    if (!json_is_number(number) || value < 0 || value >= 0x1p63L || value != floorl(value))
        return false;
    *id = (uint64_t)value;
    return true;
}

// Anonymous functions get their place in their name, or a flame graph would merge them all.
static uint32_t add_location(struct cpuprofile_reader *r, const json_t *frame)
{
    struct pyro_profile *profile = r->stack.profile;
    const char *name = json_string_at(frame, "functionName"), *url = json_string_at(frame, "url");
    if (!strcmp(name, "(root)"))
        return 0;
    uint64_t from_zero;
    bool has_line = read_id(json_object_get(frame, "lineNumber"), &from_zero);
    uint32_t line = has_line && from_zero < UINT32_MAX ? (uint32_t)from_zero + 1 : 0;
    r->name.len = 0;
    if (!*name && *url)
        buf_printf(&r->name, "(anonymous %s:%u)", path_basename(url), line);
    else
        buf_puts(&r->name, *name ? name : "(anonymous)");
    struct function function = {.name = profile_add_string(profile, buf_str(&r->name)),
                                .file = profile_add_string(profile, url),
                                .start_line = line};
    profile->failed |= r->name.failed;
    return profile_add_location(profile, 0, 0,
                                &(struct line){profile_add_function(profile, function), line}, 1);
}

static struct pyro_error *add_node(struct cpuprofile_reader *r, const json_t *json, size_t parent)
{
    const json_t *frame = json_object_get(json, "callFrame") ?: json;
    if (!json_is_string(json_object_get(frame, "functionName")))
        return corrupt("\"functionName\" is missing or is not a string");
    uint64_t id;
    if (read_id(json_object_get(json, "id"), &id)) {
        struct map_entry *entry = map_put(&r->node_of_id, id);
        if (!entry)
            return error_no_memory();
        if (entry->number)
            return corrupt("its \"id\" is also that of an earlier node");
        entry->number = r->nodes.len + 1;
    }
    struct node node = {json, parent, add_location(r, frame)};
    return vec_push(&r->nodes, node) ? NULL : error_no_memory();
}

static struct pyro_error *find_node(const struct cpuprofile_reader *r, const json_t *number,
                                    size_t *index)
{
    uint64_t id;
    *index = 0;
    if (!read_id(number, &id))
        return corrupt("a node's id is not a whole number");
    const struct map_entry *entry = map_find(&r->node_of_id, id);
    if (!entry)
        return corrupt("no node has the id %" PRIu64, id);
    *index = entry->number - 1;
    return NULL;
}

static struct pyro_error *adopt(struct cpuprofile_reader *r, size_t parent, size_t child)
{
    size_t *known = &r->nodes.items[child].parent;
    if (*known != NO_PARENT && *known != parent)
        return corrupt("gives a node a second parent");
    *known = parent;
    return NULL;
}

// A node has its children in it, or has their ids, or has its parent's.
static struct pyro_error *link_node(struct cpuprofile_reader *r, size_t index)
{
    const json_t *json = r->nodes.items[index].json, *children = json_object_get(json, "children");
    size_t other;
    for (size_t i = 0; i < json_array_size(children); i++) {
        const json_t *child = json_array_get(children, i);
        TRY(json_is_object(child) ? add_node(r, child, index)
                                  : find_node(r, child, &other) ?: adopt(r, index, other));
    }
    const json_t *parent = json_object_get(json, "parent");
    return json_is_number(parent) ? find_node(r, parent, &other) ?: adopt(r, other, index) : NULL;
}

static struct pyro_error *read_nodes(struct cpuprofile_reader *r, const json_t *root)
{
    const json_t *head = json_object_get(root, "head"), *list = NULL;
    TRY(head ? error_wrap(add_node(r, head, NO_PARENT), "head")
             : json_array_at(root, "nodes", &list));
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(error_wrap(add_node(r, json_array_get(list, i), NO_PARENT), "nodes[%zu]", i));
    for (size_t i = 0; i < r->nodes.len; i++)
        TRY(error_wrap(link_node(r, i), "nodes[%zu]", i));

    long double us_per_unit = head ? 1e6L : 1,
                end = json_exact_number(json_object_get(root, "endTime"));
    r->start_us = json_exact_number(json_object_get(root, "startTime")) * us_per_unit;
    r->duration_us = fmaxl(end * us_per_unit - r->start_us, 0);
    return NULL;
}

// For files without samples, which say only how often each node was the leaf.
static void read_hit_counts(struct cpuprofile_reader *r)
{
    long double total = 0;
    vec_each (node, &r->nodes) {
        uint64_t hits = 0;
        read_id(json_object_get(node->json, "hitCount"), &hits);
        node->samples = (int64_t)hits;
        total += hits;
    }
    vec_each (node, &r->nodes)
        node->microseconds = node->samples ? r->duration_us * node->samples / total : 0;
}

// A sample lasts until the next, and the last as long as the others on average. V8's times can
// step back a little.
static struct pyro_error *read_samples(struct cpuprofile_reader *r, const json_t *root,
                                       const json_t *samples)
{
    const json_t *deltas = json_object_get(root, "timeDeltas");
    const json_t *times = deltas ?: json_object_get(root, "timestamps");
    size_t count = json_array_size(samples), previous = 0;
    size_t skipped = !deltas && json_array_size(times) == count + 1; // the start, if it is there
    if (times && json_array_size(times) != count + skipped)
        return corrupt("%zu times for %zu samples", json_array_size(times), count);
    long double now = 0, first = 0, latest = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *time = json_array_get(times, i + skipped);
        if (times && !json_is_number(time))
            return corrupt("samples[%zu]: its time is not a number", i);
        now = times ? json_exact_number(time) + (deltas ? now : 0) : r->duration_us * i / count;
        if (!i)
            first = latest = now;
        size_t index;
        TRY(error_wrap(find_node(r, json_array_get(samples, i), &index), "samples[%zu]", i));
        r->nodes.items[previous].microseconds += fmaxl(now - latest, 0);
        r->nodes.items[index].samples++;
        latest = fmaxl(now, latest);
        previous = index;
    }
    r->nodes.items[previous].microseconds +=
        count > 1 ? (latest - first) / (count - 1) : r->duration_us;
    return NULL;
}

static int64_t nanoseconds_of(long double microseconds)
{
    return (int64_t)fminl(roundl(microseconds * NS_PER_US), INT64_MAX);
}

static struct pyro_error *add_sample(struct cpuprofile_reader *r, size_t leaf)
{
    const struct node *nodes = r->nodes.items;
    size_t depth = 0, visited = 0;
    for (size_t at = leaf; at != NO_PARENT; at = nodes[at].parent) {
        if (++visited > r->nodes.len)
            return corrupt("nodes[%zu]: its callers form a circle", leaf);
        depth += nodes[at].location != 0;
    }
    TRY(spend(&r->stack.frames_left, visited - depth, "frames"));
    if (!vec_resize(&r->stack.frames, depth))
        return error_no_memory();
    for (size_t at = leaf; depth; at = nodes[at].parent)
        if (nodes[at].location)
            r->stack.frames.items[--depth] = nodes[at].location;
    int64_t values[] = {nodes[leaf].samples, nanoseconds_of(nodes[leaf].microseconds)};
    return open_stack_add_sample(&r->stack, 0, values);
}

static void describe(struct cpuprofile_reader *r)
{
    struct pyro_profile *profile = r->stack.profile;
    profile->default_type = profile->types.items[0].type;
    profile->period_type = profile->types.items[1];
    profile->duration_ns = nanoseconds_of(r->duration_us);
    if (r->start_us > 0 && is_wall_clock_time(nanoseconds_of(r->start_us)))
        profile->time_ns = nanoseconds_of(r->start_us);
}

struct pyro_error *cpuprofile_read(const void *data, size_t len, struct pyro_profile **out)
{
    json_auto_t *file = NULL;
    TRY(json_text_load(data, len, &file));
    const json_t *root = json_object_get(file, "profile") ?: file; // the inspector's whole reply
    AUTO(cpuprofile_reader_deinit) struct cpuprofile_reader reader = {0};
    TRY(open_stack_init(&reader.stack, len));
    profile_add_type(reader.stack.profile, "samples", "count");
    profile_add_type(reader.stack.profile, "wall", "nanoseconds");
    TRY(profile_error(reader.stack.profile));
    TRY(read_nodes(&reader, root));
    const json_t *samples = json_object_get(root, "samples");
    if (samples && !json_is_null(samples))
        TRY(json_array_at(root, "samples", &samples));
    if (json_array_size(samples))
        TRY(read_samples(&reader, root, samples));
    else
        read_hit_counts(&reader);
    for (size_t i = 0; i < reader.nodes.len; i++)
        if (reader.nodes.items[i].samples)
            TRY(add_sample(&reader, i));
    describe(&reader);
    return open_stack_finish(&reader.stack, out);
}
