#include "runtime/jit/code_table.h"

#include <string.h>

enum {
    PAGE_BITS = 12,
    MAX_CODE_SIZE = 16 << 20,
    MAX_LINKS_FOLLOWED = 16384,
    FIRST_TIDY_AT = 8192,
    HISTORY_MS = 120 * 1000, // for how long code that was replaced can still be named
};

const struct code_entry *code_table_find(const struct code_table *table, uint64_t runtime_addr,
                                         int64_t time_ms)
{
    const struct map_entry *page = map_find(&table->pages, runtime_addr >> PAGE_BITS);
    const struct code_entry *found = NULL;
    uint64_t next = page ? page->number : 0;
    for (int followed = 0; next && followed < MAX_LINKS_FOLLOWED; followed++) {
        struct code_link link = table->links.items[next - 1];
        const struct code_entry *entry = &table->entries.items[link.entry];
        next = link.next;
        if (runtime_addr - entry->start >= entry->size)
            continue;
        found = entry;
        if (entry->since_ms <= time_ms)
            break;
    }
    return found;
}

struct source_frame code_table_frame(const struct code_table *table, const struct code_entry *entry)
{
    return (struct source_frame){intern_data(&table->texts, entry->name), "",
                                 intern_data(&table->texts, entry->file), entry->line,
                                 entry->start_line};
}

size_t code_table_bytes(const struct code_table *table)
{
    return table->entries.cap * sizeof *table->entries.items +
           table->links.cap * sizeof *table->links.items +
           table->pages.cap * (sizeof *table->pages.entries + 1) + table->texts.key_bytes +
           table->texts.keys.cap * (sizeof(struct interned) + 16);
}

static void insert(struct code_table *table, uint64_t start, uint32_t size, int64_t since_ms,
                   const struct source_frame *frame)
{
    struct code_entry entry = {start, since_ms, size, .line = frame->line, frame->start_line};
    entry.name = intern_add(&table->texts, frame->name, strlen(frame->name));
    entry.file = intern_add(&table->texts, frame->file, strlen(frame->file));
    const struct code_entry *latest = code_table_find(table, start, INT64_MAX);
    bool is_known = latest && latest->start == start && latest->size == size &&
                    latest->name == entry.name && latest->file == entry.file &&
                    latest->line == entry.line &&
                    latest == code_table_find(table, start + size - 1, INT64_MAX);
    if (is_known || entry.name == INTERN_NONE || entry.file == INTERN_NONE ||
        !vec_push(&table->entries, entry))
        return;
    for (uint64_t page = start >> PAGE_BITS; page <= (start + size - 1) >> PAGE_BITS; page++) {
        struct map_entry *first = map_put(&table->pages, page);
        uint32_t index = (uint32_t)table->entries.len - 1;
        if (first && vec_push(&table->links, (struct code_link){index, (uint32_t)first->number}))
            first->number = table->links.len;
    }
}

static bool was_replaced_by(const struct code_table *table, const struct code_entry *entry,
                            int64_t time_ms)
{
    return code_table_find(table, entry->start, time_ms) > entry &&
           code_table_find(table, entry->start + entry->size - 1, time_ms) > entry;
}

// Keeps the entries from index `first` on, but for those that were replaced by some time.
static void rebuild(struct code_table *table, size_t first, int64_t time_ms)
{
    struct code_table kept = {table->byte_limit};
    for (size_t i = first; i < table->entries.len; i++) {
        const struct code_entry *entry = &table->entries.items[i];
        struct source_frame frame = code_table_frame(table, entry);
        if (!was_replaced_by(table, entry, time_ms))
            insert(&kept, entry->start, entry->size, entry->since_ms, &frame);
    }
    code_table_deinit(table);
    *table = kept;
    table->tidy_at = 2 * table->entries.len;
}

void code_table_add(struct code_table *table, uint64_t start, uint64_t size, int64_t since_ms,
                    const struct source_frame *frame)
{
    if (!size || size > MAX_CODE_SIZE || start + size < start || !*frame->name)
        return;
    insert(table, start, (uint32_t)size, since_ms, frame);
    if (table->byte_limit && code_table_bytes(table) > table->byte_limit) {
        rebuild(table, 0, INT64_MAX);
        while (code_table_bytes(table) > table->byte_limit / 4 * 3)
            rebuild(table, (table->entries.len + 1) / 2, INT64_MAX);
    } else if (table->entries.len >= MAX(table->tidy_at, FIRST_TIDY_AT)) {
        rebuild(table, 0, since_ms - HISTORY_MS);
    }
}

void code_table_deinit(struct code_table *table)
{
    vec_deinit(&table->entries);
    map_deinit(&table->pages);
    vec_deinit(&table->links);
    intern_deinit(&table->texts);
}
