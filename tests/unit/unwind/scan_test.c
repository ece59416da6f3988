// The C library has both machine code and CFI, so its CFI can mark what scanning makes of its code.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "support/test.h"
#include "symbol/module.h"
#include "unwind/instruction.h"
#include "unwind/scan.h"

struct marks {
    size_t functions, decoded_whole, asked, answered, wrong;
};

static size_t read_code(void *module, uint64_t elf_vaddr, void *out, size_t len)
{
    return module_read_code(module, elf_vaddr, out, len) ? len : 0;
}

static void mark(const struct unwind_code *code, uint64_t pc, bool interrupted, struct marks *marks)
{
    struct unwind_rule truth, scanned;
    if (!cfi_find_rule(code->eh_frame, instruction_of(pc, interrupted), &truth) ||
        truth.kind != RULE_CFA || truth.cfa_reg != DWARF_REG_SP)
        return;
    marks->asked++;
    if (!scan_find_rule(code, pc, interrupted, &scanned) || scanned.cfa_reg != DWARF_REG_SP)
        return;
    marks->answered++;
    marks->wrong += scanned.cfa_offset != truth.cfa_offset;
}

static void mark_function(const struct unwind_code *code, uint64_t pc, uint64_t end,
                          struct marks *marks)
{
    struct instruction instruction;
    uint8_t bytes[INSTRUCTION_MAX_LEN];
    for (unsigned count = 0; pc < end && read_code(code->context, pc, bytes, sizeof bytes) &&
                             instruction_decode(bytes, sizeof bytes, &instruction);
         pc += instruction.len, count++) {
        if (instruction.flow == FLOW_CALL)
            mark(code, pc + instruction.len, false, marks);
        if (instruction.flow != FLOW_PADDING && count % 8 == 0)
            mark(code, pc, true, marks);
    }
    marks->functions++;
    marks->decoded_whole += pc == end;
}

TEST(scanning_code_agrees_with_the_cfi_of_the_c_library)
{
    Dl_info libc;
    assert_true(dladdr(stdin, &libc));
    AUTO(module_release) struct module *module = NULL;
    assert_ok(module_open(open(libc.dli_fname, O_RDONLY), libc.dli_fname, -1, &module));
    struct unwind_code code = {module_eh_frame(module), .read = read_code, .context = module};
    const struct module_segment *text = module_segment_in(module, 0, UINT32_MAX);

    struct marks marks = {0};
    for (uint64_t pc = text->elf_vaddr, start, end; pc < text->elf_vaddr + text->size; pc++) {
        if (cfi_find_function(code.eh_frame, pc, &start, &end)) {
            mark_function(&code, start, end, &marks);
            pc = end - 1;
        }
    }
    print_message("%zu of %zu functions decoded; of %zu places, %zu answered and %zu wrong\n",
                  marks.decoded_whole, marks.functions, marks.asked, marks.answered, marks.wrong);
    assert_true(marks.functions > 1000);
    assert_true(marks.decoded_whole > marks.functions * 995 / 1000);
    assert_true(marks.answered > marks.asked * 9 / 10);
    assert_true(marks.wrong < marks.answered / 100);
}
