#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "symbol/protocol.h"
#include "workshop.h"

extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

// No file is known to make the real child fail. So if the current folder has one of these marks,
// a stand-in takes its place, which calls everything "from_symbols" until it meets its fault.
#define FAILS_TO_START "fails-to-start"
#define CRASHES_ON_SYMBOLS "crashes-on-symbols"
#define CRASHES_ON_DWARF "crashes-on-dwarf"
#define HANGS_ON_DWARF "hangs-on-dwarf"
#define BABBLES_ON_DWARF "babbles-on-dwarf"

static bool marked(const char *mark)
{
    return !access(mark, F_OK);
}

__attribute__((constructor(101))) static void stand_in_if_marked(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], CHILD_COMMAND) != 0 || !marked("stand-in"))
        return;
    if (!marked(FAILS_TO_START))
        send(0, CHILD_GREETING, strlen(CHILD_GREETING), 0);
    struct request request;
    int fds[FILE_COUNT];
    while (!marked(FAILS_TO_START) && request_receive(0, &request, fds)) {
        bool is_dwarf = request.detail == DETAIL_DWARF;
        if (marked(is_dwarf ? CRASHES_ON_DWARF : CRASHES_ON_SYMBOLS))
            break;
        if (is_dwarf && marked(HANGS_ON_DWARF))
            continue;
        struct buf reply = {0};
        answer_write(&reply, &(struct source_frames){1, {{"from_symbols", "", ""}}});
        send(0, reply.data, is_dwarf && marked(BABBLES_ON_DWARF) ? 5 : reply.len, 0);
    }
    _exit(1);
}

static uint64_t build_for_stand_in(const char *mark)
{
    workshop_enter("gcc");
    shell("touch stand-in %s", mark);
    return build_sample("gcc -g");
}

// Returns the pid of our only child besides the shell, or 0.
static pid_t find_child(void)
{
    return (pid_t)strtol(shell("grep -l '^PPid:.%d$' /proc/[0-9]*/status 2>/dev/null |"
                               "cut -d/ -f3 | grep -vx $$ || true",
                               getpid()),
                         NULL, 10);
}

static const char *status_of(pid_t pid, const char *field)
{
    return shell("awk '/^%s:/ {print $2}' /proc/%d/status", field, pid);
}

static size_t count_lines(const char *lines)
{
    size_t count = 0;
    for (; *lines; lines++)
        count += *lines == '\n';
    return count;
}

TEST(the_child_holds_no_privilege_and_nothing_of_ours)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    AUTO_CLOSE int inheritable = open("sample.c", O_RDONLY);
    assert_true(inheritable >= 0);
    setenv("PYROMETER_AUTH_TOKEN", "secret", 1);
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    assert_string_equal(frames_by(symbolizer, module, call, 0), SAMPLE_FRAMES);
    pid_t child = find_child();
    assert_int_equal(getsid(child), child);
    assert_string_equal(status_of(child, "NoNewPrivs"), "1");
    assert_string_equal(status_of(child, "CapPrm"), "0000000000000000");
    if (!__sanitizer_print_stack_trace) {
        assert_string_equal(status_of(child, "Seccomp"), "2");
        shell("grep -E 'Max data size +[0-9]+ ' /proc/%d/limits", child);
    }
    if (!geteuid() && *shell("awk '$3 > 65534' /proc/self/uid_map"))
        assert_string_equal(status_of(child, "Uid"), "65534");
    // Only those who may trace any process can look further.
    const char *insides =
        shell("(ls -l /proc/%d/fd; cat /proc/%d/environ) 2>&1 || true", child, child);
    assert_null(strstr(insides, "sample.c"));
    assert_null(strstr(insides, "secret"));
}

TEST(a_killed_child_is_replaced_and_known_addresses_need_none)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc -g");
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    assert_string_equal(frames_by(symbolizer, module, call, 0), SAMPLE_FRAMES);
    pid_t child = find_child();
    assert_true(child > 0 && !kill(child, SIGKILL));
    shell("cp app copy");
    AUTO(module_release) struct module *copy = open_module("copy");
    assert_string_equal(frames_by(symbolizer, copy, call, 0), SAMPLE_FRAMES);
    assert_int_equal(find_child(), child); // not even reaped
    assert_string_equal(frames_by(symbolizer, module, call_to_mark("app", "hidden"), 0),
                        "hidden sample.c:5");
    assert_string_equal(warnings(), "");
}

TEST(the_cache_forgets_the_binary_that_was_used_longest_ago)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc");
    shell("cp app other && echo >> other");
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(module_release) struct module *other = open_module("other");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = NULL;
    assert_ok(symbolizer_create(&(struct symbolizer_options){.cached_modules = 1}, &symbolizer));
    assert_string_equal(frames_by(symbolizer, module, call, 0), "outer");
    assert_string_equal(frames_by(symbolizer, other, call, 0), "outer");
    shell("touch stand-in");
    pid_t child = find_child();
    assert_true(child > 0 && !kill(child, SIGKILL));
    assert_string_equal(frames_by(symbolizer, other, call, 0), "outer");
    assert_string_equal(frames_by(symbolizer, module, call, 0), "from_symbols");
}

