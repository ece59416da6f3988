// What the files of this folder share.
#pragma once

#include "runtime/language.h"

/** An engine's `own`. */
struct python_engine {
    unsigned minor;
    bool is_free_threaded;
    uint64_t runtime_vaddr, code_type_vaddr;
    struct python_layout layout;
    struct python_plan plan; // but for its addresses
};

/** A runtime's `own`: what is costly to look up again. It is NULL if memory ran out. */
struct python_process {
    struct python_known_type {
        uint64_t address;
        uint32_t flags;
    } types[61];
    uint64_t function_type;
    int64_t first_failure_cpu_ns;
    unsigned failures; // to validate, in a row

    /** The module `threading` of each of a few interpreters, as of some number of modules. */
    struct python_known_module {
        uint64_t modules, count, module;
    } threading[7];
    uint64_t threading_key, active_key, name_key;
};

static inline const struct python_engine *python_engine(const struct runtime *runtime)
{
    return runtime->engine->own;
}

static inline const struct python_layout *python_layout(const struct runtime *runtime)
{
    return &python_engine(runtime)->layout;
}

// These are parts of python_language.
struct pyro_error *python_recognise(const struct image *image, struct engine *engine);
bool python_list_threads(struct runtime *runtime, bool with_names, runtime_threads *out);
bool python_describe(struct runtime *runtime, const struct runtime_frame *frame,
                     struct arena *arena, struct code_names *out);
bool python_name_kept(const struct runtime_frame *frame, const struct kept_texts *texts,
                      struct arena *arena, struct named_frame *out);

/**
 * Up to 3.10, code does not know its class. This looks for a function that has the code among the
 * classes in `globals`, and returns the string that is its __qualname__, or 0.
 */
uint64_t python_find_method(struct runtime *runtime, uint64_t globals, uint64_t code, uint64_t name,
                            bool is_private);
