// Symbol tables, MiniDebugInfo and PLT stubs.
#include <string.h>

#include "symbol/demangle.h"
#include "symbol/elf_inflate.h"
#include "symbol/plt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    pyro_error_destroy(elf_file_of_bytes(data, size, &elf));
    if (!elf)
        return 0;
    AUTO(elf_file_release) struct elf_file *mini = elf_open_mini_debug_info(elf);
    AUTO(symbol_table_deinit) struct symbol_table table = {0};
    symbol_table_add_full(&table, mini ? mini : elf);
    symbol_table_add_dynamic(&table, elf);
    symbol_table_sort(&table);
    symbol_table_follow_jumps(&table, elf);

    AUTO(arena_deinit) struct arena strings = {0};
    for (size_t i = 0; i < MIN(elf->section_count, 32); i++)
        plt_find_target(elf, &table, elf->sections[i].sh_addr + 20, &strings);
    for (size_t i = 0; i < MIN(table.symbols.len, 64); i++) {
        const char *name = symbol_table_find(&table, table.symbols.items[i].start + 1, 0);
        AUTO_FREE char *copy = name ? strdup(name) : NULL;
        if (copy)
            cxx_name_shorten(copy);
    }
    return 0;
}
