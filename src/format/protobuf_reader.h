// Reads protobuf's wire format in place. A nested message's reader shares the outer one's `data`,
// so that `pos` is always an offset in the whole input.
#pragma once

#include "base/reader.h"
#include "format/protobuf.h"

struct protobuf_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;        // of a WIRE_VARINT
    struct reader payload; // the bytes of a WIRE_BYTES, or those of the varint
};

/** Reads the next field. False at the end of the message, or once it has failed. */
ALWAYS_INLINE bool protobuf_next(struct reader *message, struct protobuf_field *field)
{
    if (!reader_left(message))
        return false;
    uint64_t key = read_uleb(message);
    size_t start = message->pos;
    *field = (struct protobuf_field){.number = key >> 3, .type = (enum wire_type)(key & 7)};
    if (field->type == WIRE_VARINT) {
        field->value = read_short_uleb(message);
    } else if (field->type == WIRE_BYTES) {
        uint64_t len = read_uleb(message);
        start = message->pos;
        read_bytes(message, len);
    } else {
        message->failed |= field->type != WIRE_FIXED64 && field->type != WIRE_FIXED32;
        read_bytes(message, field->type == WIRE_FIXED64 ? 8 : 4);
    }
    message->failed |= !field->number;
    field->payload = (struct reader){.data = message->data, .len = message->pos, .pos = start};
    return !message->failed;
}

/** Whether the field's payload is a run of varints: a repeated number, packed or not. */
ALWAYS_INLINE bool protobuf_holds_numbers(const struct protobuf_field *field)
{
    return field->type == WIRE_VARINT || field->type == WIRE_BYTES;
}

/**
 * Reads a message whose fields under `count` are all numbers into the zeroed `numbers`, by field
 * number, and skips the other fields.
 */
ALWAYS_INLINE void protobuf_read_numbers(struct reader *message, uint64_t *numbers, size_t count)
{
    for (struct protobuf_field field; protobuf_next(message, &field);) {
        if (field.number < count) {
            message->failed |= field.type != WIRE_VARINT;
            numbers[field.number] = field.value;
        }
    }
}
