// Fields come in any order, so one pass notes where the entries of each table are, and the tables
// are then decoded in place, each after those that it refers to.
#include <ctype.h>

#include "base/utf8.h"
#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/pprof_ids.h"
#include "format/protobuf_reader.h"
#include "format/shared_tables.h"

enum {
    USUAL_SAMPLES = 2048,
    USUAL_DEPTH = 32
};

// Where an entry's bytes lie in the input.
struct span {
    uint32_t start, end;
};

struct decoder {
    const uint8_t *data;
    struct pyro_profile *profile;
    VEC(struct span) entries[PROFILE_FIELDS]; // by field number
    VEC(uint32_t) strings;                    // the profile's id for each index of the file's
    struct pprof_ids mappings, functions, locations;
    size_t frames_left, name_bytes_left;
    const struct span *id_lender; // see functions_lack_ids()

    // Parts of the entry that is being read.
    struct buf text;
    VEC(struct line) lines;
    VEC(uint32_t) stack;
    VEC(int64_t) values;
    VEC(struct label) labels;
};

static void decoder_deinit(struct decoder *d)
{
    profile_destroy(d->profile);
    for (size_t field = 0; field < PROFILE_FIELDS; field++)
        vec_deinit(&d->entries[field]);
    vec_deinit(&d->strings);
    pprof_ids_deinit(&d->mappings);
    pprof_ids_deinit(&d->functions);
    pprof_ids_deinit(&d->locations);
    buf_deinit(&d->text);
    vec_deinit(&d->lines);
    vec_deinit(&d->stack);
    vec_deinit(&d->values);
    vec_deinit(&d->labels);
}

static struct pyro_error *malformed_at(size_t offset)
{
    return error_new(PYRO_ERROR_CORRUPT, "malformed or truncated at byte %zu", offset);
}

static struct pyro_error *check_read(const struct reader *r)
{
    return r->failed ? malformed_at(r->pos) : NULL;
}

ALWAYS_INLINE struct pyro_error *read_numbers(struct reader r, uint64_t *numbers, size_t count)
{
    protobuf_read_numbers(&r, numbers, count);
    return check_read(&r);
}

static struct reader reader_of_entry(const struct decoder *d, const struct span *span)
{
    return (struct reader){.data = d->data, .len = span->end, .pos = span->start};
}

static struct pyro_error *find_string(const struct decoder *d, uint64_t index, uint32_t *id)
{
    *id = index < d->strings.len ? d->strings.items[index] : 0;
    if (index < d->strings.len)
        return NULL;
    return error_new(PYRO_ERROR_CORRUPT, "string index %" PRId64 " is outside the table of %zu",
                     (int64_t)index, d->strings.len);
}

static struct pyro_error *read_string(struct decoder *d, struct reader r)
{
    const uint8_t *text = r.data + r.pos;
    size_t len = reader_left(&r);
    if (len && !d->strings.len)
        return error_new(PYRO_ERROR_CORRUPT, "the first string is not empty");
    if (!utf8_valid(text, len)) {
        d->text.len = 0;
        utf8_repair(&d->text, text, len);
        TRY(buf_error(&d->text));
        text = d->text.data;
        len = d->text.len;
    }
    uint32_t id = profile_add_text(d->profile, (const char *)text, len);
    return vec_push(&d->strings, id) ? NULL : error_no_memory();
}

static struct pyro_error *read_value_type(struct decoder *d, struct reader r,
                                          struct value_type *out)
{
    uint64_t fields[VALUE_TYPE_FIELDS] = {0};
    TRY(read_numbers(r, fields, ARRAY_LEN(fields)));
    TRY(find_string(d, fields[VALUE_TYPE_TYPE], &out->type));
    return find_string(d, fields[VALUE_TYPE_UNIT], &out->unit);
}

static struct pyro_error *read_sample_type(struct decoder *d, struct reader r)
{
    struct value_type type;
    TRY(read_value_type(d, r, &type));
    TRY(spend_on_string(&d->name_bytes_left, d->profile, type.type));
    TRY(spend_on_string(&d->name_bytes_left, d->profile, type.unit));
    return vec_push(&d->profile->types, type) ? NULL : error_no_memory();
}

static struct pyro_error *read_period_type(struct decoder *d, struct reader r)
{
    return read_value_type(d, r, &d->profile->period_type);
}

static struct pyro_error *read_default_type(struct decoder *d, struct reader r)
{
    return find_string(d, read_uleb(&r), &d->profile->default_type);
}

