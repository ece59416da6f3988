#include "store/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/file.h"
#include "base/prefault.h"

enum {
    IS_COMPRESSED = 0x80,      // in the kind
    ZSTD_LARGEST_RATIO = 32768 // four bytes can stand for a block of 128 KiB
};

static bool is_block(uint64_t file)
{
    return file == FILE_OF_BLOCK(file);
}

struct file_key file_key(uint64_t file)
{
    struct file_key key;
    snprintf(key.text, sizeof key.text, "%s/%010" PRIu64 ".%s",
             is_block(file) ? BLOCK_FOLDER : SEGMENT_FOLDER, file & ~FILE_OF_BLOCK(0),
             is_block(file) ? "blk" : "seg");
    return key;
}

uint64_t file_of_key(const char *key)
{
    uint64_t id = strtoull(path_basename(key), NULL, 10);
    uint64_t file = strcmp(key, file_key(id).text) ? FILE_OF_BLOCK(id) : id;
    return id && !strcmp(key, file_key(file).text) ? file : 0;
}

static const char *magic_of(uint64_t file)
{
    return is_block(file) ? "PYROBLK" : "PYROSEG";
}

bool file_head_is_sound(const uint8_t head[static FILE_HEAD_BYTES], uint64_t file)
{
    return *head == STORE_FORMAT && !memcmp(head + 1, magic_of(file), FILE_HEAD_BYTES - 1);
}

// Seeded with the place, so that a sound record from elsewhere does not pass.
static uint64_t checksum(const void *record, struct place place)
{
    return XXH3_64bits_withSeed(record, place.len - RECORD_TAIL_BYTES,
                                (place.file << 32) ^ place.offset);
}

void file_draft_init(struct file_draft *draft, uint64_t file)
{
    *draft = (struct file_draft){file};
    buf_u8(&draft->bytes, STORE_FORMAT);
    buf_puts(&draft->bytes, magic_of(file));
}

void file_draft_deinit(struct file_draft *draft)
{
    buf_deinit(&draft->bytes);
    ZSTD_freeCCtx(TAKE(draft->zstd));
}

static void append_compressed(struct file_draft *draft, const struct buf *payload, int level)
{
    size_t bound = ZSTD_compressBound(payload->len), len = 0;
    uint8_t *room = buf_reserve(&draft->bytes, bound);
    draft->zstd = draft->zstd ?: ZSTD_createCCtx();
    if (room && draft->zstd) {
        ZSTD_CCtx_setParameter(draft->zstd, ZSTD_c_compressionLevel, level);
        ZSTD_CCtx_setParameter(draft->zstd, ZSTD_c_minMatch, 4); // what repeats is short numbers
        len = ZSTD_compress2(draft->zstd, room, bound, payload->data, payload->len);
    }
    draft->bytes.failed |= !len || ZSTD_isError(len);
    draft->bytes.len += draft->bytes.failed ? 0 : len;
}

struct place record_add(struct file_draft *draft, enum record_kind kind, const struct buf *payload,
                        int level)
{
    struct buf *bytes = &draft->bytes;
    size_t start = bytes->len;
    bytes->failed |= payload->failed || payload->len > INT32_MAX;
    buf_u8(bytes, STORE_FORMAT);
    buf_u8(bytes, (uint8_t)(kind | (level ? IS_COMPRESSED : 0)));
    buf_u32le(bytes, 0);
    if (level)
        append_compressed(draft, payload, level);
    else
        buf_append(bytes, payload->data, payload->len);
    if (bytes->failed)
        return (struct place){0};
    uint32_t len = (uint32_t)(bytes->len - start), stated = htole32(len - RECORD_HEAD_BYTES);
    memcpy(bytes->data + start + 2, &stated, sizeof stated);
    struct place place = {draft->file, draft->written + start, len + RECORD_TAIL_BYTES};
    buf_u64le(bytes, checksum(bytes->data + start, place));
    return place;
}

static struct pyro_error *fault_at(struct place place, const char *fault)
{
    return error_new(PYRO_ERROR_CORRUPT, "the record at byte %" PRIu64 " %s", place.offset, fault);
}

static struct pyro_error *decompress(struct place place, struct buf *scratch,
                                     struct reader *payload)
{
    unsigned long long size = ZSTD_getFrameContentSize(payload->data, payload->len);
    if (size / ZSTD_LARGEST_RATIO > payload->len) // as are the values that stand for errors
        return fault_at(place, "has no valid size");
    scratch->len = 0;
    bool is_new = size >= scratch->cap;
    uint8_t *room = prefault(buf_reserve(scratch, size + 1), is_new ? size : 0);
    if (!room)
        return error_no_memory();
    size_t len = ZSTD_decompress(room, size, payload->data, payload->len);
    if (ZSTD_isError(len) && ZSTD_getErrorCode(len) == ZSTD_error_memory_allocation)
        return error_no_memory();
    if (len != size)
        return fault_at(place, "does not decompress");
    scratch->len = size;
    *payload = reader_of(room, size);
    return NULL;
}

struct pyro_error *record_open(const void *bytes, struct place place, enum record_kind kind,
                               struct buf *scratch, struct reader *payload)
{
    struct reader r = reader_of(bytes, place.len);
    uint8_t format = read_u8(&r), stored_kind = read_u8(&r);
    *payload = read_sub(&r, read_u32le(&r));
    uint64_t stored_checksum = read_u64le(&r);
    if (r.failed || reader_left(&r) || stored_checksum != checksum(bytes, place))
        return fault_at(place, "fails its checksum");
    if (format != STORE_FORMAT || (kind != RECORD_ANY && (stored_kind & ~IS_COMPRESSED) != kind))
        return fault_at(place, "has an unexpected format or kind");
    return stored_kind & IS_COMPRESSED ? decompress(place, scratch, payload) : NULL;
}
