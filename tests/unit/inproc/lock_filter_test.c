#include "inproc/lock_filter.h"

#include "support/profiles.h"
#include "support/test.h"

static bool keeps(const char *stack)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(stack);
    struct label mark = {.key = profile_add_string(profile, LABEL_FUTEX_WAIT), .number = 1};
    int64_t delay = 100;
    profile_add_sample(profile, profile_sample(profile, 0)->stack,
                       profile_add_labels(profile, &mark, 1), &delay);
    assert_ok(lock_filter(profile));

    // The sample without the mark always stays, and the other joins it or goes.
    assert_int_equal(profile_sample_count(profile), 1);
    return profile_total(profile, 0) == 101;
}

TEST(futex_waits_under_a_known_slow_path_are_kept)
{
    assert_true(keeps("main;<std::sys::sync::rwlock::futex::RwLock>::write_contended 1\n"));
    assert_true(
        keeps("main;parking_lot::raw_mutex::RawMutex::lock_slow;park;{{closure}};park 1\n"));
}

TEST(an_unknown_lock_must_be_named_where_it_waits)
{
    assert_true(keeps("main;spin_lock.cold;futex_wait 1\n"));
    assert_true(keeps("main;(anonymous namespace)::Latch<a::b>::WriteLock(std::byte) 1\n"));
    assert_false(keeps("main;lock_and_wait;cond_wait;futex_wait 1\n"));
    assert_false(keeps("main;Condvar::wait(std::unique_lock<Lock>&) 1\n"));
    assert_false(keeps("main;block_on;futex_wait 1\n"));
    assert_false(keeps("main;std::sync::once_lock::OnceLock<T>::initialize 1\n"));
}
