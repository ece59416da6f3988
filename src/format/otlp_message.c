#include "format/otlp_message.h"

static struct pyro_error *malformed_at(size_t offset)
{
    return error_new(PYRO_ERROR_CORRUPT, "malformed or truncated at byte %zu", offset);
}

static bool is_of_kind(const struct protobuf_field *field, char kind)
{
    switch (kind) {
    case 'n':
        return field->type == WIRE_VARINT;
    case 'r':
        return protobuf_holds_numbers(field);
    case 'f':
        return field->type == WIRE_VARINT || field->type == WIRE_FIXED64;
    case 't':
        return field->type != WIRE_VARINT && reader_left(&field->payload) % 8 == 0;
    case 'b':
        return field->type == WIRE_BYTES;
    default:
        return true;
    }
}

struct pyro_error *otlp_message_read(struct reader bytes, const char *shape,
                                     struct otlp_message *out)
{
    *out = (struct otlp_message){0};
    size_t known = strlen(shape);
    for (struct protobuf_field field; protobuf_next(&bytes, &field);) {
        if (field.number > known)
            continue;
        if (!is_of_kind(&field, shape[field.number - 1]))
            return malformed_at(field.payload.pos);
        out->counts[field.number]++;
        out->parts[field.number] = field.payload;
        out->numbers[field.number] =
            field.type == WIRE_FIXED64 ? read_u64le(&field.payload) : field.value;
    }
    return bytes.failed ? malformed_at(bytes.pos) : NULL;
}

struct pyro_error *otlp_read_numbers(struct reader bytes, uint32_t number, otlp_numbers *out)
{
    out->len = 0;
    for (struct protobuf_field field; otlp_next(&bytes, number, &field);) {
        while (reader_left(&field.payload))
            if (!vec_push(out, read_uleb(&field.payload)))
                return error_no_memory();
        if (field.payload.failed)
            return malformed_at(field.payload.pos);
    }
    return NULL;
}
