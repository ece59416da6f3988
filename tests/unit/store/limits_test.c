// What happens at the limits on labels and series, and how it is counted and logged.
#include "store/limits.h"

#include <string.h>

#include "store/intake.h"
#include "store/stats.h"
#include "support/profiles.h"
#include "support/test.h"
#include "uploads.h"

static const int64_t ONE[] = {1};

static uint64_t count_of(struct test_store *t, enum store_event event)
{
    return store_stats(t->store).events[event];
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(sample_labels_past_the_limit_are_dropped_and_the_sample_is_kept)
{
    TEST_STORE(t, .max_labels = 4);
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    add_sample(&t, profile, "f", "c=3,b=2,a=1", ONE);
    assert_ok(put_profile(&t, "__name__=cpu,service_name=api", profile));
    assert_string_equal(series_text(&t, (const char *[]){"a", "b", "c"}, 3), "a=1,b=2\n");
    assert_string_equal(merged(&t, "{}"), "f 1\n");
    assert_non_null(strstr(buf_str(&t.logged), "more than 4 labels, so c and"));
}

TEST(a_new_series_past_the_limit_is_refused_while_known_ones_and_other_tenants_go_on)
{
    TEST_STORE(t, .max_series = 2);
    assert_ok(put(&t, "pod=a", 0, "f 1\n"));
    assert_ok(put(&t, "pod=b", 0, "f 1\n"));
    AUTO(error_release) struct pyro_error *error = put(&t, "pod=c", 0, "f 1\n");
    assert_int_equal(pyro_error_code(error), ERROR_EXHAUSTED);
    assert_non_null(strstr(pyro_error_message(error), "limit of 2"));
    assert_ok(put(&t, "pod=a", 0, "f 1\n"));

    AUTO(profile_release) struct pyro_profile *profile = folded("f 1\n");
    struct store_upload upload = {labels_of(&t, "__name__=cpu,pod=c"), profile};
    assert_ok(store_write(t.store, "other", &upload, 1));
    assert_string_equal(merged(&t, "{}"), "f 3\n");
    assert_int_equal(store_stats(t.store).active_series, 3);
    assert_int_equal(count_of(&t, STORE_REFUSED_SERIES), 1);
}

TEST(a_series_that_falls_silent_makes_room)
{
    TEST_STORE(t, .max_series = 2);
    assert_ok(put(&t, "pod=stops", 0, "f 1\n"));
    for (int minute = 0; minute <= ACTIVE_MINUTES + 5; minute++, test_now_ms += 60000)
        assert_ok(put(&t, "pod=lives", 0, "f 1\n"));
    assert_ok(put(&t, "pod=starts", 0, "f 1\n"));
    assert_error(put(&t, "pod=stops", 0, "f 1\n"), "--max-series");
    test_now_ms += (ACTIVE_MINUTES + 1) * 60000;
    assert_int_equal(store_stats(t.store).active_series, 0);
}

TEST(at_the_limit_samples_with_new_labels_lose_them_and_are_kept)
{
    TEST_STORE(t, .max_series = 2);
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    for (int i = 0; i < 5; i++)
        add_sample(&t, profile, "f", arena_printf(&t.arena, "route=%d", i), ONE);
    assert_ok(put_profile(&t, "__name__=cpu", profile));
    assert_string_equal(merged(&t, "{route=~\"0|1\"}"), "f 2\n");
    assert_string_equal(merged(&t, "{route=\"\"}"), "f 3\n");
    assert_int_equal(count_of(&t, STORE_LABEL_CAPPED), 1);
    assert_error(put_profile(&t, "__name__=cpu,service_name=new", profile), "--max-series");
}

TEST(an_ever_changing_label_is_capped_in_its_own_service_alone)
{
    TEST_STORE(t, .max_series = 5000);
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    for (int i = 0; i < 130; i++)
        add_sample(&t, profile, "f", arena_printf(&t.arena, "request=%d,route=/", i), ONE);
    assert_ok(put_profile(&t, "__name__=cpu,service_name=api", profile));
    assert_ok(put(&t, "service_name=api,request=new", 0, "g 1\n"));
    assert_ok(put(&t, "service_name=api,request=7", 0, "known 1\n"));
    assert_ok(put(&t, "service_name=web,request=new", 0, "h 1\n"));

    assert_string_equal(merged(&t, "{route=\"/\"}"), "f 130\n");
    assert_string_equal(merged(&t, "{request=\"[other]\"}"), "f 30\ng 1\n");
    assert_string_equal(merged(&t, "{request=\"7\"}"), "f 1\nknown 1\n");
    assert_string_equal(merged(&t, "{request=\"new\"}"), "h 1\n");
    assert_int_equal(count_of(&t, STORE_LABEL_CAPPED), 2);
    assert_int_equal(occurrences(buf_str(&t.logged), "label request has over 100 values"), 1);

    test_now_ms += (ACTIVE_MINUTES + 1) * 60000;
    assert_ok(put(&t, "service_name=api,request=later", 0, "g 1\n"));
    assert_string_equal(merged(&t, "{request=\"later\"}"), "g 1\n");
}

TEST(a_batch_that_is_full_of_series_keeps_its_samples_and_takes_no_more_profiles)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    for (int i = 0; i < LIMIT_BATCH_SERIES + 9; i++)
        add_sample(&t, profile, "f", arena_printf(&t.arena, "a=%d,b=%d", i / 256, i % 256), ONE);
    AUTO(intake_deinit) struct intake intake = {t.store, TEST_TENANT};
    struct store_upload upload = {labels_of(&t, "__name__=cpu"), profile};
    assert_ok(intake_add(&intake, &upload));
    assert_int_equal(store_stats(t.store).active_series, LIMIT_BATCH_SERIES + 1);
    assert_non_null(strstr(buf_str(&t.logged), "over 50000 series"));
    assert_error(intake_add(&intake, &upload), "more than 50000 series");
}

