#include "symbol/elf_inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <string.h>
#include <zstd.h>

#include "base/buf.h"

enum {
    ELF_COMPRESSION_ZSTD = 2, // missing from older system headers
    MAX_MINI_DEBUG_INFO = 128 << 20,
};

DEFINE_RELEASE(inflater_release, struct libdeflate_decompressor, libdeflate_free_decompressor)

bool section_content_of(const struct elf_file *elf, const Elf64_Shdr *section,
                        struct section_content *out)
{
    *out = (struct section_content){CONTENT_PLAIN, section->sh_offset, section->sh_size,
                                    section->sh_size};
    size_t header_size = 0;
    if (section->sh_flags & SHF_COMPRESSED) {
        Elf64_Chdr header;
        header_size = sizeof header;
        if (!elf_read(elf, section->sh_offset, &header, sizeof header) ||
            (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != ELF_COMPRESSION_ZSTD))
            return false;
        out->encoding = header.ch_type == ELFCOMPRESS_ZLIB ? CONTENT_ZLIB : CONTENT_ZSTD;
        out->size = header.ch_size;
    } else if (!strncmp(elf_section_name(elf, section), ".zdebug", 7)) {
        header_size = 12; // "ZLIB" and the size
        if (!elf_read(elf, section->sh_offset + 4, &out->size, sizeof out->size))
            return false;
        out->encoding = CONTENT_ZLIB;
        out->size = be64toh(out->size);
    }
    out->file_offset += header_size;
    out->stored_size -= header_size;
    return section->sh_size >= header_size && elf_contains(elf, out->file_offset, out->stored_size);
}

bool section_inflate(const struct elf_file *elf, const struct section_content *content, void *out)
{
    AUTO_FREE void *stored = elf_load(elf, content->file_offset, content->stored_size);
    if (!stored)
        return false;
    if (content->encoding == CONTENT_ZSTD)
        return ZSTD_decompress(out, content->size, stored, content->stored_size) == content->size;
    AUTO(inflater_release) struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    return zlib && libdeflate_zlib_decompress(zlib, stored, content->stored_size, out,
                                              content->size, NULL) == LIBDEFLATE_SUCCESS;
}

static bool unpack_xz(const uint8_t *packed, size_t len, struct buf *out)
{
    AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0);
    stream.next_in = packed;
    stream.avail_in = len;
    while (result == LZMA_OK && out->len < MAX_MINI_DEBUG_INFO) {
        if (!(stream.next_out = buf_reserve(out, 65536)))
            return false;
        stream.avail_out = out->cap - out->len;
        result = lzma_code(&stream, LZMA_FINISH);
        out->len = stream.total_out;
    }
    return result == LZMA_STREAM_END;
}

struct elf_file *elf_open_mini_debug_info(const struct elf_file *elf)
{
    const Elf64_Shdr *section = elf_find_section(elf, ".gnu_debugdata");
    AUTO_FREE uint8_t *packed = section && section->sh_size <= MAX_MINI_DEBUG_INFO
                                    ? elf_load(elf, section->sh_offset, section->sh_size)
                                    : NULL;
    AUTO(buf_deinit) struct buf image = {0};
    struct elf_file *inner = NULL;
    if (packed && unpack_xz(packed, section->sh_size, &image))
        pyro_error_destroy(elf_file_of_bytes(image.data, image.len, &inner));
    return inner;
}
