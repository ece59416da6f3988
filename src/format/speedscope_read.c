#include <jansson.h>
#include <math.h>

#include "base/utf8.h"
#include "format/bounds.h"
#include "format/speedscope.h"
#include "format/text.h"
#include "profile/value_text.h"

#define corrupt(...) error_new(PYRO_ERROR_CORRUPT, __VA_ARGS__)

enum kind {
    KIND_COUNT,
    KIND_SPACE,
    KIND_TIME,
    KINDS
};

struct speedscope_reader {
    struct pyro_profile *profile;
    VEC(uint32_t) frames; // the location of each
    size_t columns[KINDS];
    bool counts_have_fractions;
    size_t frames_left;

    // Of the profile that is being read.
    size_t column;
    uint32_t labels;
    long double scale; // from its unit to the column's
    long double carry; // what rounding has left over, for the next sample to make up
    VEC(uint32_t) open, leaf_first;
};

static void speedscope_reader_deinit(struct speedscope_reader *r)
{
    profile_destroy(r->profile);
    vec_deinit(&r->frames);
    vec_deinit(&r->open);
    vec_deinit(&r->leaf_first);
}

// Returns "" for a member that is absent or is no string.
static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static struct pyro_error *array_at(const json_t *object, const char *key, const json_t **out)
{
    *out = json_object_get(object, key);
    return json_is_array(*out) ? NULL : corrupt("\"%s\" is missing or is not an array", key);
}

// A long double holds every 64-bit integer, which a double does not.
static long double number_of(const json_t *number)
{
    if (json_is_integer(number))
        return (long double)json_integer_value(number);
    return json_real_value(number);
}

static struct pyro_error *read_frame(struct speedscope_reader *r, const json_t *frame)
{
    struct pyro_profile *profile = r->profile;
    if (!json_is_string(json_object_get(frame, "name")))
        return corrupt("\"name\" is missing or is not a string");
    struct function function = {.name = profile_add_string(profile, string_at(frame, "name"))};
    function.file = profile_add_string(profile, string_at(frame, "file"));
    json_int_t number = json_integer_value(json_object_get(frame, "line"));
    struct line line = {profile_add_function(profile, function),
                        number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0};
    uint32_t location = profile_add_location(profile, 0, 0, &line, 1);
    return vec_push(&r->frames, location) ? NULL : error_no_memory();
}

static struct pyro_error *find_frame(const struct speedscope_reader *r, const json_t *index,
                                     uint32_t *location)
{
    long double at = json_is_number(index) ? number_of(index) : -1;
    if (at < 0 || at >= r->frames.len || at != floorl(at))
        return corrupt("a frame is not an index into the %zu shared frames", r->frames.len);
    *location = r->frames.items[(size_t)at];
    return NULL;
}

// Adds the open stack, with a weight in the unit of the profile that is being read.
static struct pyro_error *add_sample(struct speedscope_reader *r, long double weight)
{
    long double exact = weight * r->scale + r->carry, whole = floorl(exact + 0.5L);
    if (whole >= 0x1p63L)
        return corrupt("the weight %Lg is too large", weight);
    r->carry = exact - whole;
    if (whole <= 0)
        return NULL;
    size_t depth = r->open.len;
    TRY(spend(&r->frames_left, depth, "frames"));
    if (!vec_resize(&r->leaf_first, depth))
        return error_no_memory();
    for (size_t i = 0; i < depth; i++)
        r->leaf_first.items[i] = r->open.items[depth - 1 - i];
    int64_t values[KINDS] = {0};
    values[r->column] = (int64_t)whole;
    profile_add_sample(r->profile, profile_add_stack(r->profile, r->leaf_first.items, depth),
                       r->labels, values);
    return NULL;
}

static struct pyro_error *read_sample(struct speedscope_reader *r, const json_t *stack,
                                      const json_t *weight)
{
    if (!json_is_array(stack))
        return corrupt("is not an array of frames");
    if (!json_is_number(weight) || number_of(weight) < 0)
        return corrupt("its weight is not a number of 0 or more");
    if (!vec_resize(&r->open, json_array_size(stack)))
        return error_no_memory();
    for (size_t i = 0; i < r->open.len; i++)
        TRY(find_frame(r, json_array_get(stack, i), &r->open.items[i]));
    return add_sample(r, number_of(weight));
}

static struct pyro_error *read_sampled(struct speedscope_reader *r, const json_t *profile)
{
    const json_t *samples, *weights;
    TRY(array_at(profile, "samples", &samples));
    TRY(array_at(profile, "weights", &weights));
    if (json_array_size(samples) != json_array_size(weights))
        return corrupt("%zu weights for %zu samples", json_array_size(weights),
                       json_array_size(samples));
    for (size_t i = 0; i < json_array_size(samples); i++)
        TRY(error_wrap(read_sample(r, json_array_get(samples, i), json_array_get(weights, i)),
                       "samples[%zu]", i));
    return NULL;
}

