// Ruby keeps an array of entries, each with a line, and marks the words of code at which the next
// entry begins. A word's rank is the number of marks up to and including it. We keep only the words
// at which the line changes.
#include "runtime/ruby/lines.h"

#include <string.h>

#include "base/sorted.h"

enum {
    MAX_WORDS = 1 << 20,
    FIRST_WORDS = 54, // have their ranks written out, in 7 bits each
    RANKS_PER_GROUP = 9,
    BLOCK_WORDS = 512,
};

struct rank_table {
    uint64_t groups[FIRST_WORDS / RANKS_PER_GROUP];
    struct rank_block {
        uint32_t rank_before;
        uint64_t part_ranks; // 9 bits for each part of `marks` but the first
        uint64_t marks[BLOCK_WORDS / 64];
    } blocks[];
};

struct run {
    uint32_t start, line;
};

struct ruby_lines {
    struct code_range instructions;
    size_t len;
    struct run items[];
};

// Ruby allocates no more than the code needs.
static size_t rank_table_size(uint32_t words)
{
    if (words <= FIRST_WORDS)
        return (words + RANKS_PER_GROUP - 1) / RANKS_PER_GROUP * sizeof(uint64_t);
    size_t blocks = (words - FIRST_WORDS + BLOCK_WORDS - 1) / BLOCK_WORDS;
    return sizeof(struct rank_table) + blocks * sizeof(struct rank_block);
}

static uint32_t next_rank(const struct rank_table *table, uint32_t word, uint32_t rank)
{
    if (word < FIRST_WORDS)
        return table->groups[word / RANKS_PER_GROUP] >> (word % RANKS_PER_GROUP * 7) & 0x7f;
    uint32_t bit = (word - FIRST_WORDS) % BLOCK_WORDS;
    return rank +
           (table->blocks[(word - FIRST_WORDS) / BLOCK_WORDS].marks[bit / 64] >> bit % 64 & 1);
}

const struct ruby_lines *ruby_lines_read(struct runtime *runtime, uint64_t body_addr,
                                         const struct mri_body *body, struct arena *arena)
{
    const struct ruby_layout *at = ruby_layout_of(runtime);
    uint32_t words = body->words;
    struct mri_line_table head;
    if (!remote_read(runtime->memory, body_addr + at->body_lines, &head, sizeof head) ||
        words > MAX_WORDS || !head.count || head.count > words)
        return NULL;
    size_t entries_size = (size_t)head.count * at->line_entry_size;
    AUTO_FREE uint8_t *entries = malloc(entries_size);
    AUTO_FREE struct rank_table *ranks = malloc(sizeof *ranks + rank_table_size(words));
    if (!entries || !ranks || !remote_read(runtime->memory, head.entries, entries, entries_size) ||
        !remote_read(runtime->memory, head.ranks, ranks, rank_table_size(words)))
        return NULL;

    AUTO(vec_deinit) VEC(struct run) runs = {0};
    for (uint32_t word = 0, rank = 0; word < words; word++) {
        rank = next_rank(ranks, word, rank);
        int32_t line = 0;
        if (rank && rank <= head.count)
            memcpy(&line, entries + (size_t)(rank - 1) * at->line_entry_size, sizeof line);
        struct run run = {word, (uint32_t)MAX(line, 0)};
        if ((!runs.len || runs.items[runs.len - 1].line != run.line) && !vec_push(&runs, run))
            return NULL;
    }
    struct ruby_lines *lines = arena_alloc(arena, sizeof *lines + runs.len * sizeof(struct run));
    if (lines) {
        lines->instructions =
            (struct code_range){body->instructions, body->instructions + words * 8UL};
        lines->len = runs.len;
        memcpy(lines->items, runs.items, runs.len * sizeof(struct run));
    }
    return lines;
}

// The pc is past the instruction that is running.
uint32_t ruby_lines_find(const struct ruby_lines *lines, uint64_t pc)
{
    if (pc <= lines->instructions.start || pc > lines->instructions.end)
        return 0;
    size_t after = count_starting_by(lines, (pc - 1 - lines->instructions.start) / 8);
    return after ? lines->items[after - 1].line : 0;
}
