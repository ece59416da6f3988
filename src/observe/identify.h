// Finds out who each process is, while it is still there to be asked, and keeps its labels current.
#pragma once

#include "observe/process.h"
#include "workload/labeller.h"

/** The calls that the tracker makes do nothing when this is NULL. */
struct identifier {
    struct labeller *labeller;
    struct placement usual; // of a process that was gone before it could be asked
    pid_list unasked;       // those that have called exec
};

/** The process has called exec, and `before` are the facts that it had, or NULL. */
void identify_exec(struct identifier *identifier, struct process *process,
                   struct process_facts *before);

/** The process has mapped code. */
void identify_code(struct identifier *identifier, struct process *process,
                   const struct mapped_region *region);

/** Asks /proc about a process that was running before we heard of it. */
void identify_running(struct identifier *identifier, struct process *process, pid_t tid);

/** Asks about those that have called exec. Call it as soon as their records have been read. */
void identify_newcomers(struct identifier *identifier, const struct map *processes);

enum verdict {
    VERDICT_KEPT,
    VERDICT_DROPPED,
    VERDICT_OUTDATED, // it runs another program by now, after an exec that we did not see
};

/** Gives a process that has been sampled its labels. */
enum verdict identify_sampled(struct identifier *identifier, struct process *process, pid_t tid,
                              int64_t time_ns);

void identifier_deinit(struct identifier *identifier);
