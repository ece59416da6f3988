#include "net/multipart.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/reader.h"
#include "net/http.h"

#define MAX_BOUNDARY 200 // the standard says 70
#define MAX_HEADER_LINE 1024

static struct pyro_error *cut_short(void)
{
    return error_new(PYRO_ERROR_CORRUPT, "the form ends before its closing boundary");
}

static bool skip_text(struct reader *r, const char *text)
{
    size_t len = strlen(text);
    return reader_left(r) >= len && !memcmp(r->data + r->pos, text, len) && read_bytes(r, len);
}

// Gives what lies before the next `end`, and moves past both.
static bool read_until(struct reader *r, const char *end, struct reader *before)
{
    const uint8_t *found = memmem(r->data + r->pos, reader_left(r), end, strlen(end));
    if (!found)
        return false;
    *before = read_sub(r, (size_t)(found - r->data) - r->pos);
    return skip_text(r, end);
}

static struct pyro_error *read_part_headers(struct reader *r, struct form_part *part)
{
    static const char disposition[] = "content-disposition:";
    for (struct reader line; read_until(r, "\r\n", &line);) {
        if (!line.len)
            return NULL;
        char text[MAX_HEADER_LINE] = "";
        read_into(&line, text, MIN(line.len, sizeof text - 1));
        const char *name;
        size_t len;
        if (!strncasecmp(text, disposition, strlen(disposition)) &&
            http_attribute(text, "name", &name, &len))
            snprintf(part->name, sizeof part->name, "%.*s", (int)len, name);
    }
    return cut_short();
}

// Starts just after a boundary, and ends just after the next.
static struct pyro_error *read_part(struct reader *r, const char *delimiter, struct form_part *part)
{
    struct reader padding, content;
    if (!read_until(r, "\r\n", &padding))
        return cut_short();
    TRY(read_part_headers(r, part));
    if (!read_until(r, delimiter, &content))
        return cut_short();
    part->data = content.data;
    part->len = content.len;
    return NULL;
}

struct pyro_error *multipart_read(const char *content_type, const void *body, size_t len,
                                  struct form *out)
{
    const char *boundary;
    size_t boundary_len;
    if (!http_attribute(content_type, "boundary", &boundary, &boundary_len) || !boundary_len ||
        boundary_len > MAX_BOUNDARY)
        return error_new(PYRO_ERROR_CORRUPT, "the form's Content-Type names no usable boundary");
    char delimiter[MAX_BOUNDARY + sizeof "\r\n--"];
    snprintf(delimiter, sizeof delimiter, "\r\n--%.*s", (int)boundary_len, boundary);

    struct reader r = reader_of(body, len), preamble;
    if (!skip_text(&r, delimiter + 2) && !read_until(&r, delimiter, &preamble))
        return error_new(PYRO_ERROR_CORRUPT, "the form lacks the boundary in its Content-Type");
    *out = (struct form){0};
    while (!skip_text(&r, "--")) {
        if (out->count == MULTIPART_MAX_PARTS)
            return error_new(PYRO_ERROR_CORRUPT, "the form has more than %d parts",
                             MULTIPART_MAX_PARTS);
        TRY(read_part(&r, delimiter, &out->parts[out->count++]));
    }
    return NULL;
}

const struct form_part *form_find(const struct form *form, const char *name)
{
    for (size_t i = 0; i < form->count; i++)
        if (!strcmp(form->parts[i].name, name))
            return &form->parts[i];
    return NULL;
}
