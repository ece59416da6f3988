// Finds all the code of an interpreter's loop. A compiler that optimises by a profile moves the
// rare paths of a function far from the rest, and a stripped file has no symbol for them.
#pragma once

#include "runtime/image.h"
#include "runtime/runtime.h"

/** Adds a function and its split parts to engine->loops, or nothing if the image lacks it. */
struct pyro_error *engine_add_loop(struct engine *engine, const struct image *image,
                                   const char *function);

/** The same for a function with no symbol. It adds nothing unless one starts at that address. */
struct pyro_error *engine_add_loop_at(struct engine *engine, const struct image *image,
                                      uint64_t elf_vaddr);
