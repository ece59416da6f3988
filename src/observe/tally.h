// Time by stack over one period, with native frames still as addresses. It holds on to their
// modules, so it can be named on another thread while sampling goes on.
#pragma once

#include "runtime/jit/jit.h"
#include "runtime/runtime.h"
#include "symbol/symbolizer.h"

/** Returned in place of a frame or a row when the tally is full or out of memory. */
#define TALLY_FULL INTERN_NONE

struct tally_row {
    int64_t samples, cpu_ns;
    int64_t waits, wait_ns;
    int64_t claim_ns; // CPU time that exited threads may have used here after their last samples
};

enum tally_frame_kind {
    FRAME_OF_CODE,
    FRAME_OF_JIT,
    FRAME_OF_FILE,
    FRAME_OF_NAME,
    FRAME_OF_SOURCE,
    FRAME_OF_LABELS
};

struct tally_frame {
    union {
        struct module *module;
        struct jit_code *jit;
    };
    uint64_t address; // in source, the function's first line and then the line
    uint32_t kind;
    union {
        uint32_t text;
        uint32_t moment;
    };
};

/** A zeroed tally is empty and ready. */
struct tally {
    struct intern frames, texts, stacks;
    VEC(struct tally_row) rows; // one per stack
    struct tally_row lost;
    int64_t unsampled_ns;
};

/** Code in a module, or in the kernel if `module` is NULL. */
uint32_t tally_code_frame(struct tally *tally, struct module *module, uint64_t address);

/** Generated code. */
uint32_t tally_jit_frame(struct tally *tally, struct jit_code *jit, uint64_t runtime_addr,
                         uint32_t moment);

/** Code in a file that could not be read. */
uint32_t tally_file_frame(struct tally *tally, const char *path, uint64_t file_offset);

/** A frame that is only a name. */
uint32_t tally_named_frame(struct tally *tally, const char *name);

/** A line of an interpreted function. */
uint32_t tally_source_frame(struct tally *tally, const struct named_frame *named);

/** No frame, but labels for its stack's samples: names and values in turn, each ending in a NUL. */
uint32_t tally_labels_frame(struct tally *tally, const void *packed, size_t len);

/** A frame of labels that say which thread a stack is of. Its `address` is the id. */
uint32_t tally_thread_frame(struct tally *tally, const char *name, pid_t tid);

enum {
    TALLY_LANGUAGE_SHIFT = 28,
    TALLY_FRAME_MASK = (1 << TALLY_LANGUAGE_SHIFT) - 1
};

/** Marks a native frame of an interpreter, which is left out if its name says nothing. */
static inline uint32_t tally_engine_frame(uint32_t frame, enum language_id language)
{
    return frame | (uint32_t)language << TALLY_LANGUAGE_SHIFT;
}

/** Returns the index of a stack's row. `frames` is leaf first. */
uint32_t tally_stack(struct tally *tally, const uint32_t *frames, size_t depth);

/** Returns the row of the same stack with one more frame, which is only a name, at its leaf. */
uint32_t tally_add_leaf(struct tally *tally, uint32_t row, const char *name);

/** Returns the row in `to` of a stack that `from` has. */
uint32_t tally_copy_stack(struct tally *to, const struct tally *from, uint32_t row);

/** Returns the frames of a row, leaf first. They move when a stack is added. */
static inline const uint32_t *tally_frames_of(const struct tally *tally, uint32_t row,
                                              size_t *depth)
{
    *depth = intern_len(&tally->stacks, row) / sizeof(uint32_t);
    return intern_data(&tally->stacks, row);
}

/**
 * Accounts for CPU time that no sample covers. It goes to the rows' claims, first those of sampled
 * stacks, and then up to `unclaimed_limit_ns` to FRAME_UNSAMPLED. Returns how much was placed.
 */
int64_t tally_settle(struct tally *tally, int64_t missing_ns, int64_t unclaimed_limit_ns);

/** Returns roughly how much memory it takes. */
size_t tally_bytes(const struct tally *tally);

/** Frees the tally, and leaves it empty and ready. */
void tally_deinit(struct tally *tally);
