// A waiter subtracts the time from the balance when it comes, and adds the time when it goes. So
// the delay up to any instant is the balance plus that instant for each waiter. The sums wrap at 48
// bits, which is harmless for up to 39 hours of delay between two unlocks.
#include "inproc/probe/lock_ledger.h"

enum {
    GAVE_UP = 1 << (LEDGER_COUNT_BITS - 1),
    USERS_MASK = GAVE_UP - 1,
};

struct lock_account ledger[1 << LEDGER_BITS];

static uint64_t shifted(uint64_t value)
{
    return value << LEDGER_COUNT_BITS;
}

static int64_t take_delay(struct lock_account *account, int64_t now_ns)
{
    uint64_t balance = account->balance;
    int64_t delay_ns;
    do {
        uint64_t waiters = balance & LEDGER_COUNT_MASK;
        delay_ns = (int64_t)(balance + shifted(waiters * now_ns)) >> LEDGER_COUNT_BITS;
        if (delay_ns <= 0) // a waiter came after we read the clock
            return 0;
    } while (
        !atomic_compare_exchange_weak(&account->balance, &balance, balance - shifted(delay_ns)));
    return delay_ns;
}

bool ledger_enter(const void *lock, int64_t now_ns)
{
    struct lock_account *account = ledger_account(lock);
    uint64_t owner = account->owner, address = shifted((uintptr_t)lock);
    bool is_ours;
    do {
        is_ours = (owner & ~(uint64_t)LEDGER_COUNT_MASK) == address;
        uint64_t users = owner & USERS_MASK;
        if (is_ours ? users == USERS_MASK : users != 0)
            return false;
    } while (
        !atomic_compare_exchange_weak(&account->owner, &owner, (is_ours ? owner : address) + 1));
    if (!is_ours)
        take_delay(account, now_ns); // what another lock left is no fault of this one's holders
    account->balance += 1 - shifted(now_ns);
    return true;
}

void ledger_leave(const void *lock, int64_t now_ns, bool gave_up)
{
    struct lock_account *account = ledger_account(lock);
    account->balance += shifted(now_ns) - 1;
    if (gave_up)
        account->owner |= GAVE_UP;
    account->owner--;
}

int64_t ledger_settle(const void *lock, int64_t now_ns)
{
    struct lock_account *account = ledger_account(lock);
    if (account->owner & GAVE_UP)
        account->owner &= ~(uint64_t)GAVE_UP;
    return take_delay(account, now_ns);
}

void ledger_clear(void)
{
    for (size_t i = 0; i < ARRAY_LEN(ledger); i++)
        if (atomic_load_explicit(&ledger[i].owner, memory_order_relaxed))
            ledger[i].owner = ledger[i].balance = 0;
}
