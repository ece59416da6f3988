// Rewrites OTLP's JSON as protobuf, so that one reader checks both. Fields that the reader would
// skip are left out.
#include <ctype.h>
#include <errno.h>

#include "base/base64.h"
#include "format/json_text.h"
#include "format/otlp.h"
#include "format/otlp_fields.h"
#include "format/protobuf.h"

enum {
    MAX_NAME = 32
};

enum kind {
    NUMBER,
    NUMBERS,
    TIMESTAMPS,
    STRING,
    STRINGS,
    ID,
    MESSAGE,
    MESSAGES,
};

// A message is a list of these that ends with a zeroed one.
struct field {
    const char *name; // as in the .proto file; JSON may also have it in lowerCamelCase
    uint32_t number;
    enum kind kind;
    const struct field *message;
};

#define SCALAR_FIELDS                                                                              \
    {"string_value", ANY_STRING, STRING}, {"int_value", ANY_INTEGER},                              \
    {                                                                                              \
        "string_value_strindex", ANY_STRING_INDEX                                                  \
    }

static const struct field SCALAR[] = {SCALAR_FIELDS, {0}};
static const struct field ARRAY[] = {{"values", ARRAY_VALUE, MESSAGES, SCALAR}, {0}};
static const struct field ANY[] = {SCALAR_FIELDS, {"array_value", ANY_ARRAY, MESSAGE, ARRAY}, {0}};
static const struct field KEY_VALUE[] = {{"key", KEY_VALUE_KEY, STRING},
                                         {"value", KEY_VALUE_VALUE, MESSAGE, ANY},
                                         {"key_strindex", KEY_VALUE_KEY_INDEX},
                                         {0}};
static const struct field ATTRIBUTE[] = {{"key_strindex", ATTRIBUTE_KEY},
                                         {"value", ATTRIBUTE_VALUE, MESSAGE, ANY},
                                         {"unit_strindex", ATTRIBUTE_UNIT},
                                         {0}};
static const struct field LINK[] = {
    {"trace_id", LINK_TRACE_ID, ID}, {"span_id", LINK_SPAN_ID, ID}, {0}};
static const struct field MAPPING[] = {{"memory_start", MAPPING_START},
                                       {"memory_limit", MAPPING_LIMIT},
                                       {"file_offset", MAPPING_FILE_OFFSET},
                                       {"filename_strindex", MAPPING_FILE},
                                       {"attribute_indices", MAPPING_ATTRIBUTES, NUMBERS},
                                       {0}};
static const struct field FUNCTION[] = {{"name_strindex", FUNCTION_NAME},
                                        {"system_name_strindex", FUNCTION_SYSTEM_NAME},
                                        {"filename_strindex", FUNCTION_FILE},
                                        {"start_line", FUNCTION_START_LINE},
                                        {0}};
static const struct field LINE[] = {{"function_index", LINE_FUNCTION}, {"line", LINE_NUMBER}, {0}};
static const struct field LOCATION[] = {{"mapping_index", LOCATION_MAPPING},
                                        {"address", LOCATION_ADDRESS},
                                        {"lines", LOCATION_LINE, MESSAGES, LINE},
                                        {"line", LOCATION_LINE, MESSAGES, LINE}, // 1.8
                                        {0}};
static const struct field STACK[] = {{"location_indices", STACK_LOCATIONS, NUMBERS}, {0}};
static const struct field DICTIONARY[] = {
    {"mapping_table", DICTIONARY_MAPPING, MESSAGES, MAPPING},
    {"location_table", DICTIONARY_LOCATION, MESSAGES, LOCATION},
    {"function_table", DICTIONARY_FUNCTION, MESSAGES, FUNCTION},
    {"link_table", DICTIONARY_LINK, MESSAGES, LINK},
    {"string_table", DICTIONARY_STRING, STRINGS},
    {"attribute_table", DICTIONARY_ATTRIBUTE, MESSAGES, ATTRIBUTE},
    {"stack_table", DICTIONARY_STACK, MESSAGES, STACK},
    {0}};
static const struct field SAMPLE[] = {{"stack_index", SAMPLE_STACK},
                                      {"attribute_indices", SAMPLE_ATTRIBUTES, NUMBERS},
                                      {"link_index", SAMPLE_LINK},
                                      {"values", SAMPLE_VALUES, NUMBERS},
                                      {"timestamps_unix_nano", SAMPLE_TIMESTAMPS, TIMESTAMPS},
                                      {0}};
static const struct field VALUE_TYPE[] = {
    {"type_strindex", VALUE_TYPE_TYPE}, {"unit_strindex", VALUE_TYPE_UNIT}, {0}};
static const struct field PROFILE[] = {{"sample_type", PROFILE_SAMPLE_TYPE, MESSAGE, VALUE_TYPE},
                                       {"samples", PROFILE_SAMPLE, MESSAGES, SAMPLE},
                                       {"sample", PROFILE_SAMPLE, MESSAGES, SAMPLE}, // 1.8
                                       {"time_unix_nano", PROFILE_TIME},
                                       {"duration_nano", PROFILE_DURATION},
                                       {"period_type", PROFILE_PERIOD_TYPE, MESSAGE, VALUE_TYPE},
                                       {"period", PROFILE_PERIOD},
                                       {0}};
