#include <string.h>

#include "base/utf8.h"
#include "format/bounds.h"
#include "format/counts.h"
#include "format/folded.h"
#include "profile/call_tree.h"

// The format has no escapes, so what would end a frame or a line is replaced.
static void append_frame(struct buf *path, const char *name)
{
    size_t start = path->len;
    utf8_repair(path, name, strlen(name));
    for (size_t i = start; i < path->len; i++) {
        uint8_t *c = &path->data[i];
        *c = *c == ';' ? ':' : *c < ' ' ? ' ' : *c;
    }
}

// Whether a line that starts with this frame would be read as a comment.
static bool opens_comment(const char *name)
{
    size_t mark = name[0] == '#' ? 1 : !strncmp(name, "//", 2) ? 2 : 0;
    return mark && ((uint8_t)name[mark] <= ' ' || name[mark] == '#');
}

static void end_line(struct buf *out, int64_t value, const char *unit)
{
    buf_u8(out, ' ');
    counts_write(out, value, unit);
    buf_u8(out, '\n');
}

struct pyro_error *folded_write(const struct pyro_profile *profile, size_t column, struct buf *out)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(call_tree_of_profile(&tree, profile, column));
    AUTO_FREE size_t *path_len = calloc(tree.nodes.len, sizeof *path_len);
    if (!path_len)
        return error_no_memory();

    const char *unit = profile_string(profile, profile->types.items[column].unit);
    // Other tools skip a line that has no frames, and would lose its count.
    if (tree.nodes.items[CALL_TREE_ROOT].self) {
        buf_puts(out, FRAME_UNKNOWN);
        end_line(out, tree.nodes.items[CALL_TREE_ROOT].self, unit);
    }
    AUTO(buf_deinit) struct buf path = {0};
    for (size_t i = 1; i < tree.nodes.len; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        path.len = path_len[node->parent];
        const char *name = call_tree_name(&tree, node->name);
        buf_puts(&path, node->depth > 1 ? ";" : opens_comment(name) ? "_" : "");
        append_frame(&path, name);
        path_len[i] = path.len;
        TRY(check_output_size(out->len + path.len));
        if (node->self) {
            buf_append(out, path.data, path.len);
            end_line(out, node->self, unit);
        }
    }
    TRY(buf_error(&path));
    return buf_error(out);
}
