// Workloads whose stacks and costs are known: workloads NAME MILLISECONDS [NUMBER].
// Each runs until it has used that much CPU time.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

// Keeps a function whole and under its own name, and its last call from becoming a jump.
#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static long milliseconds, number;

static long used_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FRAME void spin(long rounds)
{
    for (uint64_t state = 1; rounds > 0; rounds--) {
        state = state * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

FRAME void burn(void)
{
    for (long end = used_ms() + milliseconds; used_ms() < end;)
        spin(500000);
}

#define SHARE(name, parts)                                                                         \
    FRAME void name(long rounds)                                                                   \
    {                                                                                              \
        spin(rounds *(parts));                                                                     \
        NO_TAIL_CALL();                                                                            \
    }
SHARE(one_part, 1)
SHARE(two_parts, 2)
SHARE(four_parts, 4)

FRAME void shares(void)
{
    while (used_ms() < milliseconds) {
        one_part(number);
        two_parts(number);
        four_parts(number);
    }
}

FRAME void descend(long depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        burn();
    NO_TAIL_CALL();
}

FRAME void recursion(void)
{
    descend(number);
    NO_TAIL_CALL();
}

FRAME void unwritten_local(void)
{
    char never_written[64 * 1024];
    __asm__ volatile("" : : "r"(never_written));
    burn();
    NO_TAIL_CALL();
}

// With a number, there are so many more of them.
FRAME void oversized_frame(void)
{
    char written[400 * 1024];
    memset(written, 1, sizeof written);
    number-- > 0 ? oversized_frame() : burn();
    __asm__ volatile("" : : "r"(written) : "memory");
}

// Over-alignment together with a variable size makes GCC find the frame through memory.
FRAME void realigned(void)
{
    _Alignas(128) char aligned[128];
    char *variable = __builtin_alloca((size_t)number + 16);
    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    burn();
    NO_TAIL_CALL();
}

FRAME void handler(int signal_number)
{
    (void)signal_number;
    burn();
    NO_TAIL_CALL();
}

// With a NUMBER, the handler runs on a stack of its own.
FRAME void signalled(void)
{
    static char alternate[128 * 1024];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    struct sigaction action = {.sa_handler = handler, .sa_flags = number ? SA_ONSTACK : 0};
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

FRAME void vdso(void)
{
    struct timespec now;
    while (used_ms() < milliseconds)
        for (int i = 0; i < 20000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void plt(void)
{
    while (used_ms() < milliseconds)
        for (int i = 0; i < 200000; i++)
            number += labs(i) + (long)strlen("");
}

FRAME int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

FRAME void in_libc(void)
{
    static char words[4096][24];
    while (used_ms() < milliseconds) {
        for (size_t i = 0; i < 4096; i++) {
            char *word = malloc(24 + i % 300);
            snprintf(word, 24, "%x%d", rand(), rand());
            strcpy(words[i], word); // NOLINT: it was just written with the same bound
            free(word);
        }
        qsort(words, 4096, sizeof words[0], compare);
    }
}

FRAME void in_kernel(void)
{
    while (used_ms() < milliseconds)
        for (int i = 0; i < 1000; i++)
            syscall(SYS_getppid);
}

FRAME void *thread_main(void *unused)
{
    burn();
    return unused;
}

// NUMBER threads or processes, one after the other.
FRAME void threads(void)
{
    for (pthread_t thread; number-- > 0 && !pthread_create(&thread, NULL, thread_main, NULL);)
        pthread_join(thread, NULL);
}

static void *work_in_bursts(void *unused)
{
    while (used_ms() < milliseconds) {
        spin(200000);
        usleep(5000);
    }
    return unused;
}

// NUMBER threads at once, which mostly sleep.
FRAME void dozing(void)
{
    pthread_t all[64];
    for (long i = 0; i < number; i++)
        pthread_create(&all[i], NULL, work_in_bursts, NULL);
    for (long i = 0; i < number; i++)
        pthread_join(all[i], NULL);
}

FRAME void forks(void)
{
    while (number-- > 0) {
        if (!fork()) {
            burn();
            _exit(0);
        }
        wait(NULL);
    }
}

FRAME void *burn_after_a_line(void *unused)
{
    if (getchar() != EOF)
        burn();
    return unused;
}

// Starts a thread and a process, says so, and lets each of them work once it has read a byte.
FRAME void waiting(void)
{
    setvbuf(stdin, NULL, _IONBF, 0);
    if (!fork()) {
        burn_after_a_line(NULL);
        _exit(0);
    }
    pthread_t old;
    pthread_create(&old, NULL, burn_after_a_line, NULL);
    puts("ready");
    fflush(stdout);
    pthread_join(old, NULL);
    wait(NULL);
    number = 1;
    threads();
}

#ifdef __GLIBC__
FRAME void fiber(void)
{
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = malloc(32768), .ss_size = 32768};
    callee.uc_link = &caller;
    makecontext(&callee, recursion, 0);
    swapcontext(&caller, &callee);
    free(callee.uc_stack.ss_sp);
}
#endif

FRAME void wrong_cfi(void)
{
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
    __asm__ volatile(".cfi_adjust_cfa_offset 0x7000000" ::: "memory");
    burn();
    __asm__ volatile(".cfi_adjust_cfa_offset -0x7000000" ::: "memory");
#endif
}

// Prints the CPU time of this process and its children, as the kernel has it, in seconds.
static void print_cpu_time(void)
{
    double seconds = 0;
    for (int i = 0; i < 2; i++) {
        struct rusage usage;
        getrusage(i ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
        seconds += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                   (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    }
    printf("%f\n", seconds);
}

int main(int argc, char **argv)
{
#define WORKLOAD(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } workloads[] = {
        WORKLOAD(burn),      WORKLOAD(shares),
        WORKLOAD(recursion), WORKLOAD(unwritten_local),
        WORKLOAD(realigned), WORKLOAD(oversized_frame),
        WORKLOAD(signalled), WORKLOAD(vdso),
        WORKLOAD(plt),       WORKLOAD(in_libc),
        WORKLOAD(in_kernel), WORKLOAD(threads),
        WORKLOAD(forks),     WORKLOAD(waiting),
        WORKLOAD(wrong_cfi), WORKLOAD(dozing),
#ifdef __GLIBC__
        WORKLOAD(fiber),
#endif
    };
    for (size_t i = 0; argc > 2 && i < sizeof workloads / sizeof *workloads; i++) {
        if (!strcmp(argv[1], workloads[i].name)) {
            milliseconds = strtol(argv[2], NULL, 10);
            number = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
            workloads[i].run();
            print_cpu_time();
            return 0;
        }
    }
    fputs("usage: workloads NAME MILLISECONDS [NUMBER]\n", stderr);
    return 2;
}
