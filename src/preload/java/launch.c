// A library of its own, which stands between the JDK's programs and their launcher to add options.
// Every variable that can do that also makes the JVM print a line, which scripts then trip over.
// In any other program it does nothing.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#pragma weak dlsym // before glibc 2.34, only some programs have it, and the launcher is one

enum {
    MAX_ADDED = 4,
    FIRST_WITH_MAPS = 17
};

// It has been the same since JDK 7. `is_tool` is for javac and the like.
typedef int launch_function(int argc, char **argv, int own_argc, const char **own_argv,
                            int class_count, const char **classes, const char *version,
                            const char *short_version, const char *program, const char *launcher,
                            unsigned char is_tool, unsigned char expands_wildcards,
                            unsigned char has_no_console, int ergonomics);
__attribute__((visibility("default"))) launch_function JLI_Launch;

// The command line wins over our options by coming later, but these variables come earlier.
static bool is_chosen(const char *flag)
{
    const char *options = getenv("JAVA_TOOL_OPTIONS");
    return options && strstr(options, flag);
}

static int feature_release(const char *version)
{
    int number = 0;
    for (; version && *version >= '0' && *version <= '9'; version++)
        number = number * 10 + *version - '0';
    return number;
}

// Each has the prefix by which a tool knows an option for the JVM.
static size_t choose_options(const char *version, const char *out[static MAX_ADDED])
{
    size_t count = 0;
    bool has_frame_pointers = feature_release(version) > 1 || strstr(version ?: "", "1.8.0_");
    if (has_frame_pointers && !is_chosen("PreserveFramePointer"))
        out[count++] = "-J-XX:+PreserveFramePointer";
    if (feature_release(version) < FIRST_WITH_MAPS)
        return count;
    out[count++] = "-J-XX:+UnlockDiagnosticVMOptions";
    if (!is_chosen("DumpPerfMapAtExit"))
        out[count++] = "-J-XX:+DumpPerfMapAtExit";
    out[count++] = "-J-XX:+StartAttachListener"; // so that asking for its map needs no signal
    return count;
}

int JLI_Launch(int argc, char **argv, int own_argc, const char **own_argv, int class_count,
               const char **classes, const char *version, const char *short_version,
               const char *program, const char *launcher, unsigned char is_tool,
               unsigned char expands_wildcards, unsigned char has_no_console, int ergonomics)
{
    const char *options[MAX_ADDED];
    size_t count = argc > 0 ? choose_options(version, options) : 0;
    char **longer = count ? calloc((size_t)argc + count + 1, sizeof *longer) : NULL;
    if (longer) {
        longer[0] = argv[0];
        for (size_t i = 0; i < count; i++)
            longer[1 + i] = (char *)options[i] + (is_tool ? 0 : strlen("-J"));
        memcpy(longer + 1 + count, argv + 1, ((size_t)argc - 1) * sizeof *argv);
        argv = longer;
        argc += (int)count;
    }
    launch_function *launch = (launch_function *)dlsym(RTLD_NEXT, "JLI_Launch");
    int status =
        launch(argc, argv, own_argc, own_argv, class_count, classes, version, short_version,
               program, launcher, is_tool, expands_wildcards, has_no_console, ergonomics);
    free(longer);
    return status;
}
