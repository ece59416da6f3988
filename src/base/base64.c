#include "base/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(const void *data, size_t len, struct buf *out)
{
    const uint8_t *bytes = data;
    for (size_t at = 0; at < len; at += 3) {
        size_t taken = MIN(len - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < taken; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buf_u8(out, i <= taken ? alphabet[bits >> (18 - 6 * i) & 63] : '=');
    }
}

static int digit_value(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (c >= '0' && c <= '9')
        return c - '0' + 52;
    if (c == '+' || c == '-')
        return 62;
    return c == '/' || c == '_' ? 63 : -1;
}

bool base64_decode(const char *text, struct buf *out)
{
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (int digit; (digit = digit_value(*text)) >= 0; text++) {
        bits = bits << 6 | (uint32_t)digit;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buf_u8(out, (uint8_t)(bits >> bit_count));
        }
    }
    const char *padding = bit_count == 4 ? "==" : bit_count == 2 ? "=" : "";
    return bit_count != 6 && (!*text || !strcmp(text, padding));
}
