#include "server/upload_turns.h"

#include <sched.h>

#include "support/test.h"

enum {
    CAPACITY = 1600,
    SMALL = CAPACITY / UPLOAD_TURNS_SMALL_SHARE
};

static void *take_all_and_end(void *turns)
{
    AUTO(upload_turn_end) struct upload_turn turn = {turns};
    return upload_turn_take(&turn, CAPACITY);
}

static uint64_t waiting_in(struct upload_turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    uint64_t count = turns->issued - turns->admitted;
    pthread_mutex_unlock(&turns->lock);
    return count;
}

TEST(large_uploads_share_the_capacity_and_one_may_grow_to_all_of_it)
{
    struct upload_turns turns;
    upload_turns_init(&turns, CAPACITY);
    struct upload_turn first = {&turns}, second = {&turns};
    assert_ok(upload_turn_take(&first, CAPACITY / 2));
    assert_ok(upload_turn_take(&second, CAPACITY / 2));
    assert_int_equal(turns.used, CAPACITY);
    upload_turn_end(&second);
    assert_ok(upload_turn_take(&first, CAPACITY));
    upload_turn_end(&first);
    assert_int_equal(turns.used, 0);
}

TEST(behind_a_full_queue_a_large_upload_is_refused_and_a_small_one_goes_ahead)
{
    struct upload_turns turns;
    upload_turns_init(&turns, CAPACITY);
    struct upload_turn holder = {&turns}, late = {&turns};
    assert_ok(upload_turn_take(&holder, SMALL + 1));
    pthread_t threads[UPLOAD_TURNS_MAX_WAITING];
    for (size_t i = 0; i < ARRAY_LEN(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_all_and_end, &turns), 0);
    while (waiting_in(&turns) < ARRAY_LEN(threads))
        sched_yield();

    assert_ok(upload_turn_take(&late, SMALL));
    assert_error(upload_turn_take(&late, SMALL + 1), "8 uploads of over 100 bytes");
    upload_turn_end(&holder);
    for (size_t i = 0; i < ARRAY_LEN(threads); i++) {
        void *error;
        assert_int_equal(pthread_join(threads[i], &error), 0);
        assert_ok(error);
    }
    assert_int_equal(turns.used, 0);
}
