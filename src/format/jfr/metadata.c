// The metadata event: a table of strings, and a tree of elements in which classes have fields.
#include <inttypes.h>

#include "format/bounds.h"
#include "format/jfr/chunk.h"

#define MOST_NESTING 32

struct metadata_reader {
    struct jfr_chunk *chunk;
    struct reader *in;
    VEC(const char *) strings;
    bool out_of_memory;
};

// The attributes that we use. Those that an element lacks are "".
struct element {
    const char *tag, *name, *id, *class, *constant_pool, *dimension;
};

static void metadata_reader_deinit(struct metadata_reader *r)
{
    vec_deinit(&r->strings);
}

static enum jfr_role role_of(const char *name)
{
    static const char *const names[JFR_ROLES] = {
        [JFR_ALLOCATION_SIZE] = "allocationSize",
        [JFR_CONTEXT_ID] = "contextId",
        [JFR_DURATION] = "duration",
        [JFR_FRAMES] = "frames",
        [JFR_ID] = "id",
        [JFR_LINE_NUMBER] = "lineNumber",
        [JFR_METHOD] = "method",
        [JFR_NAME] = "name",
        [JFR_SAMPLES] = "samples",
        [JFR_SIZE] = "size",
        [JFR_SPAN_ID] = "spanId",
        [JFR_SPAN_NAME] = "spanName",
        [JFR_STACK_TRACE] = "stackTrace",
        [JFR_STATE] = "state",
        [JFR_STRING] = "string",
        [JFR_TLAB_SIZE] = "tlabSize",
        [JFR_TRACE_ID_HIGH] = "traceIdHi",
        [JFR_TRACE_ID_LOW] = "traceIdLo",
        [JFR_TRUNCATED] = "truncated",
        [JFR_TYPE] = "type",
        [JFR_VALUE] = "value",
        [JFR_WEIGHT] = "weight",
    };
    for (enum jfr_role role = JFR_OTHER + 1; role < JFR_ROLES; role++)
        if (!strcmp(name, names[role]))
            return role;
    return JFR_OTHER;
}

static enum jfr_encoding encoding_of(const char *class_name)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"long", JFR_AS_VARINT}, {"int", JFR_AS_VARINT},    {"short", JFR_AS_VARINT},
        {"char", JFR_AS_VARINT}, {"boolean", JFR_AS_BYTE},  {"byte", JFR_AS_BYTE},
        {"float", JFR_AS_FLOAT}, {"double", JFR_AS_DOUBLE}, {"java.lang.String", JFR_AS_STRING},
    };
    for (size_t i = 0; i < ARRAY_LEN(primitives); i++)
        if (!strcmp(class_name, primitives[i].name))
            return primitives[i].encoding;
    return JFR_AS_FIELDS;
}

static struct pyro_error *read_strings(struct metadata_reader *r)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (uint64_t left = jfr_read_varint(r->in); left && !r->in->failed; left--) {
        text.len = 0;
        jfr_read_string(r->chunk, r->in, &text);
        const char *string = buf_str(&text);
        uint32_t id = intern_add(&r->chunk->strings, string, strlen(string));
        if (text.failed || id == INTERN_NONE ||
            !vec_push(&r->strings, intern_data(&r->chunk->strings, id)))
            return error_no_memory();
    }
    return NULL;
}

static const char *read_indexed_string(struct metadata_reader *r)
{
    uint64_t index = jfr_read_varint(r->in);
    r->in->failed |= index >= r->strings.len;
    return r->in->failed ? "" : r->strings.items[index];
}

static struct element read_attributes(struct metadata_reader *r)
{
    struct element element = {read_indexed_string(r), "", "", "", "", ""};
    for (uint64_t left = jfr_read_varint(r->in); left && !r->in->failed; left--) {
        const char *key = read_indexed_string(r), *value = read_indexed_string(r);
        if (!strcmp(key, "name"))
            element.name = value;
        else if (!strcmp(key, "id"))
            element.id = value;
        else if (!strcmp(key, "class"))
            element.class = value;
        else if (!strcmp(key, "constantPool"))
            element.constant_pool = value;
        else if (!strcmp(key, "dimension"))
            element.dimension = value;
    }
    return element;
}

static uint64_t parse_id(struct metadata_reader *r, const char *digits)
{
    struct text text = {digits, strnlen(digits, 20)};
    r->in->failed |= text.len == 20 || !text_is_made_of(text, DIGITS);
    return r->in->failed ? 0 : strtoull(digits, NULL, 10);
}

static bool add_class(struct metadata_reader *r, const struct element *element)
{
    struct jfr_chunk *chunk = r->chunk;
    struct jfr_class class = {parse_id(r, element->id), element->name, encoding_of(element->name),
                              chunk->fields.len};
    struct map_entry *entry = map_put(&chunk->class_of_id, class.id);
    if (entry)
        entry->number = chunk->classes.len;
    return entry && vec_push(&chunk->classes, class);
}

// It belongs to the class that was added last.
static bool add_field(struct metadata_reader *r, const struct element *element)
{
    struct jfr_chunk *chunk = r->chunk;
    struct jfr_field field = {.class_id = parse_id(r, element->class),
                              .role = role_of(element->name),
                              .is_pooled = !strcmp(element->constant_pool, "true"),
                              .is_array = !strcmp(element->dimension, "1")};
    chunk->classes.items[chunk->classes.len - 1].field_count++;
    return vec_push(&chunk->fields, field);
}

// NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTING deep
static void read_element(struct metadata_reader *r, const char *parent_tag, unsigned nesting)
{
    r->in->failed |= nesting > MOST_NESTING;
    struct element element = read_attributes(r);
    if (!strcmp(element.tag, "class"))
        r->out_of_memory |= !add_class(r, &element);
    else if (!strcmp(element.tag, "field") && !strcmp(parent_tag, "class"))
        r->out_of_memory |= !add_field(r, &element);
    r->in->failed |= r->out_of_memory;
    for (uint64_t left = jfr_read_varint(r->in); left && !r->in->failed; left--)
        read_element(r, element.tag, nesting + 1);
}

struct pyro_error *jfr_read_metadata(struct jfr_chunk *chunk, struct reader *in)
{
    AUTO(metadata_reader_deinit) struct metadata_reader r = {chunk, in};
    size_t start = in->pos;
    for (int i = 0; i < 3; i++) // its start, duration and id
        jfr_read_varint(in);
    TRY(read_strings(&r));
    read_element(&r, "", 0);
    if (r.out_of_memory)
        return error_no_memory();
    if (in->failed)
        return jfr_fault(chunk, "metadata", start);
    vec_each (field, &chunk->fields)
        if (!(field->class = jfr_find_class(chunk, field->class_id)))
            return corrupt("the metadata at byte %zu uses class %" PRIu64 " without declaring it",
                           start, field->class_id);
    return NULL;
}
