#include "format/jfr/labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "format/bounds.h"
#include "format/protobuf_reader.h"

enum {
    SNAPSHOT_CONTEXTS = 1,
    SNAPSHOT_STRINGS = 2,
    CONTEXT_LABELS = 1,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2,
    ENTRY_FIELDS
};

// All that an event's labels depend on.
struct origin {
    uint64_t context, span, span_name, trace_high, trace_low, engine;
};

// Reads an entry of a map from numbers to messages or strings, and returns its value.
static struct reader read_entry(struct reader *entry, uint64_t *key)
{
    struct reader value = reader_of(NULL, 0);
    *key = 0;
    for (struct protobuf_field field; protobuf_next(entry, &field);) {
        if (field.number == ENTRY_KEY)
            *key = field.value;
        if (field.number == ENTRY_VALUE)
            value = field.payload;
    }
    return value;
}

static bool put_number(struct map *map, uint64_t key, uint64_t number)
{
    struct map_entry *entry = map_put(map, key);
    if (entry)
        entry->number = number;
    return entry != NULL;
}

static bool add_string(struct jfr_snapshot *snapshot, struct reader *entry)
{
    uint64_t id;
    struct reader value = read_entry(entry, &id);
    struct text text = {(const char *)value.data + value.pos, reader_left(&value)};
    return put_number(&snapshot->string_of_id, id, snapshot->strings.len) &&
           vec_push(&snapshot->strings, text);
}

static bool add_context(struct jfr_snapshot *snapshot, struct reader *entry)
{
    uint64_t id, first = snapshot->pairs.len;
    struct reader context = read_entry(entry, &id);
    for (struct protobuf_field field; protobuf_next(&context, &field);) {
        if (field.number != CONTEXT_LABELS)
            continue;
        uint64_t pair[ENTRY_FIELDS] = {0};
        protobuf_read_numbers(&field.payload, pair, ENTRY_FIELDS);
        context.failed |= field.payload.failed;
        if (!vec_push(&snapshot->pairs, (struct jfr_pair){pair[ENTRY_KEY], pair[ENTRY_VALUE]}))
            return false;
    }
    entry->failed |= context.failed;
    return put_number(&snapshot->pairs_of_context, id, first << 32 | (snapshot->pairs.len - first));
}

struct pyro_error *jfr_snapshot_init(struct jfr_snapshot *snapshot, const void *data, size_t len)
{
    struct reader message = reader_of(data, len);
    message.failed = len > UINT32_MAX;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if ((field.number == SNAPSHOT_CONTEXTS && !add_context(snapshot, &field.payload)) ||
            (field.number == SNAPSHOT_STRINGS && !add_string(snapshot, &field.payload)))
            return error_no_memory();
        message.failed |= field.payload.failed;
    }
    return message.failed ? corrupt("the labels are damaged near byte %zu", message.pos) : NULL;
}

void jfr_snapshot_deinit(struct jfr_snapshot *snapshot)
{
    vec_deinit(&snapshot->strings);
    map_deinit(&snapshot->string_of_id);
    vec_deinit(&snapshot->pairs);
    map_deinit(&snapshot->pairs_of_context);
}

void jfr_labels_deinit(struct jfr_labels *labels)
{
    intern_deinit(&labels->origins);
    vec_deinit(&labels->set_of_origin);
    vec_deinit(&labels->strings);
    vec_deinit(&labels->set);
    buf_deinit(&labels->text);
}

// Returns the profile's id for a string of the snapshot, or 0 if that lacks it.
static uint32_t string_of(struct jfr_labels *labels, const struct jfr_snapshot *snapshot,
                          struct pyro_profile *profile, uint64_t id)
{
    const struct map_entry *entry = map_find(&snapshot->string_of_id, id);
    if (!entry)
        return 0;
    uint32_t *known = &labels->strings.items[entry->number];
    if (!*known) {
        struct text text = snapshot->strings.items[entry->number];
        labels->text.len = 0;
        utf8_repair(&labels->text, text.data, text.len);
        *known = profile_add_string(profile, buf_str(&labels->text));
        profile->failed |= labels->text.failed;
    }
    return *known;
}

static void add_own_label(struct jfr_labels *labels, struct pyro_profile *profile, const char *key,
                          uint32_t text)
{
    if (text)
        profile->failed |= !vec_push(
            &labels->set, (struct label){.key = profile_add_string(profile, key), .text = text});
}

static void add_own_labels(struct jfr_labels *labels, const struct jfr_snapshot *snapshot,
                           const struct origin *origin, struct pyro_profile *profile)
{
    char hex[33];
    add_own_label(labels, profile, "jfr_event", (uint32_t)origin->engine);
    if (origin->span_name)
        add_own_label(labels, profile, "span_name",
                      string_of(labels, snapshot, profile, origin->span_name));
    if (origin->span) {
        snprintf(hex, sizeof hex, "%016" PRIx64, origin->span);
        add_own_label(labels, profile, "span_id", profile_add_string(profile, hex));
    }
    if (origin->trace_high || origin->trace_low) {
        snprintf(hex, sizeof hex, "%016" PRIx64 "%016" PRIx64, origin->trace_high,
                 origin->trace_low);
        add_own_label(labels, profile, "trace_id", profile_add_string(profile, hex));
    }
}

static struct pyro_error *add_context_labels(struct jfr_labels *labels,
                                             const struct jfr_snapshot *snapshot, uint64_t context,
                                             struct pyro_profile *profile, size_t *frames_left)
{
    const struct map_entry *entry = context ? map_find(&snapshot->pairs_of_context, context) : NULL;
    size_t first = entry ? entry->number >> 32 : 0, count = entry ? (uint32_t)entry->number : 0;
    TRY(spend(frames_left, count * sizeof(struct label) / sizeof(uint32_t), "labels"));
    size_t own = labels->set.len;
    for (size_t i = first; i < first + count; i++) {
        struct label label = {0};
        label.key = string_of(labels, snapshot, profile, snapshot->pairs.items[i].key);
        label.text = string_of(labels, snapshot, profile, snapshot->pairs.items[i].value);
        bool is_wanted = label.key && label.text;
        for (size_t other = 0; other < own; other++)
            is_wanted &= labels->set.items[other].key != label.key;
        if (is_wanted && !vec_push(&labels->set, label))
            return error_no_memory();
    }
    return NULL;
}

struct pyro_error *jfr_labels_of(struct jfr_labels *labels, const struct jfr_snapshot *snapshot,
                                 const struct jfr_record *event, uint32_t engine,
                                 struct pyro_profile *profile, size_t *frames_left, uint32_t *set)
{
    struct origin origin = {
        jfr_number(event, JFR_CONTEXT_ID),   jfr_number(event, JFR_SPAN_ID),
        jfr_number(event, JFR_SPAN_NAME),    jfr_number(event, JFR_TRACE_ID_HIGH),
        jfr_number(event, JFR_TRACE_ID_LOW), engine};
    uint32_t id = intern_add(&labels->origins, &origin, sizeof origin);
    if (id == INTERN_NONE || !vec_resize(&labels->strings, snapshot->strings.len))
        return error_no_memory();
    if (id == labels->set_of_origin.len) {
        labels->set.len = 0;
        add_own_labels(labels, snapshot, &origin, profile);
        TRY(add_context_labels(labels, snapshot, origin.context, profile, frames_left));
        if (!vec_push(&labels->set_of_origin,
                      profile_add_labels(profile, labels->set.items, labels->set.len)))
            return error_no_memory();
    }
    *set = labels->set_of_origin.items[id];
    return NULL;
}
