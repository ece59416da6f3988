#include "store/segment.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

enum {
    SEGMENTS_PER_FOLDER = 10000,
    RECORD_HEAD = 1 + 1 + 4, // format, kind, length of the payload
    RECORD_TAIL = 8          // checksum
};

struct segment_key segment_key(uint64_t id)
{
    struct segment_key key;
    snprintf(key.text, sizeof key.text, "segments-%06" PRIu64 "/%010" PRIu64 ".seg",
             id / SEGMENTS_PER_FOLDER, id);
    return key;
}

// Seeded with the place, so that a sound record from elsewhere does not pass.
static uint64_t checksum(const void *record, struct place place)
{
    return XXH3_64bits_withSeed(record, place.len - RECORD_TAIL,
                                (place.segment << 32) ^ place.offset);
}

void segment_init(struct segment *segment, uint64_t id)
{
    *segment = (struct segment){.id = id};
    buf_u8(&segment->bytes, STORE_FORMAT);
    buf_puts(&segment->bytes, "PYROSEG");
}

void segment_deinit(struct segment *segment)
{
    buf_deinit(&segment->bytes);
}

struct place segment_add(struct segment *segment, enum record_kind kind, const void *payload,
                         size_t len)
{
    struct buf *bytes = &segment->bytes;
    struct place place = {segment->id, bytes->len, (uint32_t)(RECORD_HEAD + len + RECORD_TAIL)};
    bytes->failed |= len > UINT32_MAX - RECORD_HEAD - RECORD_TAIL;
    buf_u8(bytes, STORE_FORMAT);
    buf_u8(bytes, kind);
    buf_u32le(bytes, (uint32_t)len);
    buf_append(bytes, payload, len);
    if (!bytes->failed)
        buf_u64le(bytes, checksum(bytes->data + place.offset, place));
    return place;
}

struct pyro_error *record_open(const void *bytes, struct place place, enum record_kind kind,
                               struct reader *payload)
{
    struct reader r = reader_of(bytes, place.len);
    uint8_t format = read_u8(&r), stored_kind = read_u8(&r);
    *payload = read_sub(&r, read_u32le(&r));
    uint64_t stored_checksum = read_u64le(&r);
    if (r.failed || reader_left(&r) || stored_checksum != checksum(bytes, place))
        return error_new(PYRO_ERROR_CORRUPT, "the record at byte %" PRIu64 " fails its checksum",
                         place.offset);
    if (format != STORE_FORMAT || stored_kind != kind)
        return error_new(PYRO_ERROR_CORRUPT,
                         "the record at byte %" PRIu64 " has an unexpected format or kind",
                         place.offset);
    return NULL;
}
