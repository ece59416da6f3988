// Reads one page of a name table.
#include <string.h>

#include "base/sorted.h"
#include "base/utf8.h"
#include "format/gzip.h"
#include "format/name_table.h"

struct decoder {
    struct reader bytes;
    struct name_page *page;
    VEC(const char *) strings;
};

static void decoder_deinit(struct decoder *d)
{
    vec_deinit(&d->strings);
}

void name_page_deinit(struct name_page *page)
{
    buf_deinit(&page->content);
    vec_deinit(&page->functions);
    vec_deinit(&page->calls);
    vec_deinit(&page->ranges);
}

// Reads a number, and fails the decoder unless that is less than `bound`.
static uint32_t read_below(struct decoder *d, uint64_t bound)
{
    uint64_t number = read_uleb(&d->bytes);
    d->bytes.failed |= number >= bound;
    return d->bytes.failed ? 0 : (uint32_t)number;
}

static uint32_t read_count(struct decoder *d, size_t least_bytes_each)
{
    return read_below(d, reader_left(&d->bytes) / least_bytes_each + 1);
}

static uint32_t read_line(struct decoder *d)
{
    return read_below(d, (uint64_t)UINT32_MAX + 1);
}

static const char *read_string_id(struct decoder *d)
{
    uint32_t id = read_below(d, d->strings.len);
    return d->bytes.failed ? "" : d->strings.items[id];
}

// These return false when out of memory.

static bool decode_strings(struct decoder *d)
{
    uint32_t count = read_count(d, 1);
    if (!vec_resize(&d->strings, count))
        return false;
    vec_each (string, &d->strings) {
        *string = read_cstr(&d->bytes);
        size_t len = strlen(*string);
        d->bytes.failed |= len > NAME_TABLE_MAX_STRING || !utf8_valid(*string, len);
    }
    return true;
}

static bool decode_functions(struct decoder *d)
{
    uint32_t count = read_count(d, 3);
    if (!vec_resize(&d->page->functions, count))
        return false;
    vec_each (function, &d->page->functions) {
        function->name = read_string_id(d);
        function->file = read_string_id(d);
        function->start_line = read_line(d);
        d->bytes.failed |= !*function->name;
    }
    return true;
}

static bool decode_calls(struct decoder *d)
{
    uint32_t count = read_count(d, 3);
    if (!vec_resize(&d->page->calls, count))
        return false;
    struct name_call *calls = d->page->calls.items;
    for (uint32_t i = 0; i < count; i++) {
        calls[i].function = read_below(d, d->page->functions.len);
        uint32_t back = read_below(d, i + 1);
        calls[i].caller = back ? i - back + 1 : 0;
        calls[i].caller_line = read_line(d);
        calls[i].depth = back ? calls[i - back].depth + 1 : 1;
        d->bytes.failed |= calls[i].depth > MAX_INLINE_DEPTH;
    }
    return true;
}

static bool decode_ranges(struct decoder *d)
{
    uint32_t count = read_count(d, 4);
    if (!vec_resize(&d->page->ranges, count))
        return false;
    struct reader *r = &d->bytes;
    struct name_range before = {0};
    vec_each (range, &d->page->ranges) {
        r->failed |= __builtin_add_overflow(before.end, read_uleb(r), &range->start);
        r->failed |= __builtin_add_overflow(range->start, read_uleb(r), &range->end);
        range->call = before.call + (uint32_t)read_sleb(r);
        range->line = before.line + (uint32_t)read_sleb(r);
        r->failed |= range->call >= d->page->calls.len;
        before = *range;
    }
    return true;
}

struct pyro_error *name_page_decode(struct name_page *page)
{
    AUTO(decoder_deinit)
    struct decoder d = {reader_of(page->content.data, page->content.len), page};
    if (!decode_strings(&d) || !decode_functions(&d) || !decode_calls(&d) || !decode_ranges(&d))
        return error_no_memory();
    if (d.bytes.failed || reader_left(&d.bytes))
        return error_new(PYRO_ERROR_CORRUPT, "malformed at byte %zu", d.bytes.pos);
    return NULL;
}

struct pyro_error *name_page_read(const void *data, size_t len, struct name_page *out)
{
    AUTO(error_release)
    struct pyro_error *error = gzip_decompress(data, len, NAME_TABLE_MAX_PAGE_BYTES, &out->content);
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT) // no flag raises this one
        return error_new(PYRO_ERROR_CORRUPT, "%s", pyro_error_message(error));
    return error ? TAKE(error) : name_page_decode(out);
}

bool name_page_describe(const struct name_page *page, uint64_t elf_vaddr, struct source_frames *out)
{
    size_t count = count_starting_by(&page->ranges, elf_vaddr);
    const struct name_range *range = count ? &page->ranges.items[count - 1] : NULL;
    if (!range || elf_vaddr >= range->end)
        return false;
    out->count = page->calls.items[range->call].depth;
    uint32_t line = range->line;
    for (uint32_t number = range->call + 1; number;) {
        const struct name_call *call = &page->calls.items[number - 1];
        const struct name_function *function = &page->functions.items[call->function];
        out->items[call->depth - 1] =
            (struct source_frame){function->name, "", function->file, line, function->start_line};
        line = call->caller_line;
        number = call->caller;
    }
    return true;
}

size_t name_page_bytes(const struct name_page *page)
{
    return page->content.cap + page->functions.cap * sizeof *page->functions.items +
           page->calls.cap * sizeof *page->calls.items +
           page->ranges.cap * sizeof *page->ranges.items;
}
