#include "symbol/child/dwarf_reader.h"

#include <dwarf.h>
#include <string.h>

#include "base/map.h"
#include "base/vec.h"
#include "symbol/child/dwarf_image.h"
#include "symbol/child/dwarf_name.h"

enum {
    MAX_SCOPE_DEPTH = 256
};

// Code that belongs to the unit or function whose entry is at `die`.
struct range {
    uint64_t start, end;
    Dwarf_Off die;
};

typedef VEC(struct range) range_list;

struct dwarf_file {
    struct dwarf_image image;
    Elf *elf;
    Dwarf *dwarf;
};

struct dwarf_reader {
    struct dwarf_file main, alt;
    range_list units;
    bool has_every_unit;  // not only those that .debug_aranges lists
    struct map functions; // a unit's entry -> range_list *
};

static bool dwarf_file_init(struct dwarf_file *file, const struct elf_file *elf)
{
    elf_version(EV_CURRENT);
    return dwarf_image_init(&file->image, elf) &&
           (file->elf = elf_memory(file->image.data, file->image.len)) &&
           (file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL));
}

static void dwarf_file_deinit(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    dwarf_image_deinit(&file->image);
}

// Linkers move the functions that they discard to address 0 or 1, where they may overlap real ones.
static bool add_range(range_list *list, uint64_t start, uint64_t end, Dwarf_Off die)
{
    return start <= 1 || end <= start || vec_push(list, (struct range){start, end, die});
}

static void add_ranges_of(range_list *list, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (!add_range(list, start, end, dwarf_dieoffset(die)))
            return;
}

// Of copies that the linker merged, the first is the one that it kept, so that sorts last.
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->die, a->die);
}

static const struct range *find_range(const range_list *list, uint64_t elf_vaddr)
{
    const struct range *last = NULL;
    for (size_t low = 0, high = list->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].start <= elf_vaddr) {
            last = &list->items[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last && elf_vaddr < last->end ? last : NULL;
}

static void index_listed_units(struct dwarf_reader *reader)
{
    Dwarf_Aranges *listed;
    size_t count;
    if (dwarf_getaranges(reader->main.dwarf, &listed, &count))
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word len;
        Dwarf_Off die;
        if (dwarf_getarangeinfo(dwarf_onearange(listed, i), &start, &len, &die) ||
            !add_range(&reader->units, start, start + len, die))
            break;
    }
    vec_sort(&reader->units, compare_ranges);
}

// clang and rustc can leave their units out of .debug_aranges, even where others are in it.
static void index_other_units(struct dwarf_reader *reader)
{
    AUTO(map_deinit) struct map listed = {0};
    vec_each (range, &reader->units)
        map_put(&listed, range->die);
    Dwarf *dwarf = reader->main.dwarf;
    size_t header_size;
    for (Dwarf_Off at = 0, next; !dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL);
         at = next) {
        Dwarf_Die unit;
        if (!map_find(&listed, at + header_size) && dwarf_offdie(dwarf, at + header_size, &unit))
            add_ranges_of(&reader->units, &unit);
    }
    vec_sort(&reader->units, compare_ranges);
    reader->has_every_unit = true;
}

static bool find_unit(struct dwarf_reader *reader, uint64_t elf_vaddr, Dwarf_Die *out)
{
    if (!reader->has_every_unit && !find_range(&reader->units, elf_vaddr))
        index_other_units(reader);
    const struct range *range = find_range(&reader->units, elf_vaddr);
    return range && dwarf_offdie(reader->main.dwarf, range->die, out);
}

