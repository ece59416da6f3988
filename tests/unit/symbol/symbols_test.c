#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>

#include "symbol/demangle.h"
#include "symbol/symbol_table.h"
#include "workshop.h"

static const char *unnamed(const char *file, uint64_t start)
{
    return text("%s+0x%" PRIx64, file, start);
}

TEST(a_stripped_function_is_named_by_its_start_and_never_after_a_neighbour)
{
    workshop_enter("gcc");
    uint64_t in_outer = build_sample("gcc -rdynamic"), in_hidden = call_to_mark("app", "hidden");
    uint64_t hidden = address_of("app", "hidden");
    assert_string_equal(frames_at("app", in_hidden), "hidden");
    split_sample();
    assert_string_equal(frames_at("app", in_outer), "outer");
    assert_string_equal(frames_at("app", in_hidden + 1), unnamed("app", hidden));
}

TEST(without_cfi_the_instructions_tell_where_a_stripped_function_starts)
{
    workshop_enter("gcc");
    write_file("a.c", "volatile int sink;\n"
                      "#define FUNCTION(name) __attribute__((noinline)) void name(void)\n"
                      "FUNCTION(mark) { sink++; }\n"
                      "FUNCTION(called) { while (sink) { if (sink == 7) return; mark(); } }\n"
                      "FUNCTION(pointed_at) { if (__builtin_expect(sink, 0)) mark(); sink = 3; }\n"
                      "void (*volatile pointer)(void) = pointed_at;\n"
                      "int main(void) { called(); pointer(); return 0; }\n");
    shell("gcc -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables a.c -o app");
    shell("objcopy --strip-all app bare");
    const char *const names[] = {"called", "pointed_at"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_string_equal(frames_at("bare", call_to_mark("app", names[i])),
                            unnamed("bare", address_of("app", names[i])));
}

TEST(dynamic_symbols_need_no_section_headers)
{
    workshop_enter("gcc");
    for (size_t i = 0; i < 2; i++) {
        uint64_t call = build_sample(text("gcc -rdynamic -Wl,--hash-style=%s", i ? "gnu" : "sysv"));
        uint64_t others[] = {address_of("app", "mark"), address_of("app", "main")};
        remove_section_headers("app");
        assert_string_equal(frames_at("app", call), "outer");
        assert_string_equal(frames_at("app", others[0]), "mark");
        assert_string_equal(frames_at("app", others[1]), "main");
    }
}

static void assert_entry_is_start(const char *compiler)
{
    build_sample(compiler);
    uint64_t start = address_of("app", "_start");
    split_sample();
    assert_string_equal(frames_at("app", start + 8), "_start");
}

TEST(the_entry_point_of_a_stripped_program_is_start)
{
    workshop_enter("gcc");
    assert_entry_is_start("gcc");
    assert_entry_is_start("gcc -no-pie");
}

TEST(the_entry_point_of_a_stripped_static_musl_program_is_start)
{
    workshop_enter("musl-gcc");
    assert_entry_is_start("musl-gcc -static");
}

TEST(the_entry_point_of_a_library_is_not_start)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -shared -fPIC -fvisibility=hidden -Wl,-e,outer");
    uint64_t outer = address_of("app", "outer");
    split_sample();
    assert_string_equal(frames_at("app", call), unnamed("app", outer));
}

TEST(of_aliases_the_public_name_wins_and_has_no_version)
{
    workshop_enter("gcc");
    write_file("a.c", "void __libc_free(void) {}\n"
                      "#define ALIAS __attribute__((alias(\"__libc_free\")))\n"
                      "static __attribute__((used)) void f(void) ALIAS;\n"
                      "void crelease(void) ALIAS;\n"
                      "__attribute__((weak)) void release(void) ALIAS;\n"
                      "int old_body(void) { return 1; }\n"
                      "__asm__(\".symver old_body, old@V1\");\n");
    write_file("a.map", "V1 { global: __libc_free; crelease; release; old; local: *; };");
    shell("gcc -shared -fPIC -Wl,--version-script=a.map a.c -o a.so");
    assert_string_equal(frames_at("a.so", address_of("a.so", "f")), "release");
    assert_string_equal(frames_at("a.so", address_of("a.so", "old_body")), "old");
}