static struct pyro_error *read_comments(struct decoder *d, struct reader r)
{
    while (reader_left(&r)) {
        uint32_t comment;
        TRY(find_string(d, read_uleb(&r), &comment));
        if (!vec_push(&d->profile->comments, comment))
            return error_no_memory();
    }
    return check_read(&r);
}

// Build ids are compared as lower-case hex. Other kinds, such as Go's, stay as they are.
static uint32_t normal_build_id(struct pyro_profile *profile, uint32_t build_id)
{
    const char *text = profile_string(profile, build_id);
    size_t len = intern_len(&profile->strings, build_id);
    char lower[128];
    if (len > sizeof lower || strspn(text, "0123456789abcdefABCDEF") != len)
        return build_id;
    for (size_t i = 0; i < len; i++)
        lower[i] = (char)tolower(text[i]);
    return profile_add_text(profile, lower, len);
}

static struct pyro_error *read_mapping(struct decoder *d, struct reader r)
{
    uint64_t fields[MAPPING_FIELDS] = {0};
    TRY(read_numbers(r, fields, ARRAY_LEN(fields)));
    struct mapping mapping = {fields[MAPPING_START], fields[MAPPING_LIMIT],
                              fields[MAPPING_FILE_OFFSET]};
    TRY(find_string(d, fields[MAPPING_FILE], &mapping.file));
    TRY(find_string(d, fields[MAPPING_BUILD_ID], &mapping.build_id));
    mapping.build_id = normal_build_id(d->profile, mapping.build_id);
    uint32_t id = profile_add_mapping(d->profile, mapping);
    return pprof_ids_define(&d->mappings, fields[MAPPING_ID], id);
}

// Of a function or a location. Faults are reported when the entry is read in full.
static uint64_t id_of_entry(const struct decoder *d, const struct span *span)
{
    uint64_t fields[FUNCTION_ID + 1] = {0};
    struct reader r = reader_of_entry(d, span);
    protobuf_read_numbers(&r, fields, ARRAY_LEN(fields));
    return fields[FUNCTION_ID];
}

// Pyroscope's early .NET profiler wrote a function for each location, and left out all their ids.
// Its lines refer to a function by the id of the location in the same place.
static bool functions_lack_ids(const struct decoder *d)
{
    size_t count = d->entries[PROFILE_FUNCTION].len;
    vec_each (span, &d->entries[PROFILE_FUNCTION])
        if (id_of_entry(d, span))
            return false;
    return count > 1 && count == d->entries[PROFILE_LOCATION].len;
}

static struct pyro_error *read_function(struct decoder *d, struct reader r)
{
    uint64_t fields[FUNCTION_FIELDS] = {0};
    TRY(read_numbers(r, fields, ARRAY_LEN(fields)));
    struct function function = {.start_line = line_number(fields[FUNCTION_START_LINE])};
    TRY(find_string(d, fields[FUNCTION_NAME], &function.name));
    TRY(find_string(d, fields[FUNCTION_SYSTEM_NAME], &function.system_name));
    TRY(find_string(d, fields[FUNCTION_FILE], &function.file));
    if (function.system_name == function.name)
        function.system_name = 0;
    uint32_t id = profile_add_function(d->profile, function);
    uint64_t theirs = d->id_lender ? id_of_entry(d, d->id_lender++) : fields[FUNCTION_ID];
    return pprof_ids_define(&d->functions, theirs, id);
}

static struct pyro_error *read_line(struct decoder *d, struct reader r)
{
    uint64_t fields[LINE_FIELDS] = {0};
    TRY(read_numbers(r, fields, ARRAY_LEN(fields)));
    struct line line = {.line = line_number(fields[LINE_NUMBER])};
    TRY(pprof_ids_find(&d->functions, fields[LINE_FUNCTION_ID], &line.function));
    return vec_push(&d->lines, line) ? NULL : error_no_memory();
}

static struct pyro_error *read_location(struct decoder *d, struct reader r)
{
    uint64_t fields[LOCATION_LINE] = {0};
    d->lines.len = 0;
    for (struct protobuf_field field; protobuf_next(&r, &field);) {
        if (field.number < LOCATION_LINE && field.type == WIRE_VARINT)
            fields[field.number] = field.value;
        else if (field.number == LOCATION_LINE && field.type == WIRE_BYTES)
            TRY(read_line(d, field.payload));
        else if (field.number <= LOCATION_LINE)
            return malformed_at(field.payload.pos);
    }
    TRY(check_read(&r));
    uint32_t mapping = 0;
    if (fields[LOCATION_MAPPING_ID])
        TRY(pprof_ids_find(&d->mappings, fields[LOCATION_MAPPING_ID], &mapping));
    uint32_t id = profile_add_location(d->profile, mapping, fields[LOCATION_ADDRESS],
                                       d->lines.items, d->lines.len);
    TRY(spend_on_location(&d->name_bytes_left, d->profile, id));
    return pprof_ids_define(&d->locations, fields[LOCATION_ID], id);
}

