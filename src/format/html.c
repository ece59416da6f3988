#include <inttypes.h>
#include <string.h>

#include "base/embed.h"
#include "format/escape.h"
#include "format/flame_graph.h"

EMBED(viewer_script, "viewer.js");
EMBED(viewer_style, "viewer.css");

static void write_member(struct buf *out, const char *key, const char *text)
{
    buf_printf(out, "\"%s\":", key);
    escape_json(out, text);
    buf_u8(out, ',');
}

// What the viewer reads. `nodes` is the tree in pre-order, three numbers to a node.
static void write_profile(const struct flame_graph *graph, struct buf *out)
{
    buf_u8(out, '{');
    write_member(out, "title", graph->title);
    write_member(out, "sampleType", graph->sample_type);
    write_member(out, "unit", graph->unit);
    buf_printf(out, "\"durationNanos\":%" PRId64 ",\"names\":[", graph->duration_ns);
    for (uint32_t name = 0; name < intern_count(&graph->tree.names); name++) {
        buf_puts(out, name ? "," : "");
        escape_json(out, call_tree_name(&graph->tree, name));
    }
    buf_puts(out, "],\"nodes\":[");
    vec_each (node, &graph->tree.nodes)
        buf_printf(out, "%s%" PRIu32 ",%" PRIu32 ",%" PRId64, node->depth ? "," : "", node->depth,
                   node->name, node->self);
    buf_puts(out, "]}");
}

struct pyro_error *html_write(const struct flame_graph *graph, struct buf *out)
{
    buf_puts(out, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>");
    escape_xml(out, graph->title, strlen(graph->title));
    buf_puts(out, "</title>\n<style>");
    buf_append(out, viewer_style, EMBED_SIZE(viewer_style));
    buf_puts(out, "</style>\n</head>\n<body>\n<div id=\"app\"></div>\n"
                  "<noscript>This page needs JavaScript. An .svg flame graph does not.</noscript>\n"
                  "<script type=\"application/json\" id=\"profile\">");
    write_profile(graph, out);
    buf_puts(out, "</script>\n<script>");
    buf_append(out, viewer_script, EMBED_SIZE(viewer_script));
    buf_puts(out, "</script>\n</body>\n</html>\n");
    return buf_error(out);
}
