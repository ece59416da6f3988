// Finds the class of some code in 3.9 and 3.10. It never guesses: a function that is found has
// that very code. Searching by the name first keeps it to a few reads for each class of a module.
#include "runtime/python/objects.h"

enum {
    MAX_LOOKS = 2048, // objects that one search may look at
    MAX_NESTING = 3,  // of classes
    MAX_WRAPPERS = 4,
    MAX_CELLS = 16,
    WRAPPER_WORDS = 4, // cover a property's functions, a staticmethod's and an lru_cache's
};

struct search {
    struct runtime *runtime;
    uint64_t code, name;
    bool is_private; // so that its class has it under another name
    size_t looks;
};

static bool is_function(struct runtime *runtime, uint64_t type)
{
    struct python_process *process = runtime->own;
    if (!process->function_type && python_type_is_named(runtime, type, "function"))
        process->function_type = type;
    return type && type == process->function_type;
}

/** Reads the objects that a decorator's result holds, and returns how many there may be. */
static size_t read_wrapped(struct runtime *runtime, uint64_t object, uint64_t type,
                           uint64_t out[MAX_CELLS])
{
    const struct python_layout *at = python_layout(runtime);
    struct remote *memory = runtime->memory;
    uint64_t body = at->stack.object.type + sizeof(uint64_t);
    if (!is_function(runtime, type))
        return remote_read(memory, object + body, out, WRAPPER_WORDS * sizeof *out) ? WRAPPER_WORDS
                                                                                    : 0;
    uint64_t closure = remote_word(memory, object + at->function.closure);
    uint64_t size = closure ? remote_word(memory, closure + body) : 0;
    size_t count = MIN(size, MAX_CELLS);
    if (!count || !remote_read(memory, closure + at->tuple_items, out, count * sizeof *out))
        return 0;
    for (size_t index = 0; index < count; index++)
        out[index] = remote_word(memory, out[index] + at->function.cell_content);
    return count;
}

/** Returns the function with the code, if `object` is that or wraps it. */
static uint64_t unwrap(struct search *search, uint64_t object, unsigned depth)
{
    struct runtime *runtime = search->runtime;
    uint64_t type = search->looks++ < MAX_LOOKS ? python_type_of(runtime, object) : 0;
    if (!type)
        return 0;
    if (is_function(runtime, type)) {
        uint64_t at = object + python_layout(runtime)->function.code;
        if (remote_word(runtime->memory, at) == search->code)
            return object;
    } else if (depth > 1) {
        return 0;
    }
    uint64_t wrapped[MAX_CELLS], found = 0;
    size_t count = depth < MAX_WRAPPERS ? read_wrapped(runtime, object, type, wrapped) : 0;
    for (size_t index = 0; index < count && !found; index++)
        found = unwrap(search, wrapped[index], depth + 1);
    return found;
}

/** Returns the dict of a class that is written in Python, or 0 for any other object. */
static uint64_t class_dict(struct runtime *runtime, uint64_t object)
{
    const __auto_type at = &python_layout(runtime)->type;
    if (!python_is(runtime, object, PYTHON_IS_TYPE) ||
        !(remote_word(runtime->memory, object + at->flags) & PYTHON_IS_HEAP_TYPE))
        return 0;
    return remote_word(runtime->memory, object + at->dict);
}

/** Looks in a namespace if `levels` is 0, and otherwise in the classes that many levels below. */
static uint64_t search_in(struct search *search, uint64_t dict, unsigned levels)
{
    AUTO(vec_deinit) python_items items = {0};
    if (!python_read_dict(search->runtime, dict, &items))
        return 0;
    // From the end, as a module's imports come before its own classes.
    uint64_t found = 0;
    for (size_t left = items.len; left && !found && search->looks < MAX_LOOKS; left--) {
        const struct python_item *item = &items.items[left - 1];
        if (levels) {
            search->looks++;
            found = search_in(search, class_dict(search->runtime, item->value), levels - 1);
        } else if (item->key == search->name || search->is_private) {
            found = unwrap(search, item->value, 0);
        }
    }
    return found;
}

uint64_t python_find_method(struct runtime *runtime, uint64_t globals, uint64_t code, uint64_t name,
                            bool is_private)
{
    struct search search = {runtime, code, name, .is_private = false};
    for (unsigned levels = 0; levels <= MAX_NESTING; levels++) {
        uint64_t function = search_in(&search, globals, levels);
        if (function)
            return remote_word(runtime->memory,
                               function + python_layout(runtime)->function.qualified_name);
        search.is_private = is_private;
    }
    return 0;
}
