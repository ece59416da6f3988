// Any bytes, taken at once as CFI, machine code and a stack, give a walk that ends.
#include <string.h>

#include "unwind/code.h"
#include "unwind/cursor.h"

static size_t read_code(void *context, uint64_t elf_vaddr, void *out, size_t len)
{
    const struct cfi_section *bytes = context;
    if (elf_vaddr >= bytes->len)
        return 0;
    len = MIN(len, bytes->len - elf_vaddr);
    memcpy(out, bytes->data + elf_vaddr, len);
    return len;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct cfi_section bytes = {data + 1, size - 1, 0};
    size_t header_at = MIN(data[0], bytes.len);
    struct cfi_section header = {bytes.data + header_at, bytes.len - header_at, header_at};
    AUTO(cfi_table_deinit) struct cfi_table eh_frame = {0};
    AUTO(cfi_table_deinit) struct cfi_table debug_frame = {0};
    if (cfi_table_init(&eh_frame, bytes, header) || cfi_table_init_debug_frame(&debug_frame, bytes))
        abort();

    struct unwind_code code = {&eh_frame, &debug_frame, 0, read_code, &bytes};
    struct unwind_cursor cursor = {.pc = data[size - 1], .views = {{0, bytes.data, bytes.len}}};
    cursor_start(&cursor);
    struct unwind_rule rule;
    for (int depth = 0; depth < 8; depth++) {
        code_find_rule(&code, cursor.pc, cursor.interrupted, &rule);
        if (unwind_step(&cursor, &rule) != UNWIND_STEPPED)
            break;
    }
    return 0;
}
