#include "symbol/dwarf/functions.h"

#include "base/sorted.h"
#include "symbol/dwarf/codes.h"
#include "symbol/dwarf/extent.h"

// Functions lie in namespaces and classes, and as lambdas also in other functions.
static void index_unit(struct unit *unit)
{
    if (unit->has_index)
        return;
    unit->has_index = true;
    uint64_t path[MAX_ENTRY_DEPTH] = {0};
    size_t linked = 0; // how much of the path has its links already
    struct entry entry;
    for (struct walk walk = walk_from(unit, unit->root); walk_next(&walk, &entry);) {
        path[walk.depth] = entry.offset;
        linked = MIN(linked, walk.depth);
        if (entry.tag != DW_TAG_subprogram)
            continue;
        extent_add(unit, entry.attributes, entry.offset, &unit->functions);
        for (linked = MAX(linked, 2); linked <= walk.depth; linked++)
            (void)budget_push(unit->file->sections.budget, &unit->parents,
                              (struct link){path[linked], path[linked - 1]});
    }
    ranges_sort(&unit->functions);
}

uint64_t functions_find(struct unit *unit, uint64_t address)
{
    index_unit(unit);
    const struct range *range = ranges_find(&unit->functions, address);
    return range ? range->owner : 0;
}

uint64_t functions_parent(struct unit *unit, uint64_t offset)
{
    index_unit(unit);
    size_t count = count_starting_by(&unit->parents, offset);
    const struct link *link = count ? &unit->parents.items[count - 1] : NULL;
    return link && link->start == offset ? link->parent : 0;
}

// Blocks do not count: their own ranges can be missing, or omit those of the calls inside them.
static void list_calls(struct unit *unit, uint64_t function, struct inlined_calls *out)
{
    out->function = function;
    out->calls.len = out->ranges.len = 0;
    size_t callers[MAX_ENTRY_DEPTH]; // at each depth, the innermost call's number, or 0
    struct entry entry;
    for (struct walk walk = walk_from(unit, function); walk_next(&walk, &entry);) {
        size_t caller = callers[walk.depth] = walk.depth ? callers[walk.depth - 1] : 0;
        if (entry.tag != DW_TAG_inlined_subroutine)
            continue;
        struct inlined_call call = {entry.offset, caller,
                                    caller ? out->calls.items[caller - 1].depth + 1 : 0};
        if (!budget_push(unit->file->sections.budget, &out->calls, call))
            return;
        callers[walk.depth] = out->calls.len;
        extent_add(unit, entry.attributes, out->calls.len, &out->ranges);
    }
}

// From the innermost call outward, as a caller's ranges can omit some of its callee's.
size_t functions_calls_at(struct unit *unit, uint64_t function, uint64_t address,
                          struct inlined_calls *known, uint64_t *offsets, size_t room)
{
    if (known->function != function)
        list_calls(unit, function, known);
    size_t number = 0, count = 0;
    vec_each (range, &known->ranges)
        if (address >= range->start && address < range->end)
            number = range->owner;
    while (number) {
        const struct inlined_call *call = &known->calls.items[number - 1];
        if (call->depth < room) {
            offsets[call->depth] = call->offset;
            count++;
        }
        number = call->caller;
    }
    return count;
}

uint64_t functions_next_change(struct unit *unit, uint64_t address, struct inlined_calls *known)
{
    uint64_t function = functions_find(unit, address);
    uint64_t change = ranges_next_change(&unit->functions, address);
    if (!function)
        return change;
    if (known->function != function)
        list_calls(unit, function, known);
    vec_each (range, &known->ranges)
        if (range->end > address)
            change = MIN(change, range->start > address ? range->start : range->end);
    return change;
}

void inlined_calls_deinit(struct inlined_calls *known, struct budget *budget)
{
    known->function = 0;
    budget_release(budget, &known->calls);
    budget_release(budget, &known->ranges);
}
