// Attributes travel as labels of samples, even a resource's. So the hundreds of processes that a
// machine's profiler reports share a few uploads, and the store can cap a label that keeps
// changing.
#include "server/otlp_uploads.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "store/location_copier.h"

#define UNKNOWN_SERVICE "unknown_service"
#define EXECUTABLE_NAME "process.executable.name"

enum {
    UPLOAD_OVERHEAD = 4096 // about what an empty profile takes
};

// Each new value of these would start a series, and none says anything about the code.
static const char *const DROPPED_ATTRIBUTES[] = {
    "cpu.logical_number",
    "process.creation.time",
    "process.group_leader.pid",
    "process.parent_pid",
    "process.pid",
    "process.session_leader.pid",
    "process.vpid",
    "thread.id",
};

struct group {
    struct otlp_profile profile;
    uint64_t service; // a string's id, and wide enough to leave no padding
};

struct sorter {
    struct otlp_request *request;
    struct map services; // by label set
    struct intern groups;
    VEC(uint64_t) order; // a group's id above a sample's index
};

static void sorter_deinit(struct sorter *sorter)
{
    map_deinit(&sorter->services);
    intern_deinit(&sorter->groups);
    vec_deinit(&sorter->order);
}

static bool is_string(const struct pyro_profile *profile, uint32_t id, const char *text)
{
    return !strcmp(profile_string(profile, id), text);
}

static bool is_type(const struct pyro_profile *profile, struct value_type type, const char *name,
                    const char *unit)
{
    return is_string(profile, type.type, name) && is_string(profile, type.unit, unit);
}

static uint32_t service_of(struct pyro_profile *tables, uint32_t label_set)
{
    size_t count;
    const struct label *labels = profile_labels(tables, label_set, &count);
    const char *executable = "";
    for (const struct label *label = labels; label < labels + count; label++) {
        if (label->text && is_string(tables, label->key, OTLP_SERVICE_NAME))
            return label->text;
        if (is_string(tables, label->key, EXECUTABLE_NAME))
            executable = profile_string(tables, label->text);
    }
    char name[512];
    snprintf(name, sizeof name, UNKNOWN_SERVICE "%s%.255s", *executable ? ":" : "", executable);
    return profile_add_repaired(tables, name);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct pyro_error *sort_samples(struct sorter *sorter)
{
    struct otlp_request *request = sorter->request;
    vec_each (sample, &request->samples) {
        struct map_entry *service = map_put(&sorter->services, sample->labels);
        if (!service)
            return error_no_memory();
        service->number = service->number ?: service_of(request->tables, sample->labels);
        struct group group = {request->profiles.items[sample->profile], service->number};
        uint64_t id = intern_add(&sorter->groups, &group, sizeof group);
        if (id == INTERN_NONE || !vec_push(&sorter->order, id << 32 | sorter->order.len))
            return error_no_memory();
    }
    vec_sort(&sorter->order, compare_numbers);
    return profile_error(request->tables);
}

// Builds the profile of one group. The maps lead from the request's ids to the profile's, plus one.
struct builder {
    const struct pyro_profile *from;
    struct pyro_profile *to;
    struct location_copier copier;
    struct map strings, stacks, label_sets;
    VEC(uint32_t) stack;
    VEC(struct label) labels;
};

static void builder_deinit(struct builder *b)
{
    profile_destroy(b->to);
    location_copier_deinit(&b->copier);
    map_deinit(&b->strings);
    map_deinit(&b->stacks);
    map_deinit(&b->label_sets);
    vec_deinit(&b->stack);
    vec_deinit(&b->labels);
}

static uint32_t copy_once(struct builder *b, struct map *copies, uint32_t id,
                          uint32_t (*copy)(struct builder *, uint32_t))
{
    struct map_entry *entry = map_put(copies, id);
    b->to->failed |= !entry;
    if (entry && !entry->number)
        entry->number = (uint64_t)copy(b, id) + 1;
    return entry ? (uint32_t)(entry->number - 1) : 0;
}

static uint32_t copy_string(struct builder *b, uint32_t id)
{
    return profile_add_string(b->to, profile_string(b->from, id));
}

static uint32_t copy_stack(struct builder *b, uint32_t id)
{
    size_t depth;
    const uint32_t *locations = profile_stack(b->from, id, &depth);
    b->stack.len = 0;
    for (size_t i = 0; i < depth; i++)
        b->to->failed |= !vec_push(&b->stack, location_copy(&b->copier, locations[i]));
    return profile_add_stack(b->to, b->stack.items, b->stack.len);
}

static bool is_dropped(const char *attribute)
{
    for (size_t i = 0; i < ARRAY_LEN(DROPPED_ATTRIBUTES); i++)
        if (!strcmp(attribute, DROPPED_ATTRIBUTES[i]))
            return true;
    return false;
}

// Only text makes series, so integers are spelled out.
static uint32_t copy_value(struct builder *b, const struct label *label)
{
    if (label->text)
        return copy_once(b, &b->strings, label->text, copy_string);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, label->number);
    return profile_add_string(b->to, digits);
}

