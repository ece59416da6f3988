#include "symbol/child/namer.h"

#include "symbol/child/dwarf_frames.h"
#include "symbol/demangle.h"
#include "symbol/elf_inflate.h"
#include "symbol/plt.h"

static void load_symbols(struct namer *namer, bool is_vdso)
{
    const struct elf_file *binary = namer->files[FILE_BINARY], *debug = namer->files[FILE_DEBUG];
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

void namer_init(struct namer *namer, const int fds[FILE_COUNT], bool is_vdso)
{
    *namer = (struct namer){0};
    for (size_t i = 0; i < FILE_COUNT; i++)
        if (fds[i] >= 0)
            pyro_error_destroy(elf_file_open(fds[i], &namer->files[i]));
    if (namer->files[FILE_BINARY])
        load_symbols(namer, is_vdso);
}

void namer_deinit(struct namer *namer)
{
    dwarf_units_deinit(&namer->dwarf);
    symbol_table_deinit(&namer->symbols);
    for (size_t i = 0; i < FILE_COUNT; i++)
        elf_file_close(namer->files[i]);
}

static struct dwarf_unit *find_unit(struct namer *namer, uint64_t elf_vaddr)
{
    const struct elf_file *elf = namer->files[namer->files[FILE_DEBUG] ? FILE_DEBUG : FILE_BINARY];
    if (!namer->tried_dwarf)
        dwarf_units_init(&namer->dwarf, elf, namer->files[FILE_ALT]);
    namer->tried_dwarf = true;
    return dwarf_units_find(&namer->dwarf, elf_vaddr);
}

static bool name_stub(struct namer *namer, uint64_t elf_vaddr, struct arena *strings,
                      struct source_frame *frame)
{
    const char *target =
        plt_find_target(namer->files[FILE_BINARY], &namer->symbols, elf_vaddr, strings);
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

void namer_describe(struct namer *namer, const struct query *query, enum detail detail,
                    struct arena *strings, struct source_frames *out)
{
    struct source_frame *function = &out->items[0];
    *function = (struct source_frame){.name = "", .system_name = "", .file = ""};
    out->count = 1;
    if (!namer->files[FILE_BINARY] || name_stub(namer, query->elf_vaddr, strings, function))
        return;
    struct dwarf_unit *unit = detail == DETAIL_DWARF ? find_unit(namer, query->elf_vaddr) : NULL;
    if (unit)
        dwarf_unit_describe(unit, query->elf_vaddr, strings, out);
    // The symbol wins, so that a function is called the same with and without debug information.
    const char *symbol =
        symbol_table_find(&namer->symbols, query->elf_vaddr, query->function_start);
    if (symbol)
        frame_set_symbol(function, symbol, strings);
}
