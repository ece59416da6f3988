#include "symbol/dwarf/unit.h"

#include <string.h>

#include "symbol/dwarf/codes.h"

static bool read_header(struct unit *unit)
{
    struct sections *sections = &unit->file->sections;
    struct cursor info = cursor_at(sections, DWARF_INFO, unit->start);
    struct cursor c = cursor_contribution(&info, &unit->encoding.offset_size);
    uint16_t version = unit->encoding.version = (uint16_t)cursor_number(&c, 2);
    uint64_t type = version >= 5 ? cursor_number(&c, 1) : DW_UT_compile;
    uint64_t address_size = version >= 5 ? cursor_number(&c, 1) : 0;
    uint64_t abbreviations = cursor_number(&c, unit->encoding.offset_size);
    if (version < 5)
        address_size = cursor_number(&c, 1);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        cursor_skip(&c, 8); // the id of its other half
    unit->root = c.pos;
    unit->end = c.end;
    unit->abbreviations.unread = cursor_at(sections, DWARF_ABBREV, abbreviations);
    unit->abbreviations.encoding = unit->encoding;
    return !c.failed && version >= 2 && version <= 5 && address_size == ADDRESS_SIZE &&
           type != DW_UT_type && type != DW_UT_split_type;
}

static void unit_close(struct unit *unit)
{
    if (!unit)
        return;
    struct budget *budget = unit->file->sections.budget;
    abbreviations_deinit(&unit->abbreviations);
    budget_release(budget, &unit->functions);
    budget_release(budget, &unit->parents);
    line_table_deinit(&unit->lines, budget);
    budget->bytes += sizeof *unit;
    free(unit);
}

DEFINE_RELEASE(unit_release, struct unit, unit_close)

struct unit *unit_open(struct dwarf_file *file, uint64_t start)
{
    struct unit *open = map_pointer(&file->units, start);
    if (open || !budget_spend(file->sections.budget, sizeof *open))
        return open;
    AUTO(unit_release) struct unit *unit = calloc(1, sizeof *unit);
    if (!unit)
        return NULL;
    unit->file = file;
    unit->start = start;
    struct entry root;
    struct map_entry *slot;
    if (!read_header(unit) || !entry_read(unit, unit->root, &root) ||
        !(slot = map_put(&file->units, start)))
        return NULL;
    memcpy(unit->attributes, root.attributes, sizeof unit->attributes);
    return slot->pointer = TAKE(unit);
}

void units_close(struct dwarf_file *file)
{
    map_each (slot, &file->units)
        unit_close(slot->pointer);
    map_deinit(&file->units);
}

static uint64_t end_of_spans(const struct dwarf_file *file)
{
    return file->spans.len ? file->spans.items[file->spans.len - 1].end : 0;
}

bool units_find_next(struct dwarf_file *file)
{
    uint64_t start = end_of_spans(file);
    struct cursor info = cursor_at(&file->sections, DWARF_INFO, start);
    uint8_t offset_size;
    struct cursor content = cursor_contribution(&info, &offset_size);
    return cursor_has_more(&content) &&
           budget_push(file->sections.budget, &file->spans, (struct range){start, content.end});
}

static struct unit *unit_around(struct dwarf_file *file, uint64_t offset)
{
    while (end_of_spans(file) <= offset && units_find_next(file))
        continue;
    const struct range *span = ranges_find(&file->spans, offset);
    return span ? unit_open(file, span->start) : NULL;
}

const char *unit_string(const struct unit *unit, struct value value, struct arena *strings)
{
    struct sections *sections = &unit->file->sections;
    if (value.kind == VALUE_STRING)
        return cursor_copy_string(cursor_at(sections, value.section, value.number), strings);
    if (value.kind == VALUE_ALT_STRING && unit->file->alt)
        return cursor_copy_string(cursor_at(&unit->file->alt->sections, DWARF_STR, value.number),
                                  strings);
    if (value.kind != VALUE_STRING_INDEX)
        return NULL;
    uint64_t base = unit->attributes[ATTR_STR_OFFSETS_BASE].number;
    size_t size = unit->encoding.offset_size;
    struct cursor table = cursor_at(sections, DWARF_STR_OFFSETS, base + value.number * size);
    uint64_t offset = cursor_number(&table, size);
    return table.failed ? NULL
                        : cursor_copy_string(cursor_at(sections, DWARF_STR, offset), strings);
}

struct walk walk_from(struct unit *unit, uint64_t offset)
{
    struct cursor info = cursor_at(&unit->file->sections, DWARF_INFO, offset);
    info.failed |= offset < unit->root || offset >= unit->end;
    return (struct walk){unit, cursor_sub(&info, unit->end - offset)};
}

static void read_fields(struct walk *walk, const struct abbreviation *layout, struct entry *out)
{
    memset(out->attributes, 0, sizeof out->attributes);
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct field *field =
            &walk->unit->abbreviations.fields.items[layout->first_field + i];
        struct value value = {field->constant, VALUE_NUMBER};
        if (!field->form)
            cursor_skip(&walk->cursor, field->constant);
        else if (field->form != DW_FORM_implicit_const)
            value = form_read(&walk->cursor, field->form, walk->unit->encoding);
        if (field->attribute != ATTR_OTHER)
            out->attributes[field->attribute] = value;
    }
}

bool walk_next(struct walk *walk, struct entry *out)
{
    struct cursor *c = &walk->cursor;
    uint64_t offset = c->pos, code;
    while (!(code = cursor_uleb(c))) { // the end of a list of children
        c->failed |= walk->next_depth <= 1;
        if (c->failed)
            return false;
        walk->next_depth--;
        offset = c->pos;
    }
    const struct abbreviation *layout = abbreviations_find(&walk->unit->abbreviations, code);
    if (!layout || walk->next_depth == MAX_ENTRY_DEPTH)
        return false;
    out->unit = walk->unit;
    out->offset = offset;
    out->tag = layout->tag;
    read_fields(walk, layout, out);
    walk->depth = walk->next_depth;
    walk->next_depth += layout->has_children;
    if (!walk->next_depth) // the first entry, and it has no children
        c->end = c->pos;
    return !c->failed;
}

bool entry_read(struct unit *unit, uint64_t offset, struct entry *out)
{
    struct walk walk = walk_from(unit, offset);
    return walk_next(&walk, out);
}

bool entry_follow_origin(struct entry *entry)
{
    struct value origin = entry->attributes[ATTR_ORIGIN];
    struct unit *unit = entry->unit;
    if (origin.kind == VALUE_ENTRY)
        origin.number += unit->start;
    else if (origin.kind == VALUE_FAR_ENTRY)
        unit = unit_around(unit->file, origin.number);
    else if (origin.kind == VALUE_ALT_ENTRY && unit->file->alt)
        unit = unit_around(unit->file->alt, origin.number);
    else
        return false;
    struct entry found;
    if (!unit || !entry_read(unit, origin.number, &found))
        return false;
    *entry = found;
    return true;
}
