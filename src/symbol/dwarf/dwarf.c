#include "symbol/dwarf/dwarf.h"

#include <string.h>

#include "symbol/dwarf/extent.h"
#include "symbol/dwarf/functions.h"
#include "symbol/dwarf/name.h"

enum {
    OPEN_UNITS_BYTES = 1 << 20, // past this, they are closed before another opens
    STEPS_PER_BYTE = 8,         // for one address; honest DWARF takes less than one
    SPARE_STEPS = 1 << 16,
};

struct dwarf {
    struct dwarf_file file, alt;
    struct budget budget;
    size_t max_bytes, bytes_without_units; // the budget at first, and when units were last closed
    uint64_t max_steps;

    range_list units; // addresses, owned by the units' offsets
    bool has_listed_units, has_every_unit;
    struct inlined_calls latest;
};

struct dwarf *dwarf_open(const struct elf_file *elf, const struct elf_file *alt, size_t max_bytes)
{
    struct dwarf *dwarf = calloc(1, sizeof *dwarf);
    if (!dwarf)
        return NULL;
    dwarf->max_bytes = dwarf->bytes_without_units = dwarf->budget.bytes = max_bytes;
    dwarf->file.alt = &dwarf->alt;
    sections_init(&dwarf->file.sections, elf, &dwarf->budget);
    sections_init(&dwarf->alt.sections, alt, &dwarf->budget);
    uint64_t size = sections_size(&dwarf->file.sections) + sections_size(&dwarf->alt.sections);
    dwarf->max_steps = SPARE_STEPS + STEPS_PER_BYTE * size;
    return dwarf;
}

static void close_units(struct dwarf *dwarf)
{
    inlined_calls_deinit(&dwarf->latest, &dwarf->budget);
    units_close(&dwarf->file);
    units_close(&dwarf->alt);
    dwarf->bytes_without_units = dwarf->budget.bytes;
}

size_t dwarf_rest(struct dwarf *dwarf)
{
    close_units(dwarf);
    sections_drop_blocks(&dwarf->file.sections);
    sections_drop_blocks(&dwarf->alt.sections);
    return sizeof *dwarf + dwarf->max_bytes - dwarf->budget.bytes;
}

void dwarf_close(struct dwarf *dwarf)
{
    if (!dwarf)
        return;
    close_units(dwarf);
    vec_deinit(&dwarf->units);
    vec_deinit(&dwarf->file.spans);
    vec_deinit(&dwarf->alt.spans);
    sections_deinit(&dwarf->file.sections);
    sections_deinit(&dwarf->alt.sections);
    free(dwarf);
}

static struct unit *open_unit(struct dwarf *dwarf, uint64_t start)
{
    if (!map_find(&dwarf->file.units, start) &&
        dwarf->budget.bytes + OPEN_UNITS_BYTES < dwarf->bytes_without_units)
        close_units(dwarf);
    return unit_open(&dwarf->file, start);
}

static void index_listed_units(struct dwarf *dwarf)
{
    dwarf->has_listed_units = true;
    struct cursor section = cursor_at(&dwarf->file.sections, DWARF_ARANGES, 0);
    while (cursor_has_more(&section)) {
        uint8_t offset_size;
        struct cursor set = cursor_contribution(&section, &offset_size);
        cursor_skip(&set, 2); // the version
        uint64_t unit = cursor_number(&set, offset_size);
        if (cursor_number(&set, 1) != ADDRESS_SIZE || cursor_number(&set, 1)) // or has segments
            continue;
        cursor_skip(&set, offset_size); // pairs are aligned to their size
        while (cursor_has_more(&set)) {
            uint64_t start = cursor_number(&set, ADDRESS_SIZE);
            uint64_t end = start + cursor_number(&set, ADDRESS_SIZE);
            ranges_add(&dwarf->budget, &dwarf->units, (struct range){start, end, unit});
        }
    }
    ranges_sort(&dwarf->units);
}

// clang and rustc can leave their units out of .debug_aranges, even where others are in it.
static void index_other_units(struct dwarf *dwarf)
{
    dwarf->has_every_unit = true;
    struct dwarf_file *file = &dwarf->file;
    while (units_find_next(file))
        continue;
    vec_each (range, &dwarf->units) {
        const struct range *span = ranges_find(&file->spans, range->owner);
        if (span) // nothing else uses a span's owner
            file->spans.items[span - file->spans.items].owner = true;
    }
    vec_each (span, &file->spans) {
        const struct unit *unit = span->owner ? NULL : open_unit(dwarf, span->start);
        if (unit)
            extent_add(unit, unit->attributes, unit->start, &dwarf->units);
    }
    ranges_sort(&dwarf->units);
}

