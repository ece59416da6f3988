#include "runtime/jit/recognise.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "runtime/image.h"

static const struct sign {
    enum jit_runtime runtime;
    const char *text;
} files[] = {{JIT_DOTNET, "libcoreclr.so"},
             {JIT_DOTNET, "memfd:doublemapper"},
             {JIT_JVM, "libjvm.so"},
             {JIT_NODE, "libnode.so"},
             {JIT_NODE, "node"},
             {JIT_NODE, "nodejs"}},
  exports[] = {{JIT_DOTNET, "DotNetRuntimeInfo"}, {JIT_NODE, "node_module_register"}};

enum jit_runtime jit_runtime_of_region(const struct mapped_region *region)
{
    const char *name = path_basename(region->path);
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        size_t len = strlen(files[i].text);
        if (!strncmp(name, files[i].text, len) && strchr(". ", name[len]))
            return files[i].runtime;
    }
    return JIT_OTHER;
}

bool jit_is_managed_file(const char *path)
{
    const char *ending = strrchr(path, '.') ?: "";
    return !strcmp(ending, ".dll") || !strcmp(ending, ".exe") || !strncmp(path, "/memfd:", 7);
}

bool jit_is_dump(const struct mapped_region *region)
{
    return !fnmatch("jit-*.dump", path_basename(region->path), 0);
}

bool jit_is_sign_of_generating(const struct mapped_region *region)
{
    if (!region->inode)
        return strncmp(region->path, "[v", 2) != 0 && strcmp(region->path, "[uprobes]") != 0;
    return jit_runtime_of_region(region) != JIT_OTHER || jit_is_dump(region);
}

enum jit_runtime jit_runtime_of_program(const struct jit_target *target)
{
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    int fd = openat(target->proc_fd, "exe", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        pyro_error_destroy(elf_file_open(fd, &elf));
    struct image_symbol symbol;
    for (size_t i = 0; elf && i < ARRAY_LEN(exports); i++)
        if (image_find_export(&(struct image){elf, ""}, exports[i].text, &symbol))
            return exports[i].runtime;
    return JIT_OTHER;
}

const char *jit_runtime_name(enum jit_runtime runtime)
{
    static const char *const names[] = {
        [JIT_DOTNET] = ".NET", [JIT_NODE] = "Node.js", [JIT_JVM] = "JVM"};
    return names[runtime];
}
