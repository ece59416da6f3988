#include "inproc/probe/generated_rule.h"

#include "inproc/probe/code_map.h"
#include "inproc/probe/peek.h"
#include "unwind/generated.h"

enum {
    CACHE_BITS = 13
};

// Each entry is half of its key's hash above a shape. Nothing tells us when code is replaced, so an
// entry is checked by where it leads.
static _Atomic uint64_t cache[1 << CACHE_BITS];

SIGNAL_SAFE static size_t read_code(void *unused, uint64_t runtime_addr, void *out, size_t len)
{
    (void)unused;
    return peek(runtime_addr, out, len);
}

SIGNAL_SAFE static bool try_shape(struct unwind_cursor cursor, union frame_shape shape,
                                  struct unwind_rule *rule)
{
    struct placement unused;
    generated_frame_rule(shape, rule);
    return !shape.word ||
           (unwind_step(&cursor, rule) == UNWIND_STEPPED && code_map_find(cursor.pc, &unused));
}

SIGNAL_SAFE void generated_rule_find(const struct unwind_cursor *cursor, struct unwind_rule *rule)
{
    enum frame_habit habit = code_map_has_dotnet() ? FRAMES_SOMETIMES : FRAMES_LINKED;
    if (!generated_frame_needs_scan(cursor->interrupted, habit)) {
        *rule = (struct unwind_rule){.kind = RULE_FRAME_POINTER};
        return;
    }
    uint64_t hash = (2 * cursor->pc + cursor->interrupted) * UINT64_C(0x9e3779b97f4a7c15);
    _Atomic uint64_t *entry = &cache[hash >> (64 - CACHE_BITS)];
    uint64_t cached = atomic_load_explicit(entry, memory_order_relaxed);
    if (cached >> 32 == (uint32_t)hash &&
        try_shape(*cursor, (union frame_shape){(uint32_t)cached}, rule))
        return;
    union frame_shape shape = generated_frame_shape(&(struct unwind_code){.read = read_code},
                                                    cursor->pc, cursor->interrupted, habit);
    atomic_store_explicit(entry, hash << 32 | shape.word, memory_order_relaxed);
    if (!try_shape(*cursor, shape, rule))
        *rule = (struct unwind_rule){.kind = RULE_FRAME_POINTER};
}
