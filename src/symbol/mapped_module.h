#pragma once

#include "base/maps_line.h"
#include "symbol/module.h"

/** Opens the binary that a thread has mapped. Memory of no file is taken for the vdso. */
struct pyro_error *module_open_mapped(pid_t tid, const struct mapped_region *region,
                                      struct module **out);
