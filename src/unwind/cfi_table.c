#include "base/vec.h"
#include "unwind/cfi_entry.h"

// Pointer encodings: a format in the low four bits, and what it is relative to in the next three.
enum {
    PE_ABSOLUTE = 0x00,
    PE_ULEB = 0x01,
    PE_U16 = 0x02,
    PE_U32 = 0x03,
    PE_U64 = 0x04,
    PE_SLEB = 0x09,
    PE_S16 = 0x0a,
    PE_S32 = 0x0b,
    PE_S64 = 0x0c,
    PE_FORMAT = 0x0f,
    PE_PC_RELATIVE = 0x10,
    PE_DATA_RELATIVE = 0x30,
    PE_RELATIVE = 0x70,
};

struct index_row {
    int32_t function, entry;
};

SIGNAL_SAFE static uint64_t read_formatted(struct reader *r, uint8_t encoding)
{
    switch (encoding & PE_FORMAT) {
    case PE_ABSOLUTE:
    case PE_U64:
    case PE_S64:
        return read_u64le(r);
    case PE_ULEB:
        return read_uleb(r);
    case PE_U16:
        return read_u16le(r);
    case PE_U32:
        return read_u32le(r);
    case PE_SLEB:
        return (uint64_t)read_sleb(r);
    case PE_S16:
        return (uint64_t)(int16_t)read_u16le(r);
    case PE_S32:
        return (uint64_t)(int32_t)read_u32le(r);
    default:
        r->failed = true;
        return 0;
    }
}

SIGNAL_SAFE uint64_t cfi_read_pointer(struct reader *r, uint8_t encoding, uint64_t section_vaddr)
{
    uint64_t here = section_vaddr + r->pos, value = read_formatted(r, encoding);
    if ((encoding & PE_RELATIVE) == PE_PC_RELATIVE)
        return here + value;
    r->failed |= (encoding & PE_RELATIVE) != 0;
    return value;
}

// What CIEs and FDEs begin with.
struct record {
    struct reader body; // ends where the record does
    bool is_cie;
    uint64_t cie_offset;
};

SIGNAL_SAFE static bool read_record(const struct cfi_table *table, uint64_t offset,
                                    struct record *record)
{
    struct reader r = reader_of(table->frames.data, table->frames.len);
    reader_seek(&r, offset);
    pager_need(table->frames.pager, offset, sizeof(uint32_t) + sizeof(uint64_t));
    uint64_t len = read_u32le(&r);
    bool wide = len == UINT32_MAX;
    if (wide)
        len = read_u64le(&r);
    if (!len || len > reader_left(&r))
        return false;
    r.len = r.pos + len;
    pager_need(table->frames.pager, r.pos, len);

    size_t id_offset = r.pos;
    wide &= table->is_debug_frame;
    uint64_t id = wide ? read_u64le(&r) : read_u32le(&r);
    record->is_cie = id == (!table->is_debug_frame ? 0 : wide ? UINT64_MAX : UINT32_MAX);
    record->cie_offset = table->is_debug_frame ? id : id_offset - id;
    record->body = r;
    return !r.failed;
}

SIGNAL_SAFE static void read_augmentation(struct reader *r, const char *letters,
                                          struct cfi_entry *entry)
{
    uint64_t len = read_uleb(r);
    struct reader data = read_sub(r, len);
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = read_u8(&data);
        else if (*letters == 'P') // the personality routine
            read_formatted(&data, read_u8(&data));
        else if (*letters == 'L') // the encoding of exception tables
            read_u8(&data);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
    }
    r->failed |= data.failed;
}

SIGNAL_SAFE static bool read_cie(const struct cfi_table *table, uint64_t offset,
                                 struct cfi_entry *entry, bool *augmented)
{
    struct record cie;
    if (!read_record(table, offset, &cie) || !cie.is_cie)
        return false;
    struct reader *r = &cie.body;
    uint8_t version = read_u8(r);
    const char *letters = read_cstr(r);
    if (version >= 4)
        read_bytes(r, 2); // the sizes of addresses and segments
    entry->code_alignment = read_uleb(r);
    entry->data_alignment = read_sleb(r);
    entry->return_column = version == 1 ? read_u8(r) : read_uleb(r);
    entry->pointer_encoding = PE_ABSOLUTE;
    entry->is_signal_frame = *letters == 'S';
    *augmented = *letters == 'z';
    if (*augmented)
        read_augmentation(r, letters + 1, entry);
    entry->common_program = *r;
    return !r->failed;
}

SIGNAL_SAFE static bool read_fde(const struct cfi_table *table, const struct record *fde,
                                 struct cfi_entry *entry)
{
    bool augmented;
    if (fde->is_cie || !read_cie(table, fde->cie_offset, entry, &augmented))
        return false;
    struct reader r = fde->body;
    entry->start = cfi_read_pointer(&r, entry->pointer_encoding, table->frames.elf_vaddr);
    entry->end = entry->start + read_formatted(&r, entry->pointer_encoding);
    if (augmented)
        read_bytes(&r, read_uleb(&r));
    entry->program = r;
    return !r.failed;
}

