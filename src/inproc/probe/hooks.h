// Functions of libc and of allocators that we stand in front of.
//
// The preload library exports its hooks under the functions' own names. The ordinary library
// exports nothing of the kind, and instead points other modules' GOT slots at them
// (inproc/patch.h).
#pragma once

#include "base/macros.h"

struct hook {
    const char *name;
    void *replacement;
    void **original;        // set before the replacement is first called
    bool only_of_allocator; // hook it only if the module that defines it defines malloc too
};

/** Each ends with a zeroed entry. */
extern const struct hook thread_hooks[], heap_hooks[], lock_hooks[];

/**
 * Functions that a process may lack, such as C++'s operators. To export one would be to claim that
 * it exists, so the preload library too installs these with patch_install().
 */
extern const struct hook optional_heap_hooks[], optional_lock_hooks[];

/**
 * Defines hook_NAME, and real_NAME for it to call:
 *
 *     HOOK(int, pthread_create, (pthread_t *thread, ...)) { return REAL(pthread_create)(...); }
 */
#define HOOK(result, name, parameters)                                                             \
    static result(*real_##name) parameters;                                                        \
    HOOK_LINKAGE result hook_##name parameters HOOK_SYMBOL(name);                                  \
    HOOK_LINKAGE result hook_##name parameters

/** The same for an optional table. It is never exported, and calls real_NAME directly. */
#define OPTIONAL_HOOK(result, name, parameters)                                                    \
    static result(*real_##name) parameters;                                                        \
    static result hook_##name parameters

#define HOOK_ENTRY(name)                                                                           \
    {                                                                                              \
#name, (void *)hook_##name, (void **)&real_##name                                          \
    }

#ifdef PYRO_PRELOAD
#define HOOK_LINKAGE __attribute__((visibility("default")))
#define HOOK_SYMBOL(name) __asm__(#name)
// Other libraries' constructors run before ours, so a hook may be the first to need its original.
#define REAL(name)                                                                                 \
    (__builtin_expect(real_##name != NULL, 1) ? real_##name : (hooks_find_originals(), real_##name))

/** Fills in every hook's original with the next definition after ours. It never allocates. */
void hooks_find_originals(void);
#else
#define HOOK_LINKAGE static
#define HOOK_SYMBOL(name)
#define REAL(name) real_##name
#endif
