#include "symbol/own_module.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "symbol/locations.h"
#include "symbol/module_parts.h"

enum {
    MAX_DWARF_BYTES = 32 << 20,
    MAX_CACHED_BYTES = 2 << 20,
};

static const int64_t CHECKSUM_TIME_NS = NS_PER_SEC;

static struct module *current(const struct own_module *own)
{
    return own->reopened ? own->reopened : own->module;
}

static struct module *open_again(const struct module *module, const char *through)
{
    AUTO(module_release) struct module *again = NULL;
    if (module_is_vdso(module)) {
        pyro_error_destroy(module_open_vdso(&again));
        return TAKE(again);
    }
    int fd = open(through, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0)
        pyro_error_destroy(module_open(fd, module_path(module), -1, &again));
    return again && module_is_same_file(module, again) ? TAKE(again) : NULL;
}

static void unload_files(struct own_module *own)
{
    namer_deinit(&own->namer);
    debug_files_deinit(&own->files);
    own->files = (struct debug_files){0};
    own->is_loaded = false;
}

// Returns whether the module's own file can be read, as it was when it was mapped.
static bool recover_files(struct own_module *own)
{
    const struct debug_files *files = &own->files;
    if (!elf_file_is_open(module_elf(current(own)))) {
        // Ours goes first: the new descriptor may get its number, and would then pass for it.
        module_unref(TAKE(own->reopened));
        own->namer.binary = NULL;
        dwarf_close(TAKE(own->namer.dwarf));
        if (!(own->reopened = open_again(own->module, module_path(own->module))) &&
            !(own->reopened = open_again(own->module, "/proc/self/exe")))
            return false;
        unload_files(own);
    }
    if (module_has_changed(current(own)))
        return false;
    if ((files->debug && !elf_file_is_open(files->debug)) ||
        (files->alt && !elf_file_is_open(files->alt)))
        unload_files(own);
    return true;
}

// Their DWARF is compressed: glibc's alone would cost a small program 8 MB and its first report
// tens of milliseconds, for lines in code that is not its own.
static bool is_system_library(const struct module *module)
{
    const char *path = module_path(module);
    return (!strncmp(path, "/lib", 4) || !strncmp(path, "/usr/lib", 8)) &&
           !elf_is_program(module_elf(module));
}

static void load_files(struct own_module *own)
{
    const struct module *module = current(own);
    const struct elf_file *binary = module_elf(module);
    struct debug_files *files = &own->files;
    debug_files_search(files, module, NULL, clock_monotonic_ns() + CHECKSUM_TIME_NS);
    namer_load_symbols(&own->namer, binary, files->debug, module_is_vdso(module));
    if (files->debug && is_system_library(module)) {
        debug_files_deinit(files);
        *files = (struct debug_files){0};
    }
    if (debug_files_have_dwarf(files, module))
        own->namer.dwarf =
            dwarf_open(files->debug ? files->debug : binary, files->alt, MAX_DWARF_BYTES);
    own->is_loaded = true;
}

static void describe(struct own_module *own, uint64_t elf_vaddr, struct arena *strings,
                     struct source_frames *frames)
{
    bool is_readable = recover_files(own);
    if (is_readable && go_table_describe(module_go_table(current(own)), elf_vaddr, frames))
        return;
    if (is_readable && !own->is_loaded)
        load_files(own);
    // Without the file there are only the symbols that were read in time.
    struct namer symbols_only = {.symbols = own->namer.symbols};
    namer_describe(is_readable ? &own->namer : &symbols_only, elf_vaddr,
                   is_readable ? function_start_in_module(current(own), elf_vaddr) : 0, strings,
                   frames);
    if (name_cache_bytes(&own->names) > MAX_CACHED_BYTES)
        name_cache_deinit(&own->names);
    if (is_readable)
        name_cache_put(&own->names, elf_vaddr, DETAIL_DWARF, frames);
}

uint32_t own_module_locate(struct own_module *own, uint64_t elf_vaddr, struct pyro_profile *profile)
{
    AUTO(arena_deinit) struct arena strings = {0};
    struct source_frames frames;
    name_cache_get(&own->names, elf_vaddr, &frames);
    if (!frames.count)
        describe(own, elf_vaddr, &strings, &frames);
    return location_in_module(profile, current(own), elf_vaddr, &frames);
}

size_t own_module_rest(struct own_module *own)
{
    return name_cache_bytes(&own->names) + symbol_table_bytes(&own->namer.symbols) +
           (own->namer.dwarf ? dwarf_rest(own->namer.dwarf) : 0);
}

void own_module_unload(struct own_module *own)
{
    unload_files(own);
    name_cache_deinit(&own->names);
}
