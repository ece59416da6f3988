#include <stdio.h>
#include <string.h>

#include "base/intern.h"
#include "base/map.h"
#include "support/test.h"

TEST(a_map_agrees_with_an_array_through_random_puts_and_removals)
{
    AUTO(map_deinit) struct map map = {0};
    uint64_t model[512] = {0};
    unsigned seed = 1;
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = (uint64_t)rand_r(&seed) % ARRAY_LEN(model);
        struct map_entry *entry = map_find(&map, key << 32);
        assert_int_equal(entry ? entry->number : 0, model[key]);
        model[key] = rand_r(&seed) % 3 ? step : 0;
        if (model[key])
            map_put(&map, key << 32)->number = step;
        else
            map_remove(&map, key << 32);
    }
    size_t seen = 0;
    map_each (entry, &map)
        seen += model[entry->key >> 32] == entry->number;
    assert_int_equal(seen, map.len);
}

TEST(interned_keys_keep_their_ids_and_addresses_as_the_table_grows)
{
    AUTO(intern_deinit) struct intern table = {0};
    assert_int_equal(intern_add(&table, "", 0), 0);
    const void *first = intern_data(&table, intern_add(&table, "first", 5));
    for (unsigned i = 0; i < 10000; i++)
        assert_int_equal(intern_add(&table, &i, sizeof i), i + 2);
    assert_int_equal(intern_add(&table, "first", 5), 1);
    assert_ptr_equal(intern_data(&table, 1), first);
    assert_string_equal(first, "first");
    assert_int_equal(intern_find(&table, "firs", 4), INTERN_NONE);
}

TEST(splicing_a_vector_keeps_both_ends)
{
    AUTO(vec_deinit) VEC(char) text = {0};
    for (const char *c = "abcdef"; *c; c++)
        assert_true(vec_push(&text, *c));
    assert_true(vec_splice(&text, 1, 3, 1));
    assert_int_equal(text.len, 4);
    assert_memory_equal(text.items, "a\0ef", 4);
}

TEST(sizes_that_overflow_are_refused)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(vec_deinit) VEC(uint64_t) numbers = {0};
    assert_null(arena_array(&arena, uint64_t, SIZE_MAX / 4));
    assert_true(vec_push(&numbers, 7));
    assert_false(vec_grow(&numbers, SIZE_MAX, sizeof(uint64_t)));
    assert_int_equal(numbers.items[0], 7);
}