static const struct field SCOPE[] = {{"attributes", SCOPE_ATTRIBUTE, MESSAGES, KEY_VALUE}, {0}};
static const struct field SCOPE_PROFILES[] = {
    {"scope", GROUP_ORIGIN, MESSAGE, SCOPE}, {"profiles", GROUP_MEMBER, MESSAGES, PROFILE}, {0}};
static const struct field RESOURCE[] = {{"attributes", RESOURCE_ATTRIBUTE, MESSAGES, KEY_VALUE},
                                        {0}};
static const struct field RESOURCE_PROFILES[] = {
    {"resource", GROUP_ORIGIN, MESSAGE, RESOURCE},
    {"scope_profiles", GROUP_MEMBER, MESSAGES, SCOPE_PROFILES},
    {0}};
static const struct field REQUEST[] = {
    {"resource_profiles", REQUEST_RESOURCE_PROFILES, MESSAGES, RESOURCE_PROFILES},
    {"dictionary", REQUEST_DICTIONARY, MESSAGE, DICTIONARY},
    {0}};

static struct pyro_error *expected(const char *what)
{
    return error_new(PYRO_ERROR_CORRUPT, "expected %s", what);
}

static struct pyro_error *read_number(const json_t *json, uint64_t *out)
{
    *out = (uint64_t)json_integer_value(json);
    if (json_is_integer(json))
        return NULL;
    const char *text = json_string_value(json);
    if (!text || !isdigit((unsigned char)text[*text == '-']))
        return expected("a whole number");
    char *end;
    errno = 0;
    *out = *text == '-' ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
    return *end || errno ? expected("a whole number of 64 bits") : NULL;
}

// The standard says hex, and protobuf's own libraries write base64. Their lengths differ.
static struct pyro_error *read_id(const json_t *json, size_t size, struct buf *out)
{
    const char *text = json_string_value(json);
    size_t len = json_string_length(json);
    if (!text || len != 2 * size || strspn(text, "0123456789abcdefABCDEF") != len)
        return text && base64_decode(text, out) ? NULL : expected("an id in hex or base64");
    for (size_t i = 0; i < len; i += 2)
        buf_u8(out, (uint8_t)strtol((char[]){text[i], text[i + 1], 0}, NULL, 16));
    return NULL;
}

static struct pyro_error *write_message(const struct field *fields, const json_t *json,
                                        struct buf *out);

// Appends a value, or an element of a list, without its key or length.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables above
static struct pyro_error *write_payload(const struct field *field, const json_t *json,
                                        struct buf *out)
{
    if (field->message)
        return write_message(field->message, json, out);
    if (field->kind == ID)
        return read_id(json, field->number == LINK_TRACE_ID ? TRACE_ID_SIZE : SPAN_ID_SIZE, out);
    if (field->kind == STRING || field->kind == STRINGS) {
        if (!json_is_string(json))
            return expected("a string");
        buf_append(out, json_string_value(json), json_string_length(json));
        return NULL;
    }
    uint64_t number;
    TRY(read_number(json, &number));
    if (field->kind == TIMESTAMPS)
        buf_u64le(out, number);
    else
        buf_uleb(out, number);
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct pyro_error *write_field(const struct field *field, const json_t *json,
                                      struct buf *out)
{
    if (field->kind == NUMBER) {
        buf_uleb(out, field->number << 3 | WIRE_VARINT);
        return write_payload(field, json, out);
    }
    AUTO(buf_deinit) struct buf payload = {0};
    bool is_packed = field->kind == NUMBERS || field->kind == TIMESTAMPS;
    if (!is_packed && field->kind != STRINGS && field->kind != MESSAGES) {
        TRY(write_payload(field, json, &payload));
        protobuf_move(out, field->number, &payload);
        return NULL;
    }
    if (!json_is_array(json))
        return expected("an array");
    for (size_t i = 0; i < json_array_size(json); i++) {
        TRY(error_wrap(write_payload(field, json_array_get(json, i), &payload), "item %zu", i));
        if (!is_packed || i + 1 == json_array_size(json))
            protobuf_move(out, field->number, &payload);
    }
    return NULL;
}

static const char *camel_case(const char *name, char room[MAX_NAME])
{
    char *to = room;
    for (; *name; name++)
        *to++ = (char)(*name == '_' ? toupper(*++name) : *name);
    *to = '\0';
    return room;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct pyro_error *write_message(const struct field *fields, const json_t *json,
                                        struct buf *out)
{
    if (!json_is_object(json))
        return expected("an object");
    for (const struct field *field = fields; field->name; field++) {
        char name[MAX_NAME];
        const json_t *value = json_object_get(json, camel_case(field->name, name))
                                  ?: json_object_get(json, field->name);
        if (value && !json_is_null(value))
            TRY(error_wrap(write_field(field, value, out), "%s", name));
    }
    // An empty list of values, which leaves no doubt that the sample has today's layout.
    if (fields == SAMPLE)
        protobuf_bytes(out, SAMPLE_VALUES, "", 0);
    return NULL;
}

struct pyro_error *otlp_json_to_protobuf(const void *data, size_t len, struct buf *out)
{
    json_auto_t *json = NULL;
    TRY(json_text_load(data, len, &json));
    TRY(write_message(REQUEST, json, out));
    return buf_error(out);
}
