#include "runtime/footprint.h"

#include <string.h>

#include "runtime/walk_base.h"

// The kernel's work is mostly by the page, and little by the byte.
enum {
    PAGE = 4096,
    GRAIN = 256,
    MAX_EXTENTS = 16384,
    LIFE = 8, // in samples
    FIXED_LIFE = 2,
};

/** The part of one page that one part of the footprint needs. */
struct extent {
    uint64_t page;
    uint8_t part; // never FOOTPRINT_AFTER
    bool is_unreadable;
    uint16_t start, end;               // what to copy
    uint16_t copied_start, copied_end; // what is copied
    uint32_t at[2];                    // where in `bytes`: the only or first copy, and the second
    uint32_t age, use;                 // of the footprint, when a walk last came to it
};

void footprint_deinit(struct footprint *footprint)
{
    vec_deinit(&footprint->extents);
    map_deinit(&footprint->by_page);
    vec_deinit(&footprint->steps);
    vec_deinit(&footprint->pieces);
    vec_deinit(&footprint->bytes);
}

static uint64_t key_of(const struct extent *extent)
{
    return extent->page | extent->part;
}

static bool is_stale(const struct footprint *footprint, const struct extent *extent)
{
    return footprint->age - extent->age > (extent->part == FOOTPRINT_FIXED ? FIXED_LIFE : LIFE);
}

void footprint_age(struct footprint *footprint)
{
    footprint->age++;
    for (size_t i = footprint->extents.len; i-- > 0;) {
        struct extent *extent = &footprint->extents.items[i];
        if (!is_stale(footprint, extent))
            continue;
        footprint->steps.len = 0;
        map_remove(&footprint->by_page, key_of(extent));
        *extent = footprint->extents.items[--footprint->extents.len];
        if (i < footprint->extents.len)
            map_find(&footprint->by_page, key_of(extent))->number = i + 1;
    }
}

static struct extent *extent_of(struct footprint *footprint, uint64_t page,
                                enum footprint_part part)
{
    struct map_entry *entry = map_find(&footprint->by_page, page | part);
    if (entry)
        return &footprint->extents.items[entry->number - 1];
    footprint->steps.len = 0;
    if (footprint->extents.len >= MAX_EXTENTS || !vec_reserve(&footprint->extents, 1) ||
        !(entry = map_put(&footprint->by_page, page | part)))
        return NULL;
    struct extent *extent = &footprint->extents.items[footprint->extents.len++];
    *extent = (struct extent){.page = page, .part = (uint8_t)part, .start = PAGE};
    entry->number = footprint->extents.len;
    return extent;
}

static struct iovec piece_of(const struct extent *extent)
{
    return (struct iovec){(void *)(uintptr_t)(extent->page + extent->start),
                          (size_t)(extent->end - extent->start)};
}

// Copies an extent late, so that the walk can go on and learn what else it needs.
static bool copy_now(struct footprint *footprint, struct remote *remote, struct extent *extent)
{
    struct iovec piece = piece_of(extent);
    footprint->steps.len = 0;
    if (!vec_reserve(&footprint->bytes, piece.iov_len))
        return false;
    extent->is_unreadable =
        !remote_gather(remote, &piece, 1, footprint->bytes.items + footprint->bytes.len);
    if (extent->is_unreadable)
        return false;
    extent->at[0] = extent->at[1] = (uint32_t)footprint->bytes.len;
    extent->copied_start = extent->start;
    extent->copied_end = extent->end;
    footprint->bytes.len += piece.iov_len;
    footprint->has_missed |= extent->part != FOOTPRINT_FIXED;
    return true;
}

static bool read_in_page(struct remote *remote, enum footprint_part part, uint64_t runtime_addr,
                         void *out, size_t len)
{
    struct footprint *footprint = remote->footprint;
    size_t start = runtime_addr % PAGE, end = start + len;
    struct extent *extent = extent_of(footprint, runtime_addr - start,
                                      part == FOOTPRINT_AFTER ? FOOTPRINT_BEFORE : part);
    if (!extent)
        return false;
    extent->age = footprint->age;
    extent->use = ++footprint->uses;
    if (start < extent->copied_start || end > extent->copied_end) {
        // A page that is read in two places holds a stack, or many objects.
        bool is_whole = extent->end && part != FOOTPRINT_HEAD;
        extent->start = is_whole ? 0 : (uint16_t)MIN(extent->start, start / GRAIN * GRAIN);
        extent->end =
            is_whole ? PAGE : (uint16_t)MAX(extent->end, (end + GRAIN - 1) / GRAIN * GRAIN);
        if (!copy_now(footprint, remote, extent))
            return false;
    }
    size_t at = extent->at[part == FOOTPRINT_AFTER] + start - extent->copied_start;
    memcpy(out, footprint->bytes.items + at, len);
    return true;
}

