#include "symbol/namer.h"

#include "symbol/demangle.h"
#include "symbol/elf_inflate.h"
#include "symbol/plt.h"

void namer_load_symbols(struct namer *namer, const struct elf_file *binary,
                        const struct elf_file *debug, bool is_vdso)
{
    namer->binary = binary;
    struct symbol_table *symbols = &namer->symbols;
    if (!(debug && symbol_table_add_full(symbols, debug)) &&
        !symbol_table_add_full(symbols, binary)) {
        AUTO(elf_file_release) struct elf_file *mini = elf_open_mini_debug_info(binary);
        if (mini)
            symbol_table_add_full(symbols, mini);
    }
    // MiniDebugInfo leaves out what is here, and so may a partly stripped file.
    symbol_table_add_dynamic(symbols, binary);
    symbol_table_sort(symbols);
    if (is_vdso)
        symbol_table_follow_jumps(symbols, binary);
}

void namer_deinit(struct namer *namer)
{
    dwarf_close(namer->dwarf);
    symbol_table_deinit(&namer->symbols);
    *namer = (struct namer){0};
}

static bool name_stub(struct namer *namer, uint64_t elf_vaddr, struct arena *strings,
                      struct source_frame *frame)
{
    const char *target = plt_find_target(namer->binary, &namer->symbols, elf_vaddr, strings);
    if (!target)
        return false;
    struct source_frame named;
    frame_set_symbol(&named, target, strings);
    const char *name = arena_printf(strings, "%s@plt", named.name);
    const char *system_name = *named.system_name ? arena_printf(strings, "%s@plt", target) : "";
    if (!name || !system_name)
        return false;
    frame->name = name;
    frame->system_name = system_name;
    return true;
}

void namer_describe(struct namer *namer, uint64_t elf_vaddr, uint64_t function_start,
                    struct arena *strings, struct source_frames *out)
{
    struct source_frame *function = &out->items[0];
    *function = (struct source_frame){.name = "", .system_name = "", .file = ""};
    out->count = 1;
    if (namer->binary && name_stub(namer, elf_vaddr, strings, function))
        return;
    if (namer->dwarf)
        dwarf_describe(namer->dwarf, elf_vaddr, strings, out);
    // The symbol wins, so that a function is called the same with and without debug information.
    const char *symbol = symbol_table_find(&namer->symbols, elf_vaddr, function_start);
    if (symbol)
        frame_set_symbol(function, symbol, strings);
}

uint64_t namer_next_change(struct namer *namer, uint64_t elf_vaddr)
{
    uint64_t change = symbol_table_next_change(&namer->symbols, elf_vaddr);
    uint64_t of_stubs = namer->binary ? plt_next_change(namer->binary, elf_vaddr) : UINT64_MAX;
    uint64_t of_dwarf = namer->dwarf ? dwarf_next_change(namer->dwarf, elf_vaddr) : UINT64_MAX;
    change = MIN(change, of_stubs);
    return MIN(change, of_dwarf);
}
