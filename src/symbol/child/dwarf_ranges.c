#include "symbol/child/dwarf_ranges.h"

#include "symbol/sorted.h"

// Linkers move the functions that they discard to address 0 or 1, where they may overlap real ones.
void ranges_add(range_list *list, uint64_t start, uint64_t end, Dwarf_Off owner)
{
    if (start > 1 && end > start)
        (void)vec_push(list, (struct range){start, end, owner});
}

void ranges_add_die(range_list *list, Dwarf_Die *die, Dwarf_Off owner)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        ranges_add(list, start, end, owner);
}

// Of copies that the linker merged it kept the first. That one sorts last, where a search ends.
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->owner, a->owner);
}

void ranges_sort(range_list *list)
{
    vec_sort(list, compare_ranges);
}

const struct range *ranges_find(const range_list *list, uint64_t elf_vaddr)
{
    size_t count = count_starting_by(list, elf_vaddr);
    return count && elf_vaddr < list->items[count - 1].end ? &list->items[count - 1] : NULL;
}
