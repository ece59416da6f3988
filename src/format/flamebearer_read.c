#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "format/bounds.h"
#include "format/counts.h"
#include "format/flamebearer.h"
#include "format/json_text.h"
#include "format/open_stack.h"

// The values of one node. The gap is from the end of the node before it on its level.
enum {
    GAP,
    TOTAL,
    SELF,
    NAME,
    NODE_VALUES
};

struct level {
    const json_t *values;
    size_t next;        // the first value of the node that is read next
    int64_t start, end; // of the node that was read last
};

struct graph_reader {
    struct open_stack stack;
    const json_t *names;
    VEC(struct level) levels;
    size_t name_bytes_left;
};

static void graph_reader_deinit(struct graph_reader *r)
{
    open_stack_deinit(&r->stack);
    vec_deinit(&r->levels);
}

static bool has_more(const struct level *level)
{
    return level->next < json_array_size(level->values);
}

static struct pyro_error *peek_node(const struct graph_reader *r, size_t depth, int64_t *node)
{
    const struct level *level = &r->levels.items[depth];
    for (size_t i = 0; i < NODE_VALUES; i++) {
        const json_t *number = json_array_get(level->values, level->next + i);
        long double value = json_exact_number(number);
        if (!json_is_number(number) || value < 0 || value >= 0x1p63L || value != floorl(value))
            return corrupt("levels[%zu][%zu] is missing or is not a count", depth, level->next + i);
        node[i] = (int64_t)value;
    }
    if (node[SELF] > node[TOTAL] || !json_is_string(json_array_get(r->names, (size_t)node[NAME])))
        return corrupt("the node at levels[%zu][%zu] has no name, or a self above its total", depth,
                       level->next);
    return NULL;
}

// Reads a level's next node, if that lies within the last of the level above.
static struct pyro_error *enter_node(struct graph_reader *r, size_t depth, bool *entered)
{
    *entered = false;
    if (depth == r->levels.len || !has_more(&r->levels.items[depth]))
        return NULL;
    struct level *level = &r->levels.items[depth];
    int64_t node[NODE_VALUES] = {0};
    TRY(peek_node(r, depth, node));
    int64_t start = add_saturating(level->end, node[GAP]), end = add_saturating(start, node[TOTAL]);
    if (depth && (start < level[-1].start || end > level[-1].end))
        return NULL;
    *entered = true;
    *level = (struct level){level->values, level->next + NODE_VALUES, start, end};
    r->stack.frames.len = depth ? depth - 1 : 0;
    if (depth) { // the root is no call
        struct text name = text_of(json_string_value(json_array_get(r->names, (size_t)node[NAME])));
        TRY(spend(&r->name_bytes_left, name.len, "names"));
        TRY(open_stack_push(&r->stack, name));
    }
    return node[SELF] ? open_stack_add_sample(&r->stack, 0, &node[SELF]) : NULL;
}

static struct pyro_error *read_levels(struct graph_reader *r, const json_t *levels)
{
    for (size_t depth = 0; depth < json_array_size(levels); depth++) {
        const json_t *values = json_array_get(levels, depth);
        if (!json_is_array(values))
            return corrupt("levels[%zu] is not a list", depth);
        if (!vec_push(&r->levels, (struct level){values}))
            return error_no_memory();
    }
    size_t open_nodes = 0;
    do {
        bool entered;
        TRY(enter_node(r, open_nodes, &entered));
        open_nodes = entered ? open_nodes + 1 : MAX(open_nodes, 1) - 1;
    } while (open_nodes);
    for (size_t depth = 0; depth < r->levels.len; depth++)
        if (has_more(&r->levels.items[depth]))
            return corrupt("the node at levels[%zu][%zu] has no parent", depth,
                           r->levels.items[depth].next);
    return NULL;
}

// The name is a sample type, or from Pyroscope 0.37 an app that ends in one.
static struct pyro_error *apply_metadata(struct pyro_profile *profile, const json_t *metadata)
{
    static const char *const spellings[][2] = {
        {"", "count"},           {"samples", "count"},      {"objects", "count"},
        {"goroutines", "count"}, {"lock_samples", "count"}, {"lock_nanoseconds", "nanoseconds"},
    };
    const char *name = json_string_at(metadata, "name"), *unit = json_string_at(metadata, "units");
    const char *dot = strrchr(name, '.'), *type = dot ? dot + 1 : name;
    long double rate = json_exact_number(json_object_get(metadata, "sampleRate"));
    if (!strcmp(unit, "samples") && rate >= 1 && rate <= NS_PER_SEC)
        return counts_scale(profile, 0, NS_PER_SEC / (int64_t)rate,
                            strcmp(type, "wall") ? "cpu" : "wall", "nanoseconds");
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++)
        if (!strcmp(unit, spellings[i][0]))
            unit = spellings[i][1];
    return counts_scale(profile, 0, 1, *type ? type : "samples", unit);
}

struct pyro_error *flamebearer_read(const void *data, size_t len, struct pyro_profile **out)
{
    json_auto_t *file = NULL;
    TRY(json_text_load(data, len, &file));
    const json_t *graph = json_object_get(file, "flamebearer"), *levels;
    const json_t *metadata = json_object_get(file, "metadata");
    if (!strcmp(json_string_at(metadata, "format"), "double"))
        return corrupt("it is a diff of two profiles");
    AUTO(graph_reader_deinit) struct graph_reader r = {.name_bytes_left = name_allowance(len)};
    TRY(json_array_at(graph, "names", &r.names));
    TRY(json_array_at(graph, "levels", &levels));
    TRY(open_stack_init(&r.stack, len));
    profile_add_type(r.stack.profile, "samples", "count");
    TRY(read_levels(&r, levels));
    TRY(profile_error(r.stack.profile));
    TRY(apply_metadata(r.stack.profile, metadata));
    return open_stack_finish(&r.stack, out);
}
