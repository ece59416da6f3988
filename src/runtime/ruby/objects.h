// Reads Ruby's strings, arrays and names of ids from a process. Any value may be anything.
#pragma once

#include "runtime/ruby/layout.h"
#include "runtime/runtime.h"

enum {
    RUBY_TEXT_SIZE = 1024
};

/** What `own` of an engine points to. The addresses are elf_vaddrs. */
struct ruby_engine {
    const struct ruby_layout *layout;
    struct code_range data;       // where its variables are
    uint64_t vm_pointer, symbols; // 0 in a stripped file, until a process has shown them
    uint64_t started; // an exported variable near `vm_pointer`, which is set once the VM is whole
};

/** What `own` of a runtime points to, once it has been validated. */
struct ruby_process {
    uint64_t symbols;              // the runtime_addr of the table of ids, or 0
    uint64_t path_id, attached_id; // of a class's hidden variables; 0 until they have been seen
    int64_t first_misfit_ns;
};

static inline const struct ruby_layout *ruby_layout_of(const struct runtime *runtime)
{
    return ((const struct ruby_engine *)runtime->engine->own)->layout;
}

/** False for a value that points to nothing, such as nil or a small integer. */
static inline bool ruby_is_object(uint64_t value)
{
    return value >= 4096 && value % 8 == 0;
}

/** Returns an object's first word, or 0 for any other value. */
uint64_t ruby_flags(struct runtime *runtime, uint64_t value);

/** Copies as much of a string as fits. False, with `out` empty, for any other value. */
bool ruby_read_string(struct runtime *runtime, uint64_t string, char *out, size_t size);

/** Returns 0 past the end, and for any other value than an array. */
uint64_t ruby_array_item(struct runtime *runtime, uint64_t array, uint64_t index);

/** Like ruby_read_string(), for the name of an id. `symbols` is the runtime_addr of their table. */
bool ruby_read_id(struct runtime *runtime, uint64_t symbols, uint64_t id, char *out, size_t size);
