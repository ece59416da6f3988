#include "workshop.h"

#define GO_FRAMES "main.outer main.go:7 > main.middle main.go:5 > main.inner main.go:4"

// Returns the address of the call in outer(), and strips the program.
static uint64_t build_go(const char *variables, const char *flags)
{
    write_file("go.mod", "module sample\ngo 1.16\n");
    write_file("main.go", "package main; var sink int\n"
                          "//go:noinline\n"
                          "func mark() { sink++ }\n"
                          "func inner() { mark(); sink += 2 }\n"
                          "func middle() { inner(); sink += 3 }\n"
                          "//go:noinline\n"
                          "func outer() { middle() }\n"
                          "func main() { outer() }\n");
    shell("%s go build %s -o full . && objcopy --strip-all full app", variables, flags);
    return call_to_mark("full", "main.outer");
}

static void assert_named_with_and_without_sections(uint64_t call)
{
    assert_string_equal(frames_at("app", call), GO_FRAMES);
    remove_section_headers("app");
    assert_string_equal(frames_at("app", call), GO_FRAMES);
}

TEST(stripped_go_has_names_lines_and_inlined_calls)
{
    workshop_enter("go");
    assert_named_with_and_without_sections(build_go("CGO_ENABLED=0", ""));
}

TEST(position_independent_go_has_them_too)
{
    workshop_enter("go gcc");
    assert_named_with_and_without_sections(build_go("", "-buildmode=pie"));
}

TEST(in_a_cgo_program_go_and_c_each_keep_their_names)
{
    workshop_enter("go gcc");
    write_file("c.go", "package main\n"
                       "// __attribute__((noinline)) int in_c(int n) { return n + 1; }\n"
                       "import \"C\"\n"
                       "func init() { sink = int(C.in_c(1)) }\n");
    uint64_t call = build_go("CGO_ENABLED=1 CC=gcc", "-buildmode=pie -ldflags=-linkmode=external");
    assert_string_equal(frames_at("full", address_of("full", "in_c")), "in_c c.go:2");
    assert_named_with_and_without_sections(call);
}

TEST(the_go_table_tells_how_to_unwind)
{
    workshop_enter("go");
    uint64_t call = build_go("CGO_ENABLED=0", ""), outer = address_of("full", "main.outer");
    AUTO(module_release) struct module *module = open_module("app");
    struct go_frame frame;
    assert_true(module_find_go_frame(module, outer, &frame));
    assert_int_equal(frame.sp_delta, 0);
    assert_true(module_find_go_frame(module, call, &frame));
    assert_string_equal(frame.name, "main.outer");
    assert_int_equal(frame.start, outer);
    assert_true(frame.sp_delta > 0 && !frame.is_top && !frame.writes_sp);
    assert_true(module_find_go_frame(module, address_of("full", "runtime.goexit(.abi0)?"), &frame));
    assert_true(frame.is_top);
    assert_true(module_find_go_frame(module, address_of("full", "runtime.mcall"), &frame));
    assert_true(frame.writes_sp);
    assert_false(module_find_go_frame(module, address_of("full", "main.sink"), &frame));
}
