// The growable byte buffer that every writer appends to. A zeroed one is empty and ready.
// Running out of memory sticks, so check once at the end, with buf_error().
#pragma once

#include "base/error.h"

struct buf {
    uint8_t *data;
    size_t len, cap;
    bool failed;
};

/** Returns room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `len`. */
uint8_t *buf_reserve(struct buf *buf, size_t extra);

void buf_append(struct buf *buf, const void *data, size_t len);
void buf_puts(struct buf *buf, const char *text);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
void buf_decimal(struct buf *buf, int64_t value); // several times as quick as buf_printf()
void buf_u8(struct buf *buf, uint8_t value);
void buf_u32le(struct buf *buf, uint32_t value);
void buf_u64le(struct buf *buf, uint64_t value);

/** Appends an unsigned LEB128 number, which is also protobuf's varint. */
void buf_uleb(struct buf *buf, uint64_t value);
void buf_sleb(struct buf *buf, int64_t value);

/** Returns the content as a C string, valid until the next change. "" after a failure. */
const char *buf_str(struct buf *buf);

static inline struct pyro_error *buf_error(const struct buf *buf)
{
    return buf->failed ? error_no_memory() : NULL;
}

/** Frees the buffer, and leaves it empty and ready. */
void buf_deinit(struct buf *buf);
