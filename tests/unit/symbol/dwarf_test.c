#include <string.h>

#include "symbol/dwarf/dwarf.h"
#include "symbol/module_parts.h"
#include "workshop.h"

static void assert_sample_has_inlined_frames(const char *compiler_and_flags)
{
    uint64_t call = build_sample(compiler_and_flags);
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
}

TEST(gcc_gives_files_lines_and_inlined_calls)
{
    workshop_enter("gcc");
    assert_sample_has_inlined_frames("gcc -gdwarf-5");
    assert_sample_has_inlined_frames("gcc -gdwarf-4");
    assert_sample_has_inlined_frames("gcc -gdwarf-3");
    assert_sample_has_inlined_frames("gcc -gdwarf-2 -Wa,--gdwarf-2");
    assert_sample_has_inlined_frames("gcc -gdwarf-5 -gdwarf64");
    assert_sample_has_inlined_frames("gcc -g -flto -rdynamic"); // its units refer to each other
}

TEST(clang_gives_them_without_aranges)
{
    workshop_enter("clang");
    assert_sample_has_inlined_frames("clang -gline-tables-only");
    uint64_t call = build_sample("clang -gdwarf-5");
    shell("objcopy --remove-section .debug_aranges app");
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
}

TEST(dwarf_names_a_function_that_has_no_symbol)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    shell("objcopy --strip-symbol outer app");
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
}

static void assert_reads_compressed(const char *method)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    if (*shell("objcopy --compress-debug-sections=%s app 2>/dev/null || echo no", method))
        skip();
    shell("readelf -SWt app | grep -E 'COMPRESSED|zdebug'");
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
}

TEST(sections_compressed_with_zlib_are_read)
{
    assert_reads_compressed("zlib");
    assert_reads_compressed("zlib-gnu");
}

TEST(sections_compressed_with_zstd_are_read)
{
    assert_reads_compressed("zstd");
}

static void assert_cxx_names_are_qualified(const char *compiler)
{
    workshop_enter(compiler);
    write_file("a.cc", "volatile int sink; __attribute__((noinline)) void mark() { sink = 1; }\n"
                       "namespace shop { namespace { void pay(int) { mark(); sink = 2; } }\n"
                       "template <class T> struct Cart { void add(T t) { pay(t); sink = 3; } };\n"
                       "__attribute__((noinline)) void outer(long n) { Cart<long>().add(n); } }\n"
                       "int main(int n, char **) { shop::outer(n); }\n");
    shell("%s -O2 -g a.cc -o app", compiler);
    assert_string_equal(frames_at("app", call_to_mark("app", ".*outer.*")),
                        "shop::outer a.cc:4 > shop::Cart::add a.cc:3 > "
                        "shop::(anonymous namespace)::pay a.cc:2");
}

TEST(inlined_cxx_from_gcc_has_qualified_names)
{
    assert_cxx_names_are_qualified("g++");
}

TEST(inlined_cxx_from_clang_has_qualified_names)
{
    assert_cxx_names_are_qualified("clang++");
}

TEST(inlined_rust_has_qualified_names_in_both_manglings)
{
    workshop_enter("rustc");
    write_file("shop.rs",
               "#[inline(never)] fn mark() -> usize { std::env::args().count() }\n"
               "mod till { #[inline(always)] pub fn pay<T>(_: T) -> usize { crate::mark() + 1 } }\n"
               "#[inline(never)] fn outer() -> usize { till::pay(1u8) * 3 }\n"
               "fn main() { std::process::exit(outer() as i32) }\n");
    for (size_t i = 0; i < 2; i++) {
        shell("rustc -O -g %s shop.rs -o app", i ? "-C symbol-mangling-version=v0" : "");
        assert_string_equal(frames_at("app", call_to_mark("app", ".*4shop5outer.*")),
                            "shop::outer shop.rs:3 > shop::till::pay shop.rs:2");
    }
}

