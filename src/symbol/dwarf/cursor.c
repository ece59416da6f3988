#include "symbol/dwarf/cursor.h"

#include <string.h>

enum {
    MAX_STRING = 64 << 10
};

static const char *const suffixes[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = "info",
    [DWARF_ABBREV] = "abbrev",
    [DWARF_ARANGES] = "aranges",
    [DWARF_LINE] = "line",
    [DWARF_LINE_STR] = "line_str",
    [DWARF_STR] = "str",
    [DWARF_STR_OFFSETS] = "str_offsets",
    [DWARF_ADDR] = "addr",
    [DWARF_RANGES] = "ranges",
    [DWARF_RNGLISTS] = "rnglists",
};

bool budget_spend(struct budget *budget, uint64_t bytes)
{
    if (bytes > budget->bytes)
        return false;
    budget->bytes -= bytes;
    return true;
}

bool budget_grow(struct budget *budget, void *vec, const size_t *cap, size_t item_size)
{
    size_t former_cap = *cap, most_added = former_cap + 8;
    return most_added <= budget->bytes / item_size && vec_grow(vec, 1, item_size) &&
           budget_spend(budget, (*cap - former_cap) * item_size);
}

void sections_init(struct sections *sections, const struct elf_file *elf, struct budget *budget)
{
    sections->elf = elf;
    sections->budget = budget;
    for (size_t i = 0; elf && i < DWARF_SECTION_COUNT; i++) {
        const Elf64_Shdr *header = elf_find_debug_section(elf, suffixes[i]);
        struct section_content content;
        if (header && section_content_of(elf, header, &content) &&
            (!content.encoding || content.size <= budget->bytes))
            sections->contents[i] = content;
    }
}

void sections_drop_blocks(struct sections *sections)
{
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        free(TAKE(sections->blocks[i]));
}

void sections_deinit(struct sections *sections)
{
    sections_drop_blocks(sections);
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        free(sections->inflated[i]);
}

uint64_t sections_size(const struct sections *sections)
{
    uint64_t size = 0;
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        size += sections->contents[i].size;
    return size;
}

// The stored bytes are in memory too while they are inflated.
static uint8_t *inflate(struct sections *sections, const struct section_content *content)
{
    if (content->size + content->stored_size > sections->budget->bytes)
        return NULL;
    AUTO_FREE uint8_t *bytes = malloc(content->size);
    bool ok = bytes && section_inflate(sections->elf, content, bytes) &&
              budget_spend(sections->budget, content->size);
    return ok ? TAKE(bytes) : NULL;
}

struct cursor cursor_at(struct sections *sections, enum dwarf_section section, uint64_t pos)
{
    struct section_content *content = &sections->contents[section];
    if (content->encoding && content->size && !sections->inflated[section] &&
        !(sections->inflated[section] = inflate(sections, content)))
        content->size = 0;
    struct cursor c = {sections, section, .end = content->size};
    cursor_skip(&c, pos);
    return c;
}

struct cursor cursor_sub(struct cursor *c, uint64_t len)
{
    struct cursor sub = *c;
    cursor_skip(c, len);
    sub.end = c->pos;
    sub.failed = c->failed;
    return sub;
}

struct cursor cursor_contribution(struct cursor *c, uint8_t *offset_size)
{
    uint64_t len = cursor_number(c, 4);
    *offset_size = len == UINT32_MAX ? 8 : 4;
    return cursor_sub(c, len == UINT32_MAX ? cursor_number(c, 8) : len);
}

static const struct block *load_block(struct sections *sections, uint64_t number)
{
    struct block **slot = &sections->blocks[number % BLOCK_COUNT];
    if (!*slot && !(*slot = malloc(sizeof **slot)))
        return NULL;
    (*slot)->number = number;
    uint64_t start = number * BLOCK_SIZE;
    size_t len = MIN(sizeof(*slot)->bytes, sections->elf->size - start);
    if (!elf_read(sections->elf, start, (*slot)->bytes, len))
        free(TAKE(*slot));
    return *slot;
}

// Returns at least BLOCK_OVERLAP of the next bytes, if there are that many, until the next call.
static inline struct reader peek(struct cursor *c)
{
    struct sections *sections = c->sections;
    if (!cursor_has_more(c) || !sections->budget->steps)
        return reader_of(NULL, 0);
    sections->budget->steps--;
    if (sections->inflated[c->section])
        return reader_of(sections->inflated[c->section] + c->pos, c->end - c->pos);
    uint64_t at = sections->contents[c->section].file_offset + c->pos, number = at / BLOCK_SIZE;
    const struct block *block = sections->blocks[number % BLOCK_COUNT];
    if ((!block || block->number != number) && !(block = load_block(sections, number)))
        return reader_of(NULL, 0);
    size_t into = at % BLOCK_SIZE;
    return reader_of(block->bytes + into, MIN(sizeof block->bytes - into, c->end - c->pos));
}

static inline void advance(struct cursor *c, const struct reader *used)
{
    c->failed |= used->failed;
    c->pos += used->pos;
}

uint64_t cursor_number(struct cursor *c, size_t size)
{
    struct reader r = peek(c);
    uint64_t number = 0;
    const uint8_t *bytes = read_bytes(&r, size);
    for (size_t i = size; bytes && i-- > 0;)
        number = number << 8 | bytes[i];
    advance(c, &r);
    return number;
}

uint64_t cursor_uleb(struct cursor *c)
{
    struct reader r = peek(c);
    uint64_t number = read_uleb(&r);
    advance(c, &r);
    return number;
}

int64_t cursor_sleb(struct cursor *c)
{
    struct reader r = peek(c);
    int64_t number = read_sleb(&r);
    advance(c, &r);
    return number;
}

uint64_t cursor_skip_string(struct cursor *c)
{
    for (uint64_t start = c->pos; !c->failed;) {
        struct reader r = peek(c);
        size_t len = strnlen((const char *)r.data, MIN(r.len, MAX_STRING));
        c->pos += len;
        c->failed |= !r.len || c->pos - start >= MAX_STRING;
        if (!c->failed && len < r.len)
            return c->pos++ - start;
    }
    return 0;
}

const char *cursor_copy_string(struct cursor c, struct arena *strings)
{
    struct cursor ahead = c;
    size_t len = cursor_skip_string(&ahead);
    char *copy = ahead.failed ? NULL : arena_alloc(strings, len + 1);
    if (!copy)
        return NULL;
    for (size_t done = 0, piece; done < len; done += piece, c.pos += piece) {
        struct reader r = peek(&c);
        if (!(piece = MIN(r.len, len - done)))
            return NULL;
        memcpy(copy + done, r.data, piece);
    }
    copy[len] = '\0';
    return copy;
}
