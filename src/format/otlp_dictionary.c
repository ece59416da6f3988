#include "format/otlp_dictionary.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/utf8.h"
#include "format/shared_tables.h"

#define BUILD_ID_ATTRIBUTE "process.executable.build_id.gnu"

static const char *const ENTRY_NAMES[DICTIONARY_FIELDS] = {
    [DICTIONARY_MAPPING] = "mapping",   [DICTIONARY_LOCATION] = "location",
    [DICTIONARY_FUNCTION] = "function", [DICTIONARY_LINK] = "link",
    [DICTIONARY_STRING] = "string",     [DICTIONARY_ATTRIBUTE] = "attribute",
    [DICTIONARY_STACK] = "stack",
};

void otlp_dictionary_deinit(struct otlp_dictionary *d)
{
    for (size_t table = 0; table < DICTIONARY_FIELDS; table++)
        vec_deinit(&d->ids[table]);
    vec_deinit(&d->attributes);
    buf_deinit(&d->text);
    vec_deinit(&d->indexes);
    vec_deinit(&d->lines);
    vec_deinit(&d->stack);
}

struct pyro_error *otlp_find(const struct otlp_dictionary *d, uint32_t table, uint64_t index,
                             uint32_t *id)
{
    size_t count = d->ids[table].len;
    *id = index < count ? d->ids[table].items[index] : 0;
    if (index < count || !index)
        return NULL;
    return error_new(PYRO_ERROR_CORRUPT, "%s index %" PRId64 " is outside the table of %zu",
                     ENTRY_NAMES[table], (int64_t)index, count);
}

struct pyro_error *otlp_find_attribute(const struct otlp_dictionary *d, uint64_t index,
                                       struct label *out)
{
    uint32_t id;
    TRY(otlp_find(d, DICTIONARY_ATTRIBUTE, index, &id));
    *out = id < d->attributes.len ? d->attributes.items[id] : (struct label){0};
    return NULL;
}

// Adds what d->text holds to the strings.
static uint32_t take_text(struct otlp_dictionary *d)
{
    uint32_t id = profile_add_string(d->tables, buf_str(&d->text));
    d->tables->failed |= d->text.failed;
    d->text.len = 0;
    return id;
}

static uint32_t add_repaired(struct otlp_dictionary *d, struct reader bytes)
{
    if (reader_left(&bytes))
        utf8_repair(&d->text, bytes.data + bytes.pos, reader_left(&bytes));
    return take_text(d);
}

static struct pyro_error *read_string(struct otlp_dictionary *d, struct reader bytes, uint32_t *id)
{
    *id = add_repaired(d, bytes);
    return NULL;
}

// Only a string or an integer makes a label, be it alone or the one element of an array.
static struct pyro_error *read_value(struct otlp_dictionary *d, struct reader bytes,
                                     struct label *label)
{
    struct otlp_message any, array;
    TRY(otlp_message_read(bytes, ANY_SHAPE, &any));
    if (any.counts[ANY_ARRAY]) {
        TRY(otlp_message_read(any.parts[ANY_ARRAY], ARRAY_SHAPE, &array));
        if (array.counts[ARRAY_VALUE] == 1)
            TRY(otlp_message_read(array.parts[ARRAY_VALUE], ANY_SHAPE, &any));
    }
    if (any.counts[ANY_INTEGER]) {
        label->number = (int64_t)any.numbers[ANY_INTEGER];
        return NULL;
    }
    if (any.counts[ANY_STRING_INDEX])
        TRY(otlp_find(d, DICTIONARY_STRING, any.numbers[ANY_STRING_INDEX], &label->text));
    else
        label->text = add_repaired(d, any.parts[ANY_STRING]);
    *label =
        label->text ? (struct label){.key = label->key, .text = label->text} : (struct label){0};
    return NULL;
}

struct pyro_error *otlp_read_key_value(struct otlp_dictionary *d, struct reader bytes,
                                       struct label *out)
{
    struct otlp_message pair;
    TRY(otlp_message_read(bytes, KEY_VALUE_SHAPE, &pair));
    *out = (struct label){.key = add_repaired(d, pair.parts[KEY_VALUE_KEY])};
    if (!out->key)
        TRY(otlp_find(d, DICTIONARY_STRING, pair.numbers[KEY_VALUE_KEY_INDEX], &out->key));
    return read_value(d, pair.parts[KEY_VALUE_VALUE], out);
}

