#include "inproc/probe/tags.h"

#include <string.h>

#include "inproc/probe/threads.h"

enum {
    COPY_ATTEMPTS = 8
};

// GCC refuses fences under ThreadSanitizer, which cannot follow them.
static inline void order_memory(memory_order order)
{
#ifdef __SANITIZE_THREAD__
    atomic_signal_fence(order);
#else
    atomic_thread_fence(order);
#endif
}

static bool append(struct thread_tags *own, size_t *len, const char *text)
{
    size_t size = strlen(text) + 1;
    if (size > MAX_TAG_BYTES - *len)
        return false;
    memcpy(own->bytes + *len, text, size);
    *len += size;
    return true;
}

bool thread_tags_push(const struct pyro_tag *tags, size_t count)
{
    struct probe_thread *thread = this_thread ? this_thread : thread_self();
    if (!thread || thread->tags.depth++ >= MAX_TAG_DEPTH)
        return false;
    struct thread_tags *own = &thread->tags;
    size_t len = own->marks[own->depth - 1] = atomic_load_explicit(&own->len, memory_order_relaxed);
    atomic_store_explicit(&own->pushes,
                          atomic_load_explicit(&own->pushes, memory_order_relaxed) + 1,
                          memory_order_release);
    order_memory(memory_order_release);
    for (const struct pyro_tag *tag = tags; tag < tags + count; tag++)
        if (!tag->name || !*tag->name || !append(own, &len, tag->name) ||
            !append(own, &len, tag->value ? tag->value : ""))
            return false;
    atomic_store_explicit(&own->len, (uint16_t)len, memory_order_release);
    return true;
}

void thread_tags_pop(void)
{
    struct thread_tags *own = this_thread ? &this_thread->tags : NULL;
    if (own && own->depth && --own->depth < MAX_TAG_DEPTH)
        atomic_store_explicit(&own->len, own->marks[own->depth], memory_order_release);
    atomic_signal_fence(memory_order_seq_cst); // before the next push overwrites the bytes
}

// Only a push overwrites bytes, so a copy is whole if none began meanwhile.
__attribute__((no_sanitize("thread"))) static size_t copy(const struct thread_tags *tags, char *out)
{
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        uint32_t pushes = tags->pushes;
        size_t len = tags->len;
        for (size_t i = 0; i < len; i++)
            out[i] = ((const volatile char *)tags->bytes)[i];
        order_memory(memory_order_acquire);
        if (tags->pushes == pushes)
            return len;
    }
    return 0;
}

size_t thread_tags_copy(pid_t tid, char out[MAX_TAG_BYTES])
{
    each_thread(thread) if (thread->tid == tid) return copy(&thread->tags, out);
    return 0;
}
