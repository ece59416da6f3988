// Runs a program under a timer with an empty BPF program: the least that a sample can cost.
//
//     empty_bpf HZ PROGRAM [ARGUMENT...]
#include <err.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: empty_bpf HZ PROGRAM [ARGUMENT...]");
    struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                     {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load;
    load.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    load.insn_cnt = 2;
    load.insns = (uintptr_t)return_zero;
    load.license = (uintptr_t) "Dual BSD/GPL";
    long program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    // The child inherits the event, and its exec starts it.
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / strtoul(argv[1], NULL, 10),
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
    };
    long event = syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    if (program < 0 || event < 0 || ioctl((int)event, PERF_EVENT_IOC_SET_BPF, program))
        err(1, "attaching the empty program");
    if (!fork()) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status;
    return wait(&status) < 0 || status;
}
