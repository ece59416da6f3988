// The BPF programs: one that runs at each tick of a profiled thread, and those for its waits.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/capture.bpf.h"
#include "observe/wait.bpf.h"
#include "observe/wait_survey.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} lost SEC(".maps");

// Returning 0 keeps the kernel from writing a sample of its own.
SEC("perf_event")
int take_sample(void *context)
{
    if (capture((struct occasion){.tick = context}))
        return 0;
    __u64 *count = bpf_map_lookup_elem(&lost, &(__u32){0});
    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
