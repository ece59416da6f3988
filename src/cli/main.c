#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "cli/command.h"

// The linker gathers every COMMAND() between these.
extern const struct command *const __start_pyro_commands[], *const __stop_pyro_commands[];

static struct pyro_error *print_version(char **argv, int *status)
{
    (void)argv, (void)status;
    printf("pyrometer %s\n", pyro_version());
    return NULL;
}
COMMAND(print_version, "version", "Print the version");

static void print_commands(FILE *to)
{
    fputs("Pyrometer is a continuous profiler.\n\nUsage: pyrometer COMMAND [flags]\n\n", to);
    for (__auto_type entry = __start_pyro_commands; entry < __stop_pyro_commands; entry++)
        if ((*entry)->summary)
            fprintf(to, "  %-10s%s\n", (*entry)->name, (*entry)->summary);
    fputs("\nRun \"pyrometer COMMAND --help\" for a command's flags.\n", to);
}

static struct pyro_error *run(const char *name, char **argv, int *status)
{
    for (__auto_type entry = __start_pyro_commands; entry < __stop_pyro_commands; entry++)
        if (!strcmp((*entry)->name, name))
            return (*entry)->run(argv, status);
    return error_new(PYRO_ERROR_INVALID, "unknown command \"%s\"; see \"pyrometer --help\"", name);
}

// Whether `word` is `name` with no, one or two dashes.
static bool spells(const char *word, const char *name)
{
    size_t dashes = strspn(word, "-");
    return dashes <= 2 && !strcmp(word + dashes, name);
}

// Ends as a program that was killed by this signal does, so that a shell acts as it would have.
static int end_by_signal(int number)
{
    prctl(PR_SET_DUMPABLE, 0); // the program's own core dump is the one to keep
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + number; // the first process of a container cannot kill itself
}

// If a standard stream is closed, the next file or socket would take its number and get our
// messages. What holds its place takes no reads or writes, and is gone after an exec.
static void reserve_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    reserve_closed_streams();
    if (argc < 2) {
        print_commands(stderr);
        return 2;
    }
    bool help = spells(argv[1], "help") || !strcmp(argv[1], "-h");
    if (help && argc == 2) {
        print_commands(stdout);
        return 0;
    }
    int status = 0;
    struct pyro_error *error =
        help ? run(argv[2], (char *[]){(char *)"--help", NULL}, &status)
             : run(spells(argv[1], "version") ? "version" : argv[1], argv + 2, &status);
    if (error && !status)
        status = pyro_error_code(error) == PYRO_ERROR_INVALID ? 2 : 1;
    log_failure(&(struct log){.write = log_to_stderr}, LOG_LEVEL_ERROR, error);
    return status < 0 ? end_by_signal(-status) : status;
}
