// One kind's samples since they were last collected.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"
#include "runtime/stack.h"

/** Set the first three fields of a zeroed ledger. What cannot be kept is FRAME_LOST. */
struct ledger {
    enum pyro_kind kind;
    int64_t period_ns;
    size_t max_depth;

    // The rest belongs to ledger.c.
    struct pyro_profile *profile;
    struct intern frames;
    VEC(uint32_t) locations; // of each of `frames`
    VEC(uint32_t) path;
    VEC(struct placed_frame) latest; // of the last stack, from the root
};

/** Where samples go: a stack with its labels. It lasts until ledger_take(). */
struct account {
    uint32_t stack, labels;
};

/** Whose stack it is. */
struct account_holder {
    struct runtime *runtime;
    uint64_t serial;          // that no other runtime has had
    const char *process_name; // or NULL, for no such root
    const char *thread_name;  // or NULL, for no labels of the thread
    pid_t tid;
    struct buf tags; // pairs of C strings
};

/** Samples that are added to this one are left out. */
static const struct account NO_ACCOUNT = {0};

/** Call it before any of the others, and again after ledger_take(). */
struct pyro_error *ledger_open(struct ledger *ledger);
void ledger_deinit(struct ledger *ledger);

/** Names the frames at once, while their code is still there. */
struct account ledger_account(struct ledger *ledger, const struct account_holder *holder,
                              const struct runtime_stack *stack);

/** The account of one frame such as FRAME_LOST. */
struct account ledger_named_account(struct ledger *ledger, const struct account_holder *holder,
                                    const char *name);

void ledger_add(struct ledger *ledger, struct account account, int64_t samples, int64_t ns);

/** Gives the profile, and leaves the ledger as if it had not been opened. */
struct pyro_error *ledger_take(struct ledger *ledger, struct pyro_profile **out);
