#include "symbol/debug_files.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/own_descriptors.h"
#include "symbol/module_parts.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    OWN_ROOT = -1
};

// What the file must be, and where the last attempt looked.
struct search {
    int root_fd;
    int64_t until_ns;
    const char *build_id; // "" if only the checksum tells
    const uint32_t *crc;  // NULL if the build id is enough
    char path[PATH_MAX];
};

// Neither ".." nor a link leads out of the process's root.
static int open_in_root(int root_fd, const char *path, int flags)
{
    if (root_fd == OWN_ROOT)
        return open(path, flags | O_CLOEXEC);
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
}

static void close_handle(const int *fd)
{
    if (*fd >= 0)
        close_if_ours(*fd, O_PATH);
}

// Merely opening a device or a FIFO can block or have effects, so look first.
static struct elf_file *open_regular(int root_fd, const char *path)
{
    AUTO(close_handle) int handle = open_in_root(root_fd, path, O_PATH);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
        return NULL;
    // Through the handle if /proc allows, as the path may lead elsewhere by now.
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY, fd = open(link, flags | O_CLOEXEC);
    if (fd < 0)
        fd = open_in_root(root_fd, path, flags);
    struct elf_file *elf = NULL;
    if (fd >= 0)
        pyro_error_destroy(elf_file_open_any(fd, &elf));
    return elf;
}

static bool has_crc(const struct elf_file *elf, uint32_t expected, int64_t until_ns)
{
    uint8_t chunk[32 << 10];
    uint32_t crc = 0;
    for (uint64_t at = 0; at < elf->size; at += sizeof chunk) {
        size_t len = MIN(sizeof chunk, elf->size - at);
        if (clock_monotonic_ns() > until_ns || !elf_read(elf, at, chunk, len))
            return false;
        crc = libdeflate_crc32(crc, chunk, len);
    }
    return crc == expected;
}

static bool is_wanted(const struct search *search, const struct elf_file *elf)
{
    bool is_useful = elf_find_section(elf, ".symtab") || elf_find_debug_section(elf, "info") ||
                     elf_find_debug_section(elf, "str");
    bool lacks_id = !*search->build_id || !*elf->build_id;
    if (!is_useful || (strcmp(elf->build_id, search->build_id) != 0 && !(search->crc && lacks_id)))
        return false;
    return !search->crc || has_crc(elf, *search->crc, search->until_ns);
}

PRINTF_LIKE(3, 4)
static struct elf_file *try_path(struct search *search, int root_fd, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int len = vsnprintf(search->path, sizeof search->path, format, args);
    va_end(args);
    if (len < 0 || (size_t)len >= sizeof search->path)
        return NULL;
    AUTO(elf_file_release) struct elf_file *elf = open_regular(root_fd, search->path);
    return elf && is_wanted(search, elf) ? TAKE(elf) : NULL;
}

static struct elf_file *try_build_id(struct search *search, int root_fd)
{
    const char *id = search->build_id;
    return try_path(search, root_fd, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
}

static struct elf_file *find_by_build_id(struct search *search)
{
    if (!*search->build_id)
        return NULL;
    struct elf_file *elf = try_build_id(search, search->root_fd);
    return elf || search->root_fd == OWN_ROOT ? elf : try_build_id(search, OWN_ROOT);
}

// A link is a file's name, and then what identifies the file.
static struct reader read_link(const struct elf_file *elf, const char *section_name, uint8_t *room,
                               size_t size)
{
    const Elf64_Shdr *section = elf_find_section(elf, section_name);
    bool ok = section && section->sh_size <= size &&
              elf_read(elf, section->sh_offset, room, section->sh_size);
    return reader_of(room, ok ? section->sh_size : 0);
}

static int folder_len(const char *path)
{
    return (int)(path_basename(path) - path);
}

static struct elf_file *find_by_debuglink(struct search *search, const struct module *module)
{
    uint8_t room[NAME_MAX + 8];
    struct reader link = read_link(module_elf(module), ".gnu_debuglink", room, sizeof room);
    const char *name = read_cstr(&link), *path = module_path(module);
    read_bytes(&link, -link.pos % 4);
    uint32_t crc = read_u32le(&link);
    if (link.failed || strchr(name, '/'))
        return NULL;
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    struct elf_file *elf = NULL;
    search->crc = &crc;
    for (size_t i = 0; !elf && i < ARRAY_LEN(places); i++)
        elf = try_path(search, search->root_fd, "%s%.*s%s%s", places[i][0], folder_len(path), path,
                       places[i][1], name);
    search->crc = NULL;
    return elf;
}

static bool find_debug(struct debug_files *files, const struct module *module,
                       const struct debug_servers *servers, int64_t until_ns)
{
    struct search search = {module_root_fd(module), until_ns, module_build_id(module)};
    if ((files->debug = find_by_build_id(&search)) ||
        (files->debug = find_by_debuglink(&search, module)))
        files->debug_path = strdup(search.path);
    else if (servers && *search.build_id)
        files->debug = servers->open(servers->client, search.build_id, &files->awaited);
    return files->debug != NULL;
}

static bool find_alt(struct debug_files *files, const struct module *module,
                     const struct debug_servers *servers)
{
    uint8_t room[PATH_MAX];
    const struct elf_file *user = files->debug ? files->debug : module_elf(module);
    struct reader link = read_link(user, ".gnu_debugaltlink", room, sizeof room);
    const char *name = read_cstr(&link);
    char build_id[BUILD_ID_SIZE];
    if (!build_id_from_bytes(link, build_id))
        return false;
    struct search search = {.root_fd = module_root_fd(module), .build_id = build_id};
    const char *from = files->debug_path ? files->debug_path : module_path(module);
    files->alt = find_by_build_id(&search);
    if (!files->alt)
        files->alt = try_path(&search, search.root_fd, "%.*s%s",
                              *name == '/' ? 0 : folder_len(from), from, name);
    // A debug file from our own root names one of our own. Follow it only to where those belong.
    if (!files->alt && !strncmp(name, DEBUG_FOLDER "/", sizeof DEBUG_FOLDER) && !strstr(name, ".."))
        files->alt = try_path(&search, OWN_ROOT, "%s", name);
    if (!files->alt && servers)
        files->alt = servers->open(servers->client, build_id, &files->awaited);
    return files->alt != NULL;
}

bool debug_files_have_dwarf(const struct debug_files *files, const struct module *module)
{
    return elf_find_debug_section(files->debug ? files->debug : module_elf(module), "info");
}

bool debug_files_search(struct debug_files *files, const struct module *module,
                        const struct debug_servers *servers, int64_t until_ns)
{
    files->awaited = false;
    bool found = !files->debug && !debug_files_have_dwarf(files, module) &&
                 find_debug(files, module, servers, until_ns);
    return (!files->alt && find_alt(files, module, servers)) || found;
}

void debug_files_deinit(struct debug_files *files)
{
    elf_file_close(files->debug);
    elf_file_close(files->alt);
    free(files->debug_path);
}
