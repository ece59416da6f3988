#include "symbol/child/dwarf_units.h"

#include <dwarf.h>

enum {
    MAX_OPEN_UNITS = 8
};

static bool view_init(struct dwarf_view *view, const struct dwarf_image *image, Dwarf *alt)
{
    elf_version(EV_CURRENT);
    view->elf = elf_memory(image->data, image->len);
    view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    if (view->dwarf && alt)
        dwarf_setalt(view->dwarf, alt);
    return view->dwarf != NULL;
}

static void view_deinit(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
}

// Reads the length that begins a unit or a set of ranges, and returns the bytes that it spans.
static struct reader read_contribution(struct reader *section, bool *is_64_bit)
{
    uint64_t len = read_u32le(section);
    *is_64_bit = len == UINT32_MAX;
    return read_sub(section, *is_64_bit ? read_u64le(section) : len);
}

// Returns where the unit that begins at `offset` ends, or 0.
static size_t unit_end(const struct dwarf_units *units, uint64_t offset)
{
    struct reader info = units->image.sections[DWARF_INFO];
    bool is_64_bit;
    reader_seek(&info, offset);
    return read_contribution(&info, &is_64_bit).len ? info.pos : 0;
}

static bool units_refer_to_each_other(struct reader abbreviations)
{
    while (reader_left(&abbreviations)) {
        if (!read_uleb(&abbreviations)) // the end of one unit's table
            continue;
        read_uleb(&abbreviations); // the tag
        read_u8(&abbreviations);   // whether it has children
        for (uint64_t name = 1, form = 0; name || form;) {
            name = read_uleb(&abbreviations);
            form = read_uleb(&abbreviations);
            if (form == DW_FORM_ref_addr || form == DW_FORM_indirect)
                return true;
            if (form == DW_FORM_implicit_const)
                read_sleb(&abbreviations);
        }
    }
    return abbreviations.failed;
}

// Not through dwarf_getaranges(), which opens every unit.
static void index_listed_units(struct dwarf_units *units)
{
    for (struct reader section = units->image.sections[DWARF_ARANGES]; reader_left(&section);) {
        bool is_64_bit;
        struct reader set = read_contribution(&section, &is_64_bit);
        read_u16le(&set); // the version
        uint64_t offset = is_64_bit ? read_u64le(&set) : read_u32le(&set);
        if (read_u8(&set) != sizeof(uint64_t) || read_u8(&set)) // sizes of addresses and segments
            continue;
        read_bytes(&set, is_64_bit ? 8 : 4); // pairs are aligned to their size
        while (reader_left(&set)) {
            uint64_t start = read_u64le(&set);
            ranges_add(&units->ranges, start, start + read_u64le(&set), offset);
        }
    }
    ranges_sort(&units->ranges);
}

static void unit_close(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    view_deinit(&unit->own);
    vec_deinit(&unit->functions);
    free(unit);
}

DEFINE_RELEASE(unit_release, struct dwarf_unit, unit_close)

static struct dwarf_unit *unit_open(struct dwarf_units *units, uint64_t offset)
{
    size_t end = unit_end(units, offset);
    AUTO(unit_release) struct dwarf_unit *unit = end ? calloc(1, sizeof *unit) : NULL;
    if (!unit)
        return NULL;
    unit->dwarf = units->whole.dwarf;
    if (!unit->dwarf) {
        dwarf_image_narrow_info(&units->image, offset, end - offset);
        if (!view_init(&unit->own, &units->image, units->alt.dwarf))
            return NULL;
        unit->dwarf = unit->own.dwarf;
        offset = 0;
    }
    Dwarf_Off next;
    size_t header_size;
    bool ok = !dwarf_nextcu(unit->dwarf, offset, &next, &header_size, NULL, NULL, NULL) &&
              dwarf_offdie(unit->dwarf, offset + header_size, &unit->die);
    return ok ? TAKE(unit) : NULL;
}

// clang and rustc can leave their units out of .debug_aranges, even where others are in it.
static void index_other_units(struct dwarf_units *units)
{
    AUTO(map_deinit) struct map listed = {0};
    vec_each (range, &units->ranges)
        map_put(&listed, range->owner);
    for (size_t offset = 0, end; (end = unit_end(units, offset)); offset = end) {
        AUTO(unit_release) struct dwarf_unit *unit = NULL;
        if (!map_find(&listed, offset) && (unit = unit_open(units, offset)))
            ranges_add_die(&units->ranges, &unit->die, offset);
    }
    ranges_sort(&units->ranges);
    units->has_every_unit = true;
}

static void close_units(struct dwarf_units *units)
{
    map_each (entry, &units->open)
        unit_close(entry->pointer);
    map_deinit(&units->open);
}

struct dwarf_unit *dwarf_units_find(struct dwarf_units *units, uint64_t elf_vaddr)
{
    if (!units->has_every_unit && !ranges_find(&units->ranges, elf_vaddr))
        index_other_units(units);
    const struct range *range = ranges_find(&units->ranges, elf_vaddr);
    if (!range)
        return NULL;
    struct map_entry *entry = map_find(&units->open, range->owner);
    if (entry)
        return entry->pointer;
    if (!units->whole.dwarf && units->open.len == MAX_OPEN_UNITS)
        close_units(units);
    entry = map_put(&units->open, range->owner);
    return entry ? entry->pointer = unit_open(units, range->owner) : NULL;
}

void dwarf_units_init(struct dwarf_units *units, const struct elf_file *elf,
                      const struct elf_file *alt)
{
    if (!dwarf_image_init(&units->image, elf))
        return;
    if (alt && dwarf_image_init(&units->alt_image, alt))
        view_init(&units->alt, &units->alt_image, NULL);
    if (units_refer_to_each_other(units->image.sections[DWARF_ABBREV]))
        view_init(&units->whole, &units->image, units->alt.dwarf);
    index_listed_units(units);
}

void dwarf_units_deinit(struct dwarf_units *units)
{
    close_units(units);
    vec_deinit(&units->ranges);
    view_deinit(&units->whole);
    view_deinit(&units->alt);
    dwarf_image_deinit(&units->image);
    dwarf_image_deinit(&units->alt_image);
}
