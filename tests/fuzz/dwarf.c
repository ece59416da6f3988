// DWARF's units, entries, ranges and lines, from a file that is also its own dwz file.
#include "symbol/dwarf/dwarf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    pyro_error_destroy(elf_file_of_bytes(data, size, &elf));
    size_t max_bytes = size % 8 == 1 ? 4096 : 4 << 20; // so that running out is tried too
    AUTO(dwarf_release) struct dwarf *dwarf = elf ? dwarf_open(elf, elf, max_bytes) : NULL;
    for (uint64_t into = 0; dwarf && into < 96; into += 7) {
        AUTO(arena_deinit) struct arena strings = {0};
        struct source_frames frames;
        dwarf_describe(dwarf, elf->header.e_entry + into, &strings, &frames);
        if (into == 49)
            dwarf_rest(dwarf);
    }
    return 0;
}