static int read_part(struct remote *remote, bool is_fixed, uint64_t runtime_addr, uint8_t *out,
                     size_t len)
{
    if (!remote->footprint || runtime_addr < PAGE)
        return remote_read(remote, runtime_addr, out, len);
    enum footprint_part part = is_fixed ? FOOTPRINT_FIXED : remote->footprint->part;
    for (size_t done = 0, some; done < len; done += some) {
        some = MIN(len - done, PAGE - (runtime_addr + done) % PAGE);
        if (!read_in_page(remote, part, runtime_addr + done, out + done, some)) {
            memset(out, 0, len);
            return false;
        }
    }
    return true;
}

int walk_read(struct walk *walk, __u64 runtime_addr, void *out, __u32 len)
{
    return read_part((struct remote *)(uintptr_t)walk->memory, false, runtime_addr, out, len);
}

int walk_read_fixed(struct walk *walk, __u64 runtime_addr, void *out, __u32 len)
{
    return read_part((struct remote *)(uintptr_t)walk->memory, true, runtime_addr, out, len);
}

struct copy_step {
    struct extent *extent;
    enum footprint_part part;
    size_t piece;
};

static int compare_steps(const void *left, const void *right)
{
    static const int ranks[] = {
        [FOOTPRINT_BEFORE] = 0, [FOOTPRINT_HEAD] = 1, [FOOTPRINT_AFTER] = 2, [FOOTPRINT_FIXED] = 3};
    const struct copy_step *a = left, *b = right;
    if (a->part != b->part)
        return COMPARE(ranks[a->part], ranks[b->part]);
    if (a->part == FOOTPRINT_HEAD)
        return (int32_t)(a->extent->use - b->extent->use);
    return COMPARE(a->extent->page, b->extent->page);
}

static bool add_piece(struct footprint *footprint, struct copy_step *step, bool may_join)
{
    struct iovec piece = piece_of(step->extent);
    struct iovec *last = may_join ? &footprint->pieces.items[footprint->pieces.len - 1] : NULL;
    if (last && (uintptr_t)last->iov_base + last->iov_len == (uintptr_t)piece.iov_base)
        last->iov_len += piece.iov_len;
    else if (!vec_push(&footprint->pieces, piece))
        return false;
    step->piece = footprint->pieces.len - 1;
    return true;
}

static bool are_in_order(const struct footprint *footprint)
{
    for (size_t i = 1; i < footprint->steps.len; i++)
        if (compare_steps(&footprint->steps.items[i - 1], &footprint->steps.items[i]) > 0)
            return false;
    return true;
}

// The last copy's steps mostly serve again. That matters, as a sample finds the allocator's code
// and qsort's gone from the processor's caches.
static bool plan_steps(struct footprint *footprint)
{
    if (footprint->steps.len && are_in_order(footprint))
        return true;
    footprint->steps.len = 0;
    if (!vec_reserve(&footprint->steps, 2 * footprint->extents.len))
        return false;
    struct copy_step *steps = footprint->steps.items;
    vec_each (extent, &footprint->extents) {
        if (extent->is_unreadable)
            continue;
        steps[footprint->steps.len++] = (struct copy_step){extent, extent->part};
        if (extent->part == FOOTPRINT_BEFORE)
            steps[footprint->steps.len++] = (struct copy_step){extent, FOOTPRINT_AFTER};
    }
    vec_sort(&footprint->steps, compare_steps);
    return footprint->steps.len;
}

void footprint_copy(struct footprint *footprint, struct remote *remote)
{
    footprint->has_missed = false;
    footprint->bytes.len = footprint->pieces.len = 0;
    vec_each (extent, &footprint->extents)
        extent->copied_start = extent->copied_end = 0;
    bool ok = plan_steps(footprint);
    size_t len = 0;
    vec_each (step, &footprint->steps) {
        step->extent->at[step->part == FOOTPRINT_AFTER] = (uint32_t)len;
        len += piece_of(step->extent).iov_len;
        ok = ok && add_piece(footprint, step,
                             step > footprint->steps.items && step[-1].part == step->part);
    }
    if (!ok || !vec_reserve(&footprint->bytes, len))
        return;
    footprint->bytes.len = len;
    size_t copied = remote_gather(remote, footprint->pieces.items, footprint->pieces.len,
                                  footprint->bytes.items);
    vec_each (step, &footprint->steps) {
        step->extent->is_unreadable |= step->piece == copied;
        if (step->piece < copied && step->part != FOOTPRINT_BEFORE) {
            step->extent->copied_start = step->extent->start;
            step->extent->copied_end = step->extent->end;
        }
    }
    if (copied < footprint->pieces.len)
        footprint->steps.len = 0;
}
