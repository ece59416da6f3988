#include <inttypes.h>
#include <string.h>

#include "format/bounds.h"
#include "format/counts.h"
#include "format/escape.h"
#include "format/speedscope.h"
#include "profile/value_text.h"

// The tree's name ids serve as frame indexes, with one more for samples that have no stack.
static void write_frames(const struct call_tree *tree, struct buf *out)
{
    buf_puts(out, "\"shared\":{\"frames\":[");
    for (uint32_t name = 0; name < intern_count(&tree->names); name++) {
        buf_puts(out, "{\"name\":");
        escape_json(out, call_tree_name(tree, name));
        buf_puts(out, "},\n");
    }
    buf_puts(out, "{\"name\":\"" FRAME_UNKNOWN "\"}]}");
}

static struct pyro_error *write_samples(const struct call_tree *tree, struct buf *out)
{
    AUTO_FREE size_t *path_len = calloc(tree->nodes.len, sizeof *path_len);
    if (!path_len)
        return error_no_memory();
    AUTO(buf_deinit) struct buf path = {0};
    const char *separator = "";
    for (size_t i = 0; i < tree->nodes.len; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        path.len = path_len[node->parent];
        buf_printf(&path, "%s%" PRIu32, node->depth > 1 ? "," : "",
                   node->depth ? node->name : intern_count(&tree->names));
        path_len[i] = node->depth ? path.len : 0;
        if (node->self) {
            buf_printf(out, "%s[%s]", separator, buf_str(&path));
            separator = ",\n";
            TRY(check_output_size(out->len));
        }
    }
    return buf_error(&path);
}

static void write_weights(const struct flame_graph *graph, struct buf *out)
{
    const char *separator = "";
    vec_each (node, &graph->tree.nodes) {
        if (node->self) {
            buf_puts(out, separator);
            counts_write(out, node->self, graph->unit);
            separator = ",";
        }
    }
}

struct pyro_error *speedscope_write(const struct flame_graph *graph, struct buf *out)
{
    buf_puts(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                  "\"exporter\":\"" SPEEDSCOPE_EXPORTER PYRO_VERSION "\",\"name\":");
    escape_json(out, graph->title);
    buf_puts(out, ",\"activeProfileIndex\":0,\n");
    write_frames(&graph->tree, out);

    buf_puts(out, ",\n\"profiles\":[{\"type\":\"sampled\",\"name\":");
    escape_json(out, graph->sample_type);
    bool known_unit = unit_nanoseconds(graph->unit) || !strcmp(graph->unit, "bytes");
    buf_printf(
        out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":", known_unit ? graph->unit : "none");
    counts_write(out, graph->tree.nodes.items[CALL_TREE_ROOT].total, graph->unit);
    buf_puts(out, ",\n\"samples\":[");
    TRY(write_samples(&graph->tree, out));
    buf_puts(out, "],\n\"weights\":[");
    write_weights(graph, out);
    buf_puts(out, "]}]}\n");
    return buf_error(out);
}
