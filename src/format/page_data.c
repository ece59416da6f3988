// Functions of one name in different files are told apart here: a frame's key is its name, a NUL,
// the id of its origin and, in the table of lines, its line.
#include "format/page_data.h"

#include <string.h>

#include "base/reader.h"
#include "format/escape.h"
#include "profile/call_tree.h"
#include "profile/origin.h"

struct line_cost {
    int64_t self, total;
    uint32_t last_sample; // plus 1
};

struct page_writer {
    struct call_tree tree;
    struct intern origins; // each as JSON
    struct buf origin, module;
    bool has_lines;
};

static void writer_deinit(struct page_writer *writer)
{
    call_tree_deinit(&writer->tree);
    intern_deinit(&writer->origins);
    buf_deinit(&writer->origin);
    buf_deinit(&writer->module);
}

static bool key_by_origin(void *context, const struct frame *frame, struct buf *key)
{
    struct page_writer *writer = context;
    struct buf *origin = &writer->origin;
    origin->len = writer->module.len = 0;
    frame_module(frame, &writer->module);
    buf_puts(origin, "{\"file\":");
    escape_json(origin, frame->file);
    buf_puts(origin, ",\"module\":");
    escape_json(origin, buf_str(&writer->module));
    buf_printf(origin, ",\"kind\":\"%s\"}", code_kind_name(frame_kind(frame)));
    uint32_t id = intern_add(&writer->origins, origin->data, origin->len);
    key->failed |= origin->failed || writer->module.failed || id == INTERN_NONE;
    writer->has_lines |= frame->line != 0;
    buf_append(key, frame->name, strlen(frame->name) + 1);
    buf_u32le(key, id);
    return true;
}

static bool key_by_line(void *context, const struct frame *frame, struct buf *key)
{
    key_by_origin(context, frame, key);
    buf_u32le(key, frame->line);
    return true;
}

static uint32_t last_word_of(const struct intern *keys, uint32_t id)
{
    struct reader key = reader_of(intern_data(keys, id), intern_len(keys, id));
    reader_seek(&key, key.len - sizeof(uint32_t));
    return read_u32le(&key);
}

static void write_numbers(struct buf *out, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (out->len && out->data[out->len - 1] != '[')
            buf_u8(out, ',');
        buf_decimal(out, numbers[i]);
    }
}

// `nodes` is the tree in pre-order: a depth, an index in `names` and a self value for each.
static void write_tree(const struct page_writer *writer, struct buf *out)
{
    const struct call_tree *tree = &writer->tree;
    buf_puts(out, "\"origins\":[");
    for (uint32_t id = 0; id < intern_count(&writer->origins); id++)
        buf_printf(out, "%s%s", id ? "," : "", (const char *)intern_data(&writer->origins, id));
    buf_puts(out, "],\"originOfName\":[0");
    for (uint32_t name = 1; name < intern_count(&tree->names); name++)
        write_numbers(out, &(int64_t){last_word_of(&tree->names, name)}, 1);
    buf_puts(out, "],\"names\":[");
    for (uint32_t name = 0; name < intern_count(&tree->names); name++) {
        buf_puts(out, name ? "," : "");
        escape_json(out, call_tree_name(tree, name));
    }
    buf_puts(out, "],\"nodes\":[");
    vec_each (node, &tree->nodes)
        write_numbers(out, (int64_t[]){node->depth, node->name, node->self}, 3);
    buf_u8(out, ']');
}

static struct pyro_error *sum_lines(struct frame_names *lines, size_t column,
                                    struct line_cost *costs)
{
    const struct pyro_profile *profile = lines->profile;
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        int64_t value = MAX(profile_values(profile, i)[column], 0);
        TRY(frame_names_of_stack(lines, profile_sample(profile, i)->stack));
        for (size_t at = 0; at < lines->stack.len; at++) {
            struct line_cost *cost = &costs[lines->stack.items[at]];
            cost->total = add_saturating(cost->total, cost->last_sample > i ? 0 : value);
            cost->self = add_saturating(cost->self, at + 1 < lines->stack.len ? 0 : value);
            cost->last_sample = i + 1;
        }
    }
    return NULL;
}

// Each line has an index in `names`, its number, and its self and total values.
static struct pyro_error *write_lines(struct page_writer *writer,
                                      const struct pyro_profile *profile, size_t column,
                                      struct buf *out)
{
    AUTO(frame_names_deinit) struct frame_names lines = {{key_by_line, writer}};
    TRY(frame_names_init(&lines, profile));
    AUTO_FREE struct line_cost *costs = calloc(intern_count(&lines.names), sizeof *costs);
    if (!costs)
        return error_no_memory();
    TRY(sum_lines(&lines, column, costs));
    for (uint32_t id = 0; id < intern_count(&lines.names); id++) {
        if (!costs[id].total)
            continue;
        uint32_t name = intern_find(&writer->tree.names, frame_name(&lines, id),
                                    intern_len(&lines.names, id) - sizeof(uint32_t));
        int64_t row[] = {name, last_word_of(&lines.names, id), costs[id].self, costs[id].total};
        write_numbers(out, row, ARRAY_LEN(row));
    }
    return NULL;
}

static void write_member(struct buf *out, const char *key, const char *text)
{
    buf_printf(out, "\"%s\":", key);
    escape_json(out, text);
    buf_u8(out, ',');
}

struct pyro_error *page_data_write(const struct pyro_profile *profile, size_t column,
                                   const char *title, struct buf *out)
{
    AUTO(writer_deinit) struct page_writer writer = {0};
    TRY(call_tree_of_renamed(&writer.tree, profile, column,
                             (struct frame_renamer){key_by_origin, &writer}));
    buf_u8(out, '{');
    write_member(out, "title", title);
    write_member(out, "sampleType", profile_string(profile, profile->types.items[column].type));
    write_member(out, "unit", profile_string(profile, profile->types.items[column].unit));
    buf_puts(out, "\"durationNanos\":");
    buf_decimal(out, profile->duration_ns);
    buf_puts(out, ",\"sampleTypes\":[");
    vec_each (type, &profile->types) {
        buf_puts(out, type > profile->types.items ? "," : "");
        escape_json(out, profile_string(profile, type->type));
    }
    buf_puts(out, "],");
    write_tree(&writer, out);
    buf_puts(out, ",\"lines\":[");
    if (writer.has_lines)
        TRY(write_lines(&writer, profile, column, out));
    buf_puts(out, "]}");
    return buf_error(out);
}
