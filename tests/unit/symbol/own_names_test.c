#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include "symbol/module_parts.h"
#include "symbol/own_names.h"
#include "workshop.h"

static struct module *keep(const char *file)
{
    return own_names_keep(open_module(file));
}

// Returns a profile of one sample with one frame, resolved, or NULL. It asserts nothing, so that
// any thread or process may call it.
static struct pyro_profile *resolved(const struct module *module, uint64_t address)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    AUTO(error_release) struct pyro_error *error = profile_create(&profile);
    if (error)
        return NULL;
    profile_add_type(profile, "samples", "count");
    const struct module_segment *code = module_segment_at(module, address);
    struct mapping mapping = {code->elf_vaddr, code->elf_vaddr + code->size, code->file_offset};
    mapping.file = profile_add_string(profile, module_path(module));
    mapping.build_id = profile_add_string(profile, module_build_id(module));
    uint32_t location =
        profile_add_location(profile, profile_add_mapping(profile, mapping), address, NULL, 0);
    profile_add_sample(profile, profile_add_stack(profile, &location, 1), 0, &(int64_t){1});
    error = own_names_resolve(profile);
    return error ? NULL : TAKE(profile);
}

static uint32_t only_location(const struct pyro_profile *profile)
{
    size_t depth;
    return *profile_stack(profile, profile_sample(profile, 0)->stack, &depth);
}

static const char *own_frames(const struct module *module, uint64_t address)
{
    AUTO(profile_release) struct pyro_profile *profile = resolved(module, address);
    assert_non_null(profile);
    return location_text(profile, only_location(profile));
}

TEST(the_library_and_the_child_agree_on_every_part_of_a_program)
{
    workshop_enter("gcc");
    const char *const changes[] = {
        "true",
        "objcopy --compress-debug-sections=zlib app",
        "objcopy --strip-all app",
        "objcopy --only-keep-debug app x.debug && objcopy -S --add-gnu-debuglink=x.debug app",
    };
    for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
        uint64_t call = build_sample("gcc -g");
        shell("%s && mv app app%zu", changes[i], i);
        struct module *module = keep(text("app%zu", i));
        AUTO(symbolizer_release) struct symbolizer *child = new_symbolizer(0);
        const struct module_segment *code = module_segment_at(module, call);
        for (uint64_t at = code->elf_vaddr; at < code->elf_vaddr + code->size; at += 5)
            assert_string_equal(own_frames(module, at), frames_by(child, module, at, 0));
        if (i != 2)
            assert_string_equal(own_frames(module, call), SAMPLE_FRAMES);
    }
}

TEST(the_library_names_the_vdso_and_keeps_it_once)
{
    workshop_enter("");
    struct module *first, *second;
    struct pyro_error *missing = module_open_vdso(&first);
    pyro_error_destroy(missing);
    if (missing)
        skip();
    assert_ok(module_open_vdso(&second));
    struct module *vdso = own_names_keep(first);
    assert_ptr_equal(own_names_keep(second), vdso);
    const struct module_segment *code = module_segment_in(vdso, 0, UINT64_MAX);
    bool found = false;
    for (uint64_t at = code->elf_vaddr; !found && at < code->elf_vaddr + code->size; at += 16)
        found = strstr(own_frames(vdso, at), "clock_gettime");
    assert_true(found);
}

static int note_libc(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    *(const char **)path = info->dlpi_name;
    return strstr(info->dlpi_name, "/libc.so.6") != NULL;
}

TEST(a_system_librarys_debug_file_gives_the_library_symbols_but_no_lines)
{
    workshop_enter("readelf");
    const char *libc;
    if (!dl_iterate_phdr(note_libc, &libc))
        skip();
    struct module *module = keep(libc);
    const char *id = module_build_id(module);
    const char *debug = text("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
    if (access(debug, R_OK))
        skip();
    assert_string_equal(own_frames(module, address_of(debug, "_int_malloc")), "_int_malloc");
}

TEST(a_kept_file_keeps_its_names_when_another_takes_its_path)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    struct module *first = keep("app");
    assert_ptr_equal(keep("app"), first);
    shell("rm app");
    build_sample("gcc -g -Dmiddle=other");
    struct module *second = keep("app");
    shell("rm app");
    assert_string_equal(own_frames(first, call), SAMPLE_FRAMES);
    assert_non_null(strstr(own_frames(second, call), "> other "));
}

