// What is known about a process, for its labels. A child shares its parent's facts until it execs
// or moves, so they are counted references that never change. Threads: one at a time.
#pragma once

#include <sys/types.h>

#include "workload/placement.h"
#include "workload/program.h"

struct process_facts {
    unsigned references;
    const char *executable;   // its path; "" for a kernel thread, and if it could not be read
    const char *program;      // never ""
    const char *command_line; // its start, with spaces between the words
    bool is_kernel_thread;
    struct placement placement;
};

/** What the facts are made from. */
struct process_evidence {
    const char *name; // the kernel's short one
    const char *executable;
    struct command_line command;
    bool is_kernel_thread;
    const struct placement *placement;
};

/** These return NULL when out of memory. */
struct process_facts *facts_create(const struct process_evidence *evidence);
struct process_facts *facts_moved(const struct process_facts *facts,
                                  const struct placement *placement);

/** Both accept NULL. */
struct process_facts *facts_ref(struct process_facts *facts);
void facts_unref(struct process_facts *facts);

/** Asks /proc. False, with `out` untouched, if the thread has gone. */
bool placement_of_thread(pid_t tid, struct placement *out);
