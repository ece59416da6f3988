#include "inproc/probe/signals.h"

#include <errno.h>
#include <string.h>

#include "inproc/probe/cpu.h"
#include "inproc/probe/cpu_state.h"
#include "inproc/probe/system.h"

// A stack smaller than this may not fit a handler of the program's and a tick on top of it.
enum {
    ROOMY_STACK = 32 * 1024
};

static atomic_bool has_seen_small_stack;
static _Atomic long installed_pid; // 0 until the handler is installed

// The program's own action for our signal. A change fills the other slot, so a handler sees a whole
// one.
static struct sigaction hosts_actions[2];
static _Atomic unsigned hosts_slot;

struct tick {
    enum tick_source source;
    ucontext_t *context;
};

ALWAYS_INLINE stack_t signal_stack_of(struct probe_thread *thread)
{
    return (stack_t){.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
}

SIGNAL_SAFE static void on_tick(void *argument)
{
    const struct tick *tick = argument;
    int saved_errno = errno;
    // The return from a handler sets the signal stack to what the context says.
    if ((tick->context->uc_stack.ss_flags & SS_DISABLE) || !tick->context->uc_stack.ss_size)
        tick->context->uc_stack = signal_stack_of(this_thread);
    cpu_on_tick(this_thread, tick->source, tick->context);
    errno = saved_errno;
}

SIGNAL_SAFE static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

// Runs the program's handler with the signals blocked that it asked for, rather than all of them.
SIGNAL_SAFE static void pass_to_host(siginfo_t *info, ucontext_t *context)
{
    struct sigaction *action = &hosts_actions[hosts_slot];
    if (!is_handler(action))
        return;
    void (*handler)(int, siginfo_t *, void *) = action->sa_sigaction; // either kind takes this call
    uint64_t before, asked;
    __builtin_memcpy(&before, &context->uc_sigmask, sizeof before);
    __builtin_memcpy(&asked, &action->sa_mask, sizeof asked);
    uint64_t mask =
        before | asked | (uint64_t) !(action->sa_flags & SA_NODEFER) << (tick_signal - 1);
    if (action->sa_flags & SA_RESETHAND)
        action->sa_handler = SIG_DFL;
    SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    handler(tick_signal, info, context);
}

// It uses next to none of the stack that it finds itself on, which may be nearly full.
SIGNAL_SAFE static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    struct tick tick = {tick_source_of(info), context};
    if (tick.source == TICK_OF_HOST)
        pass_to_host(info, context);
    else if (thread_self_in_handler())
        call_on_stack(&tick, on_tick, this_thread->work_stack + sizeof this_thread->work_stack);
}

static bool guard(struct sigaction *action)
{
    return is_handler(action) && (action->sa_flags & SA_ONSTACK) &&
           !sigaddset(&action->sa_mask, tick_signal);
}

void signals_guard_handler(struct sigaction *action)
{
    if (has_seen_small_stack)
        guard(action);
}

static void guard_all_handlers(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (number != tick_signal && !sigaction(number, NULL, &action) && guard(&action))
            sigaction(number, &action, NULL);
}

void signals_note_stack(const stack_t *stack)
{
    if (!(stack->ss_flags & SS_DISABLE) && stack->ss_size < ROOMY_STACK &&
        !atomic_exchange(&has_seen_small_stack, true))
        guard_all_handlers();
}

int signals_install(void)
{
    if (installed_pid)
        return 0;
    guard_all_handlers(); // threads that are older than our hooks may have stacks of any size
    struct sigaction action = (struct sigaction){.sa_sigaction = on_signal,
                                                 .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    // Nothing else may run on our stacks: a collector that stops threads would not know them.
    // sigfillset() would leave out libc's own signals, by which it cancels threads and sets ids.
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    if (sigaction(tick_signal, NULL, &hosts_actions[hosts_slot]) ||
        sigaction(tick_signal, &action, NULL))
        return errno;
    installed_pid = SYSTEM(getpid);
    return 0;
}

void signals_after_fork(void)
{
    if (installed_pid)
        installed_pid = SYSTEM(getpid);
}

// A child of vfork shares our memory, but its signals are its own, and it gets no ticks.
static bool is_installed(void)
{
    return installed_pid == SYSTEM(getpid);
}

bool signals_set_hosts_action(const struct sigaction *action, struct sigaction *former)
{
    if (!is_installed())
        return false;
    unsigned slot = hosts_slot;
    if (action) {
        hosts_actions[!slot] = *action;
        hosts_slot = !slot;
    }
    if (former)
        *former = hosts_actions[slot];
    return true;
}

static bool blocks_all(const sigset_t *mask)
{
    return sigismember(mask, SIGVTALRM) && sigismember(mask, SIGXCPU) &&
           sigismember(mask, SIGWINCH);
}

bool signals_must_move(const sigset_t *claimed)
{
    return tick_signal == SIGURG && sigismember(claimed, SIGURG) &&
           !sigismember(claimed, SIGWINCH) && is_installed();
}

void signals_move(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    SYSTEM(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(uint64_t));
    if (blocks_all(&mask)) { // but for this one, which we had spared
        sigaddset(&mask, SIGURG);
        SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(uint64_t));
    }
    installed_pid = 0; // so that our hooks let these calls through
    sigaction(SIGURG, &hosts_actions[hosts_slot], NULL);
    tick_signal = SIGWINCH;
    signals_install();
}

void signals_spare_ticks(sigset_t *mask)
{
    if (blocks_all(mask) && !is_handler(&hosts_actions[hosts_slot]) && is_installed())
        sigdelset(mask, tick_signal);
}

void signals_release_ticks(sigset_t *unblocked)
{
    stack_t stack = {0};
    if (has_seen_small_stack && sigismember(unblocked, SIGSEGV) &&
        !is_handler(&hosts_actions[hosts_slot]) && !SYSTEM(sigaltstack, NULL, &stack) &&
        !(stack.ss_flags & SS_ONSTACK))
        sigaddset(unblocked, tick_signal);
}

bool signals_stack_is_too_small(const stack_t *stack)
{
    // The kernel's frame is under 4 KB unless a thread asks for more state, and we need a little.
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size < 4096 + 1024;
}

void signals_prepare_thread(struct probe_thread *thread)
{
    stack_t stack = {0};
    SYSTEM(sigaltstack, NULL, &stack);
    signals_note_stack(&stack);
    if ((stack.ss_flags & SS_DISABLE) || signals_stack_is_too_small(&stack)) {
        stack = signal_stack_of(thread);
        SYSTEM(sigaltstack, &stack, NULL);
    }
    sigset_t mask;
    sigemptyset(&mask);
    SYSTEM(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(uint64_t));
    if (sigismember(&mask, tick_signal)) {
        signals_spare_ticks(&mask);
        SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(uint64_t));
    }
}

void signals_leave_stack(struct probe_thread *thread)
{
    stack_t stack = {0};
    SYSTEM(sigaltstack, NULL, &stack);
    if (stack.ss_sp == thread->signal_stack)
        SYSTEM(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
}
