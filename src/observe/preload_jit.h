// The generated code of one process that has the preload library.
#pragma once

#include "inproc/region.h"
#include "runtime/jit/jit.h"

/** Zero it, then set the first two fields. */
struct preload_jit {
    struct jit *jit;
    pid_t pid;

    struct jit_code *code; // a reference, or NULL
    int64_t deadline_ns;   // for naming; set it before each report
    unsigned looks;
    int64_t next_look_ns;
};

void preload_jit_notice(struct preload_jit *self, const struct mapped_region *region);

/** The probe tells only of binaries that samples meet, so a young process's are also read. */
void preload_jit_look(struct preload_jit *self);

/** Turns the addresses and details of a sample's generated frames into places. */
void preload_jit_place(struct preload_jit *self, struct sample_event *sample);

/** For `locate_generated` of struct report_options. */
uint32_t preload_jit_locate(void *self, struct pyro_profile *profile, uint64_t address,
                            uint64_t moment);
