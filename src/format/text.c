#include "format/text.h"

#include "base/reader.h"
#include "base/utf8.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define DOS_END_OF_FILE '\x1a'

enum encoding {
    UTF8,
    UTF16_LE,
    UTF16_BE
};

// Whether every other byte from `first` on is zero, as when ASCII is saved as UTF-16.
static bool alternates_with_zero(const uint8_t *bytes, size_t len, size_t first)
{
    for (size_t i = 0; i < MIN(len, 16); i++)
        if (!bytes[i] != (i % 2 == first))
            return false;
    return len >= 6;
}

static enum encoding encoding_of(const uint8_t *bytes, size_t len)
{
    struct text start = {(const char *)bytes, len};
    if (text_starts_with(start, "\xff\xfe") || alternates_with_zero(bytes, len, 1))
        return UTF16_LE;
    if (text_starts_with(start, "\xfe\xff") || alternates_with_zero(bytes, len, 0))
        return UTF16_BE;
    return UTF8;
}

bool text_detect(const void *data, size_t len)
{
    const uint8_t *bytes = data;
    if (encoding_of(bytes, len) != UTF8)
        return true;
    // A stray NUL further on is a fault in text, for text_decode() to give the line of.
    for (size_t i = 0; i < MIN(len, 4096); i++)
        if (bytes[i] < '\t' && (bytes[i] || i < 4))
            return false;
    return true;
}

static uint32_t read_unit(struct reader *r, enum encoding encoding)
{
    uint16_t unit = read_u16le(r);
    return encoding == UTF16_BE ? __builtin_bswap16(unit) : unit;
}

// A fault ends the output with a NUL, for the check of UTF-8 to find and give the line of.
static void convert_utf16(struct reader r, enum encoding encoding, struct buf *out)
{
    while (reader_left(&r)) {
        uint32_t code_point = read_unit(&r, encoding);
        if (code_point >= 0xd800 && code_point <= 0xdfff) {
            uint32_t high = code_point - 0xd800, low = read_unit(&r, encoding) - 0xdc00;
            r.failed |= high >= 0x400 || low >= 0x400;
            code_point = 0x10000 + (high << 10) + low;
        }
        utf8_append(out, r.failed ? 0 : code_point);
    }
}

static size_t line_of_byte(struct text text, size_t offset)
{
    size_t line = 0;
    for (struct text rest = {text.data, offset + 1}; rest.len; line++)
        text_take_line(&rest);
    return line;
}

struct pyro_error *text_decode(const void *data, size_t len, struct buf *storage, struct text *out)
{
    struct text text = {len ? data : "", len};
    enum encoding encoding = encoding_of(data, len);
    if (encoding != UTF8) {
        convert_utf16(reader_of(data, len), encoding, storage);
        text = (struct text){buf_str(storage), storage->len};
        TRY(buf_error(storage));
    }
    size_t valid = utf8_valid_prefix(text.data, text.len);
    if (valid < text.len && !text.data[valid] && encoding == UTF8)
        return error_new(PYRO_ERROR_CORRUPT, "line %zu holds a NUL byte; remove it",
                         line_of_byte(text, valid));
    if (valid < text.len)
        return error_new(PYRO_ERROR_CORRUPT, "line %zu is not valid %s; save the file as UTF-8",
                         line_of_byte(text, valid), encoding == UTF8 ? "UTF-8" : "UTF-16");
    while (text_starts_with(text, UTF8_MARK))
        text = text_after(text, strlen(UTF8_MARK));
    if (text.len && text.data[text.len - 1] == DOS_END_OF_FILE)
        text.len--;
    *out = text;
    return NULL;
}

struct text text_take_line(struct text *rest)
{
    struct text line = {rest->data, 0};
    while (line.len < rest->len && line.data[line.len] != '\n' && line.data[line.len] != '\r')
        line.len++;
    *rest = text_after(*rest, line.len);
    // Text that was converted to CRLF twice has two CRs.
    size_t ending = text_starts_with(*rest, "\r\r\n") ? 3 : text_starts_with(*rest, "\r\n") ? 2 : 1;
    *rest = text_after(*rest, MIN(ending, rest->len));
    // Files that were joined end to end keep their marks.
    return text_starts_with(line, UTF8_MARK) ? text_after(line, strlen(UTF8_MARK)) : line;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct text text_trim(struct text text)
{
    while (text.len && is_space(text.data[0]))
        text = text_after(text, 1);
    while (text.len && is_space(text.data[text.len - 1]))
        text.len--;
    return text;
}

struct text text_take_word(struct text *rest)
{
    while (rest->len && is_space(rest->data[0]))
        *rest = text_after(*rest, 1);
    struct text word = {rest->data, 0};
    while (word.len < rest->len && !is_space(word.data[word.len]))
        word.len++;
    *rest = text_after(*rest, word.len);
    return word;
}

struct text text_take_last_word(struct text *rest)
{
    struct text whole = *rest;
    while (rest->len && !is_space(rest->data[rest->len - 1]))
        rest->len--;
    return text_after(whole, rest->len);
}

size_t text_span(struct text text, const char *set)
{
    size_t count = 0;
    while (count < text.len && text.data[count] && strchr(set, text.data[count]))
        count++;
    return count;
}

int text_shown_len(struct text text)
{
    return (int)utf8_valid_prefix(text.data, MIN(text.len, 40));
}
