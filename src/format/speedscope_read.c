#include <math.h>

#include "format/bounds.h"
#include "format/json_text.h"
#include "format/open_stack.h"
#include "format/speedscope.h"
#include "profile/value_text.h"

enum kind {
    KIND_COUNT,
    KIND_SPACE,
    KIND_TIME,
    KINDS
};

struct speedscope_reader {
    struct open_stack stack;
    enum kind only;       // the profiles of other kinds are passed over, unless this is KINDS
    VEC(uint32_t) frames; // the location of each
    size_t columns[KINDS];
    bool counts_have_fractions;

    // Of the profile that is being read.
    size_t column;
    uint32_t labels;
    long double scale; // from its unit to the column's
    long double carry; // what rounding has left over, for the next sample to make up
};

static void speedscope_reader_deinit(struct speedscope_reader *r)
{
    open_stack_deinit(&r->stack);
    vec_deinit(&r->frames);
}

static struct pyro_error *read_frame(struct speedscope_reader *r, const json_t *frame)
{
    struct pyro_profile *profile = r->stack.profile;
    if (!json_is_string(json_object_get(frame, "name")))
        return corrupt("\"name\" is missing or is not a string");
    struct function function = {.name = profile_add_string(profile, json_string_at(frame, "name"))};
    function.file = profile_add_string(profile, json_string_at(frame, "file"));
    json_int_t number = json_integer_value(json_object_get(frame, "line"));
    struct line line = {profile_add_function(profile, function),
                        number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0};
    uint32_t location = profile_add_location(profile, 0, 0, &line, 1);
    return vec_push(&r->frames, location) ? NULL : error_no_memory();
}

static struct pyro_error *find_frame(const struct speedscope_reader *r, const json_t *index,
                                     uint32_t *location)
{
    long double at = json_is_number(index) ? json_exact_number(index) : -1;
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
    int64_t values[KINDS] = {0};
    values[r->column] = (int64_t)whole;
    return open_stack_add_sample(&r->stack, r->labels, values);
}

static struct pyro_error *read_sample(struct speedscope_reader *r, const json_t *stack,
                                      const json_t *weight)
{
    if (!json_is_array(stack))
        return corrupt("is not an array of frames");
    if (!json_is_number(weight) || json_exact_number(weight) < 0)
        return corrupt("its weight is not a number of 0 or more");
    if (!vec_resize(&r->stack.frames, json_array_size(stack)))
        return error_no_memory();
    for (size_t i = 0; i < r->stack.frames.len; i++)
        TRY(find_frame(r, json_array_get(stack, i), &r->stack.frames.items[i]));
    return add_sample(r, json_exact_number(weight));
}

static struct pyro_error *read_sampled(struct speedscope_reader *r, const json_t *profile)
{
    const json_t *samples, *weights;
    TRY(json_array_at(profile, "samples", &samples));
    TRY(json_array_at(profile, "weights", &weights));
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
    if (!json_is_number(at) || json_exact_number(at) < *now)
        return corrupt("\"at\" is missing, or is before the previous event's");
    if (r->stack.frames.len)
        TRY(add_sample(r, json_exact_number(at) - *now));
    *now = json_exact_number(at);

    uint32_t location = 0;
    TRY(find_frame(r, json_object_get(event, "frame"), &location));
    if (!strcmp(json_string_at(event, "type"), "O"))
        return vec_push(&r->stack.frames, location) ? NULL : error_no_memory();
    if (strcmp(json_string_at(event, "type"), "C") != 0)
        return corrupt("\"type\" is neither \"O\" nor \"C\"");
    if (!r->stack.frames.len || r->stack.frames.items[--r->stack.frames.len] != location)
        return corrupt("closes a frame that is not the innermost open one");
    return NULL;
}

static struct pyro_error *read_evented(struct speedscope_reader *r, const json_t *profile)
{
    const json_t *events;
    TRY(json_array_at(profile, "events", &events));
    long double now = -INFINITY;
    r->stack.frames.len = 0;
    for (size_t i = 0; i < json_array_size(events); i++)
        TRY(error_wrap(read_event(r, json_array_get(events, i), &now), "events[%zu]", i));
    return r->stack.frames.len ? corrupt("%zu frames are never closed", r->stack.frames.len) : NULL;
}

// Returns KINDS for a unit that the format does not have.
static enum kind kind_of(const json_t *profile)
{
    const char *unit = json_string_at(profile, "unit");
    if (unit_nanoseconds(unit))
        return KIND_TIME;
    return !strcmp(unit, "bytes") ? KIND_SPACE : !strcmp(unit, "none") ? KIND_COUNT : KINDS;
}

