// Walks through the code, asking what the profiler would ask at each address where an answer may
// change. So a frame gets the same name late as it would have got at once.
#include "symbol/module_names.h"

#include "format/name_table_writer.h"
#include "symbol/code_segments.h"
#include "symbol/debug_files.h"
#include "symbol/module_parts.h"
#include "symbol/namer.h"

static const size_t MAX_DWARF_BYTES = (size_t)16 << 30;

struct sweep {
    struct module *module;
    struct debug_files files;
    struct namer namer;
    const struct go_table *go;
    bool has_native_code; // and so unwind tables and stubs that we can read
    name_segments segments;
    struct name_table_writer writer;
};

static void sweep_deinit(struct sweep *sweep)
{
    namer_deinit(&sweep->namer);
    debug_files_deinit(&sweep->files);
    vec_deinit(&sweep->segments);
    name_table_writer_deinit(&sweep->writer);
}

static struct pyro_error *open_sources(struct sweep *sweep)
{
    const struct elf_file *elf = module_elf(sweep->module);
    debug_files_search(&sweep->files, sweep->module, NULL, INT64_MAX);
    sweep->go = module_go_table(sweep->module);
    if (elf_is_debug_file(elf)) {
        symbol_table_add_full(&sweep->namer.symbols, elf);
        symbol_table_sort(&sweep->namer.symbols);
    } else {
        namer_load_symbols(&sweep->namer, elf, sweep->files.debug, false);
        sweep->has_native_code = elf_is_native(elf);
    }
    if (!sweep->has_native_code)
        sweep->namer.binary = NULL;
    if (!debug_files_have_dwarf(&sweep->files, sweep->module))
        return NULL;
    sweep->namer.dwarf = dwarf_open(sweep->files.debug ?: elf, sweep->files.alt, MAX_DWARF_BYTES);
    return sweep->namer.dwarf ? NULL : error_no_memory();
}

// Returns where the description ends.
static uint64_t describe(struct sweep *sweep, uint64_t elf_vaddr, struct arena *strings,
                         struct source_frames *frames)
{
    uint64_t end = go_table_next_change(sweep->go, elf_vaddr);
    if (go_table_describe(sweep->go, elf_vaddr, frames))
        return end;
    uint64_t function_start, function_end;
    if (sweep->has_native_code &&
        module_find_cfi_function(sweep->module, elf_vaddr, &function_start, &function_end))
        end = MIN(end, function_end);
    else
        function_start = 0;
    namer_describe(&sweep->namer, elf_vaddr, function_start, strings, frames);
    uint64_t change = namer_next_change(&sweep->namer, elf_vaddr);
    return MIN(end, change);
}

static struct pyro_error *sweep_segment(struct sweep *sweep, const struct name_segment *segment)
{
    uint64_t limit = segment->elf_vaddr + segment->size;
    for (uint64_t start = segment->elf_vaddr, end; start < limit; start = end) {
        AUTO(arena_deinit) struct arena strings = {0};
        struct source_frames frames;
        end = describe(sweep, start, &strings, &frames);
        if (end <= start || end > limit) // the first only if a table is damaged
            end = limit;
        TRY(name_table_add(&sweep->writer, start, end, &frames));
    }
    return NULL;
}

static bool is_stripped(const struct sweep *sweep)
{
    const struct elf_file *elf = module_elf(sweep->module);
    return !sweep->files.debug && !sweep->namer.dwarf && !sweep->go->header.function_count &&
           !elf_find_section(elf, ".symtab") && !elf_find_section(elf, ".gnu_debugdata");
}

struct pyro_error *module_write_names(struct module *module, struct buf *out,
                                      struct names_summary *summary)
{
    if (!*module_build_id(module))
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "it has no GNU build id to match frames by; link it with -Wl,--build-id, "
                         "or in Go with -ldflags=-B=gobuildid");
    AUTO(sweep_deinit) struct sweep sweep = {.module = module};
    TRY(code_segments_list(module_elf(module), &sweep.segments));
    TRY(open_sources(&sweep));
    *summary = (struct names_summary){.is_stripped = is_stripped(&sweep)};
    vec_each (segment, &sweep.segments) {
        TRY(sweep_segment(&sweep, segment));
        summary->code_bytes += segment->size;
    }
    summary->coverage = sweep.writer.coverage;
    if (!summary->coverage.named)
        return error_new(PYRO_ERROR_NOT_FOUND,
                         "it has no names of functions; give the binary as it "
                         "was before stripping, or its debug file");
    return name_table_finish(&sweep.writer, module_build_id(module), &sweep.segments, out);
}
