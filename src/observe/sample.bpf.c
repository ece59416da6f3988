// The BPF program, which runs at each tick of a profiled thread.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/capture.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

// Returning 0 keeps the kernel from writing a sample of its own.
SEC("perf_event")
int take_sample(void *context)
{
    return capture(context);
}
