// Stands in front of pthread's mutexes and rwlocks, and of syscall(), through which other locks
// wait on futexes.
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "inproc/probe/hooks.h"
#include "inproc/probe/lock.h"
#include "inproc/probe/lock_ledger.h"

#define CALLER __builtin_return_address(0)

// ---- Waiting ----

struct contention {
    const void *lock;
    struct lock_wait wait;
    bool in_ledger;
};

static struct contention contention_begin(const void *lock, const void *caller)
{
    struct lock_wait wait = lock_wait_begin(caller);
    return (struct contention){lock, wait, ledger_enter(lock, wait.start_ns)};
}

static int contention_end(const struct contention *contention, int result)
{
    // Any other error is a refusal, such as of a second lock by the owner, and no wait.
    bool waited = result == 0 || result == ETIMEDOUT || result == EOWNERDEAD;
    int64_t end_ns = lock_clock_ns();
    if (contention->in_ledger)
        ledger_leave(contention->lock, end_ns, result == ETIMEDOUT);
    if (waited)
        lock_wait_end(contention->wait, end_ns, 0);
    return result;
}

/** The body of a hook that takes a lock. Only EBUSY is a miss: EOWNERDEAD, say, gives the lock. */
#define RETURN_LOCKED_IF(wanted, lock, attempt, call)                                              \
    if (!lock_hooks_are_on() || !(wanted))                                                         \
        return call;                                                                               \
    int result = attempt(lock);                                                                    \
    if (__builtin_expect(result != EBUSY, 1))                                                      \
        return result;                                                                             \
    struct contention contention = contention_begin(lock, CALLER);                                 \
    return contention_end(&contention, call)

// Where glibc keeps things in a mutex. musl keeps nothing at KIND.
enum {
    GLIBC_MUTEX_WORD = 0,
    GLIBC_MUTEX_KIND = 4,
    GLIBC_KIND_ROBUST = 16,
};

static inline int mutex_field(const pthread_mutex_t *mutex, int index)
{
    return __atomic_load_n((const int *)mutex + index, __ATOMIC_RELAXED);
}

// glibc's trylock leaves a robust mutex locked when it finds it beyond recovery, and the next lock
// would hang. And while a process has one thread, lock skips an atomic instruction that trylock
// does not. In both cases we look at the mutex instead.
static inline bool must_not_try(const pthread_mutex_t *mutex)
{
#ifdef PYRO_PRELOAD // libpyrometer's own thread is always a second
    extern char __libc_single_threaded __attribute__((weak));
    if (&__libc_single_threaded && __libc_single_threaded)
        return true;
#endif
    return __builtin_expect(mutex_field(mutex, GLIBC_MUTEX_KIND) & GLIBC_KIND_ROBUST, 0);
}

static inline bool may_be_held(const pthread_mutex_t *mutex)
{
    return !must_not_try(mutex) || mutex_field(mutex, GLIBC_MUTEX_WORD) != 0;
}

static inline int try_mutex(pthread_mutex_t *mutex)
{
    return must_not_try(mutex) ? EBUSY : pthread_mutex_trylock(mutex);
}

// libc may refuse a bad deadline even for a lock that is free, where an attempt would take it.
static inline bool is_valid(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < NS_PER_SEC;
}

HOOK(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
    RETURN_LOCKED_IF(may_be_held(mutex), mutex, try_mutex, REAL(pthread_mutex_lock)(mutex));
}

HOOK(int, pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *deadline))
{
    RETURN_LOCKED_IF(may_be_held(mutex) && is_valid(CLOCK_REALTIME, deadline), mutex, try_mutex,
                     REAL(pthread_mutex_timedlock)(mutex, deadline));
}

OPTIONAL_HOOK(int, pthread_mutex_clocklock,
              (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *deadline))
{
    RETURN_LOCKED_IF(may_be_held(mutex) && is_valid(clock, deadline), mutex, try_mutex,
                     real_pthread_mutex_clocklock(mutex, clock, deadline));
}

