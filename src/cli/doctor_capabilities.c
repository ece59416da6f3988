#include "cli/doctor_capabilities.h"

#include <ctype.h>

#include "base/buf.h"
#include "cli/doctor_report.h"

// Writes `first` before the first name, and `next` before the others.
static const char *spell(uint64_t capabilities, const char *first, const char *next,
                         int (*change_case)(int), struct buf *out)
{
    static const struct {
        uint64_t bit;
        const char *name;
    } all[] = {
#define ENTRY(name) {CAPABILITY(name), #name}
        ENTRY(BPF), ENTRY(PERFMON), ENTRY(SYSLOG), ENTRY(SYS_PTRACE), ENTRY(DAC_READ_SEARCH)
#undef ENTRY
    };
    for (size_t i = 0; i < ARRAY_LEN(all); i++) {
        if (!(capabilities & all[i].bit))
            continue;
        buf_puts(out, out->len ? next : first);
        for (const char *at = all[i].name; *at; at++)
            buf_u8(out, (uint8_t)change_case(*at));
    }
    return buf_str(out);
}

// What lets us read any file also lets us read those.
static uint64_t held(const struct host *host)
{
    bool reads_any = host->capabilities & CAPABILITY(DAC_OVERRIDE);
    return host->capabilities | (reads_any ? CAPABILITY(DAC_READ_SEARCH) : 0);
}

bool host_grants_all(const struct host *host, uint64_t capabilities)
{
    return !host->is_in_user_namespace && !(capabilities & ~held(host));
}

// --cap-add adds to what a container has, but setcap replaces what a file has.
void advise_capabilities(const struct host *host, uint64_t capabilities)
{
    AUTO(buf_deinit) struct buf list = {0};
    if (host->is_in_user_namespace)
        report_remedy("run outside this user namespace, where capabilities count for the machine");
    else if (host->is_confined)
        report_remedy(
            "start the container or service with %s, and run as its root",
            spell(capabilities & ~held(host), "--cap-add ", " --cap-add ", toupper, &list));
    else
        report_remedy("use sudo, or give a copy that only you may run: sudo setcap %s+ep pyrometer",
                      spell(capabilities | host->capabilities, "cap_", ",cap_", tolower, &list));
}
