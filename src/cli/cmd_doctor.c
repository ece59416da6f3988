// doctor: say which modes this host allows, and what a process's profile would lack.
#include <stdio.h>

#include "cli/command.h"
#include "cli/doctor_process.h"
#include "cli/named_process.h"
#include "cli/options.h"

static struct pyro_error *run_doctor(char **argv, int *status)
{
    int64_t pid = 0;
    const struct flag *tables[] = {
        FLAGS({"pid", .value_name = "PID", .help = "also examine this running process",
               .integer = &pid, .min = 1, .max = INT32_MAX}),
        NULL};
    struct usage usage = {"doctor", "[--pid PID]",
                          "Tries each mode on a child of its own, and gives the cause and the "
                          "remedy for what is refused. It changes nothing.",
                          tables};
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.rest.len)
        return error_new(PYRO_ERROR_INVALID, "it takes only flags: pyrometer doctor %s",
                         usage.synopsis);
    if (pid)
        TRY(named_process_check((pid_t)pid));

    struct host host;
    host_survey(&host);
    printf("Linux %s on %s, as user %u\n\n", host.kernel.release, host.kernel.machine, geteuid());
    fflush(stdout);
    struct allowed_modes allowed = doctor_modes(&host);
    bool can_profile = allowed.bpf || allowed.perf || allowed.memory || allowed.preload;
    if (pid) {
        putchar('\n');
        named_process_print((pid_t)pid);
        putchar('\n');
        TRY(doctor_process((pid_t)pid, allowed, &can_profile));
    }
    *status = !can_profile;
    return NULL;
}
COMMAND(run_doctor, "doctor", "Say which modes work here, and what a profile would lack");
