// Protobuf's wire format, for messages on hot paths and in the library. RPCs use protobuf-c.
#pragma once

#include <string.h>

#include "base/buf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
};

/** Appends a number field, unless it is zero. */
static inline void protobuf_number(struct buf *out, uint32_t field, uint64_t value)
{
    if (value) {
        buf_uleb(out, field << 3 | WIRE_VARINT);
        buf_uleb(out, value);
    }
}

static inline void protobuf_bytes(struct buf *out, uint32_t field, const void *data, size_t len)
{
    buf_uleb(out, field << 3 | WIRE_BYTES);
    buf_uleb(out, len);
    buf_append(out, data, len);
}

static inline void protobuf_string(struct buf *out, uint32_t field, const char *text)
{
    protobuf_bytes(out, field, text, strlen(text));
}

/** Appends what `message` holds as a field, and empties `message` for the next. */
static inline void protobuf_move(struct buf *out, uint32_t field, struct buf *message)
{
    protobuf_bytes(out, field, message->data, message->len);
    out->failed |= message->failed;
    message->len = 0;
}
