// Stands in front of the allocator: C's functions, jemalloc's own, and C++'s operators.
//
// One of these may call another, as reallocarray calls realloc. The innermost counts the block, and
// the outer ones see that the thread's total has moved. So a hook holds no state while the
// allocator runs, and an exception or a longjmp may pass through it.
#include "inproc/probe/heap.h"
#include "inproc/probe/hooks.h"

#define CALLER __builtin_return_address(0)

static inline bool is_on(void)
{
    return PROBE(hooked_kinds) & PYRO_HEAP;
}

static inline void *counted(void *pointer, size_t size, uint64_t allocated_before,
                            const void *caller)
{
    if (pointer && heap_budget.allocated == allocated_before)
        heap_count(live_key(pointer, FROM_HOOK), size, caller);
    return pointer;
}

/** The body of a hook whose `call` returns a new block. */
#define RETURN_ALLOCATED(call, size)                                                               \
    if (!is_on())                                                                                  \
        return call;                                                                               \
    uint64_t before = heap_budget.allocated;                                                       \
    return counted(call, size, before, CALLER)

/**
 * A block on its way through realloc. Its entry stays until we know that the call worked. Should
 * another thread sample the old address meanwhile, that entry has another serial number.
 */
struct resize {
    struct live_entry old;
    uint64_t allocated_before;
};

static inline struct resize resize_begin(const void *pointer)
{
    struct resize resize = {.allocated_before = heap_budget.allocated};
    if (live_may_hold((uintptr_t)pointer))
        resize.old = live_find(live_key(pointer, FROM_HOOK));
    return resize;
}

static inline void *resize_end(struct resize resize, void *result, size_t size, const void *caller)
{
    if (resize.old.block && (result || size == 0))
        live_remove(resize.old);
    return is_on() ? counted(result, size, resize.allocated_before, caller) : result;
}

#define RETURN_RESIZED(call, pointer, size)                                                        \
    struct resize resize = resize_begin(pointer);                                                  \
    return resize_end(resize, call, size, CALLER)

// ---- What every libc has ----

static void *malloc_and_count(size_t size, const void *caller);

// It calls no other of these, so it can count first and then jump to the allocator.
HOOK(void *, malloc, (size_t size))
{
    if (__builtin_expect(heap_count_ahead(size) && real_malloc, 1))
        return real_malloc(size);
    return malloc_and_count(size, CALLER);
}

__attribute__((noinline)) static void *malloc_and_count(size_t size, const void *caller)
{
    if (!is_on()) {
        heap_budget.interval = 0; // the budget has run out unseen, so a restart must draw another
        return REAL(malloc)(size);
    }
    uint64_t before = heap_budget.allocated;
    return counted(REAL(malloc)(size), size, before, caller);
}

HOOK(void *, calloc, (size_t count, size_t size))
{
    RETURN_ALLOCATED(REAL(calloc)(count, size), count * size);
}

HOOK(void *, aligned_alloc, (size_t alignment, size_t size))
{
    RETURN_ALLOCATED(REAL(aligned_alloc)(alignment, size), size);
}

HOOK(void *, memalign, (size_t alignment, size_t size))
{
    RETURN_ALLOCATED(REAL(memalign)(alignment, size), size);
}

HOOK(void *, valloc, (size_t size))
{
    RETURN_ALLOCATED(REAL(valloc)(size), size);
}

HOOK(int, posix_memalign, (void **out, size_t alignment, size_t size))
{
    uint64_t before = heap_budget.allocated;
    int error = REAL(posix_memalign)(out, alignment, size);
    if (!error && is_on())
        counted(*out, size, before, CALLER);
    return error;
}

HOOK(void *, realloc, (void *pointer, size_t size))
{
    RETURN_RESIZED(REAL(realloc)(pointer, size), pointer, size);
}

HOOK(void, free, (void *pointer))
{
    live_forget(pointer, FROM_HOOK);
    REAL(free)(pointer);
}

const struct hook heap_hooks[] = {
    HOOK_ENTRY(malloc),   HOOK_ENTRY(calloc), HOOK_ENTRY(aligned_alloc),
    HOOK_ENTRY(memalign), HOOK_ENTRY(valloc), HOOK_ENTRY(posix_memalign),
    HOOK_ENTRY(realloc),  HOOK_ENTRY(free),   {0},
};

// ---- What only some allocators have ----

OPTIONAL_HOOK(void *, reallocarray, (void *pointer, size_t count, size_t size))
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    RETURN_RESIZED(real_reallocarray(pointer, count, size), pointer, total);
}

OPTIONAL_HOOK(void *, rallocx, (void *pointer, size_t size, int flags))
{
    RETURN_RESIZED(real_rallocx(pointer, size, flags), pointer, size);
}

// It resizes in place, and has failed if the size that it returns is too small.
OPTIONAL_HOOK(size_t, xallocx, (void *pointer, size_t size, size_t extra, int flags))
{
    struct resize resize = resize_begin(pointer);
    size_t new_size = real_xallocx(pointer, size, extra, flags);
    if (new_size >= size)
        resize_end(resize, pointer, new_size, CALLER);
    return new_size;
}

// The rest take a size or a pointer, and then up to two integers or references. Those travel in
// registers, so passing on two words serves them all.
#define ALLOCATING_FUNCTIONS(X)                                                                    \
    X(pvalloc)                                                                                     \
    X(mallocx)                                                                                     \
    X(_Znwm) /* operator new */                                                                    \
    X(_ZnwmRKSt9nothrow_t)                                                                         \
    X(_ZnwmSt11align_val_t)                                                                        \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t)                                                          \
    X(_Znam) /* operator new[] */                                                                  \
    X(_ZnamRKSt9nothrow_t)                                                                         \
    X(_ZnamSt11align_val_t)                                                                        \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)

#define FREEING_FUNCTIONS(X)                                                                       \
    X(cfree)                                                                                       \
    X(free_sized)                                                                                  \
    X(free_aligned_sized)                                                                          \
    X(dallocx)                                                                                     \
    X(sdallocx)                                                                                    \
    X(_ZdlPv) /* operator delete */                                                                \
    X(_ZdlPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPv) /* operator delete[] */                                                              \
    X(_ZdaPvm)                                                                                     \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define DEFINE_ALLOCATING(name)                                                                    \
    OPTIONAL_HOOK(void *, name, (size_t size, uintptr_t second, uintptr_t third))                  \
    {                                                                                              \
        RETURN_ALLOCATED(real_##name(size, second, third), size);                                  \
    }

#define DEFINE_FREEING(name)                                                                       \
    OPTIONAL_HOOK(void, name, (void *pointer, uintptr_t second, uintptr_t third))                  \
    {                                                                                              \
        live_forget(pointer, FROM_HOOK);                                                           \
        real_##name(pointer, second, third);                                                       \
    }

ALLOCATING_FUNCTIONS(DEFINE_ALLOCATING)
FREEING_FUNCTIONS(DEFINE_FREEING)

// The C++ library's own operators call malloc and free, and are left alone.
// clang-format off
#define ENTRY(name) {#name, (void *)hook_##name, (void **)&real_##name, .only_of_allocator = true},
const struct hook optional_heap_hooks[] = {
    ENTRY(reallocarray)
    ENTRY(rallocx)
    ENTRY(xallocx)
    ALLOCATING_FUNCTIONS(ENTRY)
    FREEING_FUNCTIONS(ENTRY)
    {0},
};
// clang-format on
