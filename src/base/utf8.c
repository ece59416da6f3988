#include "base/utf8.h"

#include <string.h>

// Returns the length of the valid character at `text`, or 0.
static size_t character_len(const uint8_t *text, size_t left)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return text[0] != 0;
    size_t len = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || len > left)
        return 0;
    uint32_t code_point = text[0] & (0x7fU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code_point = code_point << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
    return code_point < least[len] || code_point > 0x10ffff || surrogate ? 0 : len;
}

// Whether eight bytes are all 1 to 127. Taking 1 from a NUL sets its high bit.
static bool eight_ascii(const uint8_t *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return !((word | (word - 0x0101010101010101)) & 0x8080808080808080);
}

size_t utf8_valid_prefix(const void *data, size_t len)
{
    const uint8_t *text = data;
    size_t at = 0;
    while (at < len) {
        size_t step =
            len - at >= 8 && eight_ascii(text + at) ? 8 : character_len(text + at, len - at);
        if (!step)
            break;
        at += step;
    }
    return at;
}

void utf8_repair(struct buf *out, const void *data, size_t len)
{
    const uint8_t *text = data;
    for (size_t at = 0; at < len; at++) {
        size_t valid = utf8_valid_prefix(text + at, len - at);
        buf_append(out, text + at, valid);
        at += valid;
        if (at < len)
            utf8_append(out, 0xfffd);
    }
}

void utf8_append(struct buf *out, uint32_t code_point)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buf_u8(out, (uint8_t)(lead[more] | code_point >> 6 * more));
    while (more-- > 0)
        buf_u8(out, 0x80 | (code_point >> 6 * more & 0x3f));
}
