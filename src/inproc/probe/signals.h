// Our signal handler, and how it shares signals and their stacks with the program.
#pragma once

#include "inproc/probe/threads.h"

/** Installs the handler in front of the program's, under threads_lock(). Returns 0 or an errno. */
int signals_install(void);

/** Whether a signalfd with this mask would take our ticks, and another signal is free for them. */
bool signals_must_move(const sigset_t *claimed);

/** Gives the tick signal back to the program, and takes the other. No ticker may be running. */
void signals_move(void);

void signals_after_fork(void);

/** Lets ticks reach the calling thread, and gives them a stack if it has none for signals. */
void signals_prepare_thread(struct probe_thread *thread);

/** Takes that stack back from the calling thread. */
void signals_leave_stack(struct probe_thread *thread);

/** Keeps ticks out of a mask that blocks every signal, unless the program itself uses ours. */
void signals_spare_ticks(sigset_t *mask);

/**
 * A handler of faults that leaves by a jump, as .NET's does, unblocks only the signals that it
 * knows of. This adds the ticks that we held back for it.
 */
void signals_release_ticks(sigset_t *unblocked);

/** Whether a signal stack is too small to take a signal at all. */
bool signals_stack_is_too_small(const stack_t *stack);

/** Does for the tick signal what sigaction() would. False if our handler is not installed. */
bool signals_set_hosts_action(const struct sigaction *action, struct sigaction *former);

/** Learns of a signal stack of the program's. */
void signals_note_stack(const stack_t *stack);

/** Makes a handler that may run on a small signal stack hold ticks back. */
void signals_guard_handler(struct sigaction *action);
