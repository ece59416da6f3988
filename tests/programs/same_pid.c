// same_pid PID PROGRAM... runs a program under the given process id.
#include <err.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    pid_t wanted = (pid_t)strtol(argv[1], NULL, 10);
    struct clone_args how = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
    long pid = syscall(SYS_clone3, &how, sizeof how);
    if (!pid)
        execv(argv[2], argv + 2);
    int status;
    if (pid <= 0 || wait(&status) != wanted)
        err(1, "running %s", argv[2]);
    return status != 0;
}
