#include <elf.h>
#include <fcntl.h>

#include "symbol/module_parts.h"
#include "workshop.h"

static void assert_function_starts_at(const struct cfi_table *table, uint64_t inside,
                                      uint64_t expected)
{
    uint64_t start, end;
    assert_true(cfi_find_function(table, inside, &start, &end));
    assert_int_equal(start, expected);
}

TEST(a_module_needs_no_section_headers)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc"), outer = address_of("app", "outer");
    const char *build_id = shell("readelf -n app | awk '/Build ID/ {print $3}'");
    uint64_t entry = address_of("app", "_start");
    remove_section_headers("app");
    AUTO(module_release) struct module *module = open_module("app");
    assert_string_equal(module_build_id(module), build_id);
    assert_int_equal(module_entry(module), entry);
    assert_function_starts_at(module_eh_frame(module), call, outer);
}

TEST(cfi_is_found_without_its_header_and_in_debug_frame)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -Wl,--no-eh-frame-hdr");
    AUTO(module_release) struct module *headless = open_module("app");
    assert_function_starts_at(module_eh_frame(headless), call, address_of("app", "outer"));

    call = build_sample("gcc -g -fno-asynchronous-unwind-tables -fno-unwind-tables");
    AUTO(module_release) struct module *debug = open_module("app");
    assert_function_starts_at(module_debug_frame(debug), call, address_of("app", "outer"));
}

TEST(only_executable_segments_are_code)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc");
    AUTO(module_release) struct module *module = open_module("app");
    const struct module_segment *code = module_segment_in(module, 0, UINT64_MAX);
    uint64_t end = code->elf_vaddr + code->size;
    uint8_t bytes[2];
    assert_true(module_read_code(module, call, bytes, 2));
    assert_true(module_read_code(module, end - 1, bytes, 1));
    assert_false(module_read_code(module, end - 1, bytes, 2));
    assert_false(module_read_code(module, address_of("app", "sink"), bytes, 1));
    assert_ptr_equal(module_segment_in(module, code->file_offset + code->size - 1, 1), code);
    assert_null(module_segment_in(module, code->file_offset + code->size, 4096));
}

TEST(a_deleted_file_keeps_its_names)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    AUTO(module_release) struct module *module = open_module("app");
    shell("rm app && cp sample.c app");
    assert_false(module_has_changed(module));
    assert_string_equal(frames_in(module, call), SAMPLE_FRAMES);
}

TEST(a_file_overwritten_in_place_gives_no_names_of_the_new_code)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    AUTO(module_release) struct module *module = open_module("app");
    shell("objcopy --redefine-sym outer=an_impostor_with_a_long_name app new && cat new > app");
    assert_true(module_has_changed(module));
    assert_memory_equal(frames_in(module, call), "app+0x", 6);
}

TEST(what_is_not_an_elf_file_of_ours_is_refused_by_name)
{
    workshop_enter("gcc");
    build_sample("gcc");
    struct module *module;
    assert_error(module_open(open("sample.c", O_RDONLY | O_NONBLOCK), "/a", -1, &module),
                 "/a: not an ELF file");
    assert_error(module_open(open(".", O_RDONLY | O_NONBLOCK), "/a", -1, &module),
                 "not a regular file");
    shell("head -c 100 app > cut");
    assert_error(module_open(open("cut", O_RDONLY | O_NONBLOCK), "/a", -1, &module),
                 "headers are damaged");
    patch_file("app", offsetof(Elf64_Ehdr, e_machine), &(Elf64_Half){EM_RISCV}, 2);
    assert_error(module_open(open("app", O_RDONLY | O_NONBLOCK), "/a", -1, &module),
                 "another architecture");
}

TEST(a_descriptor_that_is_no_binary_is_closed_only_if_we_opened_it)
{
    struct module *module = NULL;
    AUTO_CLOSE int hosts = open("/dev/null", O_RDWR | O_NONBLOCK);
    int ours = open("/dev/null", O_RDONLY | O_NONBLOCK);
    assert_error(module_open(hosts, "/a", -1, &module), "not a regular file");
    assert_error(module_open(ours, "/a", -1, &module), "not a regular file");
    assert_int_equal(fcntl(hosts, F_GETFD), 0);
    assert_int_equal(fcntl(ours, F_GETFD), -1);
}

TEST(the_vdso_takes_no_descriptor)
{
    AUTO(module_release) struct module *module = NULL;
    assert_ok(module_open_vdso(&module));
    assert_int_equal(module_elf(module)->fd, -1);
    assert_false(module_has_changed(module));
}
