// What is known of a file that holds PHP: the `own` of its struct engine.
#pragma once

#include <stdint.h>

#include "runtime/php/layout.h"

struct php_engine {
    const struct php_layout *layout;
    uint64_t globals_elf_vaddr;
};
