// The rule for a frame of generated code, which has no CFI. Signal-safe.
#pragma once

#include "unwind/code.h"

/** How a compiler treats frame records. */
enum frame_habit {
    FRAMES_LINKED,    // whatever calls has one
    FRAMES_SOMETIMES, // some functions do without, and every call gives sp back as it was
};

/** A rule in few enough bits to cache. Zero says to follow the frame record. */
union frame_shape {
    uint32_t word;
    struct {
        uint32_t is_from_sp : 1;
        uint32_t saves_fp : 1; // just below the return address
        uint32_t size : 30;    // from sp to the CFA
    };
};

/** Reads the code at a runtime address. It can err, so check where the rule leads. */
union frame_shape generated_frame_shape(const struct unwind_code *code, uint64_t pc,
                                        bool interrupted, enum frame_habit habit);

void generated_frame_rule(union frame_shape shape, struct unwind_rule *rule);

/** False if the shape is zero whatever the code is. */
ALWAYS_INLINE bool generated_frame_needs_scan(bool interrupted, enum frame_habit habit)
{
    return interrupted || (ARCH_CALL_PUSHES && habit == FRAMES_SOMETIMES);
}
