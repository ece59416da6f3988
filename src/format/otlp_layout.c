// Field 2 is now the attributes and was the values, 3 is the link and was the attributes, and 4 is
// the values and was the link. Most encoders pack lists, but async-profiler does not.
#include "format/otlp_layout.h"

struct evidence {
    size_t attribute_count, link_count;
    bool is_old, is_new;
};

struct sample_outline {
    bool is_present[OTLP_FIELD_COUNT], is_packed[OTLP_FIELD_COUNT];
    uint64_t highest[OTLP_FIELD_COUNT];
    size_t lengths[OTLP_FIELD_COUNT];
};

static void outline_sample(struct reader bytes, struct sample_outline *out)
{
    for (struct protobuf_field field; protobuf_next(&bytes, &field);) {
        if (field.number > SAMPLE_TIMESTAMPS)
            continue;
        out->is_present[field.number] = true;
        out->is_packed[field.number] |= field.type == WIRE_BYTES;
        if (field.number == SAMPLE_TIMESTAMPS) {
            out->lengths[field.number] += reader_left(&field.payload) / 8;
            continue;
        }
        for (; reader_left(&field.payload); out->lengths[field.number]++) {
            uint64_t number = read_uleb(&field.payload);
            out->highest[field.number] = MAX(out->highest[field.number], number);
        }
    }
}

static void weigh_sample(struct reader bytes, struct evidence *evidence)
{
    struct sample_outline sample = {0};
    outline_sample(bytes, &sample);
    bool cannot_be_link = sample.is_packed[OLD_SAMPLE_LINK] ||
                          sample.lengths[OLD_SAMPLE_LINK] > 1 ||
                          sample.highest[OLD_SAMPLE_LINK] >= MAX(evidence->link_count, 1);
    evidence->is_new |= cannot_be_link;

    evidence->is_old |= sample.is_packed[SAMPLE_LINK];
    // An encoder that packs the attributes would have packed the values too.
    evidence->is_old |= sample.is_packed[SAMPLE_ATTRIBUTES] && sample.is_present[SAMPLE_VALUES];
    if (!sample.is_present[OLD_SAMPLE_VALUES] || sample.is_present[SAMPLE_VALUES])
        return;
    // In the new layout it would be worth nothing, or have attributes that do not exist.
    size_t timestamps = sample.lengths[SAMPLE_TIMESTAMPS];
    evidence->is_old |=
        !timestamps || (timestamps == sample.lengths[OLD_SAMPLE_VALUES] &&
                        sample.highest[SAMPLE_ATTRIBUTES] >= MAX(evidence->attribute_count, 1));
}

static void weigh_resource(struct reader resource, struct evidence *evidence)
{
    struct protobuf_field scope, profile, sample;
    while (otlp_next(&resource, GROUP_MEMBER, &scope))
        while (otlp_next(&scope.payload, GROUP_MEMBER, &profile))
            while (!evidence->is_new && otlp_next(&profile.payload, PROFILE_SAMPLE, &sample))
                weigh_sample(sample.payload, evidence);
}

bool otlp_has_old_samples(struct reader request, const struct otlp_dictionary *dictionary)
{
    struct evidence evidence = {dictionary->ids[DICTIONARY_ATTRIBUTE].len,
                                dictionary->ids[DICTIONARY_LINK].len};
    for (struct protobuf_field field; otlp_next(&request, REQUEST_RESOURCE_PROFILES, &field);)
        weigh_resource(field.payload, &evidence);
    return evidence.is_old && !evidence.is_new;
}
