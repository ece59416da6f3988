#include <string.h>

#include "workshop.h"

// Builds root/bin/app, stripped and linked to app.debug, which is left outside the root.
static uint64_t build_linked_sample(void)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    split_sample();
    shell("objcopy --add-gnu-debuglink=app.debug app && mkdir -p root/bin && cp app root/bin");
    return call;
}

static const char *frames_in_root(uint64_t address)
{
    AUTO(module_release) struct module *module = open_module_in("root", "/bin/app");
    return frames_in(module, address);
}

static void assert_unnamed(const char *frames)
{
    assert_memory_equal(frames, "app+0x", 6);
}

TEST(a_debug_file_is_found_by_build_id_in_the_root_of_the_process)
{
    uint64_t call = build_linked_sample();
    assert_unnamed(frames_in_root(call));
    shell("cp app.debug root/kept && ln -s /kept %s", build_id_path("root", "app"));
    assert_string_equal(frames_in_root(call), SAMPLE_FRAMES);
}

TEST(a_debug_file_with_another_build_id_is_ignored)
{
    uint64_t call = build_linked_sample();
    shell("gcc -O2 -g -Wl,--build-id=0x12345678 sample.c -o %s", build_id_path("root", "app"));
    assert_unnamed(frames_in_root(call));
}

TEST(a_debuglink_is_followed_to_each_usual_place)
{
    uint64_t call = build_linked_sample();
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
    const char *const folders[] = {"root/bin", "root/bin/.debug", "root/usr/lib/debug/bin"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        shell("mkdir -p %s && cp app.debug %s", folders[i], folders[i]);
        assert_string_equal(frames_in_root(call), SAMPLE_FRAMES);
        shell("rm %s/app.debug", folders[i]);
    }
}

TEST(a_debuglink_with_the_wrong_checksum_is_ignored)
{
    uint64_t call = build_linked_sample();
    shell("echo >> app.debug");
    assert_unnamed(frames_at("app", call));
}

TEST(links_do_not_lead_out_of_the_root_and_a_fifo_does_not_block)
{
    uint64_t call = build_linked_sample();
    shell("ln -s $PWD/app.debug root/bin && mkdir root/bin/.debug &&"
          "ln -s ../../../app.debug root/bin/.debug && mkfifo %s",
          build_id_path("root", "app"));
    assert_unnamed(frames_in_root(call));
}

TEST(debug_files_of_our_own_root_serve_other_roots)
{
    workshop_enter("gcc");
    const char *libc = shell("realpath $(gcc -print-file-name=libc.so.6)");
    AUTO(module_release) struct module *ours = open_module(libc);
    const char *id = module_build_id(ours);
    if (!*id || access(text("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2), R_OK)) {
        module_unref(TAKE(ours));
        skip();
    }
    shell("mkdir root && cp %s root/libc", libc);
    AUTO(module_release) struct module *theirs = open_module_in("root", "/libc");
    uint64_t start = strtoull(shell("nm -D %s | grep ' free@@'", libc), NULL, 16);
    assert_memory_equal(frames_in(theirs, start), "free malloc.c:", 14);
}

TEST(a_debug_file_that_arrives_later_replaces_poorer_names)
{
    uint64_t call = build_linked_sample();
    AUTO(module_release) struct module *module = open_module_in("root", "/bin/app");
    AUTO(symbolizer_release) struct symbolizer *eager = new_symbolizer(1);
    AUTO(symbolizer_release) struct symbolizer *usual = new_symbolizer(0);
    assert_unnamed(frames_by(eager, module, call, 0));
    assert_unnamed(frames_by(usual, module, call, 0));
    shell("cp app.debug root/bin");
    assert_string_equal(frames_by(eager, module, call, 0), SAMPLE_FRAMES);
    assert_unnamed(frames_by(usual, module, call, 0));
}

TEST(names_that_dwz_moved_to_a_shared_file_are_found)
{
    workshop_enter("gcc dwz");
    uint64_t call = build_sample("gcc -gdwarf-4");
    shell("mkdir -p root/bin root/share && cp app twin && cp app root/bin/app &&"
          "dwz -m common -M ../share/common root/bin/app twin");
    assert_null(strstr(frames_in_root(call), "middle"));
    shell("cp common root/share");
    assert_string_equal(frames_in_root(call), SAMPLE_FRAMES);
    shell("mv root/share/common %s", build_id_path("root", "common"));
    assert_string_equal(frames_in_root(call), SAMPLE_FRAMES);
}

TEST(mini_debug_info_adds_to_the_dynamic_symbols)
{
    workshop_enter("gcc xz");
    uint64_t in_outer = build_sample("gcc -rdynamic"), in_hidden = call_to_mark("app", "hidden");
    split_sample();
    shell("objcopy --strip-all --keep-symbol hidden app.debug mini 2>/dev/null && xz mini &&"
          "objcopy --add-section .gnu_debugdata=mini.xz app");
    assert_string_equal(frames_at("app", in_hidden), "hidden");
    assert_string_equal(frames_at("app", in_outer), "outer");
}
