// A thread as the scheduler sees it.
#pragma once

#include "base/procfs.h"

enum task_state {
    TASK_ASLEEP,
    TASK_ON_CPU,
    TASK_PREEMPTED, // it was stopped in the middle of its work
    TASK_WOKEN,     // it waits for a CPU, and is still where it slept
    TASK_QUEUED,    // one of the last two
};

struct task {
    pid_t pid, tid;
    bool is_self; // the thread that reads, which has a cheaper clock

    // From task_read_clock(). The clock of a thread that is running moves only at the kernel's
    // tick.
    int64_t cpu_ns;
    uint64_t turns; // how often it has been given a CPU; 0 if the kernel does not say

    // From task_read_state().
    enum task_state state;
    char name[PROCESS_NAME_SIZE];
    uint64_t sleeps, preemptions;
    bool is_calm; // it has not slept for some time, and has run on since the last reading

    unsigned sleepless_readings;
    int clock_fd, status_fd, call_fd;
};

void task_init(struct task *task, pid_t pid, pid_t tid);

/** Closes the descriptors that reading has opened. The task can still be read. */
void task_close(struct task *task);

/** This is the cheap one. False if the thread has gone. */
bool task_read_clock(struct task *task);

/** Call it just after task_read_clock(), with the task as it was before. False if it has gone. */
bool task_read_state(struct task *task, const struct task *former);
