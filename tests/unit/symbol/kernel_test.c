#include "symbol/kernel_symbols.h"
#include "workshop.h"

static const char *kernel_name(const struct kernel_symbols *table, uint64_t runtime_addr)
{
    char name[KERNEL_NAME_SIZE];
    return kernel_symbols_find(table, runtime_addr, name) ? text("%s", name) : "";
}

TEST(a_kernel_function_ends_at_the_next_one_or_where_code_ends)
{
    workshop_enter("");
    write_file("list", "0000000000000000 A fixed_percpu_data\n"
                       "ffffffff81000000 T _stext\n"
                       "ffffffff81000000 T startup\n"
                       "ffffffff81000100 T __pfx_vfs_read\n"
                       "ffffffff81000110 T vfs_read\n"
                       "ffffffff81000110 t its_alias\n"
                       "ffffffff81000200 t vfs_readv\n"
                       "ffffffff81000300 T _etext\n"
                       "ffffffff81000400 D jiffies\n"
                       "ffffffffc0002000 t ext4_write\t[ext4]\n"
                       "ffffffff70000000 t below_the_kernel\t[bpf]\n"
                       "ffffffffc0001000 t ext4_read\t[ext4]\n");
    AUTO(kernel_symbols_deinit) struct kernel_symbols table = {0};
    assert_ok(kernel_symbols_load(&table, "list"));
    assert_string_equal(kernel_name(&table, 0xffffffff81000000), "startup");
    assert_string_equal(kernel_name(&table, 0xffffffff810001ff), "vfs_read");
    assert_string_equal(kernel_name(&table, 0xffffffff81000200), "vfs_readv");
    assert_string_equal(kernel_name(&table, 0xffffffff81000410), "");
    assert_string_equal(kernel_name(&table, 0xffffffffc0001fff), "ext4_read");
    assert_string_equal(kernel_name(&table, 0xffffffffc0002010), "ext4_write");
    assert_string_equal(kernel_name(&table, 0xffffffffc0100000), "");
    assert_string_equal(kernel_name(&table, 0xffffffff70000004), "below_the_kernel");
    assert_string_equal(kernel_name(&table, 0x1000), "");
    assert_true(kernel_symbols_in_text(&table, 0xffffffff810002ff));
    assert_false(kernel_symbols_in_text(&table, 0xffffffffc0001000));
}

TEST(hidden_kernel_addresses_name_nothing)
{
    workshop_enter("");
    write_file("list", "0000000000000000 T _stext\n0000000000000000 T vfs_read\n");
    AUTO(kernel_symbols_deinit) struct kernel_symbols table = {0};
    assert_ok(kernel_symbols_load(&table, "list"));
    assert_string_equal(kernel_name(&table, 0xffffffff81000000), "");
}

static uint64_t listed_address(const char *pattern)
{
    return strtoull(shell("grep -m1 -E ' [tT] %s$' /proc/kallsyms || true", pattern), NULL, 16);
}

TEST(a_kernel_location_holds_an_offset_and_never_an_address)
{
    workshop_enter("");
    uint64_t text_start = listed_address("_s?text"), function = listed_address("vfs_read");
    if (!function)
        skip();
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    uint32_t id;
    assert_ok(symbolizer_locate(symbolizer, &(struct code_address){NULL, function + 4}, 1, 0,
                                profile, &id));
    assert_string_equal(location_text(profile, id), "vfs_read");
    const struct location *location = profile_location(profile, id);
    const struct mapping *mapping = profile_mapping(profile, location->mapping);
    assert_int_equal(location->address, function + 4 - text_start);
    assert_int_equal(mapping->start, 0);
    assert_in_range(mapping->limit, location->address, UINT32_MAX);
    assert_string_equal(profile_string(profile, mapping->file), MAPPING_KERNEL);
    assert_true(mapping->build_id || access("/sys/kernel/notes", R_OK));
}

TEST(kernel_code_without_a_symbol_is_one_location)
{
    workshop_enter("");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    const struct code_address unlisted[] = {{NULL, 0x8000000000000000}, {NULL, 0x9000000000000000}};
    uint32_t ids[2];
    assert_ok(symbolizer_locate(symbolizer, unlisted, 2, 0, profile, ids));
    assert_int_equal(ids[0], ids[1]);
    assert_string_equal(location_text(profile, ids[0]), FRAME_KERNEL);
    assert_int_equal(profile_location(profile, ids[0])->address, 0);
}
