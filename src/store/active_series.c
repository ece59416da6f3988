#include "store/active_series.h"

#include <string.h>

#include "base/hash.h"
#include "store/limits.h"

// Running out of memory here loses track of a series or a value, and never an upload.

enum {
    SWEEP_MINUTES = 5,

    // One label may take only a small part of a tenant's series, even with several profile types.
    SERIES_PER_VALUE = 50,
    LEAST_VALUES = 100
};

/** The low half of each entry's number in `series` and `values` is the minute of its last use. */
struct tenant {
    struct map series;
    struct map values;       // the high half is the value's label
    struct map value_counts; // by label
};

static uint32_t minute_of(int64_t ms)
{
    return (uint32_t)(ms / MS_PER_MINUTE);
}

static void tenant_destroy(struct tenant *tenant)
{
    map_deinit(&tenant->series);
    map_deinit(&tenant->values);
    map_deinit(&tenant->value_counts);
    free(tenant);
}

// Builds the map anew, which also gives back the memory of a burst.
static void drop_idle(struct map *map, uint32_t now)
{
    struct map kept = {0};
    map_each (entry, map) {
        uint32_t idle_minutes = now - (uint32_t)entry->number;
        struct map_entry *copy = idle_minutes <= ACTIVE_MINUTES ? map_put(&kept, entry->key) : NULL;
        if (copy)
            *copy = *entry;
    }
    map_deinit(map);
    *map = kept;
}

static void sweep_tenant(struct tenant *tenant, uint32_t now)
{
    drop_idle(&tenant->series, now);
    drop_idle(&tenant->values, now);
    map_deinit(&tenant->value_counts);
    map_each (value, &tenant->values) {
        struct map_entry *count = map_put(&tenant->value_counts, value->number >> 32);
        if (count)
            count->number++;
    }
}

// From here to the public functions, the caller holds the lock.

static void sweep_if_due(struct active_series *active, int64_t now_ms)
{
    if (llabs(now_ms - active->swept_ms) < SWEEP_MINUTES * MS_PER_MINUTE)
        return;
    active->swept_ms = now_ms;
    struct map kept = {0};
    map_each (entry, &active->tenants) {
        struct tenant *tenant = entry->pointer;
        sweep_tenant(tenant, minute_of(now_ms));
        struct map_entry *copy = tenant->series.len ? map_put(&kept, entry->key) : NULL;
        if (copy)
            copy->pointer = tenant;
        else
            tenant_destroy(tenant);
    }
    map_deinit(&active->tenants);
    active->tenants = kept;
}

static struct tenant *tenant_of(struct active_series *active, const struct sender *sender)
{
    sweep_if_due(active, sender->now_ms);
    uint64_t key = hash_bytes(sender->tenant, strlen(sender->tenant));
    struct tenant *known = map_pointer(&active->tenants, key);
    if (known)
        return known;
    AUTO_FREE struct tenant *tenant = calloc(1, sizeof *tenant);
    struct map_entry *entry = tenant ? map_put(&active->tenants, key) : NULL;
    return entry ? entry->pointer = TAKE(tenant) : NULL;
}

static bool admit_value(const struct active_series *active, struct tenant *tenant,
                        const struct sender *sender, struct series_label label)
{
    uint64_t name = hash_pair(sender->service, label.name) >> 32;
    uint64_t key = name + hash_bytes(label.value, strlen(label.value));
    struct map_entry *value = map_find(&tenant->values, key);
    if (!value) {
        struct map_entry *count = map_find(&tenant->value_counts, name);
        if (count && count->number >= active->max_values)
            return false;
        // Values outnumber series only where names change too. The limit on series stops that.
        if (tenant->values.len / 2 >= MAX(active->max_series, active->max_values))
            return true;
        count = map_put(&tenant->value_counts, name);
        value = count ? map_put(&tenant->values, key) : NULL;
        if (!value)
            return true;
        count->number++;
    }
    value->number = name << 32 | minute_of(sender->now_ms);
    return true;
}

static bool has_room(const struct active_series *active, const struct tenant *tenant,
                     const uint64_t *series, size_t count)
{
    size_t added = 0;
    for (size_t i = 0; i < count; i++)
        added += !map_find(&tenant->series, series[i]);
    return !added || tenant->series.len + added <= active->max_series;
}

void active_series_init(struct active_series *active, size_t max_series)
{
    *active = (struct active_series){
        .max_series = max_series,
        .max_values = MAX(max_series / SERIES_PER_VALUE, LEAST_VALUES),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

void active_series_deinit(struct active_series *active)
{
    map_each (entry, &active->tenants)
        tenant_destroy(entry->pointer);
    map_deinit(&active->tenants);
}

void active_series_cap(struct active_series *active, const struct sender *sender,
                       label_list *labels, struct remarks *remarks)
{
    pthread_mutex_lock(&active->lock);
    struct tenant *tenant = tenant_of(active, sender);
    vec_each (label, labels) {
        bool is_identity = !strcmp(label->name, LABEL_SERVICE) || !strcmp(label->name, LABEL_NAME);
        if (!tenant || is_identity || admit_value(active, tenant, sender, *label))
            continue;
        label->value = LABEL_VALUE_OTHER;
        remark(remarks, STORE_LABEL_CAPPED,
               "label %.64s has over %zu values, so new ones are stored as " LABEL_VALUE_OTHER
               "; keep ids out of labels, or raise --max-series",
               label->name, active->max_values);
    }
    pthread_mutex_unlock(&active->lock);
}

bool active_series_admit(struct active_series *active, const struct sender *sender,
                         const uint64_t *series, size_t count, bool overdraws)
{
    pthread_mutex_lock(&active->lock);
    struct tenant *tenant = tenant_of(active, sender);
    bool admits = !tenant || overdraws || has_room(active, tenant, series, count);
    for (size_t i = 0; tenant && admits && i < count; i++) {
        struct map_entry *entry = map_put(&tenant->series, series[i]);
        if (entry)
            entry->number = minute_of(sender->now_ms);
    }
    pthread_mutex_unlock(&active->lock);
    return admits;
}

size_t active_series_count(struct active_series *active, int64_t now_ms)
{
    pthread_mutex_lock(&active->lock);
    sweep_if_due(active, now_ms);
    size_t count = 0;
    map_each (entry, &active->tenants)
        count += ((const struct tenant *)entry->pointer)->series.len;
    pthread_mutex_unlock(&active->lock);
    return count;
}
