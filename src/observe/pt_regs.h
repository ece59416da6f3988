// A thread's user registers, from the kernel's layout to the unwinder's.
#pragma once

#include "observe/bpf_record.h"
#include "unwind/cursor.h"

static inline void cursor_of_pt_regs(const __u64 *pt_regs, struct unwind_cursor *cursor)
{
    for (size_t reg = 0; reg < DWARF_REG_COUNT; reg++) {
#ifdef __x86_64__
        static const uint8_t words[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};
        cursor->regs[reg] = pt_regs[words[reg]];
#else
        cursor->regs[reg] = pt_regs[reg];
#endif
    }
    cursor->pc = pt_regs[PT_REGS_PC];
    cursor_start(cursor);
}
