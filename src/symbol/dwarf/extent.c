#include "symbol/dwarf/extent.h"

#include "symbol/dwarf/codes.h"

static uint64_t address_at_index(const struct unit *unit, uint64_t index)
{
    uint64_t offset = unit->attributes[ATTR_ADDR_BASE].number + index * ADDRESS_SIZE;
    struct cursor table = cursor_at(&unit->file->sections, DWARF_ADDR, offset);
    return cursor_number(&table, ADDRESS_SIZE);
}

static uint64_t address_of(const struct unit *unit, struct value value)
{
    return value.kind == VALUE_ADDRESS_INDEX ? address_at_index(unit, value.number) : value.number;
}

// Before DWARF 5.
static void add_pairs(const struct unit *unit, uint64_t offset, uint64_t owner, range_list *list)
{
    struct cursor c = cursor_at(&unit->file->sections, DWARF_RANGES, offset);
    for (uint64_t base = address_of(unit, unit->attributes[ATTR_LOW_PC]);;) {
        uint64_t start = cursor_number(&c, ADDRESS_SIZE), end = cursor_number(&c, ADDRESS_SIZE);
        if (c.failed || (!start && !end))
            return;
        if (start == UINT64_MAX)
            base = end;
        else
            ranges_add(c.sections->budget, list, (struct range){base + start, base + end, owner});
    }
}

// Reads one item of a list, which may only change the base and leave `range` empty.
static bool read_item(const struct unit *unit, struct cursor *c, uint64_t *base,
                      struct range *range)
{
    switch (cursor_number(c, 1)) {
    case DW_RLE_base_addressx:
        *base = address_at_index(unit, cursor_uleb(c));
        break;
    case DW_RLE_base_address:
        *base = cursor_number(c, ADDRESS_SIZE);
        break;
    case DW_RLE_startx_endx:
        range->start = address_at_index(unit, cursor_uleb(c));
        range->end = address_at_index(unit, cursor_uleb(c));
        break;
    case DW_RLE_startx_length:
        range->start = address_at_index(unit, cursor_uleb(c));
        range->end = range->start + cursor_uleb(c);
        break;
    case DW_RLE_offset_pair:
        range->start = *base + cursor_uleb(c);
        range->end = *base + cursor_uleb(c);
        break;
    case DW_RLE_start_end:
        range->start = cursor_number(c, ADDRESS_SIZE);
        range->end = cursor_number(c, ADDRESS_SIZE);
        break;
    case DW_RLE_start_length:
        range->start = cursor_number(c, ADDRESS_SIZE);
        range->end = range->start + cursor_uleb(c);
        break;
    default:
        return false;
    }
    return !c->failed;
}

static void add_list(const struct unit *unit, struct value where, uint64_t owner, range_list *list)
{
    struct sections *sections = &unit->file->sections;
    if (where.kind == VALUE_RANGES_INDEX) {
        uint64_t table = unit->attributes[ATTR_RNGLISTS_BASE].number;
        size_t size = unit->encoding.offset_size;
        struct cursor item = cursor_at(sections, DWARF_RNGLISTS, table + where.number * size);
        where.number = table + cursor_number(&item, size);
        if (item.failed)
            return;
    }
    struct cursor c = cursor_at(sections, DWARF_RNGLISTS, where.number);
    for (uint64_t base = address_of(unit, unit->attributes[ATTR_LOW_PC]);;) {
        struct range range = {.owner = owner};
        if (!read_item(unit, &c, &base, &range))
            return;
        ranges_add(sections->budget, list, range);
    }
}

void extent_add(const struct unit *unit, const struct value attributes[ATTR_COUNT], uint64_t owner,
                range_list *list)
{
    struct value ranges = attributes[ATTR_RANGES], high = attributes[ATTR_HIGH_PC];
    if (ranges.kind && unit->encoding.version >= 5) {
        add_list(unit, ranges, owner, list);
    } else if (ranges.kind) {
        add_pairs(unit, ranges.number, owner, list);
    } else if (high.kind) {
        uint64_t start = address_of(unit, attributes[ATTR_LOW_PC]);
        uint64_t end = high.kind == VALUE_NUMBER ? start + high.number : address_of(unit, high);
        ranges_add(unit->file->sections.budget, list, (struct range){start, end, owner});
    }
}
