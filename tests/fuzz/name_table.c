// The readers of name tables. No fuzzer gets past a checksum, so each input is also tried as the
// bare content of a head and of a page.
#include "format/name_table_writer.h"

static void read_whole(const uint8_t *data, size_t len)
{
    AUTO(name_table_deinit) struct name_table table = {0};
    struct name_coverage coverage;
    pyro_error_destroy(name_table_read_head(data, len, &table)
                           ?: name_table_check(&table, data, len, 1 << 20, &coverage));
}

static void read_head(const uint8_t *data, size_t len)
{
    AUTO(name_table_deinit) struct name_table table = {0};
    AUTO(error_release)
    struct pyro_error *error = name_table_decode_head(reader_of(data, len), &table);
    uint64_t elf_vaddr;
    size_t page;
    if (!error && name_table_locate(&table, 0x1234, &elf_vaddr, &page) && page >= table.pages.len)
        abort();
}

// Whatever a page says, the writer can say again, and the server accepts that.
static void write_again(const struct name_page *page)
{
    AUTO(name_table_writer_deinit) struct name_table_writer writer = {0};
    vec_each (range, &page->ranges) {
        struct source_frames frames;
        if (range->start < range->end &&
            (!name_page_describe(page, range->start, &frames) ||
             name_table_add(&writer, range->start, range->end, &frames)))
            abort();
    }
    AUTO(buf_deinit) struct buf bytes = {0};
    AUTO(name_table_deinit) struct name_table table = {0};
    struct name_coverage coverage;
    if (writer.coverage.named &&
        (name_table_finish(&writer, "ab", &(name_segments){0}, &bytes) ||
         name_table_read_head(bytes.data, bytes.len, &table) ||
         name_table_check(&table, bytes.data, bytes.len, SIZE_MAX, &coverage) ||
         coverage.named != writer.coverage.named))
        abort();
}

static void read_page(const uint8_t *data, size_t len)
{
    AUTO(name_page_deinit) struct name_page page = {0};
    buf_append(&page.content, data, len);
    AUTO(error_release) struct pyro_error *error = name_page_decode(&page);
    if (!error)
        write_again(&page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    read_whole(data, len);
    read_head(data, len);
    read_page(data, len);
    return 0;
}
