#include "store/s3/xml.h"

#include <expat.h>
#include <limits.h>
#include <string.h>

struct search {
    const char *name;
    struct arena *arena;
    text_list *found;
    struct buf text; // since the last element began
};

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)name, (void)attributes;
    ((struct search *)context)->text.len = 0;
}

static void on_text(void *context, const char *text, int len)
{
    buf_append(&((struct search *)context)->text, text, (size_t)len);
}

static void on_end(void *context, const char *name)
{
    struct search *search = context;
    if (strcmp(name, search->name) != 0)
        return;
    const char *text = arena_strdup(search->arena, buf_str(&search->text));
    search->text.failed |= !text || !vec_push(search->found, text);
}

struct pyro_error *xml_texts(const struct buf *xml, const char *name, struct arena *arena,
                             text_list *out)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return error_no_memory();
    struct search search = {name, arena, out};
    XML_SetUserData(parser, &search);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool is_xml = XML_Parse(parser, (const char *)xml->data, (int)MIN(xml->len, INT_MAX), true) ==
                  XML_STATUS_OK;
    XML_ParserFree(parser);
    AUTO(buf_deinit) struct buf text = search.text;
    TRY(buf_error(&text));
    return is_xml ? NULL : error_new(PYRO_ERROR_UNAVAILABLE, "the reply is not XML");
}

const char *xml_text(const struct buf *xml, const char *name, struct arena *arena)
{
    AUTO(vec_deinit) text_list found = {0};
    AUTO(error_release) struct pyro_error *error = xml_texts(xml, name, arena, &found);
    return error || !found.len ? "" : found.items[0];
}
