// Gets a binary's names from the child into its cache, and copes with a child that fails.
#pragma once

#include "symbol/binaries.h"
#include "symbol/child_process.h"

/** The addresses of one module that a profile needs. */
struct batch {
    struct module *module;
    struct binary *binary;
    VEC(uint64_t) addresses; // sorted, so that the child reads each DWARF unit once
};

struct inquiry {
    const struct log *log;
    struct child_process child;
    bool warned;
    int64_t next_start_ns; // after it could not be started

    // The request that the child is working on. It outlives a call whose deadline it missed.
    struct request request;
    char module_name[256]; // for messages
    bool is_owed;
    int64_t sent_ns;
};

/** `inquiry` must be zeroed, but for the child's memory. */
struct pyro_error *inquiry_init(struct inquiry *inquiry, const struct log *log);
void inquiry_deinit(struct inquiry *inquiry);

/** Takes a reply owed since an earlier call. If none has come by `until_ns`, stops the child. */
struct pyro_error *inquiry_settle(struct inquiry *inquiry, struct binaries *binaries,
                                  int64_t until_ns);

/** Asks about the addresses that lack this detail. Only running out of memory is an error. */
struct pyro_error *inquiry_ask(struct inquiry *inquiry, const struct batch *batch,
                               enum detail detail, int64_t until_ns);
