#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/base64.h"
#include "net/message.h"
#include "net/message_field.h"

// About what jansson and the message together spend on a value, besides its text.
#define BYTES_PER_JSON_VALUE 256

// A whole number of either sign, wide enough for int64 and uint64 both.
typedef __int128 wide_int;

static struct pyro_error *read_message(const ProtobufCMessageDescriptor *type, const json_t *json,
                                       struct arena *arena, ProtobufCMessage **out);

static struct pyro_error *expected(const char *what)
{
    return error_new(PYRO_ERROR_INVALID, "expected %s", what);
}

static bool to_real(const json_t *json, double *out)
{
    const char *text = json_string_value(json);
    char *end = NULL;
    *out = text ? strtod(text, &end) : json_number_value(json);
    return text ? end != text && !*end : json_is_number(json);
}

static bool to_integer(const json_t *json, wide_int *out)
{
    if (json_is_integer(json)) {
        *out = json_integer_value(json);
        return true;
    }
    const char *text = json_string_value(json);
    if (text && (*text == '-' || isdigit((unsigned char)*text))) {
        char *end;
        errno = 0;
        *out = *text == '-' ? (wide_int)strtoll(text, &end, 10) : strtoull(text, &end, 10);
        if (!*end)
            return !errno;
    }
    double real; // as in 1e3 or 5.0
    if (!to_real(json, &real) || real != trunc(real) || fabs(real) >= 0x1p63)
        return false;
    *out = (int64_t)real;
    return true;
}

static struct pyro_error *read_integer(const json_t *json, wide_int min, wide_int max, size_t size,
                                       void *out)
{
    wide_int value;
    if (!to_integer(json, &value) || value < min || value > max)
        return error_new(PYRO_ERROR_INVALID, "expected %s %zu-bit integer",
                         min ? "a" : "an unsigned", size * 8);
    if (size == sizeof(uint32_t))
        *(uint32_t *)out = (uint32_t)value;
    else
        *(uint64_t *)out = (uint64_t)value;
    return NULL;
}

static struct pyro_error *read_real(const json_t *json, size_t size, void *out)
{
    double value;
    if (!to_real(json, &value))
        return expected("a number");
    if (size == sizeof(float))
        *(float *)out = (float)value;
    else
        *(double *)out = value;
    return NULL;
}

static struct pyro_error *read_enum(const ProtobufCEnumDescriptor *type, const json_t *json,
                                    int *out)
{
    const char *name = json_string_value(json);
    if (!name)
        return read_integer(json, INT32_MIN, INT32_MAX, sizeof *out, out);
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value_by_name(type, name);
    if (!known)
        return error_new(PYRO_ERROR_INVALID, "\"%s\" is not a %s, such as %s", name,
                         type->short_name, type->values[0].name);
    *out = known->value;
    return NULL;
}

static struct pyro_error *read_string(const json_t *json, struct arena *arena, char **out)
{
    if (!json_is_string(json))
        return expected("a string");
    *out = arena_strdup(arena, json_string_value(json));
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *read_base64(const json_t *json, struct arena *arena,
                                      ProtobufCBinaryData *out)
{
    AUTO(buf_deinit) struct buf bytes = {0};
    if (!json_is_string(json) || !base64_decode(json_string_value(json), &bytes))
        return expected("a string of base64");
    *out = (ProtobufCBinaryData){bytes.len, (uint8_t *)arena_copy(arena, bytes.data, bytes.len)};
    return out->data ? buf_error(&bytes) : error_no_memory();
}

static struct pyro_error *read_value(const ProtobufCFieldDescriptor *field, const json_t *json,
                                     struct arena *arena, void *out)
{
    struct field_layout layout = field_layout(field);
    switch (layout.kind) {
    case FIELD_INT32:
        return read_integer(json, INT32_MIN, INT32_MAX, layout.size, out);
    case FIELD_UINT32:
        return read_integer(json, 0, UINT32_MAX, layout.size, out);
    case FIELD_INT64:
        return read_integer(json, INT64_MIN, INT64_MAX, layout.size, out);
    case FIELD_UINT64:
        return read_integer(json, 0, UINT64_MAX, layout.size, out);
    case FIELD_FLOAT:
    case FIELD_DOUBLE:
        return read_real(json, layout.size, out);
    case FIELD_BOOL:
        *(protobuf_c_boolean *)out = json_is_true(json);
        return json_is_boolean(json) ? NULL : expected("true or false");
    case FIELD_ENUM:
        return read_enum(field->descriptor, json, out);
    case FIELD_STRING:
        return read_string(json, arena, out);
    case FIELD_BYTES:
        return read_base64(json, arena, out);
    case FIELD_MESSAGE:
        break;
    }
    return read_message(field->descriptor, json, arena, out);
}

static struct pyro_error *read_field(const ProtobufCFieldDescriptor *field, const json_t *json,
                                     struct arena *arena, ProtobufCMessage *message)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return read_value(field, json, arena, field_slot(message, field));
    if (!json_is_array(json))
        return expected("an array");
    size_t count = json_array_size(json), size = field_layout(field).size;
    char *values = arena_calloc(arena, count, size);
    if (!values)
        return error_no_memory();
    for (size_t i = 0; i < count; i++)
        TRY(error_wrap(read_value(field, json_array_get(json, i), arena, values + i * size),
                       "item %zu", i));
    *(char **)field_slot(message, field) = values;
    *field_count(message, field) = count;
    return NULL;
}

static struct pyro_error *read_message(const ProtobufCMessageDescriptor *type, const json_t *json,
                                       struct arena *arena, ProtobufCMessage **out)
{
    if (!json_is_object(json))
        return expected("an object");
    ProtobufCMessage *message = arena_alloc(arena, type->sizeof_message);
    if (!message)
        return error_no_memory();
    protobuf_c_message_init(type, message);
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        char name[FIELD_NAME_SIZE];
        const json_t *value = json_object_get(json, field_json_name(field, name));
        if (!value)
            value = json_object_get(json, field->name);
        if (value && !json_is_null(value))
            TRY(error_wrap(read_field(field, value, arena, message), "%s", name));
    }
    *out = message;
    return NULL;
}

// Jansson takes no allocator per call, so its use of memory is bounded beforehand.
static size_t most_values_in(const char *text, size_t len)
{
    size_t count = 1;
    for (size_t i = 0; i < len; i++)
        count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return count;
}

struct pyro_error *message_read_json(const ProtobufCMessageDescriptor *type, const void *data,
                                     size_t len, size_t memory_limit, struct arena *arena,
                                     ProtobufCMessage **out)
{
    if (most_values_in(data, len) > memory_limit / BYTES_PER_JSON_VALUE)
        return error_new(PYRO_ERROR_LIMIT, "the message has more than %zu JSON values",
                         memory_limit / BYTES_PER_JSON_VALUE);
    json_error_t fault;
    json_auto_t *json = json_loadb(len ? data : "", len, JSON_DECODE_ANY, &fault);
    if (!json)
        return error_new(PYRO_ERROR_INVALID, "not JSON: line %d, column %d: %s", fault.line,
                         fault.column, fault.text);
    return read_message(type, json, arena, out);
}
