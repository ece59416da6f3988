// Reads the head of a name table, and checks a whole one.
#include "format/name_table.h"

#include <libdeflate.h>
#include <string.h>

#include "base/sorted.h"

static struct pyro_error *bad_head(const char *what)
{
    return error_new(PYRO_ERROR_CORRUPT, "the table's head %s", what);
}

void name_table_deinit(struct name_table *table)
{
    vec_deinit(&table->segments);
    vec_deinit(&table->pages);
}

static struct pyro_error *decode_segments(struct reader *r, name_segments *out)
{
    uint64_t count = read_uleb(r);
    if (count > NAME_TABLE_MAX_SEGMENTS)
        return bad_head("has too many segments");
    if (!vec_resize(out, count))
        return error_no_memory();
    vec_each (segment, out) {
        segment->elf_vaddr = read_uleb(r);
        segment->file_offset = read_uleb(r);
        segment->size = read_uleb(r);
        r->failed |= segment->size > UINT64_MAX - MAX(segment->elf_vaddr, segment->file_offset);
    }
    return NULL;
}

static struct pyro_error *decode_places(struct reader *r, struct name_table *out)
{
    uint64_t count = read_uleb(r), offset = out->head_len, start = 0;
    if (count > NAME_TABLE_MAX_PAGES)
        return bad_head("has too many pages");
    if (!vec_resize(&out->pages, count))
        return error_no_memory();
    vec_each (page, &out->pages) {
        r->failed |= __builtin_add_overflow(start, read_uleb(r), &start);
        *page = (struct name_page_place){start, offset, read_uleb(r)};
        r->failed |= page->len > NAME_TABLE_MAX_PAGE_BYTES;
        offset += page->len;
    }
    return NULL;
}

struct pyro_error *name_table_decode_head(struct reader content, struct name_table *out)
{
    const char *build_id = read_cstr(&content);
    size_t len = strlen(build_id);
    if (!len || len > NAME_TABLE_MAX_BUILD_ID || strspn(build_id, "0123456789abcdef") != len)
        return bad_head("has no build id in lower-case hex");
    memcpy(out->build_id, build_id, len + 1);
    TRY(decode_segments(&content, &out->segments));
    TRY(decode_places(&content, out));
    return content.failed || reader_left(&content) ? bad_head("is malformed") : NULL;
}

struct pyro_error *name_table_read_head(const void *data, size_t len, struct name_table *out)
{
    struct reader r = reader_of(data, len);
    uint8_t version = read_u8(&r);
    const uint8_t *magic = read_bytes(&r, strlen(NAME_TABLE_MAGIC));
    if (!magic || memcmp(magic, NAME_TABLE_MAGIC, strlen(NAME_TABLE_MAGIC)) != 0)
        return error_new(PYRO_ERROR_CORRUPT,
                         "not a name table; send binaries with `pyrometer upload --symbols`");
    if (version != NAME_TABLE_VERSION)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "the table has version %d, and the server reads version %d; use the same "
                         "release of pyrometer for both",
                         version, NAME_TABLE_VERSION);
    uint32_t checksum = read_u32le(&r);
    struct reader content = read_sub(&r, read_u32le(&r));
    if (r.failed || libdeflate_crc32(0, content.data, content.len) != checksum)
        return bad_head("is damaged or truncated");
    out->head_len = r.pos;
    return name_table_decode_head(content, out);
}

static struct pyro_error *check_page(const struct name_table *table, size_t index,
                                     struct reader bytes, size_t *inflated,
                                     struct name_coverage *coverage)
{
    AUTO(name_page_deinit) struct name_page page = {0};
    TRY(name_page_read(bytes.data, bytes.len, &page));
    *inflated += page.content.len;
    const struct name_page_place *place = &table->pages.items[index];
    uint64_t end = index + 1 < table->pages.len ? place[1].start : UINT64_MAX;
    vec_each (range, &page.ranges) {
        if (range->start < place->start || range->end > end)
            return error_new(PYRO_ERROR_CORRUPT, "it has addresses that belong to another");
        coverage->named += range->end - range->start;
        coverage->with_lines += range->line ? range->end - range->start : 0;
    }
    return NULL;
}

struct pyro_error *name_table_check(const struct name_table *table, const void *data, size_t len,
                                    size_t limit, struct name_coverage *out)
{
    struct reader r = reader_of(data, len);
    reader_seek(&r, table->head_len);
    size_t inflated = 0;
    *out = (struct name_coverage){0};
    for (size_t i = 0; i < table->pages.len; i++) {
        struct reader bytes = read_sub(&r, table->pages.items[i].len);
        if (r.failed)
            return error_new(PYRO_ERROR_CORRUPT, "the table is truncated in page %zu", i);
        TRY(error_wrap(check_page(table, i, bytes, &inflated, out), "page %zu", i));
        if (inflated > limit)
            return error_new(PYRO_ERROR_LIMIT, "larger than %zu bytes once decompressed", limit);
    }
    if (reader_left(&r))
        return error_new(PYRO_ERROR_CORRUPT, "%zu bytes follow the last page", reader_left(&r));
    return out->named ? NULL : error_new(PYRO_ERROR_CORRUPT, "the table names nothing");
}

// A profiler that does not describe its mappings gives the file's own addresses. Where those differ
// from offsets it is mostly by the base of a program that is not position-independent, which puts
// them beyond the offsets of all code.
static uint64_t address_of(const name_segments *segments, uint64_t file_offset)
{
    vec_each (segment, segments)
        if (file_offset - segment->file_offset < segment->size)
            return file_offset - segment->file_offset + segment->elf_vaddr;
    return file_offset;
}

bool name_table_locate(const struct name_table *table, uint64_t file_offset, uint64_t *elf_vaddr,
                       size_t *page)
{
    *elf_vaddr = address_of(&table->segments, file_offset);
    size_t count = count_starting_by(&table->pages, *elf_vaddr);
    *page = count - 1;
    return count;
}
