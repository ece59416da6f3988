#include "inproc/probe/walk.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "inproc/probe/code_map.h"
#include "inproc/probe/generated_rule.h"
#include "inproc/probe/peek.h"
#include "inproc/probe/probe.h"
#include "unwind/code.h"
#include "unwind/quick.h"
#include "unwind/scan.h"

enum {
    CACHE_BYTES = 256 * 1024,
    FIRST_CACHE_BYTES = 16 * 1024,
    RED_ZONE = 128,
    PAGES_PER_PROBE = 64,
    MAX_OWN_FRAMES = 16
};

// Quick rules by image and ELF address, so that none outlives the library that it is of. An entry
// keeps its key mixed with its rule, so one that two threads have half written matches nothing.
static struct cached_rule {
    _Atomic uint64_t check, rule;
} cache[CACHE_BYTES / 16] __attribute__((aligned(64)));

// Only as much of it is used as the program needs, so that it stays in the processor's first cache.
static _Atomic uint32_t cache_mask = FIRST_CACHE_BYTES - 2 * sizeof *cache, evictions;

struct walk {
    struct unwind_cursor cursor;
    struct placement code; // of the latest frame, and likely of the next
    struct own_stack *own;
    struct probe_stack *out;
    uint32_t depth, max_depth;
    bool is_quick, has_been_quick;
};

ALWAYS_INLINE uint64_t frame_of(const struct placement *code, uint64_t runtime_addr)
{
    if (!code->image)
        return 0;
    return ((uint64_t)code->image->id << FRAME_IMAGE_SHIFT) + (runtime_addr - code->bias);
}

// Every step waits for this, so it is as little mixing as aligned functions need.
ALWAYS_INLINE struct cached_rule *cache_pair(uint64_t pc, uint32_t mask)
{
    return (struct cached_rule *)((char *)cache + ((pc << 5 ^ pc >> 1) & mask));
}

// Returns what to add to a pc for its key.
ALWAYS_INLINE uint64_t key_offset(const struct placement *code, bool interrupted)
{
    return frame_of(code, 0) + ((uint64_t)interrupted << 63);
}

ALWAYS_INLINE union quick_rule cache_get(uint64_t pc, uint64_t key, uint32_t mask)
{
    struct cached_rule *pair = cache_pair(pc, mask);
    for (int way = 0; way < 2; way++) {
        uint64_t rule = atomic_load_explicit(&pair[way].rule, memory_order_relaxed);
        if (__builtin_expect(
                (atomic_load_explicit(&pair[way].check, memory_order_relaxed) ^ rule) == key, 1))
            return (union quick_rule){rule};
    }
    return (union quick_rule){0};
}

// The newer rule goes first, and pushes the older one out.
SIGNAL_SAFE static void cache_put(uint64_t pc, uint64_t key, union quick_rule rule)
{
    uint32_t mask = cache_mask;
    struct cached_rule *pair = cache_pair(pc, mask);
    if (pair[1].rule && mask < CACHE_BYTES / 2 && ++evictions % 32 == 0)
        atomic_compare_exchange_strong(&cache_mask, &mask, mask << 1 | 2 * sizeof *cache);
    pair[1].check = pair[0].check;
    pair[1].rule = pair[0].rule;
    pair[0].check = key ^ rule.word;
    pair[0].rule = rule.word;
}

// Extends what is known of the thread's own stack towards `sp`. A guard page or a gap ends it, and
// so tells that `sp` is on some other stack.
SIGNAL_SAFE static void probe_own_stack(struct own_stack *own, uint64_t sp)
{
    if (!own->top) {
        // The first thread has the kernel's random bytes above its stack, the others their own
        // data.
        uint64_t first = getauxval(AT_RANDOM), other = (uint64_t)pthread_self();
        own->low = own->top = other > sp && other - sp < first - sp ? other : first;
    }
    char byte;
    for (int pages = 0; sp < own->low && pages < PAGES_PER_PROBE && peek(own->low - 1, &byte, 1);
         pages++)
        own->low = (own->low - 1) & -(uint64_t)PEEK_PAGE;
}

