#include "inproc/probe/walk.h"

#include <pthread.h>
#include <sys/auxv.h>

#include "inproc/probe/code_map.h"
#include "inproc/probe/peek.h"
#include "inproc/probe/probe.h"
#include "unwind/code.h"
#include "unwind/quick.h"
#include "unwind/scan.h"

enum {
    CACHE_BITS = 14,
    RED_ZONE = 128,
    PAGES_PER_PROBE = 64
};

// Quick rules by image and ELF address, so that they hold wherever a library is loaded. An entry
// keeps its key mixed with its rule, so one that two threads have half written matches nothing.
static struct cached_rule {
    _Atomic uint64_t check, rule;
} cache[1 << CACHE_BITS] __attribute__((aligned(64)));

struct walk {
    struct unwind_cursor cursor;
    struct placement code; // of the latest frame, and likely of the next
    struct own_stack *own;
    uint64_t first_pc;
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

ALWAYS_INLINE struct cached_rule *cache_pair(uint64_t key)
{
    return &cache[(key * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)) & ~UINT64_C(1)];
}

ALWAYS_INLINE uint64_t cache_key(uint64_t frame, bool interrupted)
{
    return frame | (uint64_t)interrupted << 63;
}

ALWAYS_INLINE union quick_rule cache_get(uint64_t key)
{
    struct cached_rule *pair = cache_pair(key);
    for (int way = 0; way < 2; way++) {
        uint64_t rule = atomic_load_explicit(&pair[way].rule, memory_order_relaxed);
        if (__builtin_expect(
                (atomic_load_explicit(&pair[way].check, memory_order_relaxed) ^ rule) == key, 1))
            return (union quick_rule){rule};
    }
    return (union quick_rule){0};
}

// The newer rule goes first, and pushes the older one out.
SIGNAL_SAFE static void cache_put(uint64_t key, union quick_rule rule)
{
    struct cached_rule *pair = cache_pair(key);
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

// Steps for as long as the cache has the rules. This loop is where a sample's time goes.
SIGNAL_SAFE static bool walk_quickly(struct walk *walk)
{
    struct quick_cursor cursor = {0};
    if (!walk->is_quick || !quick_begin(&walk->cursor, &cursor))
        return false;
    uint64_t *frames = walk->out->event.sample.frames, first_pc = walk->first_pc,
             first_sp = cursor.sp;
    uint32_t depth = walk->depth, max_depth = walk->max_depth;
    bool interrupted = walk->cursor.interrupted, is_whole = false;
    uint64_t start = 0, len = 0, to_frame = 0;
    while (depth < max_depth) {
        if (__builtin_expect(cursor.pc - start >= len, 0)) {
            if (!find_code(walk, cursor.pc) || !walk->code.image)
                break;
            start = walk->code.start;
            len = walk->code.end - start;
            to_frame = frame_of(&walk->code, 0);
        }
        uint64_t frame = instruction_of(cursor.pc, interrupted) + to_frame;
        union quick_rule rule = cache_get(cache_key(frame, interrupted));
        uint64_t still_skipping = cursor.pc == first_pc ? 0 : first_pc;
        is_whole = rule.kind == QUICK_ROOT;
        if (!is_whole && (rule.kind == QUICK_NONE || !quick_step(&cursor, rule)))
            break;
        frames[depth] = frame;
        first_pc = still_skipping;
        depth += !first_pc;
        interrupted = false;
        if (is_whole)
            break;
    }
    if (cursor.sp != first_sp) {
        quick_end(&cursor, &walk->cursor);
        walk->has_been_quick = true;
    }
    walk->depth = depth;
    walk->first_pc = first_pc;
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
        bool is_signal = code_is_sigreturn(&code, pc, cursor->interrupted);
        *rule = (struct unwind_rule){.kind = is_signal ? RULE_SIGNAL : RULE_FRAME_POINTER};
        return;
    }
    code_find_rule(&code, pc, cursor->interrupted, rule);
    union quick_rule quick = quick_rule_of(rule);
    uint64_t key = cache_key(frame_of(&walk->code, instruction_of(cursor->pc, cursor->interrupted)),
                             cursor->interrupted);
    if (quick.kind != QUICK_NONE && cache_get(key).word != quick.word)
        cache_put(key, quick);
    // Of a blocked thread the kernel tells only sp and pc.
    if (rule->kind == RULE_CFA && rule->cfa_reg == DWARF_REG_FP &&
        !cursor_reg(cursor, DWARF_REG_FP, &fp) &&
        cfi_find_function(code.eh_frame, pc - 1, &start, &end))
        scan_rule_since(&code, start, pc, rule);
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
    if (cursor->pc == walk->first_pc)
        walk->first_pc = 0;
    if (!walk->first_pc)
        walk->out->event.sample.frames[walk->depth++] = frame_of(
            &walk->code, instruction_of(cursor->pc, cursor->interrupted || rule.is_planted));
    enum unwind_result result = unwind_step(cursor, &rule);
    if (result == UNWIND_LOST && look_at_stack(walk))
        result = unwind_step(cursor, &rule);
    *is_exotic = result == UNWIND_LOST && rule.kind == RULE_CFA && rule.cfa_reg != DWARF_REG_SP &&
                 rule.cfa_reg != DWARF_REG_FP;
    return result;
}

SIGNAL_SAFE void walk_stack(const struct unwind_cursor *start, struct own_stack *own,
                            uint64_t first_pc, struct probe_stack *out)
{
    struct sample_event *sample = &out->event.sample;
    for (bool is_quick = true;; is_quick = false) {
        struct walk walk = {*start,
                            .own = own,
                            .first_pc = first_pc,
                            .out = out,
                            .max_depth = PROBE(max_depth),
                            .is_quick = is_quick};
        look_at_stack(&walk);
        enum unwind_result result = UNWIND_STEPPED;
        bool is_exotic = false;
        // Frames that are left out do not count towards the depth, so the steps need a bound too.
        for (int steps = 0; result == UNWIND_STEPPED && steps < 2 * MAX_PROBE_DEPTH; steps++)
            result = walk_quickly(&walk) ? UNWIND_ROOT : step(&walk, &is_exotic);
        sample->depth = (uint16_t)walk.depth;
        sample->flags = result == UNWIND_ROOT && walk.depth ? 0 : SAMPLE_TRUNCATED;
        if (!is_exotic || !walk.has_been_quick)
            return;
    }
}

SIGNAL_SAFE void walk_one_frame(uint64_t pc, struct sample_event *out)
{
    struct placement code;
    out->depth = code_map_find(pc, &code);
    if (out->depth)
        out->frames[0] = frame_of(&code, pc);
}