// Functions lie in namespaces and classes, and as lambdas also in other functions.
static void index_functions(range_list *list, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die die;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges_of(list, &die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
            tag == DW_TAG_module || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
            tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)
            index_functions(list, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static bool find_function(struct dwarf_reader *reader, Dwarf_Die *unit, uint64_t elf_vaddr,
                          Dwarf_Die *out)
{
    struct map_entry *entry = map_put(&reader->functions, dwarf_dieoffset(unit));
    if (!entry)
        return false;
    range_list *list = entry->pointer;
    if (!list) {
        if (!(list = entry->pointer = calloc(1, sizeof *list)))
            return false;
        index_functions(list, unit, 0);
        vec_sort(list, compare_ranges);
    }
    const struct range *range = find_range(list, elf_vaddr);
    return range && dwarf_offdie(reader->main.dwarf, range->die, out);
}

static bool find_inlined_call(Dwarf_Die *scope, uint64_t elf_vaddr, unsigned depth, Dwarf_Die *out)
{
    Dwarf_Die die;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die))
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, elf_vaddr) > 0) {
            *out = die;
            return true;
        }
        // A block's own ranges can be missing, or omit those of the calls inside it.
        if (tag == DW_TAG_lexical_block && find_inlined_call(&die, elf_vaddr, depth + 1, out))
            return true;
    } while (!dwarf_siblingof(&die, &die));
    return false;
}

static const char *full_path(Dwarf_Die *unit, const char *file, struct arena *strings)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!file)
        return "";
    size_t len = folder ? strlen(folder) : 0;
    if (*file == '/' || !len || (!strncmp(file, folder, len) && file[len] == '/'))
        return file;
    const char *joined = arena_printf(strings, "%s/%s", folder, file);
    return joined ? joined : file;
}

static void set_position_of_call(struct source_frame *caller, Dwarf_Die *unit, Dwarf_Die *call,
                                 struct arena *strings)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
        caller->line = (uint32_t)number;
    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
        !dwarf_getsrcfiles(unit, &files, NULL))
        caller->file = full_path(unit, dwarf_filesrc(files, number, NULL, NULL), strings);
}

static void set_position_of_code(struct source_frame *frame, Dwarf_Die *unit, uint64_t elf_vaddr,
                                 struct arena *strings)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, elf_vaddr);
    int line;
    if (!row || dwarf_lineno(row, &line))
        return;
    frame->line = (uint32_t)line;
    frame->file = full_path(unit, dwarf_linesrc(row, NULL, NULL), strings);
}

bool dwarf_reader_describe(struct dwarf_reader *reader, uint64_t elf_vaddr, struct arena *strings,
                           struct source_frames *out)
{
    Dwarf_Die unit, function;
    if (!find_unit(reader, elf_vaddr, &unit))
        return false;
    bool known = find_function(reader, &unit, elf_vaddr, &function);
    for (out->count = 0; out->count < MAX_INLINE_DEPTH;) {
        struct source_frame *frame = &out->items[out->count++];
        *frame = (struct source_frame){.name = "", .system_name = "", .file = ""};
        int start_line;
        if (known)
            frame_set_dwarf_name(frame, &function, dwarf_srclang(&unit), strings);
        if (known && !dwarf_decl_line(&function, &start_line))
            frame->start_line = (uint32_t)start_line;
        if (!known || !find_inlined_call(&function, elf_vaddr, 0, &function)) {
            set_position_of_code(frame, &unit, elf_vaddr, strings);
            break;
        }
        set_position_of_call(frame, &unit, &function, strings);
    }
    return true;
}

struct dwarf_reader *dwarf_reader_create(const struct elf_file *elf, const struct elf_file *alt)
{
    struct dwarf_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !dwarf_file_init(&reader->main, elf)) {
        dwarf_reader_destroy(reader);
        return NULL;
    }
    if (alt && dwarf_file_init(&reader->alt, alt))
        dwarf_setalt(reader->main.dwarf, reader->alt.dwarf);
    index_listed_units(reader);
    return reader;
}

void dwarf_reader_destroy(struct dwarf_reader *reader)
{
    if (!reader)
        return;
    map_each (entry, &reader->functions) {
        if (entry->pointer)
            vec_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&reader->functions);
    vec_deinit(&reader->units);
    dwarf_file_deinit(&reader->main);
    dwarf_file_deinit(&reader->alt);
    free(reader);
}