SIGNAL_SAFE static struct index_row index_row(const struct cfi_table *table, size_t at)
{
    struct index_row row;
    pager_need(table->index_pager, table->index_offset + at * sizeof row, sizeof row);
    __builtin_memcpy(&row, table->index + at * sizeof row, sizeof row);
    return row;
}

SIGNAL_SAFE bool cfi_find_entry(const struct cfi_table *table, uint64_t elf_vaddr,
                                struct cfi_entry *entry)
{
    size_t low = 0, high = table->index_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->function_base + (uint64_t)index_row(table, middle).function <= elf_vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    uint64_t entry_vaddr = table->entry_base + (uint64_t)index_row(table, low - 1).entry;
    struct record fde;
    return read_record(table, entry_vaddr - table->frames.elf_vaddr, &fde) &&
           read_fde(table, &fde, entry) && entry->start <= elf_vaddr && elf_vaddr < entry->end;
}

SIGNAL_SAFE bool cfi_find_function(const struct cfi_table *table, uint64_t elf_vaddr,
                                   uint64_t *start, uint64_t *end)
{
    struct cfi_entry entry;
    if (!cfi_find_entry(table, elf_vaddr, &entry))
        return false;
    *start = entry.start;
    *end = entry.end;
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    const struct index_row *a = left, *b = right;
    return COMPARE(a->function, b->function);
}

static struct pyro_error *build_index(struct cfi_table *table)
{
    AUTO(vec_deinit) VEC(struct index_row) rows = {0};
    table->entry_base = table->frames.elf_vaddr;
    struct record record;
    for (size_t at = 0; read_record(table, at, &record); at = record.body.len) {
        struct cfi_entry entry;
        // The linker leaves entries of discarded functions at address 0 or at the very top.
        if (!read_fde(table, &record, &entry) || !entry.start || entry.end <= entry.start)
            continue;
        if (!rows.len)
            table->function_base = entry.start;
        int64_t distance = (int64_t)(entry.start - table->function_base);
        if (distance == (int32_t)distance &&
            !vec_push(&rows, (struct index_row){(int32_t)distance, (int32_t)at}))
            return error_no_memory();
    }
    vec_sort(&rows, compare_rows);
    table->index_count = rows.len;
    table->index_pager = NULL;
    table->index = table->own_index = TAKE(rows.items);
    return NULL;
}

// Reads .eh_frame_hdr, leaving its index in `table` if it has the form that linkers write.
SIGNAL_SAFE static uint64_t read_header(struct cfi_section header, struct cfi_table *table)
{
    struct reader r = reader_of(header.data, header.len);
    pager_need(header.pager, 0, 4 * sizeof(uint64_t));
    uint8_t version = read_u8(&r), frames_encoding = read_u8(&r);
    uint8_t count_encoding = read_u8(&r), row_encoding = read_u8(&r);
    uint64_t frames_vaddr = cfi_read_pointer(&r, frames_encoding, header.elf_vaddr);
    if (r.failed || version != 1)
        return 0;
    uint64_t count = cfi_read_pointer(&r, count_encoding, header.elf_vaddr);
    if (row_encoding == (PE_DATA_RELATIVE | PE_S32) &&
        count <= reader_left(&r) / sizeof(struct index_row)) {
        table->index = r.data + r.pos;
        table->index_count = count;
        table->index_pager = header.pager;
        table->index_offset = r.pos;
        table->function_base = table->entry_base = header.elf_vaddr;
    }
    return frames_vaddr;
}

SIGNAL_SAFE uint64_t cfi_header_frames_vaddr(struct cfi_section header)
{
    return read_header(header, &(struct cfi_table){0});
}

SIGNAL_SAFE static struct cfi_table empty_table(struct cfi_section frames)
{
    frames.len = MIN(frames.len, INT32_MAX); // rules and index rows hold 32-bit offsets
    return (struct cfi_table){.frames = frames};
}

SIGNAL_SAFE bool cfi_table_init_indexed(struct cfi_table *table, struct cfi_section frames,
                                        struct cfi_section header)
{
    *table = empty_table(frames);
    read_header(header, table);
    return table->index_count;
}

struct pyro_error *cfi_table_init(struct cfi_table *table, struct cfi_section frames,
                                  struct cfi_section header)
{
    return cfi_table_init_indexed(table, frames, header) ? NULL : build_index(table);
}

struct pyro_error *cfi_table_init_debug_frame(struct cfi_table *table, struct cfi_section frames)
{
    *table = empty_table(frames);
    table->is_debug_frame = true;
    return build_index(table);
}

void cfi_table_deinit(struct cfi_table *table)
{
    free(table->own_index);
    *table = (struct cfi_table){0};
}
