#include "base/file.h"
#include "base/utf8.h"
#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/protobuf.h"

struct encoder {
    const struct pyro_profile *profile;
    struct buf *out;
    struct buf entry, part; // a field of the profile, and a field of that
    bool blank_location_used, blank_function_used;
};

static void encoder_deinit(struct encoder *e)
{
    buf_deinit(&e->entry);
    buf_deinit(&e->part);
}

// Ids are the profile's own. pprof forbids 0, so a table's blank entry takes the id after the last,
// and is written only if something refers to it.
static uint32_t file_id(const struct intern *table, uint32_t id, bool *blank_used)
{
    *blank_used |= !id;
    return id ? id : intern_count(table);
}

static void write_value_type(struct encoder *e, uint32_t field, struct value_type type)
{
    protobuf_number(&e->entry, VALUE_TYPE_TYPE, type.type);
    protobuf_number(&e->entry, VALUE_TYPE_UNIT, type.unit);
    protobuf_move(e->out, field, &e->entry);
}

static void write_sample(struct encoder *e, uint32_t index)
{
    const struct pyro_profile *profile = e->profile;
    const struct sample *sample = profile_sample(profile, index);
    size_t depth, label_count;
    const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
    for (size_t i = 0; i < depth; i++)
        buf_uleb(&e->part, file_id(&profile->locations, stack[i], &e->blank_location_used));
    protobuf_move(&e->entry, SAMPLE_LOCATION_ID, &e->part);

    for (size_t column = 0; column < profile->types.len; column++)
        buf_uleb(&e->part, (uint64_t)profile_values(profile, index)[column]);
    protobuf_move(&e->entry, SAMPLE_VALUE, &e->part);

    const struct label *labels = profile_labels(profile, sample->labels, &label_count);
    for (size_t i = 0; i < label_count; i++) {
        protobuf_number(&e->part, LABEL_KEY, labels[i].key);
        protobuf_number(&e->part, LABEL_TEXT, labels[i].text);
        protobuf_number(&e->part, LABEL_NUMBER, (uint64_t)labels[i].number);
        protobuf_number(&e->part, LABEL_UNIT, labels[i].unit);
        protobuf_move(&e->entry, SAMPLE_LABEL, &e->part);
    }
    protobuf_move(e->out, PROFILE_SAMPLE, &e->entry);
}

static void write_mapping(struct encoder *e, uint32_t id)
{
    const struct mapping *mapping = profile_mapping(e->profile, id);
    protobuf_number(&e->entry, MAPPING_ID, id ? id : intern_count(&e->profile->mappings));
    protobuf_number(&e->entry, MAPPING_START, mapping->start);
    protobuf_number(&e->entry, MAPPING_LIMIT, mapping->limit);
    protobuf_number(&e->entry, MAPPING_FILE_OFFSET, mapping->file_offset);
    protobuf_number(&e->entry, MAPPING_FILE, mapping->file);
    protobuf_number(&e->entry, MAPPING_BUILD_ID, mapping->build_id);
    // Or viewers would name the frames again, from whatever file has this path on their machine.
    protobuf_number(&e->entry, MAPPING_HAS_FUNCTIONS, true);
    protobuf_move(e->out, PROFILE_MAPPING, &e->entry);
}

static bool is_program(const char *path)
{
    const char *name = path_basename(path), *so = strstr(name, ".so");
    bool library = so && (!so[3] || so[3] == '.' || so[3] == ' ');
    return *name && *name != '[' && !library;
}

// Returns the first program's mapping, or else the first mapping, or else the blank one.
static uint32_t main_mapping(const struct pyro_profile *profile)
{
    uint32_t count = intern_count(&profile->mappings);
    for (uint32_t id = 1; id < count; id++)
        if (is_program(profile_string(profile, profile_mapping(profile, id)->file)))
            return id;
    return count > 1;
}