static struct pyro_error *read_location_ids(struct decoder *d, struct reader r)
{
    if (!vec_reserve(&d->stack, reader_left(&r) + 1)) // so that its items are never NULL
        return error_no_memory();
    size_t frames = 0;
    uint32_t *location = d->stack.items + d->stack.len;
    for (; reader_left(&r); location++) {
        uint64_t theirs = read_short_uleb(&r);
        TRY(check_read(&r));
        TRY(pprof_ids_find(&d->locations, theirs, location));
        frames += profile_line_count(d->profile, *location);
    }
    d->stack.len = (size_t)(location - d->stack.items);
    return spend(&d->frames_left, frames, "frames");
}

static struct pyro_error *read_values(struct decoder *d, struct reader r)
{
    while (reader_left(&r))
        if (!vec_push(&d->values, (int64_t)read_uleb(&r)))
            return error_no_memory();
    return check_read(&r);
}

static struct pyro_error *read_label(struct decoder *d, struct reader r)
{
    uint64_t fields[LABEL_FIELDS] = {0};
    TRY(read_numbers(r, fields, ARRAY_LEN(fields)));
    struct label label = {.number = (int64_t)fields[LABEL_NUMBER]};
    TRY(find_string(d, fields[LABEL_KEY], &label.key));
    TRY(find_string(d, fields[LABEL_TEXT], &label.text));
    TRY(find_string(d, fields[LABEL_UNIT], &label.unit));
    if (label.text)
        label = (struct label){.key = label.key, .text = label.text};
    return vec_push(&d->labels, label) ? NULL : error_no_memory();
}

static struct pyro_error *read_sample(struct decoder *d, struct reader r)
{
    d->stack.len = d->values.len = d->labels.len = 0;
    for (struct protobuf_field field; protobuf_next(&r, &field);) {
        if (field.number == SAMPLE_LOCATION_ID && protobuf_holds_numbers(&field))
            TRY(read_location_ids(d, field.payload));
        else if (field.number == SAMPLE_VALUE && protobuf_holds_numbers(&field))
            TRY(read_values(d, field.payload));
        else if (field.number == SAMPLE_LABEL && field.type == WIRE_BYTES)
            TRY(read_label(d, field.payload));
        else if (field.number <= SAMPLE_LABEL)
            return malformed_at(field.payload.pos);
    }
    TRY(check_read(&r));
    struct pyro_profile *profile = d->profile;
    if (d->values.len != profile->types.len)
        return error_new(PYRO_ERROR_CORRUPT, "%zu values for %zu sample types", d->values.len,
                         profile->types.len);
    uint32_t stack = profile_add_stack(profile, d->stack.items, d->stack.len);
    uint32_t labels =
        d->labels.len ? profile_add_labels(profile, d->labels.items, d->labels.len) : 0;
    profile_add_sample(profile, stack, labels, d->values.items);
    return NULL;
}

// In the order in which they are decoded.
static const struct table {
    uint32_t field;
    const char *entry_name;
    struct pyro_error *(*read)(struct decoder *, struct reader);
} tables[] = {
    {PROFILE_STRING, "string", read_string},
    {PROFILE_SAMPLE_TYPE, "sample type", read_sample_type},
    {PROFILE_PERIOD_TYPE, "period type", read_period_type},
    {PROFILE_DEFAULT_SAMPLE_TYPE, "default sample type", read_default_type},
    {PROFILE_COMMENT, "comment", read_comments},
    {PROFILE_MAPPING, "mapping", read_mapping},
    {PROFILE_FUNCTION, "function", read_function},
    {PROFILE_LOCATION, "location", read_location},
    {PROFILE_SAMPLE, "sample", read_sample},
};

static bool has_right_type(const struct protobuf_field *field)
{
    if (field->number == PROFILE_COMMENT)
        return protobuf_holds_numbers(field);
    bool bytes = field->number <= PROFILE_STRING || field->number == PROFILE_PERIOD_TYPE;
    return field->type == (bytes ? WIRE_BYTES : WIRE_VARINT);
}

