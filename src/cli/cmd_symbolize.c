// The hidden command by which the profiler runs its unprivileged reader of symbols.
#include "cli/command.h"
#include "symbol/child/serve.h"
#include "symbol/protocol.h"

static struct pyro_error *run_symbolize(char **argv, int *status)
{
    (void)status;
    return symbol_child_serve(*argv ? strtoull(*argv, NULL, 10) : DEFAULT_CHILD_BYTES);
}
COMMAND(run_symbolize, CHILD_COMMAND, NULL);
