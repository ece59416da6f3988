// A profiled process: its name, and the code in its address space.
#pragma once

#include "observe/binary.h"
#include "runtime/jit/jit.h"
#include "workload/facts.h"

struct code_region {
    uint64_t start, end;
    struct binary *binary; // NULL for generated code
    uint64_t bias;         // runtime_addr - bias is the address in the binary
};

/** See observe/identify.h. */
struct process_identity {
    struct process_facts *facts; // a reference, or NULL
    unsigned attempts_left;      // to ask /proc about a new program
    int64_t placed_ns;           // when its cgroup was last asked for
    int64_t first_labelled_ns, relabel_ns;
};

struct process {
    pid_t pid, parent; // the latter is 0 unless we saw the fork
    int64_t active_ns; // its latest sample, or else when we heard of it
    unsigned thread_count;
    bool is_known; // else its name and code are yet to be read from /proc
    char name[PROCESS_NAME_SIZE];
    VEC(struct code_region) regions; // sorted, and never overlapping

    struct runtime *runtime; // its interpreter, or NULL; see observe/interpreters.h
    struct jit_code *jit;    // a reference, or NULL

    struct process_identity identity;
    char *labels; // for its samples, as tally_labels_frame() takes them
    size_t labels_len;
};

/** Notes new code, which replaces whatever was at its addresses. */
void process_map(struct process *process, struct binary_cache *binaries, pid_t tid,
                 const struct mapped_region *mapped);

/** Gives a new process what its parent has. */
void process_inherit(struct process *child, const struct process *parent);

/** Forgets all code, as at an exec, and frees the memory. */
void process_unmap_all(struct process *process);

/** Frees a process from malloc(). */
void process_destroy(struct process *process);

/** Returns the region that holds an address, or NULL. */
const struct code_region *process_find(const struct process *process, uint64_t runtime_addr);
