#include "workshop.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "support/symbol_child.h"

static char folder[PATH_MAX], first_folder[PATH_MAX];
static struct arena texts;
static struct buf logged;

static const char *format_text(const char *format, va_list args) PRINTF_LIKE(1, 0);
static const char *format_text(const char *format, va_list args)
{
    AUTO_FREE char *formatted = NULL;
    assert_true(vasprintf(&formatted, format, args) >= 0);
    return arena_strdup(&texts, formatted);
}

const char *text(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *formatted = format_text(format, args);
    va_end(args);
    return formatted;
}

const char *shell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *command = format_text(format, args);
    va_end(args);
    FILE *pipe = popen(command, "re");
    assert_non_null(pipe);
    AUTO(buf_deinit) struct buf output = {0};
    assert_ok(fd_read_all(fileno(pipe), SIZE_MAX / 4, &output));
    if (pclose(pipe))
        fail_msg("failed: %s", command);
    output.len -= output.len && output.data[output.len - 1] == '\n';
    return arena_strdup(&texts, buf_str(&output));
}

void workshop_leave(void)
{
    if (*folder && !chdir(first_folder))
        shell("rm -rf '%s'", folder);
    *folder = '\0';
}

void workshop_enter(const char *programs)
{
    if (!*first_folder) {
        assert_non_null(getcwd(first_folder, sizeof first_folder));
        atexit(workshop_leave);
    }
    workshop_leave();
    arena_deinit(&texts);
    buf_deinit(&logged);
    unsetenv("DEBUGINFOD_URLS");
    const char *missing = shell(
        "for p in nm objdump objcopy %s; do command -v $p >/dev/null || echo $p; done", programs);
    if (*missing) {
        print_message("needs %s\n", missing);
        skip();
    }
    assert_non_null(realpath(shell("mktemp -d"), folder));
    assert_int_equal(chdir(folder), 0);
}

void write_file(const char *path, const char *content)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_ok(fd_write_all(fd, content, strlen(content)));
}

uint64_t build_sample(const char *compiler_and_flags)
{
    write_file(
        "sample.c",
        "volatile int sink; __attribute__((noinline)) void mark(void) { sink++; }\n"
        "static inline void inner(void) { mark(); sink += 2; }\n"
        "static inline void middle(void) { inner(); sink += 3; }\n"
        "__attribute__((noinline)) void outer(void) { middle(); sink += 4; }\n"
        "__attribute__((noinline)) static void hidden(void) { mark(); sink += 5; }\n"
        "int puts(const char *); int main(void) { outer(); hidden(); return !puts(\"\"); }\n");
    shell("%s -O2 -Wl,--build-id sample.c -o app", compiler_and_flags);
    return call_to_mark("app", "outer");
}

void split_sample(void)
{
    shell("objcopy --only-keep-debug app app.debug && objcopy --strip-all app");
}

static uint64_t parse_address(const char *hex)
{
    uint64_t address = strtoull(hex, NULL, 16);
    assert_true(address);
    return address;
}

uint64_t address_of(const char *file, const char *symbol)
{
    return parse_address(shell("nm %s | awk '$3 ~ /^%s$/'", file, symbol));
}

uint64_t call_to_mark(const char *file, const char *symbol)
{
    return parse_address(
        shell("objdump %s --disassemble=\"$(nm %s | awk '$3 ~ /^%s$/ {print $3}')\""
              " | grep -E '(call|bl).*mark[^+]*>$'",
              file, file, symbol));
}

const char *build_id_path(const char *root, const char *file)
{
    const char *id = shell("readelf -n %s 2>/dev/null | awk '/Build ID/ {print $3}'", file);
    const char *parent = text("%s/usr/lib/debug/.build-id/%.2s", root, id);
    assert_ok(dir_create(parent, 0755));
    return text("%s/%s.debug", parent, id + 2);
}

struct module *open_module(const char *file)
{
    struct module *module;
    const char *path = *file == '/' ? file : text("%s/%s", folder, file);
    assert_ok(module_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, &module));
    return module;
}

struct module *open_module_in(const char *root, const char *path)
{
    AUTO_CLOSE int root_fd = open(root, O_PATH | O_CLOEXEC);
    struct module *module;
    assert_ok(module_open(open(text("%s%s", root, path), O_RDONLY), path, root_fd, &module));
    return module;
}

static void keep_line(void *context, enum log_level level, const char *line)
{
    (void)context, (void)level;
    buf_printf(&logged, "%s\n", line);
}

const char *warnings(void)
{
    return buf_str(&logged);
}

struct symbolizer *new_symbolizer(int64_t search_interval_ns)
{
    static const struct log log = {LOG_LEVEL_WARN, keep_line};
    struct symbolizer_options options = {.log = &log, .search_interval_ns = search_interval_ns};
    struct symbolizer *symbolizer;
    assert_ok(symbolizer_create(&options, &symbolizer));
    return symbolizer;
}

const char *location_text(const struct pyro_profile *profile, uint32_t id)
{
    const struct location *location = profile_location(profile, id);
    AUTO(buf_deinit) struct buf shown = {0};
    for (size_t i = location->line_count; i-- > 0;) {
        const struct function *function = profile_function(profile, location->lines[i].function);
        buf_puts(&shown, profile_string(profile, function->name));
        if (function->file)
            buf_printf(&shown, " %s:%u", path_basename(profile_string(profile, function->file)),
                       location->lines[i].line);
        buf_puts(&shown, i ? " > " : "");
    }
    return arena_strdup(&texts, buf_str(&shown));
}

const char *frames_by(struct symbolizer *symbolizer, struct module *module, uint64_t address,
                      int64_t deadline_ns)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    uint32_t id;
    assert_ok(symbolizer_locate(symbolizer, &(struct code_address){module, address}, 1, deadline_ns,
                                profile, &id));
    return location_text(profile, id);
}

const char *frames_in(struct module *module, uint64_t address)
{
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    return frames_by(symbolizer, module, address, 0);
}

const char *frames_at(const char *file, uint64_t address)
{
    AUTO(module_release) struct module *module = open_module(file);
    return frames_in(module, address);
}

void patch_file(const char *file, uint64_t offset, const void *bytes, size_t len)
{
    AUTO_CLOSE int fd = open(file, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, bytes, len, (off_t)offset), len);
}

void remove_section_headers(const char *file)
{
    patch_file(file, offsetof(Elf64_Ehdr, e_shoff), &(Elf64_Off){0}, sizeof(Elf64_Off));
    patch_file(file, offsetof(Elf64_Ehdr, e_shnum), &(Elf64_Half){0}, sizeof(Elf64_Half));
}
