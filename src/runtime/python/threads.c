// Lists a process's threads, from the states of all its interpreters.
#include <string.h>

#include "base/utf8.h"
#include "runtime/python/objects.h"

enum {
    MAX_INTERPRETERS = 1024,
    MAX_STATES = 1 << 16,
    MAX_STATE_LEN = 512,
};

struct state {
    struct runtime_thread thread;
    size_t order;
};

typedef VEC(struct state) state_list;

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static bool list_states(struct runtime *runtime, uint64_t interpreter, state_list *out)
{
    const struct python_stack_layout *at = &python_layout(runtime)->stack;
    size_t len =
        MAX(MAX(at->thread.next, at->thread.interpreter), MAX(at->thread.pthread, at->thread.tid)) +
        sizeof(uint64_t);
    uint8_t bytes[MAX_STATE_LEN];
    uint64_t address = remote_word(runtime->memory, interpreter + at->interpreter.threads);
    for (; address; address = word_at(bytes, at->thread.next)) {
        if (len > sizeof bytes || out->len >= MAX_STATES ||
            !remote_read(runtime->memory, address, bytes, len) ||
            word_at(bytes, at->thread.interpreter) != interpreter)
            return false;
        struct runtime_thread thread = {
            .address = address,
            .tid = at->thread.tid ? (pid_t)word_at(bytes, at->thread.tid) : 0,
            .pthread = word_at(bytes, at->thread.pthread),
        };
        struct state state = {thread, out->len};
        if (!vec_push(out, state))
            return false;
    }
    return true;
}

/** Looks through sys.modules, but only when that has changed size: it can be long. */
static uint64_t find_threading(struct runtime *runtime, uint64_t interpreter)
{
    const struct python_layout *at = python_layout(runtime);
    struct python_process *process = runtime->own;
    uint64_t modules = remote_word(runtime->memory, interpreter + at->modules);
    uint64_t count = remote_word(runtime->memory, modules + at->dict.used);
    struct python_known_module *known =
        &process->threading[modules / 16 % ARRAY_LEN(process->threading)];
    if (known->modules != modules || known->count != count) {
        struct python_key key = {"threading", process->threading_key};
        *known =
            (struct python_known_module){modules, count, python_dict_get(runtime, modules, &key)};
        process->threading_key = key.object;
    }
    return known->module;
}

static void read_name(struct runtime *runtime, uint64_t object, struct runtime_thread *thread)
{
    struct python_process *process = runtime->own;
    struct python_key key = {"_name", process->name_key};
    AUTO(buf_deinit) struct buf text = {0};
    if (python_read_string(runtime, python_attribute(runtime, object, &key), &text) && text.len) {
        size_t len = utf8_valid_prefix(text.data, MIN(text.len, sizeof thread->name - 1));
        memcpy(thread->name, text.data, len);
    }
    process->name_key = key.object;
}

static int compare_hashes(const void *first, const void *second)
{
    const struct python_item *a = first, *b = second;
    return COMPARE(a->hash, b->hash);
}

/** threading._active has each Thread by its pthread, and a number that small is its own hash. */
static void name_states(struct runtime *runtime, uint64_t interpreter, state_list *states,
                        size_t from)
{
    struct python_process *process = runtime->own;
    struct python_key key = {"_active", process->active_key};
    uint64_t active = python_attribute(runtime, find_threading(runtime, interpreter), &key);
    process->active_key = key.object;
    AUTO(vec_deinit) python_items items = {0};
    if (!python_read_dict(runtime, active, &items) || !items.len)
        return;
    vec_sort(&items, compare_hashes);
    for (size_t index = from; index < states->len; index++) {
        struct runtime_thread *thread = &states->items[index].thread;
        struct python_item wanted = {.hash = thread->pthread};
        const struct python_item *item =
            bsearch(&wanted, items.items, items.len, sizeof wanted, compare_hashes);
        if (item)
            read_name(runtime, item->value, thread);
    }
}

static int compare_states(const void *first, const void *second)
{
    const struct state *a = first, *b = second;
    int by_thread = COMPARE(b->thread.pthread, a->thread.pthread);
    return by_thread ? by_thread : COMPARE(a->order, b->order);
}

static bool has_frames(struct runtime *runtime, uint64_t state)
{
    const struct python_stack_layout *at = &python_layout(runtime)->stack;
    struct remote *memory = runtime->memory;
    uint64_t holder = at->thread.frame
                          ? state + at->thread.frame
                          : remote_word(memory, state + at->thread.cframe) + at->cframe.frame;
    uint64_t base = at->thread.base_frame ? remote_word(memory, state + at->thread.base_frame) : 0;
    return remote_word(memory, holder) != base;
}

/** Makes one thread of its states: the first with frames, under its name in the oldest. */
static struct runtime_thread merge(struct runtime *runtime, const struct state *states,
                                   size_t count)
{
    size_t chosen = 0;
    while (chosen < count - 1 && !has_frames(runtime, states[chosen].thread.address))
        chosen++;
    struct runtime_thread thread = states[chosen].thread;
    for (size_t index = 0; index < count; index++)
        if (*states[index].thread.name)
            memcpy(thread.name, states[index].thread.name, sizeof thread.name);
    return thread;
}

bool python_list_threads(struct runtime *runtime, bool with_names, runtime_threads *out)
{
    AUTO(vec_deinit) state_list states = {0};
    uint64_t interpreter = remote_word(runtime->memory, runtime->plan.python.interpreters);
    for (size_t count = 0; interpreter; count++) {
        size_t from = states.len;
        if (count == MAX_INTERPRETERS || !list_states(runtime, interpreter, &states))
            return false;
        if (with_names && runtime->own)
            name_states(runtime, interpreter, &states, from);
        interpreter = remote_word(runtime->memory,
                                  interpreter + python_layout(runtime)->stack.interpreter.next);
    }

    vec_sort(&states, compare_states);
    for (size_t first = 0, end = 0; first < states.len; first = end) {
        uint64_t pthread = states.items[first].thread.pthread;
        while (end < states.len && states.items[end].thread.pthread == pthread)
            end++;
        if (pthread && !vec_push(out, merge(runtime, &states.items[first], end - first)))
            return false;
    }
    return true;
}
