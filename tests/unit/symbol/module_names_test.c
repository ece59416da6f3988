// A name table must say of every byte of code what the profiler says when it has the symbols.
#include "symbol/module_names.h"

#include <fcntl.h>
#include <string.h>

#include "profile/frames.h"
#include "symbol/module_parts.h"
#include "workshop.h"

struct opened_table {
    struct buf bytes;
    struct names_summary summary;
    struct name_table head;
    struct name_page page;
    size_t page_index;
};

static void opened_table_deinit(struct opened_table *table)
{
    buf_deinit(&table->bytes);
    name_table_deinit(&table->head);
    name_page_deinit(&table->page);
}

static void open_table(const char *file, struct opened_table *table)
{
    AUTO(module_release) struct module *module = NULL;
    struct name_coverage coverage;
    assert_ok(module_open_for_names(open(file, O_RDONLY | O_CLOEXEC), file, &module));
    assert_ok(module_write_names(module, &table->bytes, &table->summary));
    assert_ok(name_table_read_head(table->bytes.data, table->bytes.len, &table->head));
    assert_ok(
        name_table_check(&table->head, table->bytes.data, table->bytes.len, SIZE_MAX, &coverage));
    assert_memory_equal(&coverage, &table->summary.coverage, sizeof coverage);
    assert_string_equal(table->head.build_id, module_build_id(module));
}

// Returns a location that has no lines if the table has no name.
static uint32_t look_up(struct opened_table *table, uint64_t file_offset, struct pyro_profile *into)
{
    uint64_t elf_vaddr;
    size_t index;
    if (!name_table_locate(&table->head, file_offset, &elf_vaddr, &index))
        return 0;
    if (!table->page.ranges.len || index != table->page_index) {
        const struct name_page_place *place = &table->head.pages.items[index];
        name_page_deinit(&table->page);
        assert_ok(name_page_read(table->bytes.data + place->offset, place->len, &table->page));
        table->page_index = index;
    }
    struct source_frames frames;
    return name_page_describe(&table->page, elf_vaddr, &frames)
               ? location_of_frames(into, 0, 0, &frames)
               : 0;
}

static const char *frames_of_call(const char *symbols, const char *binary, uint64_t call)
{
    AUTO(opened_table_deinit) struct opened_table table = {0};
    AUTO(module_release) struct module *module = open_module(binary);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    uint64_t file_offset = 0;
    open_table(symbols, &table);
    assert_ok(profile_create(&profile));
    assert_true(elf_locate(module_elf(module), call, &file_offset));
    return location_text(profile, look_up(&table, file_offset, profile));
}

static void assert_same_frames(const struct pyro_profile *profile, uint32_t live_id,
                               uint32_t late_id)
{
    const struct location *live = profile_location(profile, live_id);
    const struct location *late = profile_location(profile, late_id);
    const char *name = profile_string(
        profile, profile_function(profile, live->lines[live->line_count - 1].function)->name);
    bool is_invented = frame_is_unnamed(name) || !strcmp(name, "_start");
    bool is_same = late->line_count ? late->line_count == live->line_count : is_invented;
    for (size_t i = 0; is_same && i < late->line_count; i++) {
        const struct function *a = profile_function(profile, live->lines[i].function);
        const struct function *b = profile_function(profile, late->lines[i].function);
        is_same = a->name == b->name && a->file == b->file && a->start_line == b->start_line &&
                  live->lines[i].line == late->lines[i].line;
    }
    if (!is_same)
        fail_msg("at %#llx the profiler has \"%s\" and the table \"%s\"",
                 (unsigned long long)live->address, location_text(profile, live_id),
                 location_text(profile, late_id));
}