// Points the cursor at the stack from its sp upwards. Returns whether that shows anything new.
SIGNAL_SAFE static bool look_at_stack(struct walk *walk)
{
    struct stack_view *view = &walk->cursor.views[0], before = *view;
    struct own_stack *own = walk->own;
    uint64_t sp;
    if (!cursor_reg(&walk->cursor, DWARF_REG_SP, &sp) &&
        !cursor_reg(&walk->cursor, DWARF_REG_FP, &sp))
        return false;
    if (own && (!own->top || sp - RED_ZONE < own->low))
        probe_own_stack(own, sp - RED_ZONE);
    if (own && sp >= own->low && sp < own->top) {
        *view = (struct stack_view){own->low, (const uint8_t *)own->low, own->top - own->low};
    } else {
        uint64_t from = MAX(sp - RED_ZONE, sp & -(uint64_t)PEEK_PAGE);
        if (from != before.runtime_addr)
            *view = (struct stack_view){from, walk->out->copy,
                                        peek(from, walk->out->copy, sizeof walk->out->copy)};
    }
    return view->len && view->runtime_addr != before.runtime_addr;
}

ALWAYS_INLINE bool find_code(struct walk *walk, uint64_t pc)
{
    if (pc - walk->code.start < walk->code.end - walk->code.start || code_map_find(pc, &walk->code))
        return true;
    walk->code = (struct placement){0};
    return false;
}

// Steps within one image, until `end`. This loop is where a sample's time goes.
SIGNAL_SAFE __attribute__((noinline)) static uint64_t *
walk_in_image(struct quick_cursor *from, const struct placement *code, bool interrupted,
              uint64_t *frame, const uint64_t *end)
{
    struct quick_cursor cursor = *from;
    uint64_t to_key = key_offset(code, interrupted),
             to_frame = frame_of(code, instruction_of(0, interrupted));
    uint32_t mask = cache_mask;
    uint64_t start = code->start, len = code->end - start;
    for (uint64_t pc = cursor.pc;
         frame < end && pc - start < len && quick_step(&cursor, cache_get(pc, pc + to_key, mask));
         pc = cursor.pc)
        *frame++ = pc + to_frame;
    *from = cursor;
    return frame;
}

// Steps for as long as the cache has the rules. Returns whether that led to the root.
SIGNAL_SAFE static bool walk_quickly(struct walk *walk)
{
    struct quick_cursor cursor = {0};
    if (!walk->is_quick || !quick_begin(&walk->cursor, &cursor))
        return false;
    uint64_t *frames = walk->out->event.sample.frames, *first = frames + walk->depth,
             *frame = first;
    const uint64_t *end = frames + walk->max_depth;
    bool interrupted = walk->cursor.interrupted, is_whole = false;
    while (frame < end && find_code(walk, cursor.pc) && walk->code.image) {
        uint64_t *before = frame;
        frame =
            walk_in_image(&cursor, &walk->code, interrupted, frame, interrupted ? frame + 1 : end);
        if (frame == before) {
            is_whole =
                cache_get(cursor.pc, cursor.pc + key_offset(&walk->code, interrupted), cache_mask)
                    .kind == QUICK_ROOT;
            break;
        }
        interrupted = false;
    }
    if (frame != first) {
        quick_end(&cursor, &walk->cursor);
        walk->has_been_quick = true;
    }
    if (is_whole)
        *frame++ = frame_of(&walk->code, instruction_of(cursor.pc, interrupted));
    walk->depth = (uint32_t)(frame - frames);
    return is_whole;
}

SIGNAL_SAFE static size_t read_code(void *placement, uint64_t elf_vaddr, void *out, size_t len)
{
    return peek(((const struct placement *)placement)->bias + elf_vaddr, out, len);
}

SIGNAL_SAFE static void find_rule(struct walk *walk, struct unwind_rule *rule)
{
    static const struct cfi_table none;
    const struct image *image = walk->code.image;
    const struct unwind_cursor *cursor = &walk->cursor;
    struct unwind_code code = {image ? &image->eh_frame : &none, &none, image ? image->entry : 0,
                               read_code, &walk->code};
    uint64_t pc = cursor->pc - walk->code.bias, start, end, fp;
    if (!image) {
        if (code_is_sigreturn(&code, pc, cursor->interrupted))
            *rule = (struct unwind_rule){.kind = RULE_SIGNAL};
        else
            generated_rule_find(cursor, rule);
        return;
    }
    code_find_rule(&code, pc, cursor->interrupted, rule);
    union quick_rule quick = quick_rule_of(rule);
    uint64_t key = cursor->pc + key_offset(&walk->code, cursor->interrupted);
    if (quick.kind != QUICK_NONE && cache_get(cursor->pc, key, cache_mask).word != quick.word)
        cache_put(cursor->pc, key, quick);
    // Of a blocked thread the kernel tells only sp and pc.
    if (rule->kind == RULE_CFA && rule->cfa_reg == DWARF_REG_FP &&
        !cursor_reg(cursor, DWARF_REG_FP, &fp) &&
        cfi_find_function(code.eh_frame, pc - 1, &start, &end))
        scan_rule_since(&code, start, pc, rule);
}

