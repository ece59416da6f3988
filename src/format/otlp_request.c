// Walks from resources through scopes and profiles to samples, gathering attributes on the way.
#include "format/otlp.h"
#include "format/otlp_layout.h"

enum {
    MAX_PROFILES = 100000,
    MAX_SAMPLES = 4 << 20,
    MAX_ATTRIBUTES = 256, // of one sample, with those that it inherits
    MAX_LABELS = 4 << 20, // over all distinct samples' attributes
};

struct sample_layout {
    const char *shape;
    uint32_t attributes, link, values;
};

static const struct sample_layout NEW_LAYOUT = {SAMPLE_SHAPE, SAMPLE_ATTRIBUTES, SAMPLE_LINK,
                                                SAMPLE_VALUES};
static const struct sample_layout OLD_LAYOUT = {OLD_SAMPLE_SHAPE, OLD_SAMPLE_ATTRIBUTES,
                                                OLD_SAMPLE_LINK, OLD_SAMPLE_VALUES};

struct decoder {
    struct otlp_request *out;
    struct otlp_dictionary dictionary;
    const struct sample_layout *layout;
    uint32_t service_key;
    size_t labels_left;

    otlp_labels inherited; // from the resource, then from the scope
    uint64_t scope_number;

    // Samples repeat their attributes, so each combination is joined with the inherited ones once.
    struct intern combinations;
    VEC(uint32_t) label_sets; // by combination

    otlp_labels labels;
    otlp_numbers numbers;
};

static void decoder_deinit(struct decoder *d)
{
    otlp_dictionary_deinit(&d->dictionary);
    vec_deinit(&d->inherited);
    intern_deinit(&d->combinations);
    vec_deinit(&d->label_sets);
    vec_deinit(&d->labels);
    vec_deinit(&d->numbers);
}

void otlp_request_deinit(struct otlp_request *request)
{
    profile_destroy(TAKE(request->tables));
    vec_deinit(&request->profiles);
    vec_deinit(&request->samples);
}

static struct pyro_error *too_many(size_t limit, const char *what)
{
    return error_new(PYRO_ERROR_LIMIT, "more than %zu %s", limit, what);
}

// Adds a label, unless there is one of that name already.
static struct pyro_error *offer_label(otlp_labels *labels, struct label label)
{
    if (!label.key)
        return NULL;
    vec_each (known, labels)
        if (known->key == label.key)
            return NULL;
    if (labels->len == MAX_ATTRIBUTES)
        return too_many(MAX_ATTRIBUTES, "attributes");
    return vec_push(labels, label) ? NULL : error_no_memory();
}

static struct pyro_error *offer_own_attributes(struct decoder *d, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct label label;
        TRY(otlp_find_attribute(&d->dictionary, d->numbers.items[i], &label));
        // One profiler of a whole machine tells the services apart sample by sample.
        vec_each (known, &d->labels)
            if (known->key == label.key && label.key == d->service_key)
                *known = label;
        TRY(offer_label(&d->labels, label));
    }
    return NULL;
}

static struct pyro_error *join_labels(struct decoder *d, size_t own_count, uint32_t link)
{
    if (own_count + d->inherited.len > d->labels_left)
        return error_advise(too_many(MAX_LABELS, "attributes in all"), "send smaller batches");
    d->labels_left -= own_count + d->inherited.len;
    if (!vec_resize(&d->labels, d->inherited.len))
        return error_no_memory();
    for (size_t i = 0; i < d->inherited.len; i++)
        d->labels.items[i] = d->inherited.items[i];
    size_t id_count;
    const struct label *ids = profile_labels(d->out->tables, link, &id_count);
    for (size_t i = 0; i < id_count; i++)
        TRY(offer_label(&d->labels, ids[i]));
    TRY(offer_own_attributes(d, own_count));
    uint32_t set = profile_add_labels(d->out->tables, d->labels.items, d->labels.len);
    return vec_push(&d->label_sets, set) ? NULL : error_no_memory();
}

static struct pyro_error *read_labels(struct decoder *d, struct reader sample, uint64_t link_index,
                                      uint32_t *out)
{
    uint32_t link;
    TRY(otlp_find(&d->dictionary, DICTIONARY_LINK, link_index, &link));
    TRY(otlp_read_numbers(sample, d->layout->attributes, &d->numbers));
    size_t own_count = d->numbers.len;
    if (!vec_push(&d->numbers, link) || !vec_push(&d->numbers, d->scope_number))
        return error_no_memory();
    uint32_t combination =
        intern_add(&d->combinations, d->numbers.items, d->numbers.len * sizeof(uint64_t));
    if (combination == INTERN_NONE)
        return error_no_memory();
    if (combination == d->label_sets.len)
        TRY(join_labels(d, own_count, link));
    *out = d->label_sets.items[combination];
    return NULL;
}

static struct pyro_error *read_value(struct decoder *d, struct reader sample, int64_t *out)
{
    TRY(otlp_read_numbers(sample, d->layout->values, &d->numbers));
    vec_each (value, &d->numbers)
        *out = add_saturating(*out, (int64_t)*value);
    if (!d->numbers.len)
        for (struct protobuf_field field; otlp_next(&sample, SAMPLE_TIMESTAMPS, &field);)
            *out += (int64_t)(reader_left(&field.payload) / 8);
    return NULL;
}

