#include "inproc/probe/lock_ledger.h"

#include "support/test.h"

static const char locks[1 << 20];
static const void *const lock = locks;

// Late enough that the sums wrap.
static const int64_t t0 = (INT64_C(1) << 55) - 20;

static const void *lock_with_the_same_account(void)
{
    const char *other = locks + 1;
    while (ledger_account(other) != ledger_account(lock))
        other++;
    return other;
}

TEST(holders_are_charged_with_each_nanosecond_of_each_waiter_once)
{
    ledger_clear();
    assert_false(ledger_is_due(lock));
    assert_true(ledger_enter(lock, t0));
    assert_true(ledger_enter(lock, t0 + 10));
    assert_true(ledger_is_due(lock));
    assert_int_equal(ledger_settle(lock, t0 + 100), 100 + 90);
    ledger_leave(lock, t0 + 105, false);
    assert_int_equal(ledger_settle(lock, t0 + 200), 5 + 100);
    ledger_leave(lock, t0 + 200, false);
    assert_false(ledger_is_due(lock));
}

TEST(a_waiter_that_gives_up_leaves_its_delay_due)
{
    ledger_clear();
    assert_true(ledger_enter(lock, t0));
    ledger_leave(lock, t0 + 50, true);
    assert_true(ledger_is_due(lock));
    assert_int_equal(ledger_settle(lock, t0 + 1000), 50);
    assert_false(ledger_is_due(lock));
}

TEST(locks_that_share_an_account_never_pay_for_each_other)
{
    ledger_clear();
    const void *other = lock_with_the_same_account();
    assert_true(ledger_enter(lock, t0));
    assert_false(ledger_is_due(other));
    assert_false(ledger_enter(other, t0));
    ledger_leave(lock, t0 + 50, false);
    assert_true(ledger_enter(other, t0 + 60));
    assert_int_equal(ledger_settle(other, t0 + 67), 7);
    ledger_clear();
}
