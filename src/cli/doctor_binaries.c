#include "cli/doctor_binaries.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/procfs.h"
#include "cli/doctor_report.h"
#include "symbol/debug_files.h"
#include "symbol/mapped_module.h"
#include "symbol/module_parts.h"

enum {
    MAX_LISTED = 8,
    STARTUP_FUNCTIONS = 4 // those of the C library's start files, and the PLT, always have CFI
};

#define SEARCH_TIME_NS (2 * NS_PER_SEC)

/** The files that lack one thing. */
struct lack {
    size_t count;
    struct buf names;
};

struct survey {
    pid_t tid;
    struct intern seen;
    size_t count;
    struct lack readability, symbols, unwind_data;
};

static void survey_deinit(struct survey *survey)
{
    intern_deinit(&survey->seen);
    buf_deinit(&survey->readability.names);
    buf_deinit(&survey->symbols.names);
    buf_deinit(&survey->unwind_data.names);
}

static void note(struct lack *lack, const char *path)
{
    if (lack->count++ < MAX_LISTED)
        buf_printf(&lack->names, "%s%s", lack->names.len ? ", " : "", path_basename(path));
}

static bool is_go(struct module *module)
{
    return module_go_table(module)->header.function_count;
}

static bool has_symbols(struct module *module)
{
    const struct elf_file *elf = module_elf(module);
    if (elf_find_section(elf, ".symtab") || elf_find_section(elf, ".gnu_debugdata") ||
        elf_find_debug_section(elf, "info") || is_go(module))
        return true;
    AUTO(debug_files_deinit) struct debug_files files = {0};
    debug_files_search(&files, module, NULL, clock_monotonic_ns() + SEARCH_TIME_NS);
    return files.debug != NULL;
}

static bool has_unwind_data(struct module *module)
{
    const Elf64_Shdr *text = elf_find_section(module_elf(module), ".text");
    bool is_tiny = text && text->sh_size < 1024;
    return is_tiny || module_eh_frame(module)->index_count > STARTUP_FUNCTIONS ||
           module_debug_frame(module)->index_count || is_go(module);
}

// Generated code may lie in shared memory, which has a name but is no binary.
static bool is_file(const struct mapped_region *region)
{
    return region->inode && region->path[0] == '/' && strncmp(region->path, "/memfd:", 7) != 0 &&
           strncmp(region->path, "/dev/", 5) != 0 && strncmp(region->path, "/SYSV", 5) != 0;
}

static void examine(void *context, const struct mapped_region *region)
{
    struct survey *survey = context;
    uint64_t identity[] = {region->device, region->inode};
    if (!is_file(region) || intern_find(&survey->seen, identity, sizeof identity) != INTERN_NONE)
        return;
    intern_add(&survey->seen, identity, sizeof identity);
    AUTO(module_release) struct module *module = NULL;
    AUTO(error_release) struct pyro_error *error = module_open_mapped(survey->tid, region, &module);
    if (error && pyro_error_code(error) != PYRO_ERROR_NOT_FOUND)
        return; // not ELF, such as an assembly of .NET
    survey->count++;
    if (error) {
        note(&survey->readability, region->path);
        return;
    }
    if (!has_symbols(module))
        note(&survey->symbols, region->path);
    if (!has_unwind_data(module))
        note(&survey->unwind_data, region->path);
}

static bool report_lack(struct lack *lack, const char *subject, const char *effect,
                        const char *cause)
{
    if (!lack->count)
        return false;
    if (lack->count > MAX_LISTED)
        buf_printf(&lack->names, " and %zu more", lack->count - MAX_LISTED);
    report_finding(subject, VERDICT_LIMITED, "%s", effect);
    report_cause("%s: %s", cause, buf_str(&lack->names));
    return true;
}

struct pyro_error *doctor_binaries(pid_t tid)
{
    AUTO(survey_deinit) struct survey survey = {.tid = tid};
    TRY(procfs_regions(tid, examine, &survey));
    if (report_lack(&survey.readability, "files", "some code will have no names and no callers",
                    "deleted or not readable"))
        report_remedy("use sudo, which can open a mapped file anyway, or restart the process");
    size_t readable = survey.count - survey.readability.count;

    if (report_lack(&survey.symbols, "symbols",
                    "functions that are not exported will be shown as FILE+OFFSET", "stripped"))
        report_remedy("%s", getenv("DEBUGINFOD_URLS")
                                ? "none, if the servers in DEBUGINFOD_URLS have their debug files"
                                : "install their -dbgsym or -debuginfo packages, set "
                                  "DEBUGINFOD_URLS, or do not strip them");
    else
        report_finding("symbols", VERDICT_OK, "in all %zu binaries", readable);

    if (report_lack(&survey.unwind_data, "unwinding",
                    "callers will be guessed from machine code, and some stacks [truncated]",
                    "no .eh_frame or .debug_frame"))
        report_remedy("compile them with -fasynchronous-unwind-tables");
    else
        report_finding("unwinding", VERDICT_OK, "tables in all %zu binaries", readable);
    return NULL;
}
