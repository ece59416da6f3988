// The picture is complete as written. svg.js adds zoom, search and tooltips, and fills the window.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/embed.h"
#include "base/utf8.h"
#include "format/bounds.h"
#include "format/escape.h"
#include "format/flame_graph.h"
#include "profile/frames.h"
#include "profile/value_text.h"

EMBED(svg_script, "svg.js");
EMBED(svg_style, "svg.css");

// In pixels.
#define WIDTH 1200
#define MARGIN 16
#define HEADER_HEIGHT 72
#define FOOTER_HEIGHT 88 // room for a tooltip
#define ROW_HEIGHT 20
#define LABEL_PADDING 5
#define CHARACTER_WIDTH 6.7 // of the monospaced labels

#define MAX_FRAMES 20000 // beyond this, browsers crawl

struct drawing {
    const struct flame_graph *graph;
    struct buf *out;
    int64_t total;
    int64_t threshold; // frames of this total or less are left out
};

static bool is_drawn(const struct drawing *d, const struct call_node *node)
{
    return !node->depth || node->total > d->threshold;
}

// Unlike base/hash.h this never varies, so a function has the same colour in every picture.
static uint32_t stable_hash(const char *name)
{
    uint32_t hash = 2166136261U;
    while (*name)
        hash = (hash ^ (uint8_t)*name++) * 16777619U;
    return hash ^ hash >> 15;
}

// Functions are warm; the root, and frames that stand for what is not known, are grey.
static const char *colour_of(const struct call_node *node, const char *name)
{
    static const char *const warm[] = {"#f79a7b", "#f8a67a", "#f9b179", "#fabb7b", "#fbc47e",
                                       "#fbce85", "#fad78f", "#f8dfa0", "#f6ab93", "#f9bd9b"};
    bool placeholder = name[0] == '[' && name[strlen(name) - 1] == ']';
    if (!node->depth || placeholder || frame_is_unnamed(name))
        return "#d5d9e0";
    return warm[stable_hash(name) % ARRAY_LEN(warm)];
}

static void write_text(struct buf *out, const char *text)
{
    escape_xml(out, text, strlen(text));
}

// Go and Java names begin with a long package path, which is the least telling part.
static const char *without_path(const char *name)
{
    const char *slash = memrchr(name, '/', strcspn(name, " (<["));
    return slash && isalpha((unsigned char)slash[1]) ? slash + 1 : name;
}

static void write_label(struct buf *out, const char *name, double x, double y, double width)
{
    double fits = (width - 2 * LABEL_PADDING) / CHARACTER_WIDTH;
    if (fits < 3)
        return;
    buf_printf(out, "<text x=\"%.1f\" y=\"%.0f\">", x + LABEL_PADDING, y);
    if (strlen(name) > (size_t)fits)
        name = without_path(name);
    if (strlen(name) <= (size_t)fits) {
        write_text(out, name);
    } else {
        escape_xml(out, name, utf8_valid_prefix(name, (size_t)fits - 1));
        buf_puts(out, "…");
    }
    buf_puts(out, "</text>");
}

// `start` is how much of the total lies to the frame's left.
static void write_frame(const struct drawing *d, const struct call_node *node, int64_t start)
{
    struct buf *out = d->out;
    const char *name = call_tree_name(&d->graph->tree, node->name);
    double scale = (WIDTH - 2.0 * MARGIN) / (double)d->total;
    double x = MARGIN + (double)start * scale, width = (double)node->total * scale;
    double y = HEADER_HEIGHT + (double)node->depth * ROW_HEIGHT;

    buf_printf(out, "<g data-at=\"%" PRIu32 " %" PRId64 " %" PRId64 "\"><title>", node->depth,
               start, node->total);
    write_text(out, name);
    buf_printf(out, "\n%s (%.2f%%), self %s</title>", value_text(node->total, d->graph->unit).text,
               100.0 * (double)node->total / (double)d->total,
               value_text(node->self, d->graph->unit).text);
    buf_printf(out,
               "<rect x=\"%.2f\" y=\"%.0f\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"%s\"/>", x,
               y, width - MIN(1, width / 4), ROW_HEIGHT - 1, colour_of(node, name));
    write_label(out, name, x, y + ROW_HEIGHT - 6, width);
    buf_puts(out, "</g>\n");
}

static struct pyro_error *write_frames(const struct drawing *d)
{
    const struct call_tree *tree = &d->graph->tree;
    AUTO_FREE int64_t *next_child_at = calloc(tree->nodes.len, sizeof *next_child_at);
    if (!next_child_at)
        return error_no_memory();
    buf_puts(d->out, "<g id=\"frames\">\n");
    for (size_t i = 0; i < tree->nodes.len; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        int64_t start = next_child_at[node->parent];
        next_child_at[node->parent] = add_saturating(start, node->total);
        next_child_at[i] = start;
        if (is_drawn(d, node))
            write_frame(d, node, start);
        TRY(check_output_size(d->out->len));
    }
    buf_puts(d->out, "</g>\n");
    return NULL;
}

static void write_summary(const struct drawing *d)
{
    const struct flame_graph *graph = d->graph;
    buf_printf(d->out, "<text id=\"summary\" x=\"%d\" y=\"54\">", MARGIN);
    write_text(d->out, graph->sample_type);
    buf_printf(d->out, ": %s", d->total ? value_text(d->total, graph->unit).text : "no samples");
    if (graph->duration_ns)
        buf_printf(d->out, " · recorded for %s",
                   value_text(graph->duration_ns, "nanoseconds").text);
    if (d->threshold)
        buf_printf(d->out, " · frames of %s or less are not drawn",
                   value_text(d->threshold, graph->unit).text);
    buf_puts(d->out, "</text>\n");
}

static void write_header(const struct drawing *d)
{
    size_t rows = 0;
    vec_each (node, &d->graph->tree.nodes)
        if (is_drawn(d, node))
            rows = MAX(rows, (size_t)node->depth + 1);
    buf_printf(d->out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
               "data-margin=\"%d\" data-label-padding=\"%d\" data-character-width=\"%g\">\n<title>",
               WIDTH, HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT, MARGIN, LABEL_PADDING,
               CHARACTER_WIDTH);
    write_text(d->out, d->graph->title);
    buf_printf(d->out, "</title>\n<style>\n%s</style>\n", (const char *)svg_style);
    buf_puts(d->out, "<rect id=\"background\" width=\"100%\" height=\"100%\"/>\n");
    buf_printf(d->out, "<text id=\"heading\" x=\"%d\" y=\"33\">", MARGIN);
    write_text(d->out, d->graph->title);
    buf_puts(d->out, "</text>\n");
    write_summary(d);
}

struct pyro_error *svg_write(const struct flame_graph *graph, struct buf *out)
{
    struct drawing d = {graph, out, graph->tree.nodes.items[CALL_TREE_ROOT].total};
    TRY(call_tree_threshold(&graph->tree, MAX_FRAMES, &d.threshold));
    d.threshold = MIN(d.threshold, d.total / WIDTH); // whatever fills a pixel is drawn
    write_header(&d);
    if (d.total) {
        TRY(write_frames(&d));
        buf_printf(out, "<script><![CDATA[\n%s]]></script>\n", (const char *)svg_script);
    }
    buf_puts(out, "</svg>\n");
    return buf_error(out);
}
