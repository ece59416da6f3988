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

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node *kn;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
};

struct sched_info {
    unsigned long long run_delay;
};

struct task_struct {
    unsigned int __state, flags; // NOLINT(bugprone-reserved-identifier)
    int on_cpu, pid, tgid;
    struct sched_info sched_info;
    struct css_set *cgroups;
    struct task_struct *real_parent;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long sas_ss_sp, sas_ss_size;
    struct thread_struct thread;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

enum cgroup_subsys_id {
    perf_event_cgrp_id
};
