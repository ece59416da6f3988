// What lay at each address of a process, and since when. A zeroed table is empty and ready.
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "profile/source_frame.h"

struct code_entry {
    uint64_t start;
    int64_t since_ms; // on the monotonic clock
    uint32_t size;
    uint32_t name, file; // in `texts`
    uint32_t line, start_line;
};

struct code_link {
    uint32_t entry;
    uint32_t next; // an index plus 1; it leads to older entries
};

struct code_table {
    size_t byte_limit; // it forgets the oldest code to stay below this; 0 for no limit

    VEC(struct code_entry) entries; // oldest first
    struct map pages;               // to the first of the links to what lies in a page
    VEC(struct code_link) links;
    struct intern texts;
    size_t tidy_at;
};

/** Notes code, which hides what was at its addresses from then on. Nonsense is ignored. */
void code_table_add(struct code_table *table, uint64_t start, uint64_t size, int64_t since_ms,
                    const struct source_frame *frame);

/**
 * Returns what was at an address at some time, or else what came first after that, or else NULL.
 * It is valid until the next addition, and so are the texts of its frame.
 */
const struct code_entry *code_table_find(const struct code_table *table, uint64_t runtime_addr,
                                         int64_t time_ms);
struct source_frame code_table_frame(const struct code_table *table,
                                     const struct code_entry *entry);

size_t code_table_bytes(const struct code_table *table);
void code_table_deinit(struct code_table *table);
