// Linked into a static program, this unwinds its main thread on a timer. At exit it prints the
// number of samples, of those that reached the entry point, and of frames in the deepest.
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <ucontext.h>

#include "unwind/code.h"
#include "unwind/cursor.h"

static struct cfi_table eh_frame, no_table;
static uint64_t stack_top;
static int probe[2];
static unsigned samples, whole, deepest;

// Writing to a pipe fails, rather than faults, where nothing is mapped.
static size_t read_code(void *context, uint64_t address, void *out, size_t len)
{
    (void)context;
    ssize_t readable = write(probe[1], (const void *)address, len);
    return readable > 0 ? (size_t)read(probe[0], out, (size_t)readable) : 0;
}

static void start_at(struct unwind_cursor *cursor, const mcontext_t *registers)
{
#ifdef __aarch64__
    memcpy(cursor->regs, registers->regs, sizeof registers->regs);
    cursor->regs[DWARF_REG_SP] = registers->sp;
    cursor->pc = registers->pc;
#else
    (void)registers;
#endif
    cursor_start(cursor);
    uint64_t sp = cursor->regs[DWARF_REG_SP];
    cursor->views[0] = (struct stack_view){sp, (const uint8_t *)sp, stack_top - sp};
}

// The clock is the wall's, as on a busy machine the kernel's ticks may seldom find us running.
// Unwinding without a cache is slow, so the wait starts anew after it.
static void ask_for_tick(void)
{
    if (setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 4000}, NULL))
        abort();
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    struct unwind_code code = {&eh_frame, &no_table, getauxval(AT_ENTRY), read_code};
    struct unwind_cursor cursor = {0};
    start_at(&cursor, &((ucontext_t *)context)->uc_mcontext);
    enum unwind_result result = UNWIND_STEPPED;
    unsigned depth = 0;
    for (; result == UNWIND_STEPPED; depth++) {
        struct unwind_rule rule;
        code_find_rule(&code, cursor.pc, cursor.interrupted, &rule);
        result = unwind_step(&cursor, &rule);
    }
    samples++;
    whole += result == UNWIND_ROOT && cursor.pc - code.entry < 128;
    deepest = MAX(deepest, depth);
    ask_for_tick();
}

static struct cfi_section find_frames(const Elf64_Phdr *segments, size_t count, uint64_t start)
{
    for (const Elf64_Phdr *s = segments; s < segments + count; s++)
        if (s->p_type == PT_LOAD && start - s->p_vaddr < s->p_filesz)
            return (struct cfi_section){(const uint8_t *)start, s->p_vaddr + s->p_filesz - start,
                                        start};
    abort();
}

__attribute__((constructor)) static void start_sampling(int argc, char **argv)
{
    (void)argc;
    stack_top = (uint64_t)argv;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    for (const Elf64_Phdr *s = segments; s < segments + count; s++) {
        struct cfi_section header = {(const uint8_t *)s->p_vaddr, s->p_memsz, s->p_vaddr};
        if (s->p_type == PT_GNU_EH_FRAME &&
            cfi_table_init(&eh_frame, find_frames(segments, count, cfi_header_frames_vaddr(header)),
                           header))
            abort();
    }
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (pipe(probe) || sigaction(SIGALRM, &action, NULL))
        abort();
    ask_for_tick();
}

__attribute__((destructor)) static void report(void)
{
    signal(SIGALRM, SIG_IGN);
    fprintf(stderr, "%u %u %u\n", samples, whole, deepest);
}