// There is always one: given none, "go tool pprof" makes one up and then looks for its binary.
static void write_mappings(struct encoder *e)
{
    uint32_t first = main_mapping(e->profile);
    write_mapping(e, first);
    for (uint32_t id = 1; id < intern_count(&e->profile->mappings); id++)
        if (id != first)
            write_mapping(e, id);
}

static void write_location(struct encoder *e, uint32_t id)
{
    const struct pyro_profile *profile = e->profile;
    const struct location *location = profile_location(profile, id);
    protobuf_number(&e->entry, LOCATION_ID,
                    file_id(&profile->locations, id, &e->blank_location_used));
    protobuf_number(&e->entry, LOCATION_MAPPING_ID, location->mapping);
    protobuf_number(&e->entry, LOCATION_ADDRESS, location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        struct line line = location->lines[i];
        protobuf_number(&e->part, LINE_FUNCTION_ID,
                        file_id(&profile->functions, line.function, &e->blank_function_used));
        protobuf_number(&e->part, LINE_NUMBER, line.line);
        protobuf_move(&e->entry, LOCATION_LINE, &e->part);
    }
    protobuf_move(e->out, PROFILE_LOCATION, &e->entry);
}

static void write_function(struct encoder *e, uint32_t id)
{
    const struct function *function = profile_function(e->profile, id);
    protobuf_number(&e->entry, FUNCTION_ID,
                    file_id(&e->profile->functions, id, &e->blank_function_used));
    protobuf_number(&e->entry, FUNCTION_NAME, function->name);
    protobuf_number(&e->entry, FUNCTION_SYSTEM_NAME, function->system_name);
    protobuf_number(&e->entry, FUNCTION_FILE, function->file);
    protobuf_number(&e->entry, FUNCTION_START_LINE, function->start_line);
    protobuf_move(e->out, PROFILE_FUNCTION, &e->entry);
}

// Names come from other people's binaries, and protobuf readers refuse invalid UTF-8.
static void write_string(struct encoder *e, uint32_t id)
{
    utf8_repair(&e->entry, profile_string(e->profile, id), intern_len(&e->profile->strings, id));
    protobuf_move(e->out, PROFILE_STRING, &e->entry);
}

static void write_metadata(struct encoder *e)
{
    const struct pyro_profile *profile = e->profile;
    protobuf_number(e->out, PROFILE_TIME_NANOS, (uint64_t)profile->time_ns);
    protobuf_number(e->out, PROFILE_DURATION_NANOS, (uint64_t)profile->duration_ns);
    if (profile->period_type.type || profile->period_type.unit)
        write_value_type(e, PROFILE_PERIOD_TYPE, profile->period_type);
    protobuf_number(e->out, PROFILE_PERIOD, (uint64_t)profile->period);
    vec_each (comment, &profile->comments)
        protobuf_number(e->out, PROFILE_COMMENT, *comment);
    protobuf_number(e->out, PROFILE_DEFAULT_SAMPLE_TYPE, profile->default_type);
}

struct pyro_error *pprof_write(const struct pyro_profile *profile, struct buf *out)
{
    AUTO(encoder_deinit) struct encoder e = {.profile = profile, .out = out};
    vec_each (type, &profile->types)
        write_value_type(&e, PROFILE_SAMPLE_TYPE, *type);
    for (uint32_t index = 0; index < profile_sample_count(profile); index++)
        write_sample(&e, index);
    write_mappings(&e);
    for (uint32_t id = !e.blank_location_used; id < intern_count(&profile->locations); id++)
        write_location(&e, id);
    for (uint32_t id = !e.blank_function_used; id < intern_count(&profile->functions); id++)
        write_function(&e, id);
    write_metadata(&e);
    // Last, so that a file which is cut between two fields cannot pass for a whole one.
    for (uint32_t id = 0; id < intern_count(&profile->strings); id++)
        write_string(&e, id);
    return buf_error(out);
}
