#include "symbol/child/dwarf_frames.h"

#include <dwarf.h>
#include <string.h>

#include "symbol/child/dwarf_name.h"

enum {
    MAX_SCOPE_DEPTH = 256
};

// Functions lie in namespaces and classes, and as lambdas also in other functions.
static void index_functions(range_list *list, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die die;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            ranges_add_die(list, &die, dwarf_dieoffset(&die));
        if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
            tag == DW_TAG_module || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
            tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)
            index_functions(list, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static bool find_function(struct dwarf_unit *unit, uint64_t elf_vaddr, Dwarf_Die *out)
{
    if (!unit->has_functions) {
        index_functions(&unit->functions, &unit->die, 0);
        ranges_sort(&unit->functions);
        unit->has_functions = true;
    }
    const struct range *range = ranges_find(&unit->functions, elf_vaddr);
    return range && dwarf_offdie(unit->dwarf, range->owner, out);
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

void dwarf_unit_describe(struct dwarf_unit *unit, uint64_t elf_vaddr, struct arena *strings,
                         struct source_frames *out)
{
    Dwarf_Die function;
    bool known = find_function(unit, elf_vaddr, &function);
    for (out->count = 0; out->count < MAX_INLINE_DEPTH;) {
        struct source_frame *frame = &out->items[out->count++];
        *frame = (struct source_frame){.name = "", .system_name = "", .file = ""};
        int start_line;
        if (known)
            frame_set_dwarf_name(frame, &function, dwarf_srclang(&unit->die), strings);
        if (known && !dwarf_decl_line(&function, &start_line))
            frame->start_line = (uint32_t)start_line;
        if (!known || !find_inlined_call(&function, elf_vaddr, 0, &function)) {
            set_position_of_code(frame, &unit->die, elf_vaddr, strings);
            break;
        }
        set_position_of_call(frame, &unit->die, &function, strings);
    }
}
