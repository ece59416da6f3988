// The samples of one thread, and their weights.
//
// A CPU sample is taken when the thread is found at work. Its weight is an equal part of the CPU
// time that the thread used over a run of samples. The time since the previous sample would be
// simpler, but it gives the end of each burst of work to the start of the next.
#pragma once

#include "runtime/poll/round.h"
#include "runtime/poll/task.h"

enum {
    RUN_LENGTH = 16,
    SLEEPING_PLACES = 8
};

struct polled_thread {
    struct task task;
    uint64_t address; // of the interpreter's object for it, or 0
    bool was_listed;  // with an object, ever
    bool has_run;     // since the look before
    bool has_frames;  // when it was last read
    bool has_ended;
    int64_t seen_at_ns;

    // The rest belongs to thread.c.
    struct runtime_stack stack;
    struct buf tags;             // of that stack
    char name[THREAD_NAME_SIZE]; // that the program gave it, at its last sample
    bool is_torn, is_covered, is_ours;
    bool is_fresh;                  // nothing has been read of it but its clock
    int64_t ran_at_ns, patience_ns; // it is looked at in each round until it has been idle so long
    int64_t next_listing_ns, listing_gap_ns;

    struct account run[RUN_LENGTH];
    size_t run_len;
    int64_t owed_ns;
    uint64_t sleeping_places[SLEEPING_PLACES];
    unsigned next_place;

    struct account wall;
    int64_t wall_tick; // up to which its wall time is in the ledger
    bool needs_wall;   // `wall` was of a profile that has been collected
};

/** The CPU time that the thread has used so far is counted only `from_birth`. NULL if it is gone.
 */
struct polled_thread *polled_thread_create(const struct round *round, pid_t pid, pid_t tid,
                                           bool from_birth);

/** Settles what it is owed, and `extra_ns` more. Returns how much of that it had samples for. */
int64_t polled_thread_destroy(struct polled_thread *thread, struct round *round,
                              struct account_holder *holder, int64_t extra_ns);

/** Whether it has run lately, so that it is worth a look in every round. */
bool polled_thread_is_lively(const struct polled_thread *thread);

/** Reads its clock and state. Returns whether its stack is wanted. */
bool polled_thread_look(struct polled_thread *thread, struct round *round);

/** Returns false if the interpreter's threads should be listed afresh, and this tried again. */
bool polled_thread_read(struct polled_thread *thread, const struct round *round,
                        struct runtime *runtime);

/** Counts the stack that has been read. `holder` comes filled in as far as the process goes. */
void polled_thread_count(struct polled_thread *thread, struct round *round,
                         struct account_holder *holder);

/** Puts all of one kind in its ledger, which is about to be taken. */
void polled_thread_settle(struct polled_thread *thread, struct round *round,
                          struct account_holder *holder, enum pyro_kind kind);