TEST(a_symbol_covers_its_size_and_a_label_only_what_must_be_its_own)
{
    workshop_enter("gcc");
    write_file("a.s",
               ".text\n.globl sized, bare, framed\n"
               ".type sized, %function\nsized: .skip 16\nloop: ret\n.balign 16\n.size sized, 32\n"
               "ret\n.balign 32\n"
               ".type bare, %function\nbare: .rept 4\n.long 0x91010101\n.endr\n.skip 16\n"
               ".type framed, %function\nframed: .cfi_startproc\n.skip 32\n.cfi_endproc\n"
               ".cfi_startproc\n.skip 32\n.cfi_endproc\n");
    shell("gcc -shared -nostdlib a.s -o full && objcopy --strip-all full bare");
    uint64_t start = address_of("full", "sized");
    assert_string_equal(frames_at("full", start + 31), "sized");
    assert_string_equal(frames_at("full", start + 32), unnamed("full", start + 32));
    assert_string_equal(frames_at("full", start + 80), "bare");
    assert_string_equal(frames_at("bare", start + 72), unnamed("bare", start + 64));
    assert_string_equal(frames_at("bare", start + 112), "framed");
    assert_string_equal(frames_at("full", start + 144), unnamed("full", start + 128));
}

TEST(plt_stubs_are_named_after_their_targets)
{
    workshop_enter("gcc");
    const char *const styles[] = {
        "",
        "-Wl,-z,now",
#ifdef __x86_64__
        "-fcf-protection -Wl,-z,ibtplt",
#endif
    };
    for (size_t i = 0; i < ARRAY_LEN(styles); i++) {
        build_sample(text("gcc %s", styles[i]));
        split_sample();
        const char *const names[] = {"puts@plt", "__cxa_finalize@plt"};
        for (size_t j = 0; j < ARRAY_LEN(names); j++) {
            uint64_t stub = strtoull(shell("objdump -d app | grep '<%s>:'", names[j]), NULL, 16);
            assert_string_equal(frames_at("app", stub), names[j]);
            assert_string_equal(frames_at("app", stub + 4), names[j]);
        }
    }
}

static void load_table(struct symbol_table *table, const struct elf_file *elf)
{
    assert_true(symbol_table_add_full(table, elf));
    symbol_table_sort(table);
    symbol_table_follow_jumps(table, elf);
}

TEST(a_table_that_holds_only_what_is_asked_for_gives_the_same_names)
{
    workshop_enter("gcc");
    build_sample("gcc -static");
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    assert_ok(elf_file_open(open("app", O_RDONLY | O_CLOEXEC), &elf));
    AUTO(symbol_table_deinit) struct symbol_table whole = {0};
    AUTO(symbol_table_deinit) struct symbol_table focused = {0};
    load_table(&whole, elf);
    uint64_t addresses[200], first = whole.symbols.items[0].start;
    uint64_t span = whole.symbols.items[whole.symbols.len - 1].start - first;
    for (size_t i = 0; i < ARRAY_LEN(addresses); i++)
        addresses[i] = first + span * i / ARRAY_LEN(addresses);
    assert_true(symbol_table_focus(&focused, addresses, ARRAY_LEN(addresses)));
    load_table(&focused, elf);
    assert_in_range(focused.symbols.len, 1, whole.symbols.len / 2);
    for (size_t i = 0; i < ARRAY_LEN(addresses); i++)
        assert_string_equal(symbol_table_find(&focused, addresses[i], 0) ?: "",
                            symbol_table_find(&whole, addresses[i], 0) ?: "");
}

