#include "inproc/probe/hooks.h"

#ifdef PYRO_PRELOAD
#include "inproc/probe/linked_module.h"

// Not dlsym(RTLD_NEXT), which may allocate: that would call a hook that has no original yet.
static void find_originals(const struct hook *hooks)
{
    for (const struct hook *hook = hooks; hook->name; hook++)
        if (!*hook->original)
            *hook->original = linked_function_after((void *)find_originals, hook->name);
}

void hooks_find_originals(void)
{
    find_originals(heap_hooks);
    find_originals(lock_hooks);
    find_originals(thread_hooks);
}
#endif
