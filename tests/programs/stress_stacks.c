// Stacks that are switched, small, nearly full, very deep or not to be trusted. See stress.h.
#include <alloca.h>
#include <limits.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "stress.h"

BURNER(on_odd_stack)

/** An overflow faults, rather than going unseen. */
static char *guarded_stack(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *start = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && !mprotect(start + page, size, PROT_READ | PROT_WRITE));
    return start + page;
}

static void work_and_allocate(int ms)
{
    on_odd_stack(ms);
    void *volatile block = malloc(4 << 20); // large enough to be sampled
    free(block);
}

static ucontext_t scheduler, fiber;
static int switches;

static void run_fiber(void)
{
    work_and_allocate(3);
    for (int i = 0; i < 500; i++, switches++)
        swapcontext(&fiber, &scheduler);
}

static void fibers(void)
{
    enum {
        SIZE = 16 * 1024
    };
    for (int i = 0; i < 40 * scale; i++) {
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = guarded_stack(SIZE), .ss_size = SIZE};
        fiber.uc_link = &scheduler;
        void *stack = fiber.uc_stack.ss_sp;
        makecontext(&fiber, run_fiber, 0);
        for (switches = 0; switches < 500;)
            swapcontext(&scheduler, &fiber);
        munmap(stack, SIZE);
    }
}

// Counts its first argument down, with its second for a frame pointer. Returns 0.
#ifdef __x86_64__
static const uint8_t generated[] = {0x55, 0x48, 0x89, 0xf5, 0x48, 0xff, 0xcf,
                                    0x75, 0xfb, 0x48, 0x89, 0xf8, 0x5d, 0xc3};
#else
static const uint32_t generated[] = {0xaa1d03e2, 0xaa0103fd, 0xf1000400,
                                     0x54ffffe1, 0xaa0203fd, 0xd65f03c0};
#endif

static void generated_code(void)
{
    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)generated_code + 1};
    uintptr_t unreadable = (uintptr_t)guarded_stack(4096) - 8;
    uintptr_t garbage[] = {0, 1, -8, 0xdeadbeefdeadbeef, unreadable, (uintptr_t)loop};
    FOR_CPU_MS(150 * scale)
    {
        char *code = guarded_stack(4096);
        memcpy(code, generated, sizeof generated);
        CHECK(!mprotect(code, 4096, PROT_READ | PROT_EXEC));
        __builtin___clear_cache(code, code + sizeof generated);
        for (size_t i = 0; i < sizeof garbage / sizeof *garbage; i++)
            CHECK(((long (*)(long, uintptr_t))code)(5000000, garbage[i]) == 0);
        munmap(code, 4096);
    }
}

NAMED void *leave_only(void *bytes)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes));
    CHECK(!pthread_attr_getstack(&attributes, &low, &size));
    pthread_attr_destroy(&attributes);
    char *filler = alloca((size_t)((char *)&size - (char *)low) - (size_t)bytes);
    __asm__ volatile("" : : "r"(filler) : "memory");
    if ((size_t)bytes < 4096)
        on_odd_stack(60 * scale);
    else
        work_and_allocate(60 * scale);
    __asm__ volatile("" : : "r"(filler) : "memory");
    return NULL;
}

// 512 bytes cannot hold even the kernel's frame for a signal.
static void full_stacks(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(!pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
    for (size_t left = 512; left <= 4096; left *= 8) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, &attributes, leave_only, (void *)left));
        join(thread);
    }
}

static volatile sig_atomic_t handled;

static void on_user_signal(int number)
{
    burn(5);
    handled++;
}

static void alternate_stacks(void)
{
    struct sigaction action = {.sa_handler = on_user_signal, .sa_flags = SA_ONSTACK};
    CHECK(!sigaction(SIGUSR1, &action, NULL));
    for (size_t size = 64 * 1024; size >= 2048; size /= 2) {
        stack_t stack = {.ss_sp = guarded_stack(size), .ss_size = size};
        if (sigaltstack(&stack, NULL)) {
            CHECK(errno == ENOMEM); // too small for this processor
            continue;
        }
        on_odd_stack(20 * scale);
        for (handled = 0; size >= 8192 && handled < 4 * scale;)
            raise(SIGUSR1);
    }
}

NAMED void descend(int depth, int ms)
{
    if (depth)
        descend(depth - 1, ms);
    else
        on_odd_stack(ms);
    __asm__ volatile("");
}

static void deep_stack(void)
{
    descend(20000, 100 * scale);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"fibers", fibers},           {"generated_code", generated_code},
        {"full_stacks", full_stacks}, {"alternate_stacks", alternate_stacks},
        {"deep_stack", deep_stack},   {0},
    };
    return run_scenario(scenarios, argv);
}
