// Watches one process for an interpreter to come and go, and samples it while it is there.
#pragma once

#include <time.h>

#include "runtime/locate.h"
#include "runtime/poll/interpreter.h"

struct polled_process {
    pid_t pid;
    struct polled_interpreter *interpreter; // or NULL
    int64_t next_look_ns;                   // when a process that has just begun wants a look

    /** It may have forked since the last round. One that computes without a break hardly has. */
    bool has_stirred;
    bool has_gone;

    /** Why its interpreter cannot be read, until somebody takes it. */
    struct pyro_error *trouble;

    // The rest belongs to process.c.
    clockid_t clock;
    int64_t cpu_ns;
    bool is_newborn, is_denied, may_have_changed, is_calm, owes_mark_check;
    struct runtime *runtime; // the interpreter's
    struct remote memory;
    struct exec_mark {
        uint64_t address, bytes[2];
    } mark;
    int sizes_fd;
    uint64_t mapped_pages;
    int64_t began_ns, next_search_ns;
};

/** `is_newborn` if it began while we watched. False if there is no such process. */
bool polled_process_init(struct polled_process *process, pid_t pid, bool is_newborn,
                         int64_t now_ns);
void polled_process_deinit(struct polled_process *process, struct round *round);

/** Notices an exec or a new interpreter. False once the process has gone. */
bool polled_process_watch(struct polled_process *process, struct round *round,
                          struct engine_cache *engines);

/** Call it just after polled_process_watch(). */
void polled_process_sample(struct polled_process *process, struct round *round);
