#include "cli/doctor_modes.h"

#include <string.h>

#include "cli/doctor_capabilities.h"
#include "cli/doctor_causes.h"
#include "cli/doctor_report.h"
#include "cli/doctor_trials.h"

typedef bool explainer(const struct host *host, const char *refusal);

// An error ends with its own advice, which is a guess beside what the host's facts show.
static void report_refusal(const char *mode, const struct pyro_error *refusal,
                           const struct host *host, explainer *explain)
{
    const char *message = pyro_error_message(refusal), *advice = strstr(message, "; ");
    if (!strncmp(message, "cannot profile process ", 23) && strstr(message, ": "))
        message = strstr(message, ": ") + 2; // the pid was the trial's
    report_finding(mode, VERDICT_REFUSED, "%.*s", advice ? (int)(advice - message) : -1, message);
    if (explain && explain(host, message))
        return;
    if (strstr(message, "not permitted") || strstr(message, "denied"))
        report_cause("no setting explains it, which leaves a policy of SELinux or AppArmor");
    else if (strstr(message, "rejected"))
        report_remedy("set PYROMETER_DEBUG_BPF=1 to see the kernel's reasons");
    else if (advice)
        report_remedy("%s", advice + 2);
}

static bool check_bpf(const struct host *host)
{
    AUTO(error_release) struct pyro_error *refusal = try_sampling("bpf", "cpu");
    if (refusal) {
        report_refusal("bpf", refusal, host, explain_bpf);
    } else if (host->hides_kernel_names) {
        report_finding("bpf", VERDICT_LIMITED, "kernel frames have no names");
        explain_kernel_names(host);
    } else {
        report_finding("bpf", VERDICT_OK, "native, interpreter and kernel frames");
    }
    return !refusal;
}

static bool report_need_of_bpf(const char *mode, bool has_bpf)
{
    if (!has_bpf)
        report_finding(mode, VERDICT_REFUSED, "it needs bpf");
    return has_bpf;
}

static void check_off_cpu(const struct host *host)
{
    AUTO(error_release) struct pyro_error *refusal = try_sampling("bpf", "offcpu");
    if (refusal) {
        report_refusal("offcpu", refusal, host, explain_bpf);
    } else if (!host_grants_all(host, FOR_OTHER_USERS)) {
        report_finding("offcpu", VERDICT_LIMITED,
                       "other users' threads that stay blocked have no stacks");
        report_cause("reading those needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
        advise_capabilities(host, FOR_OTHER_USERS);
    } else {
        report_finding("offcpu", VERDICT_OK, "where threads wait, and why");
    }
}

static void check_whole_machine(const struct host *host)
{
    const char *mode = "whole machine";
    AUTO(error_release) struct pyro_error *refusal = try_event_on_cpu();
    if (refusal) {
        report_refusal(mode, refusal, host, explain_bpf);
        return;
    }
    bool may_read = host_grants_all(host, FOR_OTHER_USERS);
    if (host->is_in_pid_namespace) {
        report_finding(mode, VERDICT_LIMITED, "only this container's processes are seen");
        explain_pid_namespace();
    }
    if (!may_read) {
        report_finding(mode, VERDICT_LIMITED, "other users' processes have no names");
        report_cause("reading their memory and files needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
        advise_capabilities(host, FOR_OTHER_USERS);
    }
    if (may_read && !host->is_in_pid_namespace)
        report_finding(mode, VERDICT_OK, "every process, with pyrometer ebpf");
}

static bool check_perf(const struct host *host)
{
    AUTO(error_release) struct pyro_error *refusal = try_sampling("perf", "cpu");
    if (refusal) {
        report_refusal("perf", refusal, host, explain_perf);
        return false;
    }
    AUTO(error_release) struct pyro_error *in_kernel = try_event_in_kernel();
    if (in_kernel) {
        report_finding("perf", VERDICT_LIMITED, "time in the kernel is [unsampled]");
        explain_kernel_time(host);
    } else if (host->hides_kernel_names) {
        report_finding("perf", VERDICT_LIMITED, "kernel frames have no names");
        explain_kernel_names(host);
    } else {
        report_finding("perf", VERDICT_OK, "native and kernel frames");
    }
    return true;
}

static bool explain_reading(const struct host *host, const char *refusal)
{
    (void)refusal;
    return explain_memory(host);
}

static bool check_memory(const struct host *host)
{
    AUTO(error_release) struct pyro_error *refusal = try_reading(true);
    if (refusal) {
        report_refusal("memory", refusal, host, explain_reading);
        return false;
    }
    AUTO(error_release) struct pyro_error *of_other = try_reading(false);
    if (of_other) {
        report_finding("memory", VERDICT_LIMITED,
                       "only programs that pyrometer starts, and not --pid");
        explain_memory(host);
    } else {
        report_finding("memory", VERDICT_OK, "Python, Ruby and PHP frames%s",
                       host->capabilities >> CAP_SYS_PTRACE & 1 ? "" : " of this user's processes");
    }
    return true;
}

static bool check_preload(const struct host *host)
{
    AUTO(error_release) struct pyro_error *refusal = try_preloading();
    if (refusal)
        report_refusal("preload", refusal, host, NULL);
    else
        report_finding("preload", VERDICT_OK, "dynamically linked programs that pyrometer starts");
    return !refusal;
}

struct allowed_modes doctor_modes(const struct host *host)
{
    struct allowed_modes allowed = {.bpf = check_bpf(host)};
    if (report_need_of_bpf("offcpu", allowed.bpf))
        check_off_cpu(host);
    if (report_need_of_bpf("whole machine", allowed.bpf))
        check_whole_machine(host);
    allowed.perf = check_perf(host);
    allowed.memory = check_memory(host);
    allowed.preload = check_preload(host);
    return allowed;
}
