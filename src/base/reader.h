// The one bounds-checked byte reader, for ELF, DWARF, protobuf and stored data.
//
// A failed read yields zero, and failure sticks: check `failed` once per record, and before a value
// sizes a loop or an allocation. Everything is inlined, so signal-safe code may use it.
#pragma once

#include <endian.h>

#include "base/macros.h"

struct reader {
    const uint8_t *data;
    size_t len, pos;
    bool failed;
};

ALWAYS_INLINE struct reader reader_of(const void *data, size_t len)
{
    return (struct reader){.data = data ? (const uint8_t *)data : (const uint8_t *)"", .len = len};
}

/** Returns how many bytes remain: none after a failure, so loops on it end. */
ALWAYS_INLINE size_t reader_left(const struct reader *r)
{
    return r->failed ? 0 : r->len - r->pos;
}

ALWAYS_INLINE void reader_seek(struct reader *r, uint64_t pos)
{
    r->failed |= pos > r->len;
    if (!r->failed)
        r->pos = pos;
}

/** Returns the next `n` bytes in place and moves past them, or NULL with `pos` at the fault. */
ALWAYS_INLINE const uint8_t *read_bytes(struct reader *r, uint64_t n)
{
    r->failed |= n > r->len - r->pos; // pos + n could wrap
    if (r->failed)
        return NULL;
    r->pos += n;
    return r->data + r->pos - n;
}

ALWAYS_INLINE bool read_into(struct reader *r, void *out, size_t n)
{
    const uint8_t *bytes = read_bytes(r, n);
    if (bytes)
        __builtin_memcpy(out, bytes, n);
    return bytes != NULL;
}

/** Returns a reader over the next `n` bytes. If they are not there, both readers have failed. */
ALWAYS_INLINE struct reader read_sub(struct reader *r, uint64_t n)
{
    const uint8_t *bytes = read_bytes(r, n);
    struct reader sub = reader_of(bytes, bytes ? n : 0);
    sub.failed = r->failed;
    return sub;
}

ALWAYS_INLINE uint8_t read_u8(struct reader *r)
{
    const uint8_t *byte = read_bytes(r, 1);
    return byte ? *byte : 0;
}

ALWAYS_INLINE uint16_t read_u16le(struct reader *r)
{
    uint16_t raw = 0;
    read_into(r, &raw, sizeof raw);
    return le16toh(raw);
}

ALWAYS_INLINE uint32_t read_u32le(struct reader *r)
{
    uint32_t raw = 0;
    read_into(r, &raw, sizeof raw);
    return le32toh(raw);
}

ALWAYS_INLINE uint64_t read_u64le(struct reader *r)
{
    uint64_t raw = 0;
    read_into(r, &raw, sizeof raw);
    return le64toh(raw);
}

/** Reads an unsigned LEB128 number, which is also protobuf's varint, of at most 10 bytes. */
ALWAYS_INLINE uint64_t read_uleb(struct reader *r)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !r->failed && r->pos < r->len; shift += 7) {
        uint8_t byte = r->data[r->pos++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    r->failed = true;
    return 0;
}

/** The same, for hot loops: whether a number has one byte or two costs no branch. */
ALWAYS_INLINE uint64_t read_short_uleb(struct reader *r)
{
    if (reader_left(r) < 2)
        return read_uleb(r);
    uint64_t first = r->data[r->pos], second = r->data[r->pos + 1], has_second = first >> 7;
    if (first & second & 0x80)
        return read_uleb(r);
    r->pos += 1 + has_second;
    return (first & 0x7f) | (second << 7 & -has_second);
}

ALWAYS_INLINE int64_t read_sleb(struct reader *r)
{
    size_t start = r->pos;
    uint64_t value = read_uleb(r);
    size_t bits = 7 * (r->pos - start);
    if (!r->failed && bits < 64 && value >> (bits - 1))
        value |= ~(uint64_t)0 << bits;
    return (int64_t)value;
}

/** Returns the NUL-terminated string that comes next, in place, or "" if it has no end. */
ALWAYS_INLINE const char *read_cstr(struct reader *r)
{
    size_t start = r->pos;
    while (read_u8(r))
        continue;
    return r->failed ? "" : (const char *)r->data + start;
}