static uint32_t copy_labels(struct builder *b, uint32_t id)
{
    size_t count;
    const struct label *labels = profile_labels(b->from, id, &count);
    b->labels.len = 0;
    for (const struct label *label = labels; label < labels + count; label++) {
        if (is_dropped(profile_string(b->from, label->key)))
            continue;
        struct label copy = {.key = copy_once(b, &b->strings, label->key, copy_string)};
        copy.text = copy_value(b, label);
        b->to->failed |= !vec_push(&b->labels, copy);
    }
    return profile_add_labels(b->to, b->labels.items, b->labels.len);
}

// Gives the profile its types. Returns its __name__, and sets what to multiply values by.
static const char *describe(struct builder *b, const struct otlp_profile *source, int64_t *scale)
{
    struct pyro_profile *to = b->to;
    to->period_type.type = copy_string(b, source->period_type.type);
    to->period_type.unit = copy_string(b, source->period_type.unit);
    to->period = source->period;
    to->duration_ns = source->duration_ns;
    bool counts_ticks = is_type(b->from, source->type, "samples", "count") &&
                        is_type(b->from, source->period_type, "cpu", "nanoseconds");
    *scale = counts_ticks && source->period > 0 ? source->period : 1;
    struct value_type type =
        counts_ticks && source->period > 0 ? source->period_type : source->type;
    profile_add_type(to, profile_string(b->from, type.type), profile_string(b->from, type.unit));
    if (counts_ticks)
        return "process_cpu";
    return profile_string(b->from, source->period_type.type ?: source->type.type);
}

static void add_sample(struct builder *b, const struct otlp_sample *sample, int64_t scale)
{
    int64_t value;
    if (__builtin_mul_overflow(sample->value, scale, &value))
        value = sample->value < 0 ? INT64_MIN : INT64_MAX;
    uint32_t stack = copy_once(b, &b->stacks, sample->stack, copy_stack);
    uint32_t labels = copy_once(b, &b->label_sets, sample->labels, copy_labels);
    profile_add_sample(b->to, stack, labels, &value);
}

// The copier's tables are cleared for each upload, which is quick but not free.
static size_t cost_of(const struct builder *b)
{
    const struct pyro_profile *from = b->from, *to = b->to;
    size_t entries = (size_t)intern_count(&from->strings) + intern_count(&from->mappings) +
                     intern_count(&from->functions) + intern_count(&from->locations);
    return UPLOAD_OVERHEAD + entries / 16 + MAX(to->strings.key_bytes, b->copier.bytes_read) +
           to->locations.key_bytes + to->stacks.key_bytes;
}

// Builds the group that begins at *at in the order, and moves past it.
static struct pyro_error *build(const struct sorter *sorter, size_t *at, struct builder *b,
                                struct series_label labels[static 2], int64_t *time_ns)
{
    const uint64_t *order = sorter->order.items;
    uint32_t id = order[*at] >> 32;
    const struct group *group = intern_data(&sorter->groups, id);
    TRY(profile_create(&b->to));
    TRY(location_copier_init(&b->copier, b->from, b->to));
    int64_t scale;
    labels[0].value = describe(b, &group->profile, &scale);
    labels[1].value = profile_string(b->from, (uint32_t)group->service);
    *time_ns = group->profile.time_ns;
    for (; *at < sorter->order.len && order[*at] >> 32 == id; ++*at)
        add_sample(b, &sorter->request->samples.items[(uint32_t)order[*at]], scale);
    return profile_error(b->to);
}

struct pyro_error *otlp_each_upload(struct otlp_request *request, size_t max_bytes,
                                    otlp_upload_fn *on_upload, void *context)
{
    AUTO(sorter_deinit) struct sorter sorter = {request};
    TRY(sort_samples(&sorter));
    for (size_t at = 0, spent = 0; at < sorter.order.len;) {
        AUTO(builder_deinit) struct builder b = {request->tables};
        struct series_label labels[] = {{"__name__"}, {"service_name"}, {"__otel__", "true"}};
        struct store_upload upload = {.labels = {labels, ARRAY_LEN(labels)}};
        TRY(build(&sorter, &at, &b, labels, &upload.time_ns));
        upload.profile = b.to;
        spent += cost_of(&b);
        if (spent > max_bytes)
            return error_new(PYRO_ERROR_LIMIT,
                             "its profiles come to over %zu bytes once they are apart; send "
                             "smaller batches, or raise --max-decoded-mib",
                             max_bytes);
        TRY(error_wrap(on_upload(context, &upload), "service %.200s", labels[1].value));
    }
    return NULL;
}
