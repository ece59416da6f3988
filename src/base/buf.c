#include "base/buf.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

uint8_t *buf_reserve(struct buf *buf, size_t extra)
{
    buf->failed |= extra > SIZE_MAX / 2 - buf->len;
    if (buf->failed)
        return NULL;
    if (!buf->data || extra > buf->cap - buf->len) {
        size_t cap = MAX(buf->len + extra, buf->cap + buf->cap / 2 + 64);
        uint8_t *data = realloc(buf->data, cap);
        if (!data) {
            buf->failed = true;
            return NULL;
        }
        buf->data = data;
        buf->cap = cap;
    }
    return buf->data + buf->len;
}

void buf_append(struct buf *buf, const void *data, size_t len)
{
    uint8_t *room = len ? buf_reserve(buf, len) : NULL;
    if (room) {
        memcpy(room, data, len);
        buf->len += len;
    }
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    size_t needed = 64;
    while (buf_reserve(buf, needed)) {
        size_t room = buf->cap - buf->len;
        va_list args;
        va_start(args, format);
        int len = vsnprintf((char *)buf->data + buf->len, room, format, args);
        va_end(args);
        buf->failed |= len < 0;
        if (len >= 0 && (size_t)len < room) {
            buf->len += (size_t)len;
            return;
        }
        needed = (size_t)len + 1;
    }
}

void buf_u8(struct buf *buf, uint8_t value)
{
    if (buf->len < buf->cap && !buf->failed)
        buf->data[buf->len++] = value;
    else
        buf_append(buf, &value, 1);
}

void buf_u32le(struct buf *buf, uint32_t value)
{
    value = htole32(value);
    buf_append(buf, &value, sizeof value);
}

void buf_u64le(struct buf *buf, uint64_t value)
{
    value = htole64(value);
    buf_append(buf, &value, sizeof value);
}

void buf_decimal(struct buf *buf, int64_t value)
{
    enum {
        LONGEST = 20
    };
    char text[2 * LONGEST] = {0}, *end = text + LONGEST, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (; rest >= 100; rest /= 100) {
        unsigned pair = (unsigned)(rest % 100);
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    at[-1] = (char)('0' + rest % 10);
    at[-2] = (char)('0' + rest / 10);
    at -= 1 + (rest >= 10);
    if (value < 0)
        *--at = '-';
    uint8_t *room = buf_reserve(buf, LONGEST);
    if (room) {
        memcpy(room, at, LONGEST); // a fixed size needs no call
        buf->len += (size_t)(end - at);
    }
}

void buf_uleb(struct buf *buf, uint64_t value)
{
    if (!buf_reserve(buf, 10))
        return;
    for (; value >= 0x80; value >>= 7)
        buf->data[buf->len++] = (uint8_t)(value | 0x80);
    buf->data[buf->len++] = (uint8_t)value;
}

void buf_sleb(struct buf *buf, int64_t value)
{
    if (!buf_reserve(buf, 10))
        return;
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buf->data[buf->len++] = (uint8_t)(value | 0x80);
    buf->data[buf->len++] = (uint8_t)(value & 0x7f);
}

const char *buf_str(struct buf *buf)
{
    uint8_t *end = buf_reserve(buf, 1);
    if (!end)
        return "";
    *end = '\0';
    return (const char *)buf->data;
}

void buf_deinit(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
