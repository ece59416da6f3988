// Rules for Go, which describes its frames in a table of its own rather than in CFI.
#pragma once

#include "unwind/rule.h"

/** What Go's table says about an address. */
struct go_frame {
    const char *name; // of the physical function; lives as long as the table
    uint64_t start;   // its first address
    int32_t sp_delta; // how far sp is below its value on entry
    bool is_top;      // it begins a stack, as runtime.goexit does
    bool writes_sp;   // it may switch stacks, so sp_delta cannot be trusted
};

void go_frame_rule(const struct go_frame *frame, bool interrupted, struct unwind_rule *rule);
