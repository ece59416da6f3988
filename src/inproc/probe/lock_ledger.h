// How much waiting each contended lock has caused, that no holder has been charged with yet.
//
// Every nanosecond of every waiter enters its lock's account once, and an unlock that finds waiters
// takes all that is there. The time that a waiter needs to wake comes after that unlock, and so
// goes to the next such one. Locks are known by address, and never read.
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

enum {
    LEDGER_BITS = 12,
    LEDGER_COUNT_BITS = 16,
    LEDGER_COUNT_MASK = (1 << LEDGER_COUNT_BITS) - 1,
};

struct lock_account {
    _Atomic uint64_t owner;   // the lock's address, above a flag and the count of those using this
    _Atomic uint64_t balance; // nanoseconds, above the count of waiters
};
extern struct lock_account ledger[1 << LEDGER_BITS] __attribute__((visibility("hidden")));

static inline struct lock_account *ledger_account(const void *lock)
{
    return &ledger[(uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LEDGER_BITS)];
}

/** Whether to unlock this lock now calls for ledger_settle(). */
static inline bool ledger_is_due(const void *lock)
{
    uint64_t owner = atomic_load_explicit(&ledger_account(lock)->owner, memory_order_relaxed);
    uint64_t low_bits = owner - ((uintptr_t)lock << LEDGER_COUNT_BITS);
    return __builtin_expect(low_bits - 1 < LEDGER_COUNT_MASK, 0);
}

/** Adds a waiter. False if another lock is using the account: then no holder is charged. */
bool ledger_enter(const void *lock, int64_t now_ns);

/** One who `gave_up` leaves the holder to be charged, though nobody waits any more. */
void ledger_leave(const void *lock, int64_t now_ns, bool gave_up);

/** Takes the delay that has built up. */
int64_t ledger_settle(const void *lock, int64_t now_ns);

/** For a process with one thread. */
void ledger_clear(void);