TEST(an_intake_keeps_the_profiles_around_a_refused_one_and_counts_them_all)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("f 1\ng 1\n");
    struct store_upload first = {labels_of(&t, "__name__=cpu,pod=a"), profile, 5000000, "body", 4};
    struct store_upload nameless = {labels_of(&t, "pod=b"), profile}, early = first, last = first;
    early.time_ns = INT64_MAX;
    last.labels = labels_of(&t, "__name__=cpu,pod=c");
    for (int attempt = 0; attempt < 2; attempt++) {
        AUTO(intake_deinit) struct intake intake = {t.store, TEST_TENANT};
        assert_ok(intake_add(&intake, &first));
        assert_error(intake_add(&intake, &nameless), "__name__");
        assert_error(intake_add(&intake, &early), "clock");
        assert_ok(intake_add(&intake, &last));
        assert_ok(intake_commit(&intake));
    }
    assert_string_equal(merged(&t, "{}"), "f 2\ng 2\n");

    struct store_stats stats = store_stats(t.store);
    const uint64_t events[STORE_EVENT_COUNT] = {[STORE_ACCEPTED] = 4,
                                                [STORE_RETRY] = 2,
                                                [STORE_REFUSED_INVALID] = 2,
                                                [STORE_REFUSED_CLOCK] = 2,
                                                [STORE_OLD_TIME] = 4};
    assert_memory_equal(stats.events, events, sizeof events);
    assert_int_equal(stats.received_bytes, 16);
    assert_int_equal(stats.samples, 8);
    assert_int_equal(stats.queued_bytes, 0);
}

TEST(a_services_trouble_is_logged_once_in_a_while_and_on_one_line)
{
    TEST_STORE(t);
    const char *labels = "service_name=api\nforged";
    for (int i = 0; i < 3; i++)
        assert_error(put(&t, labels, test_now_ms + 3600000, "f 1\n"), "60 minutes in the future");
    assert_int_equal(occurrences(buf_str(&t.logged), "\n"), 1);
    test_now_ms += 10 * 60000;
    assert_error(put(&t, labels, test_now_ms + 3600000, "f 1\n"), "clock");
    assert_int_equal(occurrences(buf_str(&t.logged), "refused a profile of api forged"), 2);
}
