// fork, exec, descriptors and sandboxes. See stress.h.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "stress.h"

BURNER(in_parent)
BURNER(in_child)

static void fork_and_work(void)
{
    pid_t child = fork();
    if (!child) {
        free(malloc(1 << 20));
        in_child(3);
        _exit(7);
    }
    expect_exit(child, 7);
}

static void *forker(void *unused)
{
    for (int i = 0; i < 6 * scale; i++) {
        in_parent(5);
        free(malloc(1 << 20));
        fork_and_work();
    }
    return unused;
}

static void fork_from_threads(void)
{
    on_threads(3, forker);
}

// Copying these page tables takes several ticks.
static void fork_large_heap(void)
{
    size_t size = (size_t)(scale > 1 ? 1024 : 192) << 20;
    char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(heap != MAP_FAILED);
    madvise(heap, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        heap[at] = 1;
    for (int i = 0; i < 3 + scale; i++) {
        in_parent(15);
        fork_and_work();
    }
}

static void *spawner(void *unused)
{
    char *command[] = {"/bin/sh", "-c", "exit 7", NULL};
    for (int i = 0; i < 3 * scale; i++) {
        in_parent(10);
        pid_t child = vfork();
        if (!child) {
            execv(command[0], command);
            _exit(1);
        }
        expect_exit(child, 7);
        CHECK(!posix_spawn(&child, command[0], NULL, NULL, command, environ));
        expect_exit(child, 7);
        CHECK(system("exit 7") == 7 << 8);
    }
    return unused;
}

static void spawn(void)
{
    on_threads(2, spawner);
}

static int is_loaded;

static void *load_forking_plugin(void *unused)
{
    for (int i = 0; i < 20 * scale; i++) {
        void *plugin = dlopen(arguments[2], RTLD_NOW);
        CHECK(plugin && !dlclose(plugin));
    }
    ADD(is_loaded, 1);
    return unused;
}

static void fork_in_constructor(void)
{
    pthread_t loader = start_thread(load_forking_plugin, NULL);
    while (!LOAD(is_loaded)) {
        in_parent(1);
#ifdef LINKED
        pyro_profiler_destroy(new_profiler());
#endif
    }
    join(loader);
    in_parent(60);
}

static sem_t is_listing, has_forked;

static int wait_for_fork(struct dl_phdr_info *module, size_t size, void *unused)
{
    sem_post(&is_listing);
    // The fork may wait for the profiler's thread, and that for us.
    sem_timedwait(&has_forked, &(struct timespec){time(NULL) + 2});
    return 1;
}

static void *list_modules(void *unused)
{
    dl_iterate_phdr(wait_for_fork, NULL);
    return unused;
}

// The child inherits the loader's list locked. It has no use for that list, and nor may we.
static void fork_while_listing(void)
{
    sem_init(&is_listing, 0, 0);
    sem_init(&has_forked, 0, 0);
    pthread_t lister = start_thread(list_modules, NULL);
    sem_wait(&is_listing);
    pid_t child = fork();
    if (!child) {
        in_child(150); // longer than the profiler's thread sleeps
        fork_and_work();
        _exit(7);
    }
    sem_post(&has_forked);
    join(lister);
    in_parent(60);
    expect_exit(child, 7);
}

static int after_exec(int descriptors)
{
    burn(10); // a timer that had survived would fire
    sigset_t pending, blocked;
    CHECK(!sigpending(&pending) && !sigprocmask(SIG_BLOCK, NULL, &blocked));
    for (int number = 1; number < 32; number++)
        CHECK(!sigismember(&pending, number) &&
              sigismember(&blocked, number) == (number == SIGHUP));
    stack_t stack;
    CHECK(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE);
    CHECK(signal(SIGURG, SIG_DFL) == SIG_DFL);
    CHECK(count_lines("/proc/self/timers", "notify:") == 0);
    CHECK(count_lines("/proc/self/maps", "perf_event") == 0);
    CHECK(count_entries("/proc/self/fd") == descriptors);
    return 7;
}

static void *burn_for_ever(void *unused)
{
    for (;;)
        burn(1);
    return unused;
}

// The last argument is an unsanitized build of this program, run with no library preloaded.
static void exec(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGHUP);
    sigprocmask(SIG_SETMASK, &only, NULL);
    for (int i = 0; i < 6 * scale; i++) {
        in_parent(10);
        pid_t child = fork();
        if (!child) {
            start_thread(burn_for_ever, NULL);
            in_child(2 + i % 5);
            execle(arguments[3], "stress", "after_exec", NULL, (char *[]){NULL});
            _exit(1);
        }
        expect_exit(child, 7);
    }
}

// As a daemon does. Its next files get the numbers that were ours, and must stay as it left them.
static void close_descriptors(void)
{
    for (int i = 0; i < 6 * scale; i++) {
        for (int fd = 3; fd < 256; fd++)
            close(fd);
        int files[8];
        for (int j = 0; j < 8; j++)
            CHECK((files[j] = memfd_create("own", 0)) >= 0);
        in_parent(25);
        for (int j = 0; j < 8; j++)
            CHECK(lseek(files[j], 0, SEEK_END) == 0);
    }
}

static void deny(unsigned number)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
}

static void deny_perf_events(void)
{
    deny(SYS_perf_event_open);
}

static void deny_memory_reads(void)
{
    deny(SYS_process_vm_readv);
}

NAMED void *sandboxed(void *unused)
{
    in_parent(100 * scale);
    __asm__ volatile("");
    return unused;
}

static void work_in_sandbox(void)
{
    on_threads(1, sandboxed);
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "after_exec"))
        return after_exec(4); // the standard three, and the one that counts them
    static const struct scenario scenarios[] = {
        {"fork_from_threads", fork_from_threads},
        {"fork_large_heap", fork_large_heap},
        {"spawn", spawn},
        {"fork_in_constructor", fork_in_constructor},
        {"fork_while_listing", fork_while_listing},
        {"exec", exec},
        {"close_descriptors", close_descriptors},
        {"no_perf_events", work_in_sandbox, deny_perf_events},
        {"no_memory_reads", work_in_sandbox, deny_memory_reads},
        {0},
    };
    return run_scenario(scenarios, argv);
}
