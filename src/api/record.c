// Allocators and locks that the hooks cannot see.
#include "inproc/probe/heap.h"
#include "inproc/probe/lock.h"
#include "pyrometer.h"

void pyro_record_alloc(const void *pointer, size_t size)
{
    if (pointer && size <= PTRDIFF_MAX && (PROBE(kinds) & PYRO_HEAP))
        heap_count(live_key(pointer, FROM_RECORD_CALL), size, __builtin_return_address(0));
}

void pyro_record_free(const void *pointer)
{
    live_forget(pointer, FROM_RECORD_CALL);
}

void pyro_record_lock_wait(int64_t delay_ns)
{
    lock_count(EVENT_LOCK_WAIT, delay_ns, __builtin_return_address(0));
}

void pyro_record_lock_hold(int64_t delay_ns)
{
    lock_count(EVENT_LOCK_HOLD, delay_ns, __builtin_return_address(0));
}
