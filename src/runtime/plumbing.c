#include "runtime/plumbing.h"

#include <string.h>

#include "profile/frames.h"
#include "runtime/language.h"

// Without these, a stack has the same root whether or not its native frames could all be found.
static bool is_start(const char *function)
{
    static const char *const starts[] = {
        "_start",  "main",   "start",    "start_thread", "clone",
        "__clone", "clone3", "__clone3", "thread_start", "libc_start_main_stage2"};
    for (size_t i = 0; i < ARRAY_LEN(starts); i++)
        if (!strcmp(function, starts[i]))
            return true;
    return !strncmp(function, "__libc_start_", strlen("__libc_start_"));
}

bool runtime_is_plumbing(enum language_id language, const char *function)
{
    static const struct language *const languages[] = {
#define ENTRY(name, id) [id] = &name##_language,
        EACH_LANGUAGE(ENTRY)
#undef ENTRY
    };
    return frame_is_unnamed(function) || is_start(function) ||
           languages[language]->is_plumbing(function);
}