static struct pyro_error *read_attribute(struct otlp_dictionary *d, struct reader bytes,
                                         uint32_t *id)
{
    struct otlp_message attribute;
    struct label label = {0};
    TRY(otlp_message_read(bytes, ATTRIBUTE_SHAPE, &attribute));
    TRY(otlp_find(d, DICTIONARY_STRING, attribute.numbers[ATTRIBUTE_KEY], &label.key));
    TRY(otlp_find(d, DICTIONARY_STRING, attribute.numbers[ATTRIBUTE_UNIT], &label.unit));
    TRY(read_value(d, attribute.parts[ATTRIBUTE_VALUE], &label));
    *id = (uint32_t)d->attributes.len;
    return vec_push(&d->attributes, label) ? NULL : error_no_memory();
}

// Build ids are compared as lower-case hex.
static struct pyro_error *find_build_id(struct otlp_dictionary *d, struct reader mapping,
                                        uint32_t *out)
{
    uint32_t found = 0;
    TRY(otlp_read_numbers(mapping, MAPPING_ATTRIBUTES, &d->indexes));
    vec_each (index, &d->indexes) {
        struct label label;
        TRY(otlp_find_attribute(d, *index, &label));
        if (!strcmp(profile_string(d->tables, label.key), BUILD_ID_ATTRIBUTE))
            found = label.text;
    }
    TRY(spend_on_string(&d->name_bytes_left, d->tables, found));
    for (const char *c = profile_string(d->tables, found); *c; c++)
        buf_u8(&d->text, (uint8_t)(isascii(*c) ? tolower(*c) : *c));
    *out = take_text(d);
    return NULL;
}

static struct pyro_error *read_mapping(struct otlp_dictionary *d, struct reader bytes, uint32_t *id)
{
    struct otlp_message message;
    TRY(otlp_message_read(bytes, MAPPING_SHAPE, &message));
    const uint64_t *numbers = message.numbers;
    struct mapping mapping = {numbers[MAPPING_START], numbers[MAPPING_LIMIT],
                              numbers[MAPPING_FILE_OFFSET]};
    TRY(otlp_find(d, DICTIONARY_STRING, numbers[MAPPING_FILE], &mapping.file));
    TRY(find_build_id(d, bytes, &mapping.build_id));
    *id = profile_add_mapping(d->tables, mapping);
    return NULL;
}

static struct pyro_error *read_function(struct otlp_dictionary *d, struct reader bytes,
                                        uint32_t *id)
{
    struct otlp_message message;
    TRY(otlp_message_read(bytes, FUNCTION_SHAPE, &message));
    const uint64_t *numbers = message.numbers;
    struct function function = {.start_line = line_number(numbers[FUNCTION_START_LINE])};
    TRY(otlp_find(d, DICTIONARY_STRING, numbers[FUNCTION_NAME], &function.name));
    TRY(otlp_find(d, DICTIONARY_STRING, numbers[FUNCTION_SYSTEM_NAME], &function.system_name));
    TRY(otlp_find(d, DICTIONARY_STRING, numbers[FUNCTION_FILE], &function.file));
    if (function.system_name == function.name)
        function.system_name = 0;
    *id = profile_add_function(d->tables, function);
    return NULL;
}

static struct pyro_error *read_location(struct otlp_dictionary *d, struct reader bytes,
                                        uint32_t *id)
{
    struct otlp_message location, message;
    uint32_t mapping;
    TRY(otlp_message_read(bytes, LOCATION_SHAPE, &location));
    TRY(otlp_find(d, DICTIONARY_MAPPING, location.numbers[LOCATION_MAPPING], &mapping));
    d->lines.len = 0;
    for (struct protobuf_field field; otlp_next(&bytes, LOCATION_LINE, &field);) {
        TRY(otlp_message_read(field.payload, LINE_SHAPE, &message));
        struct line line = {.line = line_number(message.numbers[LINE_NUMBER])};
        TRY(otlp_find(d, DICTIONARY_FUNCTION, message.numbers[LINE_FUNCTION], &line.function));
        if (!vec_push(&d->lines, line))
            return error_no_memory();
    }
    *id = profile_add_location(d->tables, mapping, location.numbers[LOCATION_ADDRESS],
                               d->lines.items, d->lines.len);
    return spend_on_location(&d->name_bytes_left, d->tables, *id);
}