static void assert_survives(const char *mark, const char *name_start, const char *warning)
{
    uint64_t call = build_for_stand_in(mark);
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    for (uint64_t i = 0; i < 3; i++)
        assert_memory_equal(frames_by(symbolizer, module, call + i, 0), name_start,
                            strlen(name_start));
    assert_non_null(strstr(warnings(), warning));
    assert_int_equal(count_lines(warnings()), 1);
}

TEST(a_crash_in_dwarf_leaves_the_symbols)
{
    assert_survives(CRASHES_ON_DWARF, "from_symbols", "no lines");
}

TEST(a_malformed_reply_counts_as_a_crash)
{
    assert_survives(BABBLES_ON_DWARF, "from_symbols", "no lines");
}

TEST(a_crash_in_symbols_leaves_module_and_offset)
{
    assert_survives(CRASHES_ON_SYMBOLS, "app+0x", "no names");
}

TEST(a_child_that_cannot_start_is_reported_once)
{
    assert_survives(FAILS_TO_START, "app+0x", "starting the reader of symbols");
}

TEST(a_hang_in_dwarf_ends_at_the_deadline_and_is_not_repeated)
{
    uint64_t call = build_for_stand_in(HANGS_ON_DWARF);
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    assert_string_equal(frames_by(symbolizer, module, call, clock_monotonic_ns() + 2 * NS_PER_SEC),
                        "from_symbols");
    assert_string_equal(frames_by(symbolizer, module, call, clock_monotonic_ns() + 2 * NS_PER_SEC),
                        "from_symbols");
    assert_non_null(strstr(warnings(), "took too long"));
    assert_string_equal(frames_by(symbolizer, module, call + 1, 0), "from_symbols");
    assert_int_equal(count_lines(warnings()), 1);
}

struct lookup {
    struct symbolizer *symbolizer;
    struct module *module;
    uint64_t address;
};

static void *look_up(void *context)
{
    const struct lookup *lookup = context;
    return (void *)frames_by(lookup->symbolizer, lookup->module, lookup->address, 0);
}

TEST(the_child_outlives_the_thread_that_started_it_but_not_the_symbolizer)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc");
    AUTO(module_release) struct module *module = open_module("app");
    struct symbolizer *symbolizer = new_symbolizer(0);
    pthread_t thread;
    assert_false(
        pthread_create(&thread, NULL, look_up, &(struct lookup){symbolizer, module, call}) ||
        pthread_join(thread, NULL));
    pid_t child = find_child();
    assert_string_equal(frames_by(symbolizer, module, call + 1, 0), "outer");
    assert_int_equal(find_child(), child);
    symbolizer_destroy(symbolizer);
    assert_int_equal(find_child(), 0);
}

TEST(the_child_ends_when_its_parent_is_killed)
{
    workshop_enter("gcc");
    uint64_t call = build_sample("gcc");
    AUTO(module_release) struct module *module = open_module("app");
    pid_t parent = fork();
    if (!parent) {
        frames_by(new_symbolizer(0), module, call, 0);
        shell("echo %d > child", find_child());
        raise(SIGSTOP);
        _exit(1);
    }
    assert_int_equal(waitpid(parent, NULL, WUNTRACED), parent);
    AUTO_CLOSE int child = (int)syscall(SYS_pidfd_open, strtol(shell("cat child"), NULL, 10), 0);
    kill(parent, SIGKILL);
    waitpid(parent, NULL, 0);
    assert_true(child >= 0);
    assert_int_equal(poll(&(struct pollfd){.fd = child, .events = POLLIN}, 1, 60000), 1);
}

TEST(the_child_starts_without_proc)
{
    enum {
        NAMED,
        UNNAMED,
        CANNOT_HIDE
    };
    workshop_enter("gcc");
    if (__sanitizer_print_stack_trace) // sanitizers need /proc themselves
        skip();
    uint64_t call = build_sample("gcc -g");
    struct module *module = open_module("app");
    workshop_leave(); // this program may have been started by a relative path
    pid_t parent = fork();
    if (!parent) {
        if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
            mount("none", "/proc", "tmpfs", 0, NULL))
            _exit(CANNOT_HIDE);
        _exit(strcmp(frames_in(module, call), SAMPLE_FRAMES) ? UNNAMED : NAMED);
    }
    module_unref(module);
    int status;
    assert_int_equal(waitpid(parent, &status, 0), parent);
    if (WEXITSTATUS(status) == CANNOT_HIDE)
        skip();
    assert_int_equal(status, 0);
}