static struct pyro_error *read_sample(struct decoder *d, struct reader bytes)
{
    if (d->out->samples.len == MAX_SAMPLES)
        return error_advise(too_many(MAX_SAMPLES, "samples"), "send smaller batches");
    struct otlp_message message;
    struct otlp_sample sample = {.profile = (uint32_t)d->out->profiles.len - 1};
    TRY(otlp_message_read(bytes, d->layout->shape, &message));
    TRY(otlp_find(&d->dictionary, DICTIONARY_STACK, message.numbers[SAMPLE_STACK], &sample.stack));
    TRY(read_labels(d, bytes, message.numbers[d->layout->link], &sample.labels));
    TRY(read_value(d, bytes, &sample.value));
    return vec_push(&d->out->samples, sample) ? NULL : error_no_memory();
}

static struct pyro_error *read_value_type(struct decoder *d, struct reader bytes,
                                          struct value_type *out)
{
    struct otlp_message type;
    TRY(otlp_message_read(bytes, VALUE_TYPE_SHAPE, &type));
    TRY(otlp_find(&d->dictionary, DICTIONARY_STRING, type.numbers[VALUE_TYPE_TYPE], &out->type));
    return otlp_find(&d->dictionary, DICTIONARY_STRING, type.numbers[VALUE_TYPE_UNIT], &out->unit);
}

// Before anything else, as the rest of such a profile would only look malformed.
static struct pyro_error *check_version(const struct decoder *d, struct reader profile)
{
    struct protobuf_field sample;
    if (d->dictionary.ids[DICTIONARY_STACK].len || !otlp_next(&profile, PROFILE_SAMPLE, &sample))
        return NULL;
    return error_new(PYRO_ERROR_CORRUPT, "it has samples, but there is no table of stacks; if the "
                                         "sender speaks OTLP 1.7 or older, upgrade it");
}

static struct pyro_error *read_profile(struct decoder *d, struct reader bytes)
{
    TRY(check_version(d, bytes));
    struct otlp_message message;
    TRY(otlp_message_read(bytes, PROFILE_SHAPE, &message));
    if (!message.counts[PROFILE_SAMPLE])
        return NULL;
    struct otlp_profile profile = {
        .period = (int64_t)message.numbers[PROFILE_PERIOD],
        .time_ns = (int64_t)MIN(message.numbers[PROFILE_TIME], INT64_MAX),
        .duration_ns = MAX((int64_t)message.numbers[PROFILE_DURATION], 0),
    };
    TRY(read_value_type(d, message.parts[PROFILE_SAMPLE_TYPE], &profile.type));
    TRY(read_value_type(d, message.parts[PROFILE_PERIOD_TYPE], &profile.period_type));
    if (!profile.type.type)
        return error_new(PYRO_ERROR_CORRUPT, "it has no sample type");
    if (d->out->profiles.len == MAX_PROFILES)
        return error_advise(too_many(MAX_PROFILES, "profiles"), "send smaller batches");
    if (!vec_push(&d->out->profiles, profile))
        return error_no_memory();
    size_t index = 0;
    for (struct protobuf_field field; otlp_next(&bytes, PROFILE_SAMPLE, &field); index++)
        TRY(error_wrap(read_sample(d, field.payload), "sample %zu", index));
    return NULL;
}

static struct pyro_error *read_scope(struct decoder *d, struct reader bytes);

// How to read the profiles of a resource, or those of a scope.
struct level {
    const char *origin_shape, *member_name;
    uint32_t attribute_field;
    struct pyro_error *(*read_member)(struct decoder *, struct reader);
};

static const struct level RESOURCE = {RESOURCE_SHAPE, "scope", RESOURCE_ATTRIBUTE, read_scope};
static const struct level SCOPE = {SCOPE_SHAPE, "profile", SCOPE_ATTRIBUTE, read_profile};

static struct pyro_error *read_group(struct decoder *d, const struct level *level,
                                     struct reader bytes)
{
    struct otlp_message group, origin;
    TRY(otlp_message_read(bytes, GROUP_SHAPE, &group));
    TRY(otlp_message_read(group.parts[GROUP_ORIGIN], level->origin_shape, &origin));
    size_t outer_count = d->inherited.len, index = 0;
    struct protobuf_field field;
    while (otlp_next(&group.parts[GROUP_ORIGIN], level->attribute_field, &field)) {
        struct label label;
        TRY(otlp_read_key_value(&d->dictionary, field.payload, &label));
        TRY(offer_label(&d->inherited, label));
    }
    for (; otlp_next(&bytes, GROUP_MEMBER, &field); index++)
        TRY(error_wrap(level->read_member(d, field.payload), "%s %zu", level->member_name, index));
    d->inherited.len = outer_count;
    return NULL;
}

static struct pyro_error *read_scope(struct decoder *d, struct reader bytes)
{
    d->scope_number++;
    return read_group(d, &SCOPE, bytes);
}

struct pyro_error *otlp_request_read(const void *data, size_t len, struct otlp_request *out)
{
    if (len > INT32_MAX)
        return error_new(PYRO_ERROR_LIMIT, "larger than protobuf's limit of 2 GiB");
    TRY(profile_create(&out->tables));
    AUTO(decoder_deinit)
    struct decoder d = {.out = out, .dictionary.tables = out->tables, .labels_left = MAX_LABELS};
    d.service_key = profile_add_string(out->tables, OTLP_SERVICE_NAME);
    struct reader bytes = reader_of(data, len);
    TRY(otlp_dictionary_read(&d.dictionary, bytes));
    d.layout = otlp_has_old_samples(bytes, &d.dictionary) ? &OLD_LAYOUT : &NEW_LAYOUT;
    size_t index = 0;
    for (struct protobuf_field field; otlp_next(&bytes, REQUEST_RESOURCE_PROFILES, &field); index++)
        TRY(error_wrap(read_group(&d, &RESOURCE, field.payload), "resource %zu", index));
    return profile_error(out->tables);
}
