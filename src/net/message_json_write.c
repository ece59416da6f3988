#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/base64.h"
#include "format/escape.h"
#include "net/message.h"
#include "net/message_field.h"

static void write_real(double value, struct buf *out)
{
    if (isnan(value))
        buf_puts(out, "\"NaN\"");
    else if (isinf(value))
        buf_puts(out, value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
    else if (value > 0 && value < 0x1p53 && value == (double)(int64_t)value)
        buf_decimal(out, (int64_t)value);
    else
        buf_printf(out, "%.17g", value);
}

static void write_enum(const ProtobufCEnumDescriptor *type, int value, struct buf *out)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, value);
    if (known)
        escape_json(out, known->name);
    else
        buf_printf(out, "%d", value);
}

static void write_bytes(const ProtobufCBinaryData *bytes, struct buf *out)
{
    buf_u8(out, '"');
    base64_encode(bytes->data, bytes->len, out);
    buf_u8(out, '"');
}

static void write_value(const ProtobufCFieldDescriptor *field, const void *value, struct buf *out)
{
    switch (field_layout(field).kind) {
    case FIELD_INT32:
        return buf_printf(out, "%" PRId32, *(const int32_t *)value);
    case FIELD_UINT32:
        return buf_printf(out, "%" PRIu32, *(const uint32_t *)value);
    case FIELD_INT64:
        buf_u8(out, '"');
        buf_decimal(out, *(const int64_t *)value);
        return buf_u8(out, '"');
    case FIELD_UINT64:
        return buf_printf(out, "\"%" PRIu64 "\"", *(const uint64_t *)value);
    case FIELD_FLOAT:
        return write_real(*(const float *)value, out);
    case FIELD_DOUBLE:
        return write_real(*(const double *)value, out);
    case FIELD_BOOL:
        return buf_puts(out, *(const protobuf_c_boolean *)value ? "true" : "false");
    case FIELD_ENUM:
        return write_enum(field->descriptor, *(const int *)value, out);
    case FIELD_STRING:
        return escape_json(out, *(char *const *)value);
    case FIELD_BYTES:
        return write_bytes(value, out);
    case FIELD_MESSAGE:
        return message_write_json(*(ProtobufCMessage *const *)value, out);
    }
}

static void write_list(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                       struct buf *out)
{
    const char *values = *(char **)field_slot(message, field);
    for (size_t i = 0; i < *field_count(message, field); i++) {
        buf_u8(out, i ? ',' : '[');
        write_value(field, values + i * field_layout(field).size, out);
    }
    buf_u8(out, ']');
}

static bool is_empty(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return !*field_count(message, field);
    const void *value = field_slot(message, field);
    struct field_layout layout = field_layout(field);
    if (layout.kind == FIELD_STRING)
        return !**(char *const *)value;
    if (layout.kind == FIELD_BYTES)
        return !((const ProtobufCBinaryData *)value)->len;
    return !memcmp(value, &(uint64_t){0}, layout.size);
}

void message_write_json(const ProtobufCMessage *message, struct buf *out)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const char *separator = "";
    buf_u8(out, '{');
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (is_empty(message, field))
            continue;
        char name[FIELD_NAME_SIZE];
        buf_puts(out, separator);
        buf_u8(out, '"');
        buf_puts(out, field_json_name(field, name));
        buf_puts(out, "\":");
        separator = ",";
        if (field->label == PROTOBUF_C_LABEL_REPEATED)
            write_list(message, field, out);
        else
            write_value(field, field_slot(message, field), out);
    }
    buf_u8(out, '}');
}