// The time since the last event, at `*now`, belongs to the stack that was open meanwhile.
static struct pyro_error *read_event(struct speedscope_reader *r, const json_t *event,
                                     long double *now)
{
    const json_t *at = json_object_get(event, "at");
    if (!json_is_number(at) || number_of(at) < *now)
        return corrupt("\"at\" is missing, or is before the previous event's");
    if (r->open.len)
        TRY(add_sample(r, number_of(at) - *now));
    *now = number_of(at);

    uint32_t location = 0;
    TRY(find_frame(r, json_object_get(event, "frame"), &location));
    if (!strcmp(string_at(event, "type"), "O"))
        return vec_push(&r->open, location) ? NULL : error_no_memory();
    if (strcmp(string_at(event, "type"), "C") != 0)
        return corrupt("\"type\" is neither \"O\" nor \"C\"");
    if (!r->open.len || r->open.items[--r->open.len] != location)
        return corrupt("closes a frame that is not the innermost open one");
    return NULL;
}

static struct pyro_error *read_evented(struct speedscope_reader *r, const json_t *profile)
{
    const json_t *events;
    TRY(array_at(profile, "events", &events));
    long double now = -INFINITY;
    r->open.len = 0;
    for (size_t i = 0; i < json_array_size(events); i++)
        TRY(error_wrap(read_event(r, json_array_get(events, i), &now), "events[%zu]", i));
    return r->open.len ? corrupt("%zu frames are never closed", r->open.len) : NULL;
}

// Returns KINDS for a unit that the format does not have.
static enum kind kind_of(const json_t *profile)
{
    const char *unit = string_at(profile, "unit");
    if (unit_nanoseconds(unit))
        return KIND_TIME;
    return !strcmp(unit, "bytes") ? KIND_SPACE : !strcmp(unit, "none") ? KIND_COUNT : KINDS;
}

static struct pyro_error *read_profile(struct speedscope_reader *r, const json_t *profile)
{
    enum kind kind = kind_of(profile);
    if (kind == KINDS)
        return corrupt("\"unit\" is not none, bytes, or one of nanoseconds to seconds");
    r->column = r->columns[kind];
    r->scale = MAX(unit_nanoseconds(string_at(profile, "unit")), 1);
    if (kind == KIND_COUNT && r->counts_have_fractions)
        r->scale = 1e6L;
    r->carry = 0;
    struct label name = {.key = profile_add_string(r->profile, "profile_name")};
    name.text = profile_add_string(r->profile, string_at(profile, "name"));
    r->labels = name.text ? profile_add_labels(r->profile, &name, 1) : 0;

    if (!strcmp(string_at(profile, "type"), "sampled"))
        return read_sampled(r, profile);
    if (!strcmp(string_at(profile, "type"), "evented"))
        return read_evented(r, profile);
    return corrupt("\"type\" is neither \"sampled\" nor \"evented\"");
}

// Looks at an array of weights or of events.
static bool any_fraction(const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        double value = json_real_value(json_is_object(item) ? json_object_get(item, "at") : item);
        if (value != floor(value))
            return true;
    }
    return false;
}

// A profile needs all its columns before its first sample.
static void add_columns(struct speedscope_reader *r, const json_t *root, const json_t *profiles)
{
    static const char *const plain_names[] = {"samples", "space", "time"};
    bool ours =
        !strncmp(string_at(root, "exporter"), SPEEDSCOPE_EXPORTER, strlen(SPEEDSCOPE_EXPORTER));
    const char *names[KINDS] = {0};
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        enum kind kind = kind_of(profile);
        if (kind != KINDS)
            names[kind] = ours ? string_at(profile, "name") : plain_names[kind];
        if (kind == KIND_COUNT)
            r->counts_have_fractions |= any_fraction(json_object_get(profile, "weights")) ||
                                        any_fraction(json_object_get(profile, "events"));
    }
    const char *units[] = {r->counts_have_fractions ? UNIT_MILLIONTHS : "count", "bytes",
                           "nanoseconds"};
    for (size_t kind = 0; kind < KINDS; kind++) {
        r->columns[kind] = r->profile->types.len;
        if (names[kind])
            profile_add_type(r->profile, names[kind], units[kind]);
    }
}

static struct pyro_error *read_root(struct speedscope_reader *r, const json_t *root)
{
    const json_t *frames, *profiles;
    TRY(array_at(root, "profiles", &profiles));
    TRY(error_wrap(array_at(json_object_get(root, "shared"), "frames", &frames), "shared"));
    if (!json_array_size(profiles))
        return corrupt("\"profiles\" is empty");
    for (size_t i = 0; i < json_array_size(frames); i++)
        TRY(error_wrap(read_frame(r, json_array_get(frames, i)), "shared.frames[%zu]", i));
    add_columns(r, root, profiles);
    for (size_t i = 0; i < json_array_size(profiles); i++)
        TRY(error_wrap(read_profile(r, json_array_get(profiles, i)), "profiles[%zu]", i));
    return profile_error(r->profile);
}

struct pyro_error *speedscope_read(const void *data, size_t len, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf storage = {0};
    struct text text;
    TRY(text_decode(data, len, &storage, &text));
    json_error_t fault;
    json_auto_t *root = json_loadb(text.data, text.len, JSON_REJECT_DUPLICATES, &fault);
    if (!root)
        return corrupt("line %d, column %d: %.*s", fault.line, fault.column,
                       (int)utf8_valid_prefix(fault.text, strlen(fault.text)), fault.text);
    AUTO(speedscope_reader_deinit)
    struct speedscope_reader reader = {.frames_left = frame_allowance(len)};
    TRY(profile_create(&reader.profile));
    TRY(read_root(&reader, root));
    *out = TAKE(reader.profile);
    return NULL;
}