static struct unit *find_unit(struct dwarf *dwarf, uint64_t elf_vaddr)
{
    if (!dwarf->has_listed_units)
        index_listed_units(dwarf);
    if (!dwarf->has_every_unit && !ranges_find(&dwarf->units, elf_vaddr))
        index_other_units(dwarf);
    const struct range *range = ranges_find(&dwarf->units, elf_vaddr);
    struct unit *unit = range ? open_unit(dwarf, range->owner) : NULL;
    if (unit && !unit->has_lines && unit->attributes[ATTR_LINES].kind) {
        unit->has_lines = true;
        line_table_init(&unit->lines, &dwarf->file.sections, unit->attributes[ATTR_LINES].number);
    }
    return unit;
}

static const char *path_in(const char *folder, const char *path, struct arena *strings)
{
    size_t len = folder ? strlen(folder) : 0;
    if (*path == '/' || !len || (!strncmp(path, folder, len) && path[len] == '/'))
        return path;
    const char *joined = arena_printf(strings, "%s/%s", folder, path);
    return joined ? joined : path;
}

static const char *file_path(const struct unit *unit, uint64_t number, struct arena *strings)
{
    const struct line_table *table = &unit->lines;
    if (number >= table->files.len)
        return "";
    const struct source_path *file = &table->files.items[number];
    const char *path = unit_string(unit, file->name, strings);
    if (!path)
        return "";
    if (file->folder < table->folders.len)
        path = path_in(unit_string(unit, table->folders.items[file->folder].name, strings), path,
                       strings);
    return path_in(unit_string(unit, unit->attributes[ATTR_FOLDER], strings), path, strings);
}

// The entry of an inlined call tells where its caller is.
static void push_frame(const struct entry *entry, struct arena *strings, struct source_frames *out)
{
    if (out->count) {
        struct source_frame *caller = &out->items[out->count - 1];
        caller->line = (uint32_t)entry->attributes[ATTR_CALL_LINE].number;
        if (entry->attributes[ATTR_CALL_FILE].kind)
            caller->file =
                file_path(entry->unit, entry->attributes[ATTR_CALL_FILE].number, strings);
    }
    struct source_frame *frame = &out->items[out->count++];
    *frame = (struct source_frame){.name = "", .system_name = "", .file = ""};
    frame_set_dwarf_name(frame, entry, strings);
}

void dwarf_describe(struct dwarf *dwarf, uint64_t elf_vaddr, struct arena *strings,
                    struct source_frames *out)
{
    dwarf->budget.steps = dwarf->max_steps;
    struct unit *unit = find_unit(dwarf, elf_vaddr);
    if (!unit)
        return;
    uint64_t offsets[MAX_INLINE_DEPTH] = {functions_find(unit, elf_vaddr)};
    size_t count = offsets[0] ? 1 + functions_calls_at(unit, offsets[0], elf_vaddr, &dwarf->latest,
                                                       offsets + 1, MAX_INLINE_DEPTH - 1)
                              : 0;
    struct entry entry;
    for (out->count = 0; out->count < count && entry_read(unit, offsets[out->count], &entry);)
        push_frame(&entry, strings, out);
    if (!out->count)
        out->items[out->count++] = (struct source_frame){.name = "", .system_name = "", .file = ""};
    struct line_state row;
    if (line_table_find(&unit->lines, elf_vaddr, &row)) {
        out->items[out->count - 1].line = row.line;
        out->items[out->count - 1].file = file_path(unit, row.file, strings);
    }
}

uint64_t dwarf_next_change(struct dwarf *dwarf, uint64_t elf_vaddr)
{
    dwarf->budget.steps = dwarf->max_steps;
    struct unit *unit = find_unit(dwarf, elf_vaddr);
    uint64_t change = ranges_next_change(&dwarf->units, elf_vaddr);
    if (!unit)
        return change;
    uint64_t of_calls = functions_next_change(unit, elf_vaddr, &dwarf->latest);
    uint64_t of_lines = line_table_next_change(&unit->lines, elf_vaddr);
    change = MIN(change, of_calls);
    return MIN(change, of_lines);
}
