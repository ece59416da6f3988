// Locations for the kernel's addresses. None of them tells where the kernel lies in memory.
#pragma once

#include "base/log.h"
#include "profile/profile.h"
#include "symbol/elf_file.h"
#include "symbol/kernel_symbols.h"

/** Zeroed, with `log` set, it is ready. */
struct kernel_frames {
    const struct log *log;
    struct kernel_symbols symbols;
    char build_id[BUILD_ID_SIZE];
    int64_t loaded_ns; // 0: never
};

/** Whether the symbols must be loaded, for the first time or again, to name this address. */
bool kernel_frames_need_load(const struct kernel_frames *kernel, uint64_t runtime_addr);

/** Takes tens of milliseconds, nearly all in the kernel. A failure leaves frames unnamed. */
void kernel_frames_load(struct kernel_frames *kernel);

/** Adds a location to the profile, and returns its id. */
uint32_t kernel_frames_locate(struct kernel_frames *kernel, uint64_t runtime_addr,
                              struct pyro_profile *profile);
void kernel_frames_deinit(struct kernel_frames *kernel);
