#include "symbol/dwarf/ranges.h"

#include "base/sorted.h"

void ranges_add(struct budget *budget, range_list *list, struct range range)
{
    if (!address_is_discarded(range.start) && range.end > range.start)
        (void)budget_push(budget, list, range);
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

const struct range *ranges_find(const range_list *list, uint64_t address)
{
    size_t count = count_starting_by(list, address);
    return count && address < list->items[count - 1].end ? &list->items[count - 1] : NULL;
}

uint64_t ranges_next_change(const range_list *list, uint64_t address)
{
    size_t count = count_starting_by(list, address);
    uint64_t next = count < list->len ? list->items[count].start : UINT64_MAX;
    uint64_t end = count ? list->items[count - 1].end : 0;
    return address < end ? MIN(end, next) : next;
}
