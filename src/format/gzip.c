#include "format/gzip.h"

#include <libdeflate.h>

#include "base/reader.h"

#define COMPRESSION_LEVEL 6

DEFINE_RELEASE(decompressor_release, struct libdeflate_decompressor, libdeflate_free_decompressor)
DEFINE_RELEASE(compressor_release, struct libdeflate_compressor, libdeflate_free_compressor)

bool gzip_detect(const void *data, size_t len)
{
    const uint8_t *bytes = data;
    return len >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

// The last four bytes state the last member's size. They may lie, but deflate cannot pack more
// than 1032 bytes into one.
static size_t likely_size(const void *data, size_t len)
{
    struct reader trailer = reader_of(data, len);
    reader_seek(&trailer, len - 4);
    size_t stated = read_u32le(&trailer);
    return MIN(stated, 1032 * len);
}

// Appends the member that `in` is at. libdeflate needs room for all of it at once, so `*room`
// doubles until it fits or reaches `limit`.
static enum libdeflate_result inflate_member(struct libdeflate_decompressor *decompressor,
                                             struct reader *in, size_t limit, size_t *room,
                                             struct buf *out)
{
    for (;; *room = 2 * *room + 4096) {
        size_t offered = MIN(*room, limit), consumed, produced;
        uint8_t *to = buf_reserve(out, offered);
        if (!to)
            return LIBDEFLATE_INSUFFICIENT_SPACE;
        enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            decompressor, in->data + in->pos, reader_left(in), to, offered, &consumed, &produced);
        if (result == LIBDEFLATE_SUCCESS) {
            read_bytes(in, consumed);
            out->len += produced;
        }
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE || offered == limit)
            return result;
    }
}

// Tapes and block devices pad with zeros, which gzip itself ignores.
static void skip_padding(struct reader *in)
{
    while (reader_left(in) && !in->data[in->pos])
        in->pos++;
}

struct pyro_error *gzip_decompress(const void *data, size_t len, size_t limit, struct buf *out)
{
    AUTO(decompressor_release)
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return error_no_memory();
    struct reader in = reader_of(data, len);
    size_t start = out->len, room = likely_size(data, len);
    do {
        enum libdeflate_result result =
            inflate_member(decompressor, &in, limit - (out->len - start), &room, out);
        TRY(buf_error(out));
        if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
            return error_new(PYRO_ERROR_LIMIT, "larger than %zu bytes once decompressed", limit);
        if (result != LIBDEFLATE_SUCCESS)
            return error_new(PYRO_ERROR_CORRUPT,
                             "the gzip data in bytes %zu to %zu is damaged or truncated", in.pos,
                             len);
        skip_padding(&in);
    } while (reader_left(&in));
    return NULL;
}

struct pyro_error *gzip_compress(const void *data, size_t len, struct buf *out)
{
    AUTO(compressor_release)
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor)
        return error_no_memory();
    size_t room = libdeflate_gzip_compress_bound(compressor, len);
    uint8_t *to = buf_reserve(out, room);
    if (!to)
        return error_no_memory();
    out->len += libdeflate_gzip_compress(compressor, len ? data : "", len, to, room);
    return NULL;
}
