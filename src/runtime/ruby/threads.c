#include "runtime/ruby/threads.h"

#include <string.h>

#include "runtime/ruby/objects.h"

enum {
    MAX_LINKS = 1 << 16, // of ractors and threads together
    MAX_THREAD_SIZE = 1024
};

// Both lists are rings. A link that does not point back at the last one has just been changed.
struct link {
    uint64_t next, previous;
};

struct listing {
    struct runtime *runtime;
    bool with_names;
    runtime_threads *out;
    unsigned links;
};

static uint64_t word_at(const uint8_t *bytes, uint16_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static bool add_thread(struct listing *listing, uint64_t address, const uint8_t *bytes)
{
    struct runtime *runtime = listing->runtime;
    const struct ruby_layout *at = ruby_layout_of(runtime);

    // A thread that shares native threads with others has one only while it runs.
    uint8_t native[MAX_THREAD_SIZE];
    const uint8_t *ids = bytes;
    if (at->walk.thread_native) {
        remote_read(runtime->memory, word_at(bytes, at->walk.thread_native), native,
                    MAX(at->walk.native_pthread, at->walk.native_tid) + 8U);
        ids = native;
    }
    struct runtime_thread thread = {.address = address,
                                    .tid = (pid_t)word_at(ids, at->walk.native_tid),
                                    .pthread = word_at(ids, at->walk.native_pthread)};
    if (listing->with_names)
        ruby_read_string(runtime, word_at(bytes, at->thread_name), thread.name, sizeof thread.name);
    return vec_push(listing->out, thread);
}

static bool add_threads(struct listing *listing, uint64_t head)
{
    struct remote *memory = listing->runtime->memory;
    size_t size = ruby_layout_of(listing->runtime)->thread_name + 8U; // the last that we need
    uint8_t bytes[MAX_THREAD_SIZE];
    for (uint64_t last = head, thread = remote_word(memory, head); thread != head;) {
        if (++listing->links > MAX_LINKS || !remote_read(memory, thread, bytes, size) ||
            word_at(bytes, offsetof(struct link, previous)) != last ||
            !add_thread(listing, thread, bytes))
            return false;
        last = thread;
        thread = word_at(bytes, offsetof(struct link, next));
    }
    return true;
}

bool ruby_list_threads(struct runtime *runtime, bool with_names, runtime_threads *out)
{
    const struct ruby_plan *plan = &runtime->plan.ruby;
    uint64_t vm = remote_word(runtime->memory, plan->vm_pointer);
    uint64_t head = vm + plan->at.vm_ractors;
    uint64_t at = vm ? remote_word(runtime->memory, head) : 0;
    if (!at)
        return true;

    struct listing listing = {runtime, with_names, out, 0};
    struct link link;
    for (uint64_t last = head; at != head; last = at, at = link.next)
        if (++listing.links > MAX_LINKS || !remote_read(runtime->memory, at, &link, sizeof link) ||
            link.previous != last ||
            !add_threads(&listing, at - plan->at.ractor_link + plan->at.ractor_threads))
            return false;
    return true;
}
