// Segments and blocks are files of checksummed records. Whatever refers to a record says where it
// lies, so a query reads only those that it needs.
#pragma once

#include "base/buf.h"
#include "base/reader.h"

enum {
    STORE_FORMAT = 1,
    FILE_HEAD_BYTES = 8,
    RECORD_HEAD_BYTES = 1 + 1 + 4, // format, kind, length of the payload
    RECORD_TAIL_BYTES = 8          // checksum
};

/** A file is known by a segment's id, or by this of a block's. */
#define FILE_OF_BLOCK(id) ((id) | UINT64_C(1) << 63)

#define SEGMENT_FOLDER "segments"
#define BLOCK_FOLDER "blocks"

struct file_key {
    char text[48];
};

/** Returns the name of a file's blob. */
struct file_key file_key(uint64_t file);

/** The reverse. Returns 0 for any other name. */
uint64_t file_of_key(const char *key);

/** Where a record lies. A length of 0 means that there is none. */
struct place {
    uint64_t file, offset;
    uint32_t len;
};

enum record_kind {
    RECORD_ANY,
    RECORD_ADDITIONS, // store/additions.h
    RECORD_VECTORS,   // store/vector.h

    // Only in blocks.
    RECORD_INDEX,   // store/block/index.h
    RECORD_ROWS,    // store/rows.h
    RECORD_LINES,   // store/additions.h
    RECORD_CALLS,   // store/call_table.h
    RECORD_SUMMARY, // store/packed_tree.h
};

/** A file in the making. Check buf_error(&bytes) before using those. */
struct file_draft {
    uint64_t file;
    uint64_t written; // the bytes before `bytes`, which the owner has taken away
    struct buf bytes;
    struct ZSTD_CCtx_s *zstd;
};

void file_draft_init(struct file_draft *draft, uint64_t file);
void file_draft_deinit(struct file_draft *draft);

/** Appends a record, and returns where it lies. `level` is zstd's, or 0 for no compression. */
struct place record_add(struct file_draft *draft, enum record_kind kind, const struct buf *payload,
                        int level);

/** Whether a file starts as it should. */
bool file_head_is_sound(const uint8_t head[static FILE_HEAD_BYTES], uint64_t file);

/**
 * Checks the bytes that were read from `place`, and gives their payload: in place, or else in
 * `scratch`. Anything but the intact record of that kind and place is PYRO_ERROR_CORRUPT.
 */
struct pyro_error *record_open(const void *bytes, struct place place, enum record_kind kind,
                               struct buf *scratch, struct reader *payload);
