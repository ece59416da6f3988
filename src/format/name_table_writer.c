#include "format/name_table_writer.h"

#include <libdeflate.h>
#include <string.h>

#include "base/utf8.h"
#include "format/gzip.h"

// Smaller pages are quicker to look one address up in, and repeat more of each other's strings.
enum {
    PAGE_RANGES = 8192,
    PAGE_KEY_BYTES = 256 << 10,
};

struct function_key {
    uint32_t name, file, start_line; // the first two are string ids
};

static void clear_page(struct name_table_writer *writer)
{
    intern_deinit(&writer->strings);
    intern_deinit(&writer->functions);
    intern_deinit(&writer->calls);
    vec_deinit(&writer->ranges);
}

void name_table_writer_deinit(struct name_table_writer *writer)
{
    clear_page(writer);
    buf_deinit(&writer->places);
    buf_deinit(&writer->pages);
    buf_deinit(&writer->text);
}

static void encode_functions(const struct intern *functions, struct buf *out)
{
    buf_uleb(out, intern_count(functions));
    for (uint32_t id = 0; id < intern_count(functions); id++) {
        const struct function_key *function = intern_data(functions, id);
        buf_uleb(out, function->name);
        buf_uleb(out, function->file);
        buf_uleb(out, function->start_line);
    }
}

static void encode_calls(const struct intern *calls, struct buf *out)
{
    buf_uleb(out, intern_count(calls));
    for (uint32_t id = 0; id < intern_count(calls); id++) {
        const struct name_call *call = intern_data(calls, id);
        buf_uleb(out, call->function);
        buf_uleb(out, call->caller ? id + 1 - call->caller : 0);
        buf_uleb(out, call->caller_line);
    }
}

static void encode_page(const struct name_table_writer *writer, struct buf *out)
{
    buf_uleb(out, intern_count(&writer->strings));
    for (uint32_t id = 0; id < intern_count(&writer->strings); id++)
        buf_append(out, intern_data(&writer->strings, id), intern_len(&writer->strings, id) + 1);
    encode_functions(&writer->functions, out);
    encode_calls(&writer->calls, out);
    buf_uleb(out, writer->ranges.len);
    struct name_range before = {0};
    vec_each (range, &writer->ranges) {
        buf_uleb(out, range->start - before.end);
        buf_uleb(out, range->end - range->start);
        buf_sleb(out, (int32_t)(range->call - before.call));
        buf_sleb(out, (int32_t)(range->line - before.line));
        before = *range;
    }
}

static struct pyro_error *finish_page(struct name_table_writer *writer)
{
    if (!writer->ranges.len)
        return NULL;
    if (++writer->page_count > NAME_TABLE_MAX_PAGES)
        return error_new(PYRO_ERROR_LIMIT, "the table would have more than %d pages",
                         NAME_TABLE_MAX_PAGES);
    AUTO(buf_deinit) struct buf content = {0};
    encode_page(writer, &content);
    TRY(buf_error(&content));
    size_t offset = writer->pages.len;
    TRY(gzip_compress(content.data, content.len, &writer->pages));
    uint64_t start = writer->ranges.items[0].start;
    buf_uleb(&writer->places, start - writer->latest_page_start);
    buf_uleb(&writer->places, writer->pages.len - offset);
    writer->latest_page_start = start;
    clear_page(writer);
    return buf_error(&writer->places);
}

static uint32_t add_string(struct name_table_writer *writer, const char *text)
{
    size_t len = strlen(text);
    uint32_t known = intern_find(&writer->strings, text, len);
    if (known != INTERN_NONE)
        return known;
    writer->text.len = 0;
    utf8_repair(&writer->text, text, len);
    const char *clean = buf_str(&writer->text);
    if (writer->text.failed)
        return INTERN_NONE;
    len = utf8_valid_prefix(clean, MIN(writer->text.len, NAME_TABLE_MAX_STRING));
    return intern_add(&writer->strings, clean, len);
}

static uint32_t add_function(struct name_table_writer *writer, const struct source_frame *frame)
{
    struct function_key function = {.start_line = frame->start_line};
    function.name = add_string(writer, frame->name);
    function.file = add_string(writer, frame->file);
    if (function.name == INTERN_NONE || function.file == INTERN_NONE)
        return INTERN_NONE;
    return intern_add(&writer->functions, &function, sizeof function);
}

// Sets the range's call and line. False when out of memory.
static bool add_calls(struct name_table_writer *writer, const struct source_frames *frames,
                      struct name_range *range)
{
    struct name_call call = {0};
    for (const struct source_frame *frame = frames->items; frame < frames->items + frames->count;
         frame++) {
        if (!*frame->name)
            continue;
        call.function = add_function(writer, frame);
        range->call = intern_add(&writer->calls, &call, sizeof call);
        range->line = frame->line;
        if (call.function == INTERN_NONE || range->call == INTERN_NONE)
            return false;
        call = (struct name_call){.caller = range->call + 1, .caller_line = frame->line};
    }
    return true;
}

static bool extend_last_range(struct name_table_writer *writer, struct name_range range)
{
    if (!writer->ranges.len)
        return false;
    struct name_range *last = &writer->ranges.items[writer->ranges.len - 1];
    if (last->end != range.start || last->call != range.call || last->line != range.line)
        return false;
    last->end = range.end;
    return true;
}

struct pyro_error *name_table_add(struct name_table_writer *writer, uint64_t start, uint64_t end,
                                  const struct source_frames *frames)
{
    if (!frames->count || !*frames->items[0].name)
        return NULL;
    struct name_range range = {start, end};
    if (!add_calls(writer, frames, &range))
        return error_no_memory();
    writer->coverage.named += end - start;
    writer->coverage.with_lines += range.line ? end - start : 0;

    if (!extend_last_range(writer, range) && !vec_push(&writer->ranges, range))
        return error_no_memory();
    size_t key_bytes =
        writer->strings.key_bytes + writer->functions.key_bytes + writer->calls.key_bytes;
    bool is_full = writer->ranges.len == PAGE_RANGES || key_bytes > PAGE_KEY_BYTES;
    return is_full ? finish_page(writer) : NULL;
}

struct pyro_error *name_table_finish(struct name_table_writer *writer, const char *build_id,
                                     const name_segments *segments, struct buf *out)
{
    TRY(finish_page(writer));
    AUTO(buf_deinit) struct buf head = {0};
    buf_append(&head, build_id, strlen(build_id) + 1);
    buf_uleb(&head, segments->len);
    vec_each (segment, segments) {
        buf_uleb(&head, segment->elf_vaddr);
        buf_uleb(&head, segment->file_offset);
        buf_uleb(&head, segment->size);
    }
    buf_uleb(&head, writer->page_count);
    buf_append(&head, writer->places.data, writer->places.len);
    TRY(buf_error(&head));

    buf_u8(out, NAME_TABLE_VERSION);
    buf_puts(out, NAME_TABLE_MAGIC);
    buf_u32le(out, libdeflate_crc32(0, head.data, head.len));
    buf_u32le(out, (uint32_t)head.len);
    buf_append(out, head.data, head.len);
    buf_append(out, writer->pages.data, writer->pages.len);
    return buf_error(out);
}
