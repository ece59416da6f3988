// Reads a file's DWARF sections, within a budget of memory and of work.
//
// Plain sections are read through a small cache of blocks. Mapping them would make them resident,
// and would crash us if the file were cut short. Compressed ones are inflated whole, on first use.
// As with base/reader.h, a failed read yields zero and failure sticks.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "symbol/elf_inflate.h"

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_ARANGES,
    DWARF_LINE,
    DWARF_LINE_STR,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_SECTION_COUNT,
};

/** What is left to spend. */
struct budget {
    size_t bytes;
    uint64_t steps; // damaged DWARF can ask for the same bytes over and over
};

bool budget_spend(struct budget *budget, uint64_t bytes);

/** Like vec_push(), paying for the memory that the vector gains. */
#define budget_push(budget, vec, ...)                                                              \
    (((vec)->len < (vec)->cap || budget_grow(budget, vec, &(vec)->cap, sizeof *(vec)->items)) &&   \
     vec_push(vec, __VA_ARGS__))
bool budget_grow(struct budget *budget, void *vec, const size_t *cap, size_t item_size);

/** Like vec_deinit(), for a vector that was filled by budget_push(). */
#define budget_release(budget, vec)                                                                \
    ((budget)->bytes += (vec)->cap * sizeof *(vec)->items, vec_deinit(vec))

enum {
    BLOCK_SIZE = 4096,
    BLOCK_OVERLAP = 16, // so that no number lies across two blocks
    BLOCK_COUNT = 64,
};

struct block {
    uint64_t number;
    uint8_t bytes[BLOCK_SIZE + BLOCK_OVERLAP];
};

struct sections {
    const struct elf_file *elf;
    struct budget *budget;
    struct section_content contents[DWARF_SECTION_COUNT];
    uint8_t *inflated[DWARF_SECTION_COUNT];
    struct block *blocks[BLOCK_COUNT];
};

/** `sections` must be zeroed. With a NULL `elf` they are all empty. */
void sections_init(struct sections *sections, const struct elf_file *elf, struct budget *budget);
void sections_deinit(struct sections *sections);
void sections_drop_blocks(struct sections *sections);

/** Returns how many bytes there are to read in all. */
uint64_t sections_size(const struct sections *sections);

struct cursor {
    struct sections *sections;
    enum dwarf_section section;
    uint64_t pos, end; // in the section
    bool failed;
};

struct cursor cursor_at(struct sections *sections, enum dwarf_section section, uint64_t pos);

static inline bool cursor_has_more(const struct cursor *c)
{
    return !c->failed && c->pos < c->end;
}

static inline void cursor_skip(struct cursor *c, uint64_t len)
{
    c->failed |= len > c->end - c->pos;
    c->pos += c->failed ? 0 : len;
}

/** Returns a cursor over the next `len` bytes, and moves past them. */
struct cursor cursor_sub(struct cursor *c, uint64_t len);

/** The same for a unit or table that begins with its length, which tells its offsets' size too. */
struct cursor cursor_contribution(struct cursor *c, uint8_t *offset_size);

/** Reads a little-endian number of 1 to 8 bytes. */
uint64_t cursor_number(struct cursor *c, size_t size);
uint64_t cursor_uleb(struct cursor *c);
int64_t cursor_sleb(struct cursor *c);

/** Moves past a string, and returns its length. */
uint64_t cursor_skip_string(struct cursor *c);

/** Returns a copy of the string at a cursor, or NULL. */
const char *cursor_copy_string(struct cursor c, struct arena *strings);
