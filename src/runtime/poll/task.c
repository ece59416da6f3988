#include "runtime/poll/task.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "runtime/poll/proc_file.h"

enum {
    READINGS_TO_CALM = 4,
    READINGS_PER_STATUS = 16
};

void task_init(struct task *task, pid_t pid, pid_t tid)
{
    *task = (struct task){.pid = pid, .tid = tid, .clock_fd = -1, .status_fd = -1, .call_fd = -1};
    task->is_self = tid == gettid();
}

void task_close(struct task *task)
{
    close_fd(&task->clock_fd);
    close_fd(&task->status_fd);
    close_fd(&task->call_fd);
}

static bool read_file(const struct task *task, int *fd, const char *name, char *text, size_t size)
{
    if (*fd < 0)
        *fd = proc_file_open("/proc/%d/task/%d/%s", task->pid, task->tid, name);
    return proc_file_read(*fd, text, size);
}

// A kernel without the scheduler's statistics has no such file, or has zeros in it.
static bool has_schedstat(void)
{
    static _Atomic int answer;
    if (!answer) {
        char text[96];
        AUTO_CLOSE int fd = proc_file_open("/proc/thread-self/schedstat");
        answer = proc_file_read(fd, text, sizeof text) && strcmp(text, "0 0 0\n") != 0 ? 1 : -1;
    }
    return answer > 0;
}

bool task_read_clock(struct task *task)
{
    if (task->is_self) {
        task->cpu_ns = clock_thread_ns();
        return true;
    }
    char text[512];
    if (!read_file(task, &task->clock_fd, has_schedstat() ? "schedstat" : "stat", text,
                   sizeof text))
        return false;
    if (has_schedstat()) {
        const char *at = text;
        task->cpu_ns = (int64_t)proc_number(&at, 10);
        proc_number(&at, 10); // time in the queue
        task->turns = proc_number(&at, 10);
    } else {
        uint64_t ticks = proc_stat_field(text, 14) + proc_stat_field(text, 15);
        task->cpu_ns = (int64_t)ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
    }
    return true;
}

static uint64_t number_after(const char *status, const char *key)
{
    const char *found = strstr(status, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

// Every turn on a CPU but the present one has ended in a sleep or a preemption.
static enum task_state runnable_state(const struct task *task, uint64_t sleeps,
                                      uint64_t preemptions)
{
    if (task->turns != sleeps + preemptions)
        return TASK_ON_CPU;
    bool has_slept = sleeps != task->sleeps, was_preempted = preemptions != task->preemptions;
    if (has_slept != was_preempted)
        return has_slept ? TASK_WOKEN : TASK_PREEMPTED;
    if (has_slept)
        return TASK_QUEUED;
    return task->state == TASK_ASLEEP ? TASK_WOKEN : task->state;
}

static bool read_status(struct task *task)
{
    char text[8192];
    if (!read_file(task, &task->status_fd, "status", text, sizeof text))
        return false;
    const char *name = text + strcspn(text, "\t"), *state = strstr(text, "\nState:\t");
    if (!state || !*name || strchr("ZX", state[8]))
        return false;
    snprintf(task->name, sizeof task->name, "%.*s", (int)strcspn(name + 1, "\n"), name + 1);
    uint64_t sleeps = number_after(state, "\nvoluntary_ctxt_switches:");
    uint64_t preemptions = number_after(state, "\nnonvoluntary_ctxt_switches:");
    task->state = state[8] == 'R' ? runnable_state(task, sleeps, preemptions) : TASK_ASLEEP;
    if (sleeps != task->sleeps || task->state == TASK_ASLEEP)
        task->sleepless_readings = 0;
    task->sleeps = sleeps;
    task->preemptions = preemptions;
    return true;
}

// A thread that has had no new turn and is not blocked is still in its turn. This file tells that
// at a third of the cost of the status.
static bool runs_on(struct task *task, const struct task *former)
{
    char text[16];
    return task->state == TASK_ON_CPU && task->turns && task->turns == former->turns &&
           read_file(task, &task->call_fd, "syscall", text, sizeof text) && *text == 'r';
}

bool task_read_state(struct task *task, const struct task *former)
{
    unsigned readings = ++task->sleepless_readings;
    task->is_calm =
        readings > READINGS_TO_CALM && readings % READINGS_PER_STATUS && runs_on(task, former);
    return task->is_calm || read_status(task);
}
