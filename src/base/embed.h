// Puts a file into the binary. List it with pyro_embed() in CMake, which finds it and rebuilds.
#pragma once

#include "base/macros.h"

/** Defines the bytes `name`, followed by a NUL. Use it at file scope. */
#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" file "\"\n" #name           \
            "_end:\n.byte 0\n.popsection");                                                        \
    extern const uint8_t name[] __attribute__((visibility("hidden")));                             \
    extern const uint8_t name##_end[] __attribute__((visibility("hidden")))

#define EMBED_SIZE(name) ((size_t)((uintptr_t)name##_end - (uintptr_t)name))
