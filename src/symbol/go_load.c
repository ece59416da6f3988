// Finds Go's table in a file. The section that holds it may be nameless or merged into another, and
// only the runtime's record of the module (moduledata) tells its length and its base addresses.
#include <string.h>

#include "symbol/go_table.h"

// Words of moduledata.
enum {
    WORD_NAMES = 1,
    WORD_FUNCTIONS = 13,
    WORD_FUNCTIONS_LEN = 14,
    WORD_TEXT = 22,
    WORD_FUNCDATA_1_18 = 38,
    WORD_FUNCDATA_1_20 = 40,
    WORD_COUNT,
};

enum {
    MAX_TABLE = 512 << 20,
    MAX_CANDIDATES = 16, // each costs a pass over the data, and a file could be full of them
};

struct search {
    const struct elf_file *elf;
    struct go_header header;
    uint64_t header_vaddr;
    uint64_t record[WORD_COUNT];
    unsigned headers_tried, records_tried;
};

typedef bool word_test(struct search *search, uint64_t elf_vaddr, uint64_t word);

// Offers each aligned word of the segments that have all of `flags`, until one passes.
static bool scan_words(struct search *search, uint32_t flags, word_test *test)
{
    uint64_t budget = search->elf->size; // segments could overlap
    elf_each_segment (segment, search->elf) {
        uint64_t skip = -segment->p_vaddr % 8, elf_vaddr = segment->p_vaddr + skip;
        if (segment->p_type != PT_LOAD || (segment->p_flags & flags) != flags ||
            segment->p_filesz < skip || segment->p_filesz > budget)
            continue;
        budget -= segment->p_filesz;
        struct elf_table words;
        elf_table_at(&words, search->elf, segment->p_offset + skip, segment->p_filesz - skip);
        for (uint64_t word; elf_table_next(&words, &word, sizeof word); elf_vaddr += sizeof word)
            if (test(search, elf_vaddr, word))
                return true;
    }
    return false;
}

// Some linkers leave a position-independent file's pointers zero, for the loader to fill in.
static void start_relocations(struct elf_table *table, const struct elf_file *elf)
{
    uint64_t file_offset = 0, len = elf_dynamic_value(elf, DT_RELASZ);
    uint64_t left = elf_locate(elf, elf_dynamic_value(elf, DT_RELA), &file_offset);
    elf_table_at(table, elf, file_offset, MIN(len, left));
}

static void relocate(const struct elf_file *elf, uint64_t elf_vaddr, void *bytes, size_t len,
                     struct pager *pager)
{
    struct elf_table table;
    start_relocations(&table, elf);
    for (Elf64_Rela entry; elf_table_next(&table, &entry, sizeof entry);) {
        uint64_t at = entry.r_offset - elf_vaddr;
        if (!ELF64_R_SYM(entry.r_info) && at < len && len - at >= sizeof entry.r_addend) {
            pager_need(pager, at, sizeof entry.r_addend);
            memcpy((char *)bytes + at, &entry.r_addend, sizeof entry.r_addend);
        }
    }
}

static bool is_record(struct search *search, uint64_t elf_vaddr, uint64_t word)
{
    uint64_t *record = search->record, header_vaddr = search->header_vaddr;
    if (word != header_vaddr || ++search->records_tried > MAX_CANDIDATES ||
        !elf_read_vaddr(search->elf, elf_vaddr, record, sizeof search->record))
        return false;
    relocate(search->elf, elf_vaddr, record, sizeof search->record, NULL);
    return record[WORD_NAMES] == header_vaddr + search->header.names &&
           record[WORD_FUNCTIONS] == header_vaddr + search->header.functions;
}

static bool find_record(struct search *search)
{
    struct elf_table table;
    start_relocations(&table, search->elf);
    for (Elf64_Rela entry; elf_table_next(&table, &entry, sizeof entry);)
        if (is_record(search, entry.r_offset, (uint64_t)entry.r_addend))
            return true;
    return scan_words(search, PF_W, is_record);
}

static bool try_header(struct search *search, uint64_t elf_vaddr)
{
    uint8_t bytes[GO_HEADER_SIZE];
    search->header_vaddr = elf_vaddr;
    return elf_read_vaddr(search->elf, elf_vaddr, bytes, sizeof bytes) &&
           go_header_parse(reader_of(bytes, sizeof bytes), &search->header) &&
           ++search->headers_tried <= MAX_CANDIDATES && find_record(search);
}

static bool is_header(struct search *search, uint64_t elf_vaddr, uint64_t word)
{
    // Any of the magic numbers, the padding, any instruction size, and the size of a pointer.
    return (word & 0xff00fffffffffff0) == 0x08000000fffffff0 && try_header(search, elf_vaddr);
}

static bool is_build_info(struct search *search, uint64_t elf_vaddr, uint64_t word)
{
    (void)search, (void)elf_vaddr;
    return !memcmp(&word, "\xff Go bui", sizeof word);
}

static bool find_table(struct search *search)
{
    const struct elf_file *elf = search->elf;
    const Elf64_Shdr *section = elf_find_section(elf, ".gopclntab");
    if (!section)
        section = elf_find_section(elf, ".data.rel.ro.gopclntab");
    if (section && try_header(search, section->sh_addr))
        return true;
    bool is_go = elf->section_count ? elf_find_section(elf, ".go.buildinfo") != NULL
                                    : scan_words(search, PF_W, is_build_info);
    return is_go && scan_words(search, PF_R, is_header);
}

void go_table_load(struct go_table *table, const struct elf_file *elf, struct table_budget *budget)
{
    *table = (struct go_table){0};
    struct search search = {.elf = elf};
    if (!find_table(&search) || search.record[WORD_FUNCTIONS_LEN] > MAX_TABLE)
        return;
    uint64_t file_offset = 0, len = search.header.functions + search.record[WORD_FUNCTIONS_LEN];
    if (len > MAX_TABLE || len > elf_locate(elf, search.header_vaddr, &file_offset))
        return;
    struct file_part bytes;
    file_part_open(&bytes, elf, file_offset, len, budget);
    if (!bytes.len)
        return;
    *table = (struct go_table){.header = search.header, .bytes = bytes, .elf = elf};
    if (search.header.layout == GO_1_16) {
        relocate(elf, search.header_vaddr, bytes.data, len, file_part_pager(&bytes));
        return;
    }
    table->text_vaddr = search.record[WORD_TEXT];
    table->funcdata_vaddr =
        search.record[search.header.layout == GO_1_18 ? WORD_FUNCDATA_1_18 : WORD_FUNCDATA_1_20];
}
