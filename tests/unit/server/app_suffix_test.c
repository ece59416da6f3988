#include "server/app_suffix.h"

#include <string.h>

#include "base/buf.h"
#include "support/test.h"

// What one service of each kind has in the store.
#define GO                                                                                         \
    "process_cpu:cpu:nanoseconds:cpu:nanoseconds process_cpu:samples:count:cpu:nanoseconds "       \
    "memory:inuse_space:bytes:space:bytes goroutines:goroutine:count:goroutine:count "             \
    "mutex:delay:nanoseconds:contentions:count block:delay:nanoseconds:contentions:count"
#define OLD_DOTNET                                                                                 \
    "wall:wall:nanoseconds::nanoseconds wall:cpu:nanoseconds::nanoseconds "                        \
    "wall:alloc_size:bytes::nanoseconds wall:lock_time:nanoseconds::nanoseconds"
#define OLD_NODE                                                                                   \
    "wall:samples:count:wall:microseconds wall:wall:microseconds:wall:microseconds "               \
    "memory:space:bytes:space:bytes"
#define JAVA "mutex:contentions:count:mutex:count block:contentions:count:block:count"

static void assert_answers(const char *suffix, const char *types, const char *expected)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(buf_deinit) struct buf best = {0};
    int best_rank = 1;
    for (char *rest = arena_strdup(&arena, types), *id; (id = strsep(&rest, " "));) {
        struct profile_type type;
        assert_ok(profile_type_parse(id, &arena, &type));
        int rank = app_suffix_rank(suffix, &type);
        if (rank > best_rank)
            best.len = 0;
        if (rank >= best_rank)
            buf_printf(&best, "%s%s:%s", best.len ? " " : "", type.name, type.sample_type);
        best_rank = MAX(best_rank, rank);
    }
    assert_string_equal(buf_str(&best), expected);
}

TEST(a_suffix_stands_for_what_each_sdk_meant_by_it)
{
    assert_answers("cpu", GO, "process_cpu:cpu");
    assert_answers("goroutines", GO, "goroutines:goroutine");
    assert_answers("mutex_duration", GO, "mutex:delay");
    assert_answers("alloc_space", GO, "");
    assert_answers("cpu", OLD_DOTNET, "wall:cpu");
    assert_answers("alloc_space", OLD_DOTNET, "wall:alloc_size");
    assert_answers("mutex_duration", OLD_DOTNET, "wall:lock_time");
    assert_answers("cpu", OLD_NODE, "wall:samples");
    assert_answers("wall", OLD_NODE, "wall:wall");
    assert_answers("inuse_space", OLD_NODE, "memory:space");
    assert_answers("cpu", "itimer:itimer:ns:itimer:ns", "itimer:itimer");
    assert_answers("lock_count", JAVA, "mutex:contentions block:contentions");
    assert_answers("requests", "web:requests:count:: web:errors:count::", "web:requests");
}

TEST(a_type_is_listed_under_its_usual_suffix_or_else_its_own_name)
{
    assert_string_equal(app_suffix_of(&(struct profile_type){"process_cpu", "samples"}), "cpu");
    assert_string_equal(app_suffix_of(&(struct profile_type){"block", "delay"}), "block_duration");
    assert_string_equal(app_suffix_of(&(struct profile_type){"web", "requests"}), "requests");
}

TEST(only_a_known_suffix_is_cut_from_a_name)
{
    char known[] = "my.app.alloc_space", unknown[] = "my.app", bare[] = ".cpu";
    assert_string_equal(app_suffix_cut(known)->text, "alloc_space");
    assert_string_equal(known, "my.app");
    assert_string_equal(app_suffix_cut(unknown)->text, "cpu");
    assert_string_equal(unknown, "my.app");
    app_suffix_cut(bare);
    assert_string_equal(bare, ".cpu");
}