static struct pyro_error *find_entries(struct decoder *d, struct reader r)
{
    for (struct protobuf_field field; protobuf_next(&r, &field);) {
        if (field.number >= PROFILE_FIELDS)
            continue;
        struct span span = {(uint32_t)field.payload.pos, (uint32_t)field.payload.len};
        if (!has_right_type(&field))
            return malformed_at(span.start);
        if (field.number == PROFILE_TIME_NANOS)
            d->profile->time_ns = MAX((int64_t)field.value, 0);
        else if (field.number == PROFILE_DURATION_NANOS)
            d->profile->duration_ns = MAX((int64_t)field.value, 0);
        else if (field.number == PROFILE_PERIOD)
            d->profile->period = (int64_t)field.value;
        else if (!vec_push(&d->entries[field.number], span))
            return error_no_memory();
    }
    return check_read(&r);
}

static struct pyro_error *read_table(struct decoder *d, const struct table *table)
{
    vec_each (span, &d->entries[table->field]) {
        struct pyro_error *error = table->read(d, reader_of_entry(d, span));
        if (error)
            return error_wrap(error, "the %s at byte %" PRIu32, table->entry_name, span->start);
    }
    return profile_error(d->profile);
}

static bool stop_merging(struct decoder *d)
{
    struct pyro_profile *profile = d->profile;
    profile->strings.only_appends = true;
    profile->functions.only_appends = true;
    profile->locations.only_appends = true;

    size_t text_bytes = 0, functions = d->entries[PROFILE_FUNCTION].len;
    size_t locations = d->entries[PROFILE_LOCATION].len;
    size_t samples = MIN(d->entries[PROFILE_SAMPLE].len, USUAL_SAMPLES); // as many may be alike
    vec_each (span, &d->entries[PROFILE_STRING])
        text_bytes += span->end - span->start;
    return intern_reserve(&profile->strings, d->entries[PROFILE_STRING].len, text_bytes) &&
           intern_reserve(&profile->functions, functions, functions * sizeof(struct function)) &&
           intern_reserve(&profile->locations, locations,
                          locations * (sizeof(struct location) + sizeof(struct line))) &&
           intern_reserve(&profile->stacks, samples, samples * USUAL_DEPTH * sizeof(uint32_t)) &&
           intern_reserve(&profile->samples, samples, samples * sizeof(struct sample));
}

static struct pyro_error *read_message(const void *data, size_t len, bool merges,
                                       struct pyro_profile **out)
{
    if (len > INT32_MAX)
        return error_new(PYRO_ERROR_LIMIT, "larger than protobuf's limit of 2 GiB");
    AUTO(decoder_deinit) struct decoder d = {.data = data};
    d.frames_left = frame_allowance(len);
    d.name_bytes_left = reference_allowance(len);
    TRY(profile_create(&d.profile));
    for (size_t field = PROFILE_SAMPLE; field <= PROFILE_STRING; field++)
        if (!vec_reserve(&d.entries[field], MIN(len / 32, 2 * USUAL_SAMPLES)))
            return error_no_memory();
    TRY(find_entries(&d, reader_of(data, len)));
    if (!d.entries[PROFILE_SAMPLE_TYPE].len || !d.entries[PROFILE_STRING].len)
        return error_new(PYRO_ERROR_CORRUPT, "ends at byte %zu with no %s", len,
                         d.entries[PROFILE_SAMPLE_TYPE].len ? "strings" : "sample types");
    TRY(pprof_ids_init(&d.mappings, "mapping", d.entries[PROFILE_MAPPING].len));
    TRY(pprof_ids_init(&d.functions, "function", d.entries[PROFILE_FUNCTION].len));
    TRY(pprof_ids_init(&d.locations, "location", d.entries[PROFILE_LOCATION].len));
    if (!merges && !stop_merging(&d))
        return error_no_memory();
    if (functions_lack_ids(&d))
        d.id_lender = d.entries[PROFILE_LOCATION].items;
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        TRY(read_table(&d, &tables[i]));
    *out = TAKE(d.profile);
    return NULL;
}

struct pyro_error *pprof_read(const void *data, size_t len, struct pyro_profile **out)
{
    return read_message(data, len, true, out);
}

struct pyro_error *pprof_read_unmerged(const void *data, size_t len, struct pyro_profile **out)
{
    return read_message(data, len, false, out);
}
