// Reads the objects of a running CPython: strings, bytes, dicts and attributes. Any address may be
// given. One that holds no such object gives false, NULL or 0.
#pragma once

#include "base/buf.h"
#include "runtime/python/python.h"

/** The bits of tp_flags that the stable ABI fixes. */
enum python_type_flag {
    PYTHON_IS_HEAP_TYPE = 1 << 9,
    PYTHON_IS_BYTES = 1 << 27,
    PYTHON_IS_STRING = 1 << 28,
    PYTHON_IS_DICT = 1 << 29,
};
#define PYTHON_IS_TYPE (1U << 31)

uint64_t python_type_of(struct runtime *runtime, uint64_t object);
bool python_is(struct runtime *runtime, uint64_t object, uint32_t type_flag);
bool python_type_is_named(struct runtime *runtime, uint64_t type, const char *name);

/** Appends a string as UTF-8. A long one is cut. */
bool python_read_string(struct runtime *runtime, uint64_t string, struct buf *out);
bool python_read_bytes(struct runtime *runtime, uint64_t bytes, struct buf *out);

struct python_item {
    uint64_t key, value;
    uint64_t hash; // 0 in a dict whose keys are all strings
};

typedef VEC(struct python_item) python_items;

/** Appends the items of a dict, up to a limit. */
bool python_read_dict(struct runtime *runtime, uint64_t dict, python_items *out);

/** A string to look for. It remembers the object that it matched, which saves reading others. */
struct python_key {
    const char *text;
    uint64_t object;
};

uint64_t python_dict_get(struct runtime *runtime, uint64_t dict, struct python_key *key);

/** Looks among the attributes that an object holds itself. */
uint64_t python_attribute(struct runtime *runtime, uint64_t object, struct python_key *key);
