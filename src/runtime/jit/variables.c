#include "runtime/jit/variables.h"

#include <string.h>

#include "runtime/jit/dotnet.h"
#include "runtime/jit/node.h"

#define ONLY_JITDUMP "2" // which, unlike the perf map, has times and precompiled code

static bool is_set(const char *dotnet_name, const char *older_name)
{
    return getenv(dotnet_name) || getenv(older_name);
}

static bool asks_dotnet(void)
{
    return !is_set("DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled");
}

static bool asks_node(void)
{
    // V8 aborts if it cannot create its map.
    return !strstr(getenv("NODE_OPTIONS") ?: "", "--perf") && !access("/tmp", W_OK);
}

static bool is_jitless(char *const *argv)
{
    bool found = strstr(getenv("NODE_OPTIONS") ?: "", "--jitless");
    for (; *argv; argv++)
        found |= strstr(*argv, "--jitless") != NULL;
    return found;
}

struct pyro_error *jit_add_variables(char *const *argv, struct arena *arena,
                                     variable_list *variables)
{
    const char *options = getenv("NODE_OPTIONS") ?: "";
    // Ours go first, so that the user's --no-... wins.
    char *node =
        arena_printf(arena, "NODE_OPTIONS=%s%s%s", is_jitless(argv) ? NODE_MAP_FLAG : NODE_FLAGS,
                     *options ? " " : "", options);
    if (!node || !vec_reserve(variables, 3))
        return error_no_memory();
    if (asks_node())
        variables->items[variables->len++] = node;
    if (asks_dotnet())
        variables->items[variables->len++] = (char *)"DOTNET_PerfMapEnabled=" ONLY_JITDUMP;
    // By default .NET 10 dumps stubs in blocks, fails on their unreadable pages, and gives up.
    if (!is_set("DOTNET_PerfMapStubGranularity", "COMPlus_PerfMapStubGranularity"))
        variables->items[variables->len++] = (char *)"DOTNET_PerfMapStubGranularity=2";
    return NULL;
}

static bool jvm_has_option(const struct jit_target *target, const char *option)
{
    static const char *const names[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};
    bool found = jit_target_has_argument(target, option);
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        found |= strstr(jit_target_variable(target, names[i]) ?: getenv(names[i]) ?: "", option) !=
                 NULL;
    return found;
}

// A script may have changed the variables on the way.
bool jit_variables_cause_maps(enum jit_runtime runtime, const struct jit_target *target)
{
    bool is_unknown = !target->environment.len;
    const char *options = jit_target_variable(target, "NODE_OPTIONS") ?: "";
    const char *setting = dotnet_setting(target, "PerfMapEnabled") ?: "";
    switch (runtime) {
    case JIT_DOTNET:
        return asks_dotnet() && (is_unknown || !strcmp(setting, ONLY_JITDUMP));
    case JIT_NODE:
        return asks_node() && !jit_target_has_argument(target, "--perf-") &&
               (is_unknown || strstr(options, NODE_MAP_FLAG));
    case JIT_JVM:
        return !jvm_has_option(target, "+DumpPerfMapAtExit");
    case JIT_OTHER:
        break;
    }
    return false;
}