// Compares every `step`-th byte of the code.
static void assert_table_agrees_with_profiler(const char *file, uint64_t step)
{
    AUTO(opened_table_deinit) struct opened_table table = {0};
    AUTO(module_release) struct module *module = open_module(file);
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    AUTO(vec_deinit) VEC(struct code_address) addresses = {0};
    open_table(file, &table);
    assert_ok(profile_create(&profile));
    const struct name_segment *code = &table.head.segments.items[0];
    for (uint64_t into = 0; into < code->size; into += step)
        assert_true(vec_push(&addresses, (struct code_address){module, code->elf_vaddr + into}));
    AUTO_FREE uint32_t *live = calloc(addresses.len + 1, sizeof *live);
    assert_ok(symbolizer_locate(symbolizer, addresses.items, addresses.len, 0, profile, live));
    for (size_t i = 0; i < addresses.len; i++)
        assert_same_frames(profile, live[i],
                           look_up(&table, code->file_offset + i * step, profile));
    assert_true(table.summary.coverage.with_lines > 0);
}

TEST(a_table_agrees_with_the_profiler_on_every_byte_of_a_cxx_program)
{
    workshop_enter("g++");
    write_file("app.cc", "#include <cstdio>\n#include <map>\n"
                         "int main(int count, char **words) {\n"
                         "  std::map<int, char *> seen;\n"
                         "  for (int i = 0; i < count; i++) seen[*words[i]] = words[i];\n"
                         "  for (auto &pair : seen) std::puts(pair.second);\n"
                         "}\n");
    shell("g++ -O2 -g -Wl,--build-id -o app app.cc");
    assert_table_agrees_with_profiler("app", 1);
}

TEST(a_table_agrees_with_the_profiler_on_stripped_go)
{
    workshop_enter("go");
    write_file("main.go", "package main\nfunc main() { println(1) }\n");
    shell("CGO_ENABLED=0 go build -ldflags='-s -w -B 0x0123456789abcdef' -o app main.go");
    assert_table_agrees_with_profiler("app", 13);
}

TEST(a_debug_file_finds_the_offsets_of_the_binary_that_it_was_split_from)
{
    static const char *const LAYOUTS[] = {
        "-pie -fpie",
        "-no-pie",
        "-Wl,-z,noseparate-code",
        "-no-pie -Wl,-z,separate-code,-z,max-page-size=0x200000",
        "-Wl,--section-start=.init=0x301230",
        "-fuse-ld=gold -Wl,--rosegment",
    };
    workshop_enter("gcc objcopy ld.gold");
    for (size_t i = 0; i < ARRAY_LEN(LAYOUTS); i++) {
        uint64_t call = build_sample(text("gcc -g %s", LAYOUTS[i]));
        assert_string_equal(frames_of_call("app", "app", call), SAMPLE_FRAMES);
        split_sample();
        assert_string_equal(frames_of_call("app.debug", "app", call), SAMPLE_FRAMES);
    }
}

TEST(a_stripped_binary_leads_to_its_debug_file)
{
    workshop_enter("gcc objcopy");
    uint64_t call = build_sample("gcc -g");
    split_sample();
    shell("objcopy --add-gnu-debuglink=app.debug app");
    assert_string_equal(frames_of_call("app", "app", call), SAMPLE_FRAMES);
}

TEST(a_binary_for_another_architecture_gives_its_names_too)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    shell("cp app foreign");
    patch_file("foreign", offsetof(Elf64_Ehdr, e_machine), &(uint16_t){EM_RISCV}, sizeof(uint16_t));
    assert_string_equal(frames_of_call("foreign", "app", call), SAMPLE_FRAMES);
}

TEST(a_file_without_a_build_id_or_without_names_is_refused)
{
    workshop_enter("gcc");
    write_file("empty.c", "void _start(void) { for (;;); }\n");
    shell("gcc -nostdlib -static -Wl,--build-id=none -o anonymous empty.c");
    shell("gcc -nostdlib -static -Wl,--build-id -s -o bare empty.c");
    AUTO(module_release) struct module *anonymous = open_module("anonymous");
    AUTO(module_release) struct module *bare = open_module("bare");
    AUTO(buf_deinit) struct buf table = {0};
    struct names_summary summary;
    assert_error(module_write_names(anonymous, &table, &summary), "-Wl,--build-id");
    assert_error(module_write_names(bare, &table, &summary), "before stripping");
}
