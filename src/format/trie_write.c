#include "format/folded.h"
#include "format/text.h"
#include "format/tree.h"

struct folded_line {
    struct text stack;
    uint64_t value;
};

// A node that is yet to be written: the sorted lines from `first` to before `end`, whose first
// `start` bytes its ancestors hold.
struct subtrie {
    size_t first, end, start;
};

struct trie_writer {
    VEC(struct folded_line) lines;
    VEC(struct subtrie) pending;
};

static void trie_writer_deinit(struct trie_writer *writer)
{
    vec_deinit(&writer->lines);
    vec_deinit(&writer->pending);
}

static int compare_lines(const void *left, const void *right)
{
    struct text a = ((const struct folded_line *)left)->stack;
    struct text b = ((const struct folded_line *)right)->stack;
    return memcmp(a.data, b.data, MIN(a.len, b.len)) ?: COMPARE(a.len, b.len);
}

static struct pyro_error *split_lines(struct trie_writer *writer, struct text folded)
{
    while (folded.len) {
        struct text line = text_take_line(&folded);
        const char *space = memrchr(line.data, ' ', line.len);
        line.len = (size_t)(space - line.data);
        if (!vec_push(&writer->lines, (struct folded_line){line, strtoull(space, NULL, 10)}))
            return error_no_memory();
    }
    vec_sort(&writer->lines, compare_lines);
    return NULL;
}

static size_t end_of_common_part(struct text a, struct text b, size_t start)
{
    while (start < MIN(a.len, b.len) && a.data[start] == b.data[start])
        start++;
    return start;
}

// Writes a node whose name ends at byte `stop` of its lines, and leaves its children pending.
static struct pyro_error *write_node(struct trie_writer *writer, struct subtrie node, size_t stop,
                                     struct buf *out)
{
    const struct folded_line *lines = writer->lines.items;
    buf_uleb(out, stop - node.start);
    buf_append(out, lines[node.first].stack.data + node.start, stop - node.start);
    int64_t value = 0;
    for (; node.first < node.end && lines[node.first].stack.len == stop; node.first++)
        value = add_saturating(value, (int64_t)lines[node.first].value);
    buf_uleb(out, (uint64_t)value);

    size_t waiting = writer->pending.len;
    while (node.end > node.first) { // from the last, so that the first is written next
        size_t first = node.end - 1;
        while (first > node.first &&
               lines[first - 1].stack.data[stop] == lines[first].stack.data[stop])
            first--;
        if (!vec_push(&writer->pending, (struct subtrie){first, node.end, stop}))
            return error_no_memory();
        node.end = first;
    }
    buf_uleb(out, writer->pending.len - waiting);
    return buf_error(out);
}

struct pyro_error *trie_write(const struct pyro_profile *profile, size_t column, struct buf *out)
{
    AUTO(buf_deinit) struct buf folded = {0};
    TRY(folded_write(profile, column, &folded));
    AUTO(trie_writer_deinit) struct trie_writer writer = {0};
    TRY(split_lines(&writer, text_of(buf_str(&folded))));
    if (!writer.lines.len)
        return buf_error(&folded);
    TRY(write_node(&writer, (struct subtrie){0, writer.lines.len, 0}, 0, out));
    while (writer.pending.len) {
        struct subtrie node = writer.pending.items[--writer.pending.len];
        size_t stop = end_of_common_part(writer.lines.items[node.first].stack,
                                         writer.lines.items[node.end - 1].stack, node.start);
        TRY(write_node(&writer, node, stop, out));
    }
    return NULL;
}
