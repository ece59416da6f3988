#include "cli/doctor_process.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/procfs.h"
#include "cli/doctor_binaries.h"
#include "cli/doctor_report.h"
#include "runtime/jit/diagnosis.h"
#include "runtime/language.h"
#include "runtime/locate.h"
#include "unwind/arch.h"

static bool check_memory(struct remote *memory)
{
    AUTO(error_release) struct pyro_error *denial = remote_check(memory);
    if (!denial) {
        report_finding("access", VERDICT_OK, "its memory can be read");
        return true;
    }
    // The message is "WHAT FAILED; CAUSE; REMEDY".
    const char *advice = strstr(pyro_error_message(denial), "; ");
    report_finding("access", VERDICT_REFUSED, "its memory cannot be read");
    report_advice(advice ? advice + 2 : pyro_error_message(denial));
    return false;
}

static void ignore_region(void *context, const struct mapped_region *region)
{
    (void)context, (void)region;
}

// The kernel asks for the same right as for a perf event on another process.
static bool may_inspect(pid_t tid)
{
    AUTO(error_release) struct pyro_error *denial = procfs_regions(tid, ignore_region, NULL);
    return !denial;
}

static bool check_architecture(pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    unsigned char identity[EI_NIDENT];
    if (pread(fd, identity, sizeof identity, 0) != sizeof identity ||
        identity[EI_CLASS] != ELFCLASS32)
        return true;
    report_finding(
        "architecture", VERDICT_LIMITED,
        "it is a 32-bit program, so its time is counted but its stacks are one unnamed frame");
    report_remedy("use a 64-bit build of it");
    return false;
}

// Returns whether there is an interpreter whose frames can be read.
static bool check_interpreter(pid_t pid, struct allowed_modes allowed)
{
    const char *subject = "interpreter";
    AUTO(runtime_release) struct runtime *runtime = NULL;
    AUTO(error_release) struct pyro_error *refusal = runtime_open(pid, &runtime);
    if (refusal && pyro_error_code(refusal) == PYRO_ERROR_NOT_FOUND)
        return false;
    if (refusal) {
        report_finding(subject, VERDICT_LIMITED, "only its native frames will be shown");
        report_advice(pyro_error_message(refusal));
        if (!strstr(pyro_error_message(refusal), "; "))
            report_remedy("use a usual build of a supported version; see docs/interpreters.md");
        return false;
    }
    const char *name = runtime->engine->language->name, *version = runtime->engine->version;
    if (allowed.bpf) {
        report_finding(subject, VERDICT_OK, "%s %s, mixed with native frames", name, version);
    } else {
        report_finding(subject, VERDICT_LIMITED, "%s %s, without native frames", name, version);
        report_cause("only bpf mode shows both kinds in one stack");
        report_remedy("see bpf, above");
    }
    return true;
}

static void check_generated_code(pid_t pid)
{
    AUTO(jit_diagnosis_deinit) struct jit_diagnosis diagnosis = {0};
    jit_diagnose(pid, &diagnosis);
    if (diagnosis.runtime && !diagnosis.count)
        report_finding("runtime", VERDICT_OK, "%s, with named frames%s", diagnosis.runtime,
                       diagnosis.needs_asking ? " once it is asked; ebpf asks only with --attach"
                                              : "");
    if (diagnosis.count)
        report_finding("runtime", VERDICT_LIMITED, "%s, with gaps in its frames",
                       diagnosis.runtime);
    for (size_t i = 0; i < diagnosis.count; i++)
        report_advice(pyro_error_message(diagnosis.findings[i]));
}

static void report_mode(const char *mode)
{
    if (mode) {
        report_finding("mode", VERDICT_OK, "connect and record would use %s", mode);
        return;
    }
    report_finding("mode", VERDICT_REFUSED, "no mode that is allowed can join this process");
    report_remedy("see above, or start the program with pyrometer exec");
}

static const char *best_mode(struct allowed_modes allowed, bool has_interpreter)
{
    if (allowed.bpf)
        return "bpf";
    if (allowed.perf)
        return has_interpreter ? "perf, and read the interpreter's frames from memory" : "perf";
    return has_interpreter ? "memory" : NULL;
}

struct pyro_error *doctor_process(pid_t pid, struct allowed_modes allowed, bool *can_profile)
{
    AUTO(remote_close) struct remote memory;
    remote_open(&memory, pid);
    bool may_read = check_memory(&memory), is_visible = may_inspect(memory.through);
    bool has_interpreter = false;
    if (is_visible && check_architecture(memory.through)) {
        has_interpreter = may_read && check_interpreter(pid, allowed);
        check_generated_code(pid);
        // Memory mode, which an interpreter gets without BPF, shows no native frames.
        if (allowed.bpf || !has_interpreter)
            TRY(doctor_binaries(memory.through));
    }
    const char *mode = is_visible ? best_mode(allowed, has_interpreter) : NULL;
    report_mode(mode);
    *can_profile = mode != NULL;
    return NULL;
}