// tryrdlock yields to a waiting writer wherever rdlock does, so writers keep their preference.
#define DEFINE_RWLOCK_HOOKS(way)                                                                   \
    HOOK(int, pthread_rwlock_##way, (pthread_rwlock_t * lock))                                     \
    {                                                                                              \
        RETURN_LOCKED_IF(true, lock, pthread_rwlock_try##way, REAL(pthread_rwlock_##way)(lock));   \
    }                                                                                              \
    HOOK(int, pthread_rwlock_timed##way,                                                           \
         (pthread_rwlock_t * lock, const struct timespec *deadline))                               \
    {                                                                                              \
        RETURN_LOCKED_IF(is_valid(CLOCK_REALTIME, deadline), lock, pthread_rwlock_try##way,        \
                         REAL(pthread_rwlock_timed##way)(lock, deadline));                         \
    }                                                                                              \
    OPTIONAL_HOOK(int, pthread_rwlock_clock##way,                                                  \
                  (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *deadline))     \
    {                                                                                              \
        RETURN_LOCKED_IF(is_valid(clock, deadline), lock, pthread_rwlock_try##way,                 \
                         real_pthread_rwlock_clock##way(lock, clock, deadline));                   \
    }

DEFINE_RWLOCK_HOOKS(rdlock)
DEFINE_RWLOCK_HOOKS(wrlock)

// ---- Holding ----

/** The account is settled while the lock is still ours, and the stack taken once it is not. */
#define RETURN_UNLOCKED(lock, call)                                                                \
    if (!ledger_is_due(lock))                                                                      \
        return call;                                                                               \
    int64_t delay_ns = ledger_settle(lock, lock_clock_ns());                                       \
    int result = call;                                                                             \
    if (result == 0)                                                                               \
        lock_count(EVENT_LOCK_HOLD, delay_ns, CALLER);                                             \
    return result

HOOK(int, pthread_mutex_unlock, (pthread_mutex_t * mutex))
{
    RETURN_UNLOCKED(mutex, REAL(pthread_mutex_unlock)(mutex));
}

HOOK(int, pthread_rwlock_unlock, (pthread_rwlock_t * lock))
{
    RETURN_UNLOCKED(lock, REAL(pthread_rwlock_unlock)(lock));
}

// To wait on a condition unlocks inside libc, so this is the last that we see of the holder. These
// hooks are optional because glibc has two versions of each function, and an export would take
// both.
static inline void charge_holder(const pthread_mutex_t *mutex, const void *caller)
{
    if (ledger_is_due(mutex))
        lock_count(EVENT_LOCK_HOLD, ledger_settle(mutex, lock_clock_ns()), caller);
}

OPTIONAL_HOOK(int, pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex))
{
    charge_holder(mutex, CALLER);
    return real_pthread_cond_wait(condition, mutex);
}

OPTIONAL_HOOK(int, pthread_cond_timedwait,
              (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *deadline))
{
    charge_holder(mutex, CALLER);
    return real_pthread_cond_timedwait(condition, mutex, deadline);
}

OPTIONAL_HOOK(int, pthread_cond_clockwait,
              (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
               const struct timespec *deadline))
{
    charge_holder(mutex, CALLER);
    return real_pthread_cond_clockwait(condition, mutex, clock, deadline);
}

// ---- Futexes ----

enum {
    FUTEX_OP_WAIT = 0,
    FUTEX_OP_WAIT_BITSET = 9,
    FUTEX_OP_MASK = 127,
    RUST_MUTEX_CONTENDED = 2,
    RUST_RWLOCK_READERS_BEHIND_WRITER = 0x7fffffff,
};

static inline bool is_futex_wait(long number, long operation)
{
    operation &= FUTEX_OP_MASK;
    return number == SYS_futex && (operation == FUTEX_OP_WAIT || operation == FUTEX_OP_WAIT_BITSET);
}

// Knows the waits of Rust's own locks without names, for stripped programs. Its Condvar waits on a
// counter, which is 2 once in its life, but only ever rises. The word is safe to read: whoever
// waits on a futex must read it again.
static bool was_rust_lock(const uint32_t *word, long operation, uint32_t expected, long timeout)
{
    if ((operation & FUTEX_OP_MASK) != FUTEX_OP_WAIT_BITSET || timeout)
        return false;
    return expected == RUST_RWLOCK_READERS_BEHIND_WRITER ||
           (expected == RUST_MUTEX_CONTENDED &&
            __atomic_load_n(word, __ATOMIC_RELAXED) <= RUST_MUTEX_CONTENDED);
}

// On both architectures, integers are passed alike with and without `...`.
HOOK(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    if (!is_futex_wait(number, b) || !lock_hooks_are_on())
        return REAL(syscall)(number, a, b, c, d, e, f);
    struct lock_wait wait = lock_wait_begin(CALLER);
    long result = REAL(syscall)(number, a, b, c, d, e, f);
    if (result == 0 || errno == EAGAIN || errno == EINTR || errno == ETIMEDOUT) {
        bool is_lock = was_rust_lock((const uint32_t *)a, b, c, d);
        lock_wait_end(wait, lock_clock_ns(), is_lock ? 0 : SAMPLE_FUTEX);
    }
    return result;
}

const struct hook lock_hooks[] = {
    HOOK_ENTRY(pthread_mutex_lock),
    HOOK_ENTRY(pthread_mutex_timedlock),
    HOOK_ENTRY(pthread_mutex_unlock),
    HOOK_ENTRY(pthread_rwlock_rdlock),
    HOOK_ENTRY(pthread_rwlock_timedrdlock),
    HOOK_ENTRY(pthread_rwlock_wrlock),
    HOOK_ENTRY(pthread_rwlock_timedwrlock),
    HOOK_ENTRY(pthread_rwlock_unlock),
    HOOK_ENTRY(syscall),
    {0},
};

const struct hook optional_lock_hooks[] = {
    HOOK_ENTRY(pthread_mutex_clocklock),
    HOOK_ENTRY(pthread_rwlock_clockrdlock),
    HOOK_ENTRY(pthread_rwlock_clockwrlock),
    HOOK_ENTRY(pthread_cond_wait),
    HOOK_ENTRY(pthread_cond_timedwait),
    HOOK_ENTRY(pthread_cond_clockwait),
    {0},
};
