// The path of an executable, a NUL, and then the text of /proc/PID/cmdline.
#include <string.h>

#include "workload/facts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO_FREE char *executable = strndup((const char *)data, len);
    size_t start = MIN(strlen(executable) + 1, len);
    struct process_evidence evidence = {"name",
                                        executable,
                                        {(const char *)data + start, len - start},
                                        .placement = &(struct placement){0}};
    struct process_facts *facts = facts_create(&evidence);
    if (facts && !*facts->program)
        abort();
    facts_unref(facts);
    return 0;
}
