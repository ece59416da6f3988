// The parts of a binary that the profiler's own process reads: headers, notes and CFI sections.
#include "base/file.h"
#include "symbol/locations.h"
#include "symbol/module_parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    AUTO(module_release) struct module *module = NULL;
    pyro_error_destroy(elf_file_of_bytes(data, size, &elf));
    if (elf)
        pyro_error_destroy(module_open(fd_of_bytes(data, size), "/fuzz", -1, &module));
    if (!module)
        return 0;
    elf_is_program(module_elf(module));
    const struct module_segment *code = module_segment_in(module, 0, UINT64_MAX);
    for (uint64_t into = 0; code && into < MIN(code->size, 4096); into += 61) {
        uint8_t bytes[16];
        struct go_frame frame;
        module_read_code(module, code->elf_vaddr + into, bytes, sizeof bytes);
        module_find_go_frame(module, code->elf_vaddr + into, &frame);
        function_start_in_module(module, code->elf_vaddr + into);
        module_guess_function_start(module, code->elf_vaddr + into);
    }
    return 0;
}
