// How protobuf-c lays out a field, for the two halves of the JSON bridge.
#pragma once

#include <ctype.h>
#include <protobuf-c/protobuf-c.h>

#include "base/macros.h"

#define FIELD_NAME_SIZE 128

/** How a value is held in memory, whatever its form on the wire. */
enum field_kind {
    FIELD_INT32,
    FIELD_UINT32,
    FIELD_INT64,
    FIELD_UINT64,
    FIELD_FLOAT,
    FIELD_DOUBLE,
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_STRING,
    FIELD_BYTES,
    FIELD_MESSAGE,
};

struct field_layout {
    enum field_kind kind;
    size_t size;
};

static inline struct field_layout field_layout(const ProtobufCFieldDescriptor *field)
{
    static const struct field_layout layouts[] = {
        [PROTOBUF_C_TYPE_INT32] = {FIELD_INT32, sizeof(int32_t)},
        [PROTOBUF_C_TYPE_SINT32] = {FIELD_INT32, sizeof(int32_t)},
        [PROTOBUF_C_TYPE_SFIXED32] = {FIELD_INT32, sizeof(int32_t)},
        [PROTOBUF_C_TYPE_UINT32] = {FIELD_UINT32, sizeof(uint32_t)},
        [PROTOBUF_C_TYPE_FIXED32] = {FIELD_UINT32, sizeof(uint32_t)},
        [PROTOBUF_C_TYPE_INT64] = {FIELD_INT64, sizeof(int64_t)},
        [PROTOBUF_C_TYPE_SINT64] = {FIELD_INT64, sizeof(int64_t)},
        [PROTOBUF_C_TYPE_SFIXED64] = {FIELD_INT64, sizeof(int64_t)},
        [PROTOBUF_C_TYPE_UINT64] = {FIELD_UINT64, sizeof(uint64_t)},
        [PROTOBUF_C_TYPE_FIXED64] = {FIELD_UINT64, sizeof(uint64_t)},
        [PROTOBUF_C_TYPE_FLOAT] = {FIELD_FLOAT, sizeof(float)},
        [PROTOBUF_C_TYPE_DOUBLE] = {FIELD_DOUBLE, sizeof(double)},
        [PROTOBUF_C_TYPE_BOOL] = {FIELD_BOOL, sizeof(protobuf_c_boolean)},
        [PROTOBUF_C_TYPE_ENUM] = {FIELD_ENUM, sizeof(int)},
        [PROTOBUF_C_TYPE_STRING] = {FIELD_STRING, sizeof(char *)},
        [PROTOBUF_C_TYPE_BYTES] = {FIELD_BYTES, sizeof(ProtobufCBinaryData)},
        [PROTOBUF_C_TYPE_MESSAGE] = {FIELD_MESSAGE, sizeof(ProtobufCMessage *)},
    };
    return layouts[field->type];
}

/** Returns where the value is or, for a repeated field, the pointer to the values. */
static inline void *field_slot(const ProtobufCMessage *message,
                               const ProtobufCFieldDescriptor *field)
{
    return (char *)message + field->offset;
}

/** Returns where a repeated field's length is. */
static inline size_t *field_count(const ProtobufCMessage *message,
                                  const ProtobufCFieldDescriptor *field)
{
    return (size_t *)((char *)message + field->quantifier_offset);
}

/** Drops each underscore and raises the letter after it: profile_typeID gives profileTypeID. */
static inline const char *field_json_name(const ProtobufCFieldDescriptor *field,
                                          char out[static FIELD_NAME_SIZE])
{
    size_t len = 0;
    for (const char *c = field->name; *c && len < FIELD_NAME_SIZE - 1; c++)
        out[len++] = *c == '_' && c[1] ? (char)toupper((unsigned char)*++c) : *c;
    out[len] = '\0';
    return out;
}
