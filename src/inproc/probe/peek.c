#include "inproc/probe/peek.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/uio.h>

#include "inproc/probe/system.h"

// For sandboxes that forbid process_vm_readv: a write fails, rather than faults, on a bad address.
SIGNAL_SAFE static size_t peek_through_pipe(uint64_t address, char *out, size_t len)
{
    int ends[2] = {-1, -1};
    if (SYSTEM(pipe2, ends, O_CLOEXEC | O_NONBLOCK))
        return 0;
    size_t done = 0;
    while (done < len) {
        long piece = (long)MIN(len - done, PEEK_PAGE - (address + done) % PEEK_PAGE);
        if (SYSTEM(write, ends[1], address + done, piece) != piece ||
            SYSTEM(read, ends[0], out + done, piece) != piece)
            break;
        done += (size_t)piece;
    }
    SYSTEM(close, ends[0]);
    SYSTEM(close, ends[1]);
    return done;
}

SIGNAL_SAFE size_t peek(uint64_t address, void *out, size_t len)
{
    static atomic_bool is_forbidden;
    if (!atomic_load_explicit(&is_forbidden, memory_order_relaxed)) {
        // By thread id, since the process's own id stops working once its first thread has ended.
        struct iovec to = {out, len}, from = {(void *)address, len};
        long done = SYSTEM(process_vm_readv, system_tid(), &to, 1, &from, 1, 0);
        if (done != -EPERM && done != -ENOSYS && done != -EACCES)
            return done < 0 ? 0 : (size_t)done;
        atomic_store_explicit(&is_forbidden, true, memory_order_relaxed);
    }
    return peek_through_pipe(address, out, len);
}
