// The few kernel fields that our BPF program reads. libbpf finds their offsets when it loads.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct {
    unsigned long start_stack;
};

struct vm_area_struct {
    unsigned long vm_end;
};

struct thread_struct {
#if defined(__x86_64__)
    unsigned long fsbase;
#elif defined(__aarch64__)
    struct {
        unsigned long tp_value;
    } uw;
#endif
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct task_struct {
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long sas_ss_sp, sas_ss_size;
    struct thread_struct thread;
};

#pragma clang attribute pop
