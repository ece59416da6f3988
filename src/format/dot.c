#include "format/dot.h"

#include <string.h>

#include "profile/function_table.h"
#include "profile/value_text.h"

enum {
    LONGEST_NAME_BYTES = 1000 // Graphviz cannot read strings of many kilobytes
};

struct arrow {
    uint32_t from, to; // boxes
    int64_t value;
    bool is_direct;   // on some stack
    uint32_t on_path; // how often the stack in hand has it
};

/** Boxes are the first rows of the table, numbered from 1. */
struct graph {
    const struct call_tree *tree;
    const struct dot_options *options;
    struct function_table table;
    size_t box_count;
    VEC(struct arrow) arrows;
    struct map arrow_of_boxes; // to an index in `arrows`, plus one
};

static void graph_deinit(struct graph *graph)
{
    function_table_deinit(&graph->table);
    vec_deinit(&graph->arrows);
    map_deinit(&graph->arrow_of_boxes);
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_row *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

// By total alone, a deep framework would crowd out the functions that do the work.
static void choose_boxes(struct graph *graph)
{
    struct function_row *rows = graph->table.rows.items;
    size_t count = graph->table.rows.len, by_self = 0;
    graph->box_count = MIN(count, graph->options->max_functions);
    while (2 * by_self < graph->box_count && rows[by_self].self)
        by_self++;
    qsort(rows + by_self, count - by_self, sizeof *rows, compare_totals);
}

// Gives the arrow's index plus one.
static struct pyro_error *enter_arrow(struct graph *graph, struct arrow call, uint32_t *out)
{
    struct map_entry *entry = map_put(&graph->arrow_of_boxes, (uint64_t)call.from << 32 | call.to);
    if (!entry || (!entry->number && !vec_push(&graph->arrows, (struct arrow){call.from, call.to})))
        return error_no_memory();
    *out = entry->number = entry->number ?: graph->arrows.len;
    struct arrow *arrow = &graph->arrows.items[*out - 1];
    arrow->is_direct |= call.is_direct;
    if (!arrow->on_path++) // recursion counts once
        arrow->value = add_saturating(arrow->value, call.value);
    return NULL;
}

struct visit {
    uint32_t box;   // the node's, or that of its nearest caller that has one
    uint32_t arrow; // that leads to it, plus one
};

static struct pyro_error *find_arrows(struct graph *graph)
{
    const struct intern *names = &graph->tree->names;
    const struct call_node *nodes = graph->tree->nodes.items;
    AUTO_FREE uint32_t *box_of_name = calloc(intern_count(names), sizeof *box_of_name);
    AUTO_FREE struct visit *visits = calloc(graph->tree->nodes.len, sizeof *visits);
    if (!box_of_name || !visits)
        return error_no_memory();
    for (uint32_t i = 0; i < graph->box_count; i++) {
        const char *name = graph->table.rows.items[i].name;
        box_of_name[intern_find(names, name, strlen(name))] = i + 1;
    }
    for (uint32_t i = 1; i < graph->tree->nodes.len; i++) {
        uint32_t parent = nodes[i].parent;
        for (uint32_t left = i - 1; left != parent; left = nodes[left].parent)
            if (visits[left].arrow)
                graph->arrows.items[visits[left].arrow - 1].on_path--;
        struct arrow call = {visits[parent].box, box_of_name[nodes[i].name], nodes[i].total,
                             .is_direct = box_of_name[nodes[parent].name] != 0};
        visits[i].box = call.to ?: call.from;
        if (call.from && call.to && call.from != call.to)
            TRY(enter_arrow(graph, call, &visits[i].arrow));
    }
    return NULL;
}

// Appends text for a quoted string, in which Graphviz also reads HTML entities.
static void write_text(struct buf *out, const char *text)
{
    size_t len = strnlen(text, LONGEST_NAME_BYTES);
    while (len && (text[len] & 0xc0) == 0x80)
        len--;
    for (size_t i = 0; i < len; i++) {
        if (text[i] == '"' || text[i] == '\\')
            buf_u8(out, '\\');
        buf_u8(out, (uint8_t)text[i] < ' ' ? ' ' : (uint8_t)text[i]);
        if (text[i] == '&')
            buf_puts(out, "amp;");
    }
    buf_puts(out, text[len] ? "..." : "");
}

static double share_of(const struct graph *graph, int64_t value)
{
    return (double)value / (double)graph->table.total;
}

static void write_value(const struct graph *graph, int64_t value, struct buf *out)
{
    buf_printf(out, "%s (%.2f%%)", value_text(value, graph->options->unit).text,
               100 * share_of(graph, value));
}

static void write_box(const struct graph *graph, size_t index, struct buf *out)
{
    const struct function_row *row = &graph->table.rows.items[index];
    buf_printf(out, "N%zu [label=\"", index + 1);
    write_text(out, row->name);
    buf_puts(out, "\\n");
    write_value(graph, row->self, out);
    buf_puts(out, "\\nof ");
    write_value(graph, row->total, out);
    int paleness = 240 - (int)(90 * share_of(graph, row->total));
    buf_printf(out, "\" fontsize=%d fillcolor=\"#f8%02x%02x\"]\n",
               10 + (int)(24 * share_of(graph, row->self)), paleness, paleness);
}

static void write_arrow(const struct graph *graph, const struct arrow *arrow, struct buf *out)
{
    buf_printf(out, "N%u -> N%u [label=\" %s\" penwidth=%d%s]\n", arrow->from, arrow->to,
               value_text(arrow->value, graph->options->unit).text,
               1 + (int)(5 * share_of(graph, arrow->value)),
               arrow->is_direct ? "" : " style=dotted");
}

struct pyro_error *dot_write(const struct call_tree *tree, const struct dot_options *options,
                             struct buf *out)
{
    AUTO(graph_deinit) struct graph graph = {tree, options};
    TRY(function_table_init(&graph.table, tree));
    choose_boxes(&graph);
    TRY(find_arrows(&graph));

    buf_puts(out, "digraph \"profile\" {\nlabelloc=t\nlabel=\"Type: ");
    write_text(out, options->type);
    buf_printf(out, "\\nTotal: %s\\nShowing %zu of %zu functions, each with self of total\"\n",
               value_text(graph.table.total, options->unit).text, graph.box_count,
               graph.table.rows.len);
    buf_puts(out, "node [shape=box style=filled]\n");
    for (size_t i = 0; i < graph.box_count; i++)
        write_box(&graph, i, out);
    vec_each (arrow, &graph.arrows)
        write_arrow(&graph, arrow, out);
    buf_puts(out, "}\n");
    return buf_error(out);
}
