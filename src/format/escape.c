#include "format/escape.h"

#include <string.h>

#include "base/utf8.h"

void escape_json(struct buf *out, const char *text)
{
    AUTO(buf_deinit) struct buf valid = {0};
    utf8_repair(&valid, text, strlen(text));
    buf_u8(out, '"');
    for (const char *c = buf_str(&valid); *c; c++) {
        if (*c == '"' || *c == '\\')
            buf_printf(out, "\\%c", *c);
        else if (*c == '<' || (unsigned char)*c < ' ')
            buf_printf(out, "\\u%04x", *c);
        else
            buf_u8(out, (uint8_t)*c);
    }
    buf_u8(out, '"');
    out->failed |= valid.failed;
}

// U+FFFE and U+FFFF are valid UTF-8, yet make an XML parser give up on the whole document.
static bool is_noncharacter(const char *text)
{
    return !strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3);
}

void escape_xml(struct buf *out, const char *text, size_t len)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    AUTO(buf_deinit) struct buf valid = {0};
    utf8_repair(&valid, text, len);
    for (const char *c = buf_str(&valid); *c; c++) {
        uint8_t byte = (uint8_t)*c;
        if (byte < ARRAY_LEN(entities) && entities[byte]) {
            buf_puts(out, entities[byte]);
        } else if (is_noncharacter(c)) {
            utf8_append(out, 0xfffd);
            c += 2;
        } else {
            buf_u8(out, MAX(byte, ' '));
        }
    }
    out->failed |= valid.failed;
}
