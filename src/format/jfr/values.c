#include "base/utf8.h"
#include "format/jfr/chunk.h"

#define MOST_NESTING 16

enum string_tag {
    STRING_NULL,
    STRING_EMPTY,
    STRING_POOLED,
    STRING_UTF8,
    STRING_UTF16,
    STRING_LATIN1
};

static bool take_steps(struct jfr_chunk *chunk, struct reader *in, uint64_t steps)
{
    chunk->steps_left -= MIN(steps, chunk->steps_left);
    in->failed |= !chunk->steps_left;
    return !in->failed;
}

static void read_utf16(struct reader *in, uint64_t count, struct buf *out)
{
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        uint32_t unit = jfr_read_varint(in) & 0xffff;
        struct reader ahead = *in;
        if (unit >> 10 == 0xd800 >> 10 && i + 1 < count) {
            uint32_t low = jfr_read_varint(&ahead) & 0xffff;
            if (low >> 10 == 0xdc00 >> 10) {
                unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
                *in = ahead;
                i++;
            }
        }
        if (out)
            utf8_append(out, !unit || unit >> 11 == 0xd800 >> 11 ? 0xfffd : unit);
    }
}

// The JVM's symbols spell a character beyond U+FFFF as two surrogates of three bytes each.
static void append_modified_utf8(struct buf *out, const uint8_t *bytes, size_t len)
{
    size_t done = 0;
    for (size_t at = 0; at + 6 <= len; at++) {
        const uint8_t *c = bytes + at;
        if (c[0] != 0xed || c[1] >> 4 != 0xa || c[3] != 0xed || c[4] >> 4 != 0xb)
            continue;
        utf8_repair(out, bytes + done, at - done);
        utf8_append(out, 0x10000 + ((c[1] & 0xfU) << 16 | (c[2] & 0x3fU) << 10 |
                                    (c[4] & 0xfU) << 6 | (c[5] & 0x3fU)));
        done = at + 6;
        at += 5;
    }
    utf8_repair(out, bytes + done, len - done);
}

// Returns whether the string is in the pool instead, under *key.
static bool read_string(struct jfr_chunk *chunk, struct reader *in, struct buf *out, uint64_t *key)
{
    uint8_t tag = read_u8(in);
    in->failed |= tag > STRING_LATIN1;
    if (tag == STRING_NULL || tag == STRING_EMPTY)
        return false;
    uint64_t count = *key = jfr_read_varint(in);
    if (tag == STRING_POOLED)
        return !in->failed;
    in->failed |= count > reader_left(in);
    if (in->failed || !take_steps(chunk, in, out || tag == STRING_UTF16 ? count : 0))
        return false;
    if (tag == STRING_UTF16) {
        read_utf16(in, count, out);
        return false;
    }
    const uint8_t *bytes = read_bytes(in, count);
    if (out && tag == STRING_UTF8)
        append_modified_utf8(out, bytes, count);
    for (size_t i = 0; out && tag == STRING_LATIN1 && i < count; i++)
        utf8_append(out, bytes[i] ?: 0xfffd);
    return false;
}

void jfr_read_string(struct jfr_chunk *chunk, struct reader *in, struct buf *out)
{
    uint64_t key;
    read_string(chunk, in, out, &key);
}

static void read_fields(struct jfr_chunk *chunk, struct reader *in, const struct jfr_class *class,
                        struct jfr_record *record, unsigned nesting);

