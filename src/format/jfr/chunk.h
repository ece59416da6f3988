// One chunk of a recording: the classes that its metadata declares, its constant pools, and the
// values of both. Nothing has a fixed id or position, so fields are found by name.
#pragma once

#include "base/buf.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/reader.h"
#include "format/text.h"

/** The fields that we use, in whichever class they occur. */
enum jfr_role {
    JFR_OTHER,
    JFR_ALLOCATION_SIZE,
    JFR_CONTEXT_ID,
    JFR_DURATION,
    JFR_FRAMES,
    JFR_ID,
    JFR_LINE_NUMBER,
    JFR_METHOD,
    JFR_NAME,
    JFR_SAMPLES,
    JFR_SIZE,
    JFR_SPAN_ID,
    JFR_SPAN_NAME,
    JFR_STACK_TRACE,
    JFR_STATE,
    JFR_STRING,
    JFR_TLAB_SIZE,
    JFR_TRACE_ID_HIGH,
    JFR_TRACE_ID_LOW,
    JFR_TRUNCATED,
    JFR_TYPE,
    JFR_VALUE,
    JFR_WEIGHT,
    JFR_ROLES
};

enum jfr_encoding {
    JFR_AS_FIELDS,
    JFR_AS_VARINT,
    JFR_AS_BYTE,
    JFR_AS_FLOAT,
    JFR_AS_DOUBLE,
    JFR_AS_STRING
};

struct jfr_field {
    uint64_t class_id;
    const struct jfr_class *class;
    enum jfr_role role;
    bool is_pooled, is_array;
};

struct jfr_class {
    uint64_t id;
    const char *name;
    enum jfr_encoding encoding;
    size_t first_field, field_count; // in the chunk's `fields`
    struct map pool;                 // from a key to where its value is
};

struct jfr_chunk {
    const uint8_t *recording; // all positions count from here, so that messages can give them
    size_t start, end;
    int64_t time_ns, duration_ns;
    uint64_t ticks_per_second;

    struct intern strings; // of the metadata
    VEC(struct jfr_class) classes;
    VEC(struct jfr_field) fields;
    struct map class_of_id; // to an index in `classes`

    /** Values may take no bytes, and be referred to without end. At 0, every read fails. */
    size_t steps_left;
};

/** An event, or a value that has fields. */
struct jfr_record {
    const struct jfr_field *fields[JFR_ROLES]; // NULL for those that it lacks
    uint64_t values[JFR_ROLES];                // a number or a key; or where the value is
};

struct jfr_event {
    size_t start;
    uint64_t class_id;
    struct reader fields;
};

/** Reads the header, metadata and pools of the chunk at `start` into a zeroed `chunk`. */
struct pyro_error *jfr_chunk_init(struct jfr_chunk *chunk, const void *recording, size_t len,
                                  size_t start);
void jfr_chunk_deinit(struct jfr_chunk *chunk);

/** Reads the fields of the metadata event. */
struct pyro_error *jfr_read_metadata(struct jfr_chunk *chunk, struct reader *in);

/** Returns a reader at the first event, for jfr_next_event(). */
struct reader jfr_events(const struct jfr_chunk *chunk);

/** False after the last event, or once `events` has failed. */
bool jfr_next_event(struct reader *events, struct jfr_event *event);

/** Returns the error for a read that failed in `what`, which starts at byte `start`. */
struct pyro_error *jfr_fault(const struct jfr_chunk *chunk, const char *what, size_t start);

static inline struct jfr_class *jfr_find_class(const struct jfr_chunk *chunk, uint64_t id)
{
    const struct map_entry *entry = map_find(&chunk->class_of_id, id);
    return entry ? &chunk->classes.items[entry->number] : NULL;
}

/** Unlike protobuf's varint, this one ends with a ninth byte that gives all its bits. */
ALWAYS_INLINE uint64_t jfr_read_varint(struct reader *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = read_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    return value | (uint64_t)read_u8(in) << 56;
}

/** Appends the string that `in` is at as valid UTF-8, or with a NULL `out` skips it. */
void jfr_read_string(struct jfr_chunk *chunk, struct reader *in, struct buf *out);

/** Reads a value of a class. With a NULL `record`, or if it has no fields, that only skips it. */
void jfr_read_value(struct jfr_chunk *chunk, struct reader *in, const struct jfr_class *class,
                    struct jfr_record *record);

/** Returns a field that is a number, or a pooled field's key. Anything else is 0. */
uint64_t jfr_number(const struct jfr_record *record, enum jfr_role role);

/** Reads the record that a field holds or refers to. False if there is none. */
bool jfr_follow(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_role role,
                struct jfr_record *out);

/**
 * Appends a field that is a string, or that leads to one through fields named "string" or "name",
 * as a class, a symbol and a thread state do. False if there is none.
 */
bool jfr_text(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_role role,
              struct buf *out);