static struct pyro_error *read_profile(struct speedscope_reader *r, const json_t *profile)
{
    enum kind kind = kind_of(profile);
    if (kind == KINDS)
        return corrupt("\"unit\" is not none, bytes, or one of nanoseconds to seconds");
    if (r->only != KINDS && kind != r->only)
        return NULL;
    r->column = r->columns[kind];
    r->scale = MAX(unit_nanoseconds(json_string_at(profile, "unit")), 1);
    if (kind == KIND_COUNT && r->counts_have_fractions)
        r->scale = 1e6L;
    r->carry = 0;
    struct label name = {.key = profile_add_string(r->stack.profile, "profile_name")};
    name.text = profile_add_string(r->stack.profile, json_string_at(profile, "name"));
    r->labels = name.text ? profile_add_labels(r->stack.profile, &name, 1) : 0;

    if (!strcmp(json_string_at(profile, "type"), "sampled"))
        return read_sampled(r, profile);
    if (!strcmp(json_string_at(profile, "type"), "evented"))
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
    bool ours = !strncmp(json_string_at(root, "exporter"), SPEEDSCOPE_EXPORTER,
                         strlen(SPEEDSCOPE_EXPORTER));
    const char *names[KINDS] = {0};
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        enum kind kind = kind_of(profile);
        if (kind != KINDS)
            names[kind] = ours ? json_string_at(profile, "name") : plain_names[kind];
        if (kind == KIND_COUNT)
            r->counts_have_fractions |= any_fraction(json_object_get(profile, "weights")) ||
                                        any_fraction(json_object_get(profile, "events"));
    }
    const char *units[] = {r->counts_have_fractions ? UNIT_MILLIONTHS : "count", "bytes",
                           "nanoseconds"};
    for (size_t kind = 0; kind < KINDS; kind++) {
        r->columns[kind] = r->stack.profile->types.len;
        if (names[kind] && (r->only == KINDS || kind == r->only))
            profile_add_type(r->stack.profile, names[kind], units[kind]);
    }
}

static struct pyro_error *read_root(struct speedscope_reader *r, const json_t *root)
{
    const json_t *frames, *profiles;
    TRY(json_array_at(root, "profiles", &profiles));
    TRY(error_wrap(json_array_at(json_object_get(root, "shared"), "frames", &frames), "shared"));
    if (!json_array_size(profiles))
        return corrupt("\"profiles\" is empty");
    for (size_t i = 0; i < json_array_size(frames); i++)
        TRY(error_wrap(read_frame(r, json_array_get(frames, i)), "shared.frames[%zu]", i));
    add_columns(r, root, profiles);
    for (size_t i = 0; i < json_array_size(profiles); i++)
        TRY(error_wrap(read_profile(r, json_array_get(profiles, i)), "profiles[%zu]", i));
    return NULL;
}

static struct pyro_error *read_kind(const json_t *root, size_t len, enum kind only,
                                    struct pyro_profile **out)
{
    AUTO(speedscope_reader_deinit) struct speedscope_reader reader = {.only = only};
    TRY(open_stack_init(&reader.stack, len));
    TRY(read_root(&reader, root));
    return open_stack_finish(&reader.stack, out);
}

struct pyro_error *speedscope_read(const void *data, size_t len, struct pyro_profile **out)
{
    json_auto_t *root = NULL;
    TRY(json_text_load(data, len, &root));
    return read_kind(root, len, KINDS, out);
}

static struct pyro_error *count_distinct(const json_t *profiles, size_t *count)
{
    AUTO(intern_deinit) struct intern seen = {0};
    AUTO(buf_deinit) struct buf key = {0};
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        key.len = 0;
        buf_printf(&key, "%s %s %a %s", json_string_at(profile, "type"),
                   json_string_at(profile, "unit"),
                   json_number_value(json_object_get(profile, "startValue")),
                   json_string_at(profile, "name"));
        if (key.failed || intern_add(&seen, key.data, key.len) == INTERN_NONE)
            return error_no_memory();
    }
    *count = intern_count(&seen);
    return NULL;
}

struct pyro_error *speedscope_read_parts(const void *data, size_t len, struct speedscope_parts *out)
{
    json_auto_t *root = NULL;
    TRY(json_text_load(data, len, &root));
    const json_t *profiles = json_object_get(root, "profiles");
    struct pyro_profile **parts[KINDS] = {&out->counts, &out->space, &out->time};
    // The first turn also finds what is wrong with a file that has no profile of a known kind.
    for (size_t i = 0; i < MAX(json_array_size(profiles), 1); i++) {
        enum kind kind = kind_of(json_array_get(profiles, i));
        kind = kind == KINDS ? KIND_COUNT : kind;
        if (!*parts[kind])
            TRY(read_kind(root, len, kind, parts[kind]));
    }
    return count_distinct(profiles, &out->distinct);
}

void speedscope_parts_deinit(struct speedscope_parts *parts)
{
    profile_destroy(parts->counts);
    profile_destroy(parts->space);
    profile_destroy(parts->time);
}
