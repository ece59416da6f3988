// A symbolizer runs its own executable as its child. Include this in one file of each test program
// that uses one, to give that program the hidden command.
#pragma once

#include <string.h>

#include "symbol/child/serve.h"
#include "symbol/protocol.h"

__attribute__((constructor)) static void serve_symbols_if_asked(int argc, char **argv)
{
    if (argc == 3 && !strcmp(argv[1], CHILD_COMMAND)) {
        pyro_error_destroy(symbol_child_serve(strtoull(argv[2], NULL, 10)));
        _exit(2);
    }
}
