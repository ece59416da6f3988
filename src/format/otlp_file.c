// An OTLP message as a file: recognising it, and reading all its profiles as one.
#include "format/bounds.h"
#include "format/otlp.h"
#include "format/otlp_message.h"
#include "format/text.h"

enum {
    MAX_COLUMNS = 64
};

// pprof's fields 1 and 2 are messages too, but it has many more, and a dictionary holds strings.
bool otlp_detect(const void *data, size_t len)
{
    struct reader bytes = reader_of(data, len);
    struct otlp_message request, dictionary;
    for (struct protobuf_field field; protobuf_next(&bytes, &field);)
        if (field.number > REQUEST_DICTIONARY)
            return false;
    AUTO(error_release)
    struct pyro_error *error = otlp_message_read(reader_of(data, len), REQUEST_SHAPE, &request);
    if (error)
        return false;
    error = otlp_message_read(request.parts[REQUEST_DICTIONARY], DICTIONARY_SHAPE, &dictionary);
    return !error && dictionary.counts[DICTIONARY_STRING];
}

static size_t column_of(const struct pyro_profile *profile, struct value_type type)
{
    size_t column = 0;
    while (column < profile->types.len &&
           memcmp(&profile->types.items[column], &type, sizeof type) != 0)
        column++;
    return column;
}

// The result lasts from the earliest start to the latest end, and has the first period.
static struct pyro_error *describe(struct pyro_profile *whole, const struct otlp_request *request)
{
    int64_t end_ns = 0;
    vec_each (part, &request->profiles) {
        if (column_of(whole, part->type) == whole->types.len &&
            !vec_push(&whole->types, part->type))
            return error_no_memory();
        if (whole->types.len > MAX_COLUMNS)
            return error_new(PYRO_ERROR_LIMIT, "more than %d sample types", MAX_COLUMNS);
        if (!whole->period_type.type) {
            whole->period_type = part->period_type;
            whole->period = part->period;
        }
        if (part->time_ns && (!whole->time_ns || part->time_ns < whole->time_ns))
            whole->time_ns = part->time_ns;
        end_ns = MAX(end_ns, add_saturating(part->time_ns, part->duration_ns));
    }
    whole->duration_ns = end_ns - whole->time_ns;
    return whole->types.len ? NULL : error_new(PYRO_ERROR_CORRUPT, "it holds no samples");
}

static size_t frames_in(const struct pyro_profile *profile, uint32_t stack)
{
    size_t depth, frames = 0;
    const uint32_t *locations = profile_stack(profile, stack, &depth);
    for (size_t i = 0; i < depth; i++)
        frames += profile_location(profile, locations[i])->line_count ?: 1;
    return frames;
}

// Samples share their stacks here, but every writer goes through each one's frames.
static struct pyro_error *add_samples(struct pyro_profile *whole,
                                      const struct otlp_request *request, size_t frames_left)
{
    vec_each (sample, &request->samples) {
        int64_t values[MAX_COLUMNS] = {0};
        values[column_of(whole, request->profiles.items[sample->profile].type)] = sample->value;
        uint32_t known = profile_sample_count(whole);
        profile_add_sample(whole, sample->stack, sample->labels, values);
        if (profile_sample_count(whole) > known)
            TRY(spend(&frames_left, frames_in(whole, sample->stack), "frames"));
    }
    return profile_error(whole);
}

struct pyro_error *otlp_read(const void *data, size_t len, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf converted = {0};
    if (!otlp_detect(data, len) && text_detect(data, len)) {
        TRY(otlp_json_to_protobuf(data, len, &converted));
        data = converted.data;
        len = converted.len;
    }
    AUTO(otlp_request_deinit) struct otlp_request request = {0};
    TRY(otlp_request_read(data, len, &request));
    TRY(describe(request.tables, &request));
    TRY(add_samples(request.tables, &request, 4 * frame_allowance(len)));
    *out = TAKE(request.tables);
    return NULL;
}
