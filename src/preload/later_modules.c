// Extends the hooks that we do not export to libraries that dlopen loads. No thread of ours is here
// to poll for them, and to wrap dlopen would change whose RUNPATH it searches.
#include <errno.h>

#include "inproc/patch.h"
#include "inproc/probe/probe.h"

void __gmon_start__(void);

// With glibc, each library's _init calls this gprof entry point if anything defines it: after
// relocation, before constructors, and under the loader's lock.
__attribute__((visibility("default"))) void __gmon_start__(void)
{
    INSIDE_PROFILER;
    int saved_errno = errno;
    if (PROBE(hooked_kinds))
        patch_refresh(patch_wait_for_loader);
    errno = saved_errno;
}
