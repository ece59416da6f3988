// Segments: the files that hold a group of uploads, as a header and then checksummed records.
// The catalog says where each record lies, so a query reads only those that it needs.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "store/catalog/catalog.h"

enum {
    STORE_FORMAT = 1
};

enum record_kind {
    RECORD_ADDITIONS = 1, // store/additions.h
    RECORD_VECTOR = 2     // store/vector.h
};

struct segment_key {
    char text[48];
};

/** Returns the name of a segment's blob. */
struct segment_key segment_key(uint64_t id);

/** A segment in the making. Check buf_error(&bytes) at the end. */
struct segment {
    uint64_t id;
    struct buf bytes;
};

void segment_init(struct segment *segment, uint64_t id);
void segment_deinit(struct segment *segment);

/** Appends a record, and returns where it lies. */
struct place segment_add(struct segment *segment, enum record_kind kind, const void *payload,
                         size_t len);

/**
 * Checks the bytes that were read from `place`, and gives their payload in place. Anything but the
 * intact record of that kind and place is PYRO_ERROR_CORRUPT.
 */
struct pyro_error *record_open(const void *bytes, struct place place, enum record_kind kind,
                               struct reader *payload);
