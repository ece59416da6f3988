#include <string.h>

#include "base/embed.h"
#include "format/escape.h"
#include "format/page_data.h"

EMBED(viewer_script, "viewer.js");
EMBED(viewer_style, "viewer.css");

struct pyro_error *html_write(const struct pyro_profile *profile, size_t column, const char *title,
                              struct buf *out)
{
    buf_puts(out, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>");
    escape_xml(out, title, strlen(title));
    buf_puts(out, "</title>\n<style>");
    buf_append(out, viewer_style, EMBED_SIZE(viewer_style));
    buf_puts(out, "</style>\n</head>\n<body>\n<div id=\"app\"></div>\n"
                  "<noscript>This page needs JavaScript. An .svg flame graph does not.</noscript>\n"
                  "<script type=\"application/json\" id=\"profile\">");
    TRY(page_data_write(profile, column, title, out));
    buf_puts(out, "</script>\n<script>");
    buf_append(out, viewer_script, EMBED_SIZE(viewer_script));
    buf_puts(out, "</script>\n</body>\n</html>\n");
    return buf_error(out);
}
