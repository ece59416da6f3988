// Any protobuf-c message to and from its two encodings, driven by its descriptor. Messages are
// proto3, with no oneofs or maps. What is read lives in the arena; bad input is PYRO_ERROR_INVALID.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buf.h"

/** Input that would take more than `memory_limit` bytes once unpacked is PYRO_ERROR_LIMIT. */
struct pyro_error *message_read_proto(const ProtobufCMessageDescriptor *type, const void *data,
                                      size_t len, size_t memory_limit, struct arena *arena,
                                      ProtobufCMessage **out);
void message_write_proto(const ProtobufCMessage *message, struct buf *out);

/** Takes either spelling of a name, numbers as strings, enums as numbers, null and unknown keys. */
struct pyro_error *message_read_json(const ProtobufCMessageDescriptor *type, const void *data,
                                     size_t len, size_t memory_limit, struct arena *arena,
                                     ProtobufCMessage **out);

/** Writes lowerCamelCase names and 64-bit integers as strings, and leaves out empty fields. */
void message_write_json(const ProtobufCMessage *message, struct buf *out);

/** Returns pointers to `count` empty messages, for a repeated field. NULL when out of memory. */
void *message_list(const ProtobufCMessageDescriptor *type, size_t count, struct arena *arena);