SIGNAL_SAFE static void push_frame(struct walk *walk, uint64_t runtime_addr)
{
    uint64_t *frames = walk->out->event.sample.frames;
#ifdef PYRO_PRELOAD
    if (!walk->code.image && walk->depth + 1 < walk->max_depth) {
        frames[walk->depth++] = frame_address(runtime_addr);
        frames[walk->depth++] = frame_of_detail(cursor_method_slot(&walk->cursor));
        return;
    }
#endif
    frames[walk->depth++] = frame_of(&walk->code, runtime_addr);
}

// Takes one step by any rule. *is_exotic tells whether the rule needs more than quick steps
// restore.
SIGNAL_SAFE static enum unwind_result step(struct walk *walk, bool *is_exotic)
{
    struct unwind_cursor *cursor = &walk->cursor;
    if (walk->depth >= walk->max_depth || !find_code(walk, cursor->pc))
        return UNWIND_LOST;
    struct unwind_rule rule;
    find_rule(walk, &rule);

    push_frame(walk, instruction_of(cursor->pc, cursor->interrupted || rule.is_planted));
    enum unwind_result result = unwind_step(cursor, &rule);
    if (result == UNWIND_LOST && look_at_stack(walk))
        result = unwind_step(cursor, &rule);
    *is_exotic = result == UNWIND_LOST && rule.kind == RULE_CFA && rule.cfa_reg != DWARF_REG_SP &&
                 rule.cfa_reg != DWARF_REG_FP;
    return result;
}

// Drops the frames of the profiler itself, which come before the one that returns to `first_pc`.
SIGNAL_SAFE static void drop_own_frames(struct walk *walk, uint64_t first_pc)
{
    uint64_t *frames = walk->out->event.sample.frames;
    uint64_t first = find_code(walk, first_pc) ? frame_of(&walk->code, first_pc - 1) : 0;
    for (uint32_t own = 0; own < MIN(walk->depth, MAX_OWN_FRAMES); own++) {
        if (frames[own] == first) {
            walk->depth -= own;
            memmove(frames, frames + own, walk->depth * sizeof *frames);
            return;
        }
    }
    walk->depth = 0;
}

// Returns whether it reached the root.
SIGNAL_SAFE static bool walk_from(struct walk *walk, const struct unwind_cursor *start,
                                  bool *is_exotic)
{
    walk->cursor = *start;
    walk->depth = 0;
    look_at_stack(walk);
    enum unwind_result result = UNWIND_STEPPED;
    while (result == UNWIND_STEPPED)
        result = walk_quickly(walk) ? UNWIND_ROOT : step(walk, is_exotic);
    return result == UNWIND_ROOT;
}

SIGNAL_SAFE void walk_stack(const struct unwind_cursor *start, struct own_stack *own,
                            uint64_t first_pc, struct probe_stack *out)
{
    struct walk walk; // not zeroed, as its cursor is large and about to be replaced
    walk.code = (struct placement){0};
    walk.own = own;
    walk.out = out;
    walk.max_depth = MIN(PROBE(max_depth) + (first_pc ? MAX_OWN_FRAMES : 0), MAX_PROBE_DEPTH);
    walk.is_quick = true;
    walk.has_been_quick = false;
    bool is_exotic = false, is_whole = walk_from(&walk, start, &is_exotic);
    if (is_exotic && walk.has_been_quick) {
        walk.is_quick = false;
        is_whole = walk_from(&walk, start, &is_exotic);
    }
    if (first_pc)
        drop_own_frames(&walk, first_pc);
    out->event.sample.depth = (uint16_t)walk.depth;
    out->event.sample.flags = is_whole && walk.depth ? 0 : SAMPLE_TRUNCATED;
}

SIGNAL_SAFE void walk_one_frame(uint64_t pc, struct sample_event *out)
{
    struct placement code;
    out->depth = code_map_find(pc, &code);
    if (out->depth)
        out->frames[0] = frame_of(&code, pc);
}