TEST(the_vdso_has_names)
{
    workshop_enter("");
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *function = vdso ? dlsym(vdso, "__vdso_clock_gettime") : NULL;
    function = vdso && !function ? dlsym(vdso, "__kernel_clock_gettime") : function;
    if (!function)
        skip();
    AUTO(module_release) struct module *module = NULL;
    assert_ok(module_open_vdso(&module));
    uint64_t elf_vaddr = (uintptr_t)function - getauxval(AT_SYSINFO_EHDR);
    assert_non_null(strstr(frames_in(module, elf_vaddr), "clock_gettime"));
}

TEST(a_location_is_the_same_in_every_process_and_keeps_the_raw_name)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -no-pie");
    shell("objcopy --redefine-sym outer=_ZN1a1bEi.cold app");
    AUTO(module_release) struct module *first = open_module("app");
    AUTO(module_release) struct module *second = open_module("app");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    uint32_t ids[2];
    assert_ok(symbolizer_locate(symbolizer, (struct code_address[]){{first, call}, {second, call}},
                                2, 0, profile, ids));
    assert_int_equal(ids[0], ids[1]);
    assert_true(module_is_unshared(first));

    const struct location *location = profile_location(profile, ids[0]);
    const struct mapping *mapping = profile_mapping(profile, location->mapping);
    const struct module_segment *code = module_segment_in(first, 0, UINT64_MAX);
    assert_int_equal(location->address, call);
    assert_int_equal(mapping->start, code->elf_vaddr);
    assert_int_equal(mapping->limit, code->elf_vaddr + code->size);
    assert_int_equal(mapping->file_offset, code->file_offset);
    assert_string_equal(profile_string(profile, mapping->build_id), module_build_id(first));
    const struct function *function = profile_function(profile, location->lines[0].function);
    assert_string_equal(profile_string(profile, function->name), "a::b");
    assert_string_equal(profile_string(profile, function->system_name), "_ZN1a1bEi.cold");
}

TEST(a_name_that_is_not_utf8_is_repaired)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc");
    shell("objcopy --redefine-sym outer=a\xffz app");
    assert_string_equal(frames_at("app", call), "a\xef\xbf\xbdz");
}

TEST(symbols_are_shown_as_people_write_them)
{
    static const char *const cases[][2] = {
        {"parse.cold", "parse"},
        {"parse.part.0.isra.0", "parse"},
        {"parse.constprop.0.cold.1", "parse"},
        {"parse.llvm.1234567", "parse"},
        {"parse._omp_fn.0", "parse._omp_fn.0"},
        {"pkg.partition", "pkg.partition"},
        {"_Znot mangled", "_Znot mangled"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
        {"_ZN5words6inventB5cxx11Ej", "words::invent"},
        {"_ZN12_GLOBAL__N_14workEv.isra.0", "(anonymous namespace)::work"},
        {"_ZZNK1A1fEiENKUliE_clEi", "A::f::{lambda#1}::operator()"},
        {"_ZlsIiEvR1AT_", "operator<<"},
        {"_ZltIiEbR1AT_", "operator<"},
        {"_ZNK1AIiEptEv", "A::operator->"},
        {"_ZN1AIXgtLi2ELi1EEE1fEv", "A::f"},
        {"_Znwm", "operator new"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.77", "core::fmt::write"},
        {"_ZN4core3ptr27drop_in_place$LT$a..Foo$GT$17h0123456789abcdefE",
         "core::ptr::drop_in_place<a::Foo>"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"_RNCINvCs1234_7mycrate3runFEmE0B4_", "mycrate::run::{closure#0}"},
    };
    AUTO(arena_deinit) struct arena strings = {0};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct source_frame frame;
        frame_set_symbol(&frame, cases[i][0], &strings);
        assert_string_equal(frame.name, cases[i][1]);
        assert_string_equal(frame.system_name, strcmp(cases[i][0], cases[i][1]) ? cases[i][0] : "");
    }
}
