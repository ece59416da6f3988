// Which image is at an address. It asks /proc/self/maps on first sight and never the loader, so it
// takes no lock and needs no hook on dlopen.
#pragma once

#include "inproc/probe/image.h"

struct placement {
    uint64_t start, end, bias;
    struct image *image; // NULL for code in no file
};

/** Notes what was loaded with the program. Call it once, before the others, and not in a handler.
 */
void code_map_init(void);

/** False if there is no code at the address, or if that cannot be found out now. Signal-safe. */
bool code_map_find(uint64_t runtime_addr, struct placement *out);

/** Whether any code that has been found is that of .NET. Signal-safe. */
bool code_map_has_dotnet(void);

void code_map_after_fork(void);