static struct pyro_error *read_stack(struct otlp_dictionary *d, struct reader bytes, uint32_t *id)
{
    struct otlp_message stack;
    TRY(otlp_message_read(bytes, STACK_SHAPE, &stack));
    TRY(otlp_read_numbers(bytes, STACK_LOCATIONS, &d->indexes));
    if (!vec_resize(&d->stack, d->indexes.len))
        return error_no_memory();
    for (size_t i = 0; i < d->stack.len; i++) {
        uint32_t *location = &d->stack.items[i];
        TRY(otlp_find(d, DICTIONARY_LOCATION, d->indexes.items[i], location));
        TRY(spend(&d->frames_left, profile_location(d->tables, *location)->line_count, "frames"));
    }
    *id = profile_add_stack(d->tables, d->stack.items, d->stack.len);
    return NULL;
}

// An id of zeros means none, and gives a label without text.
static struct pyro_error *read_link_id(struct otlp_dictionary *d, struct reader bytes, size_t size,
                                       const char *name, struct label *out)
{
    size_t len = reader_left(&bytes);
    if (len && len != size)
        return error_new(PYRO_ERROR_CORRUPT, "its %s has %zu bytes, not %zu", name, len, size);
    while (reader_left(&bytes))
        buf_printf(&d->text, "%02x", read_u8(&bytes));
    if (strspn(buf_str(&d->text), "0") == d->text.len)
        d->text.len = 0;
    *out = (struct label){.text = take_text(d)};
    out->key = profile_add_string(d->tables, name);
    return NULL;
}

static struct pyro_error *read_link(struct otlp_dictionary *d, struct reader bytes, uint32_t *id)
{
    struct otlp_message link;
    struct label ids[2] = {0};
    TRY(otlp_message_read(bytes, LINK_SHAPE, &link));
    TRY(read_link_id(d, link.parts[LINK_TRACE_ID], TRACE_ID_SIZE, "trace_id", &ids[0]));
    size_t count = ids[0].text != 0;
    TRY(read_link_id(d, link.parts[LINK_SPAN_ID], SPAN_ID_SIZE, "span_id", &ids[count]));
    *id = profile_add_labels(d->tables, ids, count + (ids[count].text != 0));
    return NULL;
}

// Each comes after those that it refers to.
static const struct table {
    uint32_t field;
    struct pyro_error *(*read)(struct otlp_dictionary *, struct reader, uint32_t *id);
} TABLES[] = {
    {DICTIONARY_STRING, read_string},     {DICTIONARY_ATTRIBUTE, read_attribute},
    {DICTIONARY_MAPPING, read_mapping},   {DICTIONARY_FUNCTION, read_function},
    {DICTIONARY_LOCATION, read_location}, {DICTIONARY_STACK, read_stack},
    {DICTIONARY_LINK, read_link},
};

static struct pyro_error *read_table(struct otlp_dictionary *d, const struct table *table,
                                     struct reader bytes)
{
    for (struct protobuf_field field; otlp_next(&bytes, table->field, &field);) {
        uint32_t id = 0;
        struct pyro_error *error = table->read(d, field.payload, &id);
        if (error)
            return error_wrap(error, "%s %zu", ENTRY_NAMES[table->field], d->ids[table->field].len);
        if (!vec_push(&d->ids[table->field], id))
            return error_no_memory();
    }
    return profile_error(d->tables);
}

struct pyro_error *otlp_dictionary_read(struct otlp_dictionary *d, struct reader request)
{
    d->frames_left = frame_allowance(request.len);
    d->name_bytes_left = reference_allowance(request.len);
    struct otlp_message outer, dictionary;
    TRY(otlp_message_read(request, REQUEST_SHAPE, &outer));
    // Protobuf would join them, and the indexes of all but the first would then mean other entries.
    if (outer.counts[REQUEST_DICTIONARY] > 1)
        return error_new(PYRO_ERROR_CORRUPT, "more than one dictionary; send each message alone");
    TRY(otlp_message_read(outer.parts[REQUEST_DICTIONARY], DICTIONARY_SHAPE, &dictionary));
    for (size_t i = 0; i < ARRAY_LEN(TABLES); i++)
        TRY(read_table(d, &TABLES[i], outer.parts[REQUEST_DICTIONARY]));
    return NULL;
}
