#include "observe/preload_java.h"

#include <string.h>

#include "base/embed.h"
#include "base/file.h"
#include "observe/preload_file.h"

EMBED(java_library, "libpreload_java.so");

enum {
    MAX_WORDS = 16,        // of a command, in which to look for programs
    HEAD_SIZE = 64 * 1024, // holds the names of a small program's libraries, or most of a script
};

static bool has_java(void)
{
    AUTO_CLOSE int fd = preload_open_program("java");
    return fd >= 0 || getenv("JAVA_HOME");
}

static bool is_shell(const char *path)
{
    static const char *const shells[] = {"sh", "bash", "dash", "ash", "ksh", "zsh"};
    bool found = false;
    for (size_t i = 0; i < ARRAY_LEN(shells); i++)
        found |= !strcmp(path_basename(path), shells[i]);
    return found;
}

static bool is_shell_script(char *head)
{
    if (strncmp(head, "#!", 2) != 0)
        return false;
    head[strcspn(head, "\n")] = '\0';
    for (char *rest = head + 2, *word; (word = strsep(&rest, " \t"));)
        if (is_shell(word))
            return true;
    return false;
}

static bool may_start_jvm(const char *word, char head[static HEAD_SIZE])
{
    if (strstr(word, "java ") || (is_shell(word) && has_java()))
        return true;
    // A word may be the path of anything, and merely opening a device or a pipe has effects.
    struct stat status;
    if (!stat(word, &status) && !S_ISREG(status.st_mode) && strchr(word, '/'))
        return false;
    AUTO_CLOSE int fd = preload_open_program(word);
    ssize_t len = pread(fd, head, HEAD_SIZE - 1, 0);
    if (len <= 0)
        return false;
    head[len] = '\0';
    bool mentions_java = strcasestr(head, "java");
    return memmem(head, (size_t)len, "libjli.so", sizeof "libjli.so") ||
           (is_shell_script(head) && (mentions_java || has_java()));
}

// Returns the slot of a variable, which it adds if need be, with its present value; or NULL.
static char **slot_of(const char *name, struct arena *arena, variable_list *variables)
{
    size_t len = strlen(name);
    vec_each (variable, variables)
        if (!strncmp(*variable, name, len) && (*variable)[len] == '=')
            return variable;
    char *added = arena_printf(arena, "%s=%s", name, getenv(name) ?: "");
    return added && vec_push(variables, added) ? &variables->items[variables->len - 1] : NULL;
}

static bool append_to(const char *name, const char *item, struct arena *arena,
                      variable_list *variables)
{
    char **slot = slot_of(name, arena, variables);
    if (slot)
        *slot = arena_printf(arena, "%s%s%s", *slot, (*slot)[strlen(name) + 1] ? ":" : "", item);
    return slot && *slot;
}

struct pyro_error *preload_java_add(char *const *argv, struct arena *arena,
                                    variable_list *variables)
{
    AUTO_FREE char *head = malloc(HEAD_SIZE);
    bool is_needed = false;
    for (size_t i = 0; head && !is_needed && i < MAX_WORDS && argv[i]; i++)
        is_needed = may_start_jvm(argv[i], head);
    if (!is_needed)
        return NULL;
    AUTO(buf_deinit) struct buf path = {0};
    TRY(preload_file_install_other(java_library, EMBED_SIZE(java_library), &path));
    return append_to("LD_PRELOAD", buf_str(&path), arena, variables) &&
                   append_to("ASAN_OPTIONS", "verify_asan_link_order=0", arena, variables)
               ? NULL
               : error_no_memory();
}
