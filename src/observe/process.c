#include "observe/process.h"

#include <string.h>

static void count_user(const struct code_region *region, int change)
{
    if (region->binary)
        region->binary->users += (unsigned)change;
}

// Returns the index of the first region that ends after an address.
static size_t first_ending_after(const struct process *process, uint64_t runtime_addr)
{
    size_t low = 0, high = process->regions.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->regions.items[middle].end <= runtime_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct code_region *process_find(const struct process *process, uint64_t runtime_addr)
{
    size_t at = first_ending_after(process, runtime_addr);
    if (at == process->regions.len || process->regions.items[at].start > runtime_addr)
        return NULL;
    return &process->regions.items[at];
}

static void insert(struct process *process, struct code_region region)
{
    if (!vec_reserve(&process->regions, 2))
        return;
    // The regions that the new one overlaps go, but for what sticks out at either end.
    struct code_region *all = process->regions.items, pieces[3];
    size_t first = first_ending_after(process, region.start), after = first, count = 0;
    while (after < process->regions.len && all[after].start < region.end)
        count_user(&all[after++], -1);
    if (first < after && all[first].start < region.start) {
        pieces[count] = all[first];
        pieces[count++].end = region.start;
    }
    pieces[count++] = region;
    if (first < after && all[after - 1].end > region.end) {
        pieces[count] = all[after - 1];
        pieces[count++].start = region.end;
    }
    vec_splice(&process->regions, first, after - first, count);
    for (size_t i = 0; i < count; i++) {
        all[first + i] = pieces[i];
        count_user(&pieces[i], 1);
    }
}

void process_map(struct process *process, struct binary_cache *binaries, pid_t tid,
                 const struct mapped_region *mapped)
{
    struct code_region region = {mapped->start, mapped->end,
                                 binary_cache_seek(binaries, tid, process->parent, mapped)};
    // The kernel reports an arbitrary offset for the vdso.
    uint64_t file_offset = mapped->inode ? mapped->file_offset : 0;
    region.bias = mapped->start - file_offset;
    struct module *module = region.binary ? region.binary->module : NULL;
    const struct module_segment *segment =
        module ? module_segment_in(module, file_offset, mapped->end - mapped->start) : NULL;
    if (segment)
        region.bias -= segment->elf_vaddr - segment->file_offset;
    insert(process, region);
    count_user(&region, -1); // the lookup's
}

void process_inherit(struct process *child, const struct process *parent)
{
    child->is_known = parent->is_known && parent->regions.len; // else it was gone when we asked
    if (child->is_known)
        child->identity.facts = facts_ref(parent->identity.facts);
    memcpy(child->name, parent->name, sizeof child->name);
    vec_each (region, &parent->regions)
        insert(child, *region);
}

void process_unmap_all(struct process *process)
{
    vec_each (region, &process->regions)
        count_user(region, -1);
    vec_deinit(&process->regions);
    jit_unref(TAKE(process->jit));
}

void process_destroy(struct process *process)
{
    process_unmap_all(process);
    facts_unref(process->identity.facts);
    free(process->labels);
    free(process);
}