TEST(a_kept_file_that_is_cut_short_leaves_the_symbols_that_were_read)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g"), hidden = address_of("app", "hidden");
    struct module *module = keep("app");
    assert_string_equal(own_frames(module, call), SAMPLE_FRAMES);
    assert_int_equal(truncate("app", 100), 0);
    assert_string_equal(own_frames(module, call), SAMPLE_FRAMES);
    assert_string_equal(own_frames(module, hidden), "hidden");
}

// As a daemon does, which closes every descriptor and then opens its own.
static int take_descriptor(const struct elf_file *elf, const char *file)
{
    AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC);
    assert_int_equal(dup3(fd, elf->fd, O_CLOEXEC), elf->fd);
    return elf->fd;
}

TEST(a_descriptor_that_the_program_took_over_is_neither_read_nor_closed)
{
    workshop_enter("gcc");
    build_sample("gcc -g -Dmiddle=impostor");
    shell("mv app theirs");
    uint64_t call = build_sample("gcc -g");
    struct module *kept = keep("app"), *passing = open_module("app");
    AUTO_CLOSE int first = take_descriptor(module_elf(kept), "theirs");
    AUTO_CLOSE int second = take_descriptor(module_elf(passing), "theirs");
    assert_string_equal(own_frames(kept, call), SAMPLE_FRAMES);
    assert_false(module_read_code(passing, call, &(char){0}, 1));
    module_unref(passing);
    assert_true(fcntl(first, F_GETFD) >= 0 && fcntl(second, F_GETFD) >= 0);
}

TEST(without_its_descriptor_a_replaced_file_gives_no_names)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    struct module *module = keep("app");
    shell("mv app former");
    build_sample("gcc -g -Dmiddle=impostor");
    AUTO_CLOSE int theirs = take_descriptor(module_elf(module), "app");
    assert_string_equal(own_frames(module, call), text("app+0x%" PRIx64, call));
    assert_true(fcntl(theirs, F_GETFD) >= 0);
}

struct naming {
    const struct module *module;
    uint64_t address;
    atomic_bool stop;
    atomic_uint rounds, inlined;
};

static size_t frame_count(const struct module *module, uint64_t address)
{
    AUTO(profile_release) struct pyro_profile *profile = resolved(module, address);
    return profile ? profile_location(profile, only_location(profile))->line_count : 0;
}

static void *name_until_stopped(void *argument)
{
    struct naming *naming = argument;
    do {
        naming->inlined += frame_count(naming->module, naming->address) == 3;
        naming->rounds++;
    } while (!naming->stop);
    return NULL;
}

TEST(a_child_forked_while_another_thread_names_can_name)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); // a child can inherit the locks of their allocators
#endif
    workshop_enter("gcc");
    struct naming naming = {.address = build_sample("gcc -g")};
    naming.module = keep("app");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, name_until_stopped, &naming), 0);
    int failures = 0;
    for (int i = 0, status; i < 200 && !failures; i++) {
        pid_t child = fork();
        if (!child) {
            alarm(60);
            _exit(frame_count(naming.module, naming.address) != 3);
        }
        failures += waitpid(child, &status, 0) != child || status;
    }
    naming.stop = true;
    pthread_join(thread, NULL);
    assert_int_equal(failures, 0);
    assert_int_equal(naming.inlined, naming.rounds);
}

TEST(a_thread_with_a_small_stack_can_name_a_long_symbol)
{
    workshop_enter("gcc");
    char symbol[1000] = "_Z1f";
    memset(symbol + 4, 'P', 900);
    symbol[904] = 'i';
    struct naming naming = {.address = build_sample("gcc -g"), .stop = true};
    shell("objcopy --redefine-sym outer=%s app", symbol);
    naming.module = keep("app");
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, MAX(PTHREAD_STACK_MIN, 32 << 10));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &small, name_until_stopped, &naming), 0);
    pthread_join(thread, NULL);
    assert_int_equal(naming.inlined, 1);
    assert_memory_equal(own_frames(naming.module, naming.address), "f sample.c", 10);
}
