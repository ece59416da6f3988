#include "symbol/file_part.h"

#include <sys/mman.h>

struct file_pages {
    struct pager pager;
    uint8_t *data;
    size_t len, page_size;
    const struct elf_file *elf;
    uint64_t file_offset;
    struct table_budget *budget;
    atomic_size_t charge;
    atomic_bool is_read[];
};

// Threads that race for a page write the same bytes.
static void read_page(struct file_pages *pages, size_t page)
{
    struct table_budget *budget = pages->budget;
    size_t size = pages->page_size, start = page * size;
    if (budget->used + size > budget->limit) {
        budget->has_refused = true;
        return;
    }
    elf_read(pages->elf, pages->file_offset + start, pages->data + start,
             MIN(size, pages->len - start));
    if (!atomic_exchange(&pages->is_read[page], true)) {
        budget->used += size;
        pages->charge += size;
    }
}

static void fetch(struct pager *pager, uint64_t offset, uint64_t len)
{
    struct file_pages *pages = CONTAINER_OF(pager, struct file_pages, pager);
    if (offset >= pages->len || !len)
        return;
    size_t last = (offset + MIN(len, pages->len - offset) - 1) / pages->page_size;
    for (size_t page = offset / pages->page_size; page <= last; page++)
        if (!pages->is_read[page])
            read_page(pages, page);
}

void file_part_open(struct file_part *part, const struct elf_file *elf, uint64_t file_offset,
                    uint64_t len, struct table_budget *budget)
{
    *part = (struct file_part){0};
    if (!budget) {
        part->data = elf_load(elf, file_offset, len);
        part->len = part->data ? len : 0;
        return;
    }
    if (!len || !elf_contains(elf, file_offset, len))
        return;
    size_t page_size = (size_t)getpagesize();
    AUTO_FREE struct file_pages *pages =
        calloc(1, sizeof *pages + (len / page_size + 1) * sizeof *pages->is_read);
    // It is shared only so that RLIMIT_DATA does not count the pages that are never touched.
    void *data = pages ? mmap(NULL, len, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                       : MAP_FAILED;
    if (data == MAP_FAILED)
        return;
    madvise(data, len, MADV_NOHUGEPAGE);
    *pages = (struct file_pages){{fetch}, data, len, page_size, elf, file_offset, budget};
    *part = (struct file_part){data, len, TAKE(pages)};
}

void file_part_deinit(struct file_part *part)
{
    if (part->pages) {
        part->pages->budget->used -= part->pages->charge;
        munmap(part->data, part->len);
        free(part->pages);
    } else {
        free(part->data);
    }
    *part = (struct file_part){0};
}

struct pager *file_part_pager(const struct file_part *part)
{
    return part->pages ? &part->pages->pager : NULL;
}