// Returns a number, or else where the value starts.
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTING deep
static uint64_t read_inline(struct jfr_chunk *chunk, struct reader *in,
                            const struct jfr_class *class, struct jfr_record *record,
                            unsigned nesting)
{
    size_t start = in->pos;
    if (class->encoding == JFR_AS_VARINT)
        return jfr_read_varint(in);
    if (class->encoding == JFR_AS_BYTE)
        return read_u8(in);
    if (class->encoding == JFR_AS_FIELDS)
        read_fields(chunk, in, class, record, nesting + 1);
    else if (class->encoding == JFR_AS_STRING)
        jfr_read_string(chunk, in, NULL);
    else
        read_bytes(in, class->encoding == JFR_AS_FLOAT ? 4 : 8);
    return start;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void read_fields(struct jfr_chunk *chunk, struct reader *in, const struct jfr_class *class,
                        struct jfr_record *record, unsigned nesting)
{
    in->failed |= nesting > MOST_NESTING;
    for (size_t i = 0; i < class->field_count && !in->failed; i++) {
        const struct jfr_field *field = &chunk->fields.items[class->first_field + i];
        uint64_t start = in->pos, value = 0, count = field->is_array ? jfr_read_varint(in) : 1;
        in->failed |= field->is_array && count > reader_left(in);
        take_steps(chunk, in, field->is_array);
        for (; count && take_steps(chunk, in, 1); count--)
            value = field->is_pooled ? jfr_read_varint(in)
                                     : read_inline(chunk, in, field->class, NULL, nesting);
        if (record) {
            record->fields[field->role] = field;
            record->values[field->role] = field->is_array ? start : value;
        }
    }
}

void jfr_read_value(struct jfr_chunk *chunk, struct reader *in, const struct jfr_class *class,
                    struct jfr_record *record)
{
    if (record)
        memset(record->fields, 0, sizeof record->fields);
    if (take_steps(chunk, in, 1))
        read_inline(chunk, in, class, record, 0);
}

static bool is_number(const struct jfr_class *class)
{
    return class->encoding == JFR_AS_VARINT || class->encoding == JFR_AS_BYTE;
}

uint64_t jfr_number(const struct jfr_record *record, enum jfr_role role)
{
    const struct jfr_field *field = record->fields[role];
    bool has_one = field && !field->is_array && (field->is_pooled || is_number(field->class));
    return has_one ? record->values[role] : 0;
}

static bool find_in_pool(const struct jfr_chunk *chunk, const struct jfr_class *class, uint64_t key,
                         struct reader *out)
{
    const struct map_entry *entry = map_find(&class->pool, key);
    if (entry)
        *out = (struct reader){chunk->recording, chunk->end, entry->number};
    return entry != NULL;
}

// Gives a reader at the value of a field that is neither a number nor an array.
static bool find_value(const struct jfr_chunk *chunk, const struct jfr_record *record,
                       enum jfr_role role, struct reader *out)
{
    const struct jfr_field *field = record->fields[role];
    if (!field || field->is_array || is_number(field->class))
        return false;
    if (field->is_pooled)
        return find_in_pool(chunk, field->class, record->values[role], out);
    *out = (struct reader){chunk->recording, chunk->end, record->values[role]};
    return true;
}

bool jfr_follow(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_role role,
                struct jfr_record *out)
{
    struct reader in = {.failed = true};
    if (find_value(chunk, record, role, &in))
        jfr_read_value(chunk, &in, record->fields[role]->class, out);
    return !in.failed;
}

bool jfr_text(struct jfr_chunk *chunk, const struct jfr_record *record, enum jfr_role role,
              struct buf *out)
{
    struct jfr_record next;
    for (int hops = 0; hops < MOST_NESTING; hops++) {
        struct reader in;
        if (!find_value(chunk, record, role, &in))
            return false;
        const struct jfr_class *class = record->fields[role]->class;
        if (class->encoding == JFR_AS_STRING) {
            uint64_t key;
            if (!read_string(chunk, &in, out, &key))
                return !in.failed;
            return find_in_pool(chunk, class, key, &in) && !read_string(chunk, &in, out, &key);
        }
        jfr_read_value(chunk, &in, class, &next);
        if (in.failed)
            return false;
        record = &next;
        role = next.fields[JFR_STRING] ? JFR_STRING : JFR_NAME;
    }
    return false;
}
