// Finding Go's function table in a file, and looking addresses up in it.
#include <string.h>

#include "symbol/go_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    pyro_error_destroy(elf_file_of_bytes(data, size, &elf));
    if (!elf)
        return 0;
    AUTO(go_table_deinit) struct go_table table;
    go_table_load(&table, elf, NULL);
    for (uint64_t into = 0; into < 64; into += 7) {
        struct go_frame frame;
        struct source_frames frames;
        bool found = go_table_find_frame(&table, table.text_vaddr + into, &frame);
        if (found != go_table_describe(&table, table.text_vaddr + into, &frames))
            abort();
        if (found && strcmp(frame.name, frames.items[0].name) != 0)
            abort();
    }
    return 0;
}
