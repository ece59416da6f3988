// One of OTLP's protobuf messages, checked against its shape and read in place.
#pragma once

#include "base/vec.h"
#include "format/otlp_fields.h"
#include "format/protobuf_reader.h"

enum {
    OTLP_FIELD_COUNT = 9 // no field that we read has a higher number
};

/** By field number. Of a repeated field, all but `counts` tell of its last occurrence. */
struct otlp_message {
    uint32_t counts[OTLP_FIELD_COUNT];
    uint64_t numbers[OTLP_FIELD_COUNT];
    struct reader parts[OTLP_FIELD_COUNT];
};

/**
 * `shape` has a letter for each field from number 1 on: n for a varint, r for repeated varints, f
 * for a number that may also be fixed, t for repeated fixed64s, b for bytes, and - to skip it.
 */
struct pyro_error *otlp_message_read(struct reader bytes, const char *shape,
                                     struct otlp_message *out);

/** Finds the next field of a number, in a message that otlp_message_read() has accepted. */
static inline bool otlp_next(struct reader *bytes, uint32_t number, struct protobuf_field *field)
{
    while (protobuf_next(bytes, field))
        if (field->number == number)
            return true;
    return false;
}

typedef VEC(uint64_t) otlp_numbers;

/** Replaces the content of `out` with a field of repeated varints, packed or not. */
struct pyro_error *otlp_read_numbers(struct reader bytes, uint32_t number, otlp_numbers *out);
