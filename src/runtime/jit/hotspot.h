// Reads a running HotSpot JVM by the tables in which it describes its own structures to debuggers.
// No layout is built in, so every version that has those tables will do.
#pragma once

#include "base/maps_line.h"
#include "runtime/jit/names.h"
#include "runtime/jit/target.h"

enum hotspot_fact {
    HOTSPOT_FLAGS,
    HOTSPOT_FLAG_COUNT,
    HOTSPOT_FLAG_NAME,
    HOTSPOT_FLAG_VALUE,
    HOTSPOT_INTERPRETER,
    HOTSPOT_QUEUE_START,
    HOTSPOT_QUEUE_SIZE,
    HOTSPOT_METHOD_CONSTANT_PART,
    HOTSPOT_METHOD_POOL,
    HOTSPOT_METHOD_NAME_INDEX,
    HOTSPOT_POOL_CLASS,
    HOTSPOT_CLASS_POOL,
    HOTSPOT_CLASS_NAME,
    HOTSPOT_SYMBOL_LENGTH,
    HOTSPOT_SYMBOL_TEXT,
    HOTSPOT_FLAG_SIZE,
    HOTSPOT_POOL_SIZE,
    HOTSPOT_FACT_COUNT
};

struct hotspot {
    bool is_loaded;
    uint64_t facts[HOTSPOT_FACT_COUNT]; // offsets, addresses of statics, and sizes
    uint64_t interpreter_start, interpreter_size;
};

/** `library` is code of libjvm.so. False if the JVM is of another kind, unreadable or starting. */
bool hotspot_load(struct hotspot *vm, const struct jit_target *target,
                  const struct mapped_region *library);

/** Gives a boolean -XX flag, however it was set. False if it cannot be read. */
bool hotspot_flag(const struct hotspot *vm, const struct jit_target *target, const char *name,
                  bool *value);

static inline bool hotspot_is_interpreter(const struct hotspot *vm, uint64_t runtime_addr)
{
    return runtime_addr - vm->interpreter_start < vm->interpreter_size;
}

/** Writes "package.Class.method". False if `method` is no address of a method. */
bool hotspot_name_method(const struct hotspot *vm, const struct jit_target *target, uint64_t method,
                         char name[static JIT_NAME_SIZE]);