// Several units, and enough addresses for many requests.
TEST(lines_agree_with_llvm_symbolizer_across_a_program)
{
    workshop_enter("gcc llvm-symbolizer");
    write_file("unit.c", "extern volatile int sink;\n"
                         "static inline int step(int n) { return n % 7 ? sink * n : sink++; }\n"
                         "static inline int twice(int n) { return step(n) + step(n + 3); }\n"
                         "int NAME(int n) {\n"
                         "    while (n < sink) { int more = twice(n); n += more; }\n"
                         "    return n; }\n");
    shell("for i in $(seq 12); do gcc -O2 -g -fPIC -c -DNAME=f$i unit.c -o $i.o; done &&"
          "gcc -shared -nostdlib *.o -o app");
    const char *listed = shell("objdump -d -j .text --no-show-raw-insn app | grep -vE 'nop|xchg' |"
                               "sed -n 's/^ *\\([0-9a-f]*\\):.*/0x\\1/p' | tee addresses");
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(vec_deinit) VEC(struct code_address) addresses = {0};
    for (char *at = (char *)listed; *at;)
        assert_true(vec_push(&addresses, (struct code_address){module, strtoull(at, &at, 16)}));
    assert_true(addresses.len > 256);

    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    AUTO_FREE uint32_t *ids = calloc(addresses.len + 1, sizeof *ids);
    assert_ok(symbolizer_locate(symbolizer, addresses.items, addresses.len, 0, profile, ids));
    char *expected =
        (char *)shell("llvm-symbolizer -s -e app < addresses | awk -v RS= -F '\\n' '{"
                      "  for (i = NF - 1; i > 0; i -= 2) {"
                      "    sub(/:[0-9]+$/, \"\", $(i + 1));"
                      "    printf \"%%s %%s%%s\", $i, $(i + 1), (i > 1 ? \" > \" : \"\\n\") } }'");
    for (size_t i = 0; i < addresses.len; i++)
        assert_string_equal(location_text(profile, ids[i]), strsep(&expected, "\n"));
}

TEST(damaged_dwarf_costs_lines_but_not_names)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    AUTO(module_release) struct module *intact = open_module("app");
    const char *const names[] = {"info", "abbrev", "line", "aranges", "str"};
    unsigned seed = 1;
    for (size_t round = 0; round < 4 * ARRAY_LEN(names); round++) {
        const Elf64_Shdr *section =
            elf_find_debug_section(module_elf(intact), names[round % ARRAY_LEN(names)]);
        shell("cp app damaged");
        for (size_t i = 0; i < 12; i++) {
            uint8_t junk = (uint8_t)rand_r(&seed);
            patch_file("damaged", section->sh_offset + rand_r(&seed) % section->sh_size, &junk, 1);
        }
        assert_memory_equal(frames_at("damaged", call), "outer", 5);
    }
}

TEST(a_section_that_claims_to_be_huge_costs_only_lines)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g -gz=zlib");
    AUTO(module_release) struct module *intact = open_module("app");
    shell("cp app damaged");
    uint64_t header = elf_find_debug_section(module_elf(intact), "info")->sh_offset;
    patch_file("damaged", header + offsetof(Elf64_Chdr, ch_size), &(uint64_t){8ULL << 30}, 8);
    assert_string_equal(frames_at("damaged", call), "outer");
}

TEST(any_cap_on_memory_is_kept_and_a_larger_one_gives_more)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g -gz=zlib");
    AUTO(module_release) struct module *module = open_module("app");
    struct source_frames frames;
    for (size_t cap = 0; cap < 32 << 10; cap += 64) {
        AUTO(dwarf_release) struct dwarf *unused = dwarf_open(module_elf(module), NULL, cap);
        AUTO(dwarf_release) struct dwarf *dwarf = dwarf_open(module_elf(module), NULL, cap);
        AUTO(arena_deinit) struct arena strings = {0};
        frames.count = 0;
        dwarf_describe(dwarf, call, &strings, &frames);
        assert_in_range(dwarf_rest(dwarf) - dwarf_rest(unused), 0, cap);
        assert_true(cap || !frames.count);
    }
    assert_int_equal(frames.count, 3);
}
