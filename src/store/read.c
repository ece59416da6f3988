#include "store/read.h"

#include "store/internal.h"
#include "store/segment.h"
#include "store/vector.h"

enum {
    LARGEST_GAP = 1 << 26 // more entries than a dictionary ever has
};

/** One call of store_sum(). */
struct reading {
    struct store *store;
    struct buf record;
    struct buf *warnings;
    struct map warned; // by segment
};

static void reading_deinit(struct reading *reading)
{
    buf_deinit(&reading->record);
    map_deinit(&reading->warned);
}

struct pyro_error *store_scan(struct store *store, const struct catalog_scan *scan)
{
    return store->catalog->ops->scan(store->catalog, scan);
}

struct pyro_error *store_times(struct store *store, const char *tenant, struct catalog_times *out)
{
    return store->catalog->ops->times(store->catalog, tenant, out);
}

static bool is_first_time(struct map *seen, uint64_t segment)
{
    struct map_entry *entry = map_put(seen, segment);
    return !entry || !entry->number++;
}

static void warn_of_damage(struct reading *reading, uint64_t segment)
{
    if (reading->warnings && is_first_time(&reading->warned, segment))
        buf_printf(reading->warnings, "%s is damaged; what it held is shown as " FRAME_DAMAGED "\n",
                   segment_key(segment).text);
}

// If `err` is damage to the segment, logs it and sets *is_damaged. Returns any other error.
static struct pyro_error *absorb_damage(struct store *store, uint64_t segment,
                                        struct pyro_error *err, bool *is_damaged)
{
    *is_damaged = err && pyro_error_code(err) == PYRO_ERROR_CORRUPT;
    if (!*is_damaged)
        return err;
    pthread_mutex_lock(&store->damage_lock);
    bool is_news = is_first_time(&store->logged_damage, segment);
    pthread_mutex_unlock(&store->damage_lock);
    if (is_news)
        log_error(store->options.log, "%s/%s is damaged: %s; the rest is still served",
                  store->options.path, segment_key(segment).text, pyro_error_message(err));
    pyro_error_destroy(err);
    return NULL;
}

// The payload is valid until the next record is read.
static struct pyro_error *read_record(struct reading *reading, struct place place,
                                      enum record_kind kind, struct reader *payload)
{
    struct blobs *blobs = reading->store->blobs;
    uint8_t *room = buf_reserve(&reading->record, place.len);
    if (!room)
        return error_no_memory();
    TRY(blobs->ops->read(blobs, segment_key(place.segment).text, place.offset, room, place.len));
    return record_open(room, place, kind, payload);
}

static struct pyro_error *load_record(struct reading *reading, struct dictionary_loader *loader,
                                      struct place place)
{
    struct reader payload = {0};
    TRY(read_record(reading, place, RECORD_ADDITIONS, &payload));
    return dictionary_loader_apply(loader, payload);
}

static struct pyro_error *load_epoch(struct reading *reading, struct epoch *epoch)
{
    struct store *store = reading->store;
    AUTO(vec_deinit) place_list places = {0};
    TRY(store->catalog->ops->additions(store->catalog, epoch->id, &places));
    AUTO(dictionary_loader_deinit) struct dictionary_loader loader = {0};
    TRY(dictionary_loader_init(&loader, &epoch->dictionary));
    vec_each (place, &places) {
        bool is_damaged;
        TRY(absorb_damage(store, place->segment, load_record(reading, &loader, *place),
                          &is_damaged));
        if (!is_damaged)
            continue;
        loader.gap_allowed = LARGEST_GAP;
        if (!vec_push(&epoch->damaged_segments, place->segment))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *add_vector(struct reading *reading, struct place place, int64_t *sums,
                                     size_t stack_count)
{
    struct reader payload = {0};
    TRY(read_record(reading, place, RECORD_VECTOR, &payload));
    return vector_add(payload, sums, stack_count, &sums[DICTIONARY_DAMAGED]);
}

static struct pyro_error *add_profile(struct reading *reading,
                                      const struct catalog_profile *profile, int64_t *sums,
                                      size_t stack_count)
{
    bool is_damaged;
    TRY(absorb_damage(reading->store, profile->place.segment,
                      add_vector(reading, profile->place, sums, stack_count), &is_damaged));
    if (is_damaged) {
        warn_of_damage(reading, profile->place.segment);
        sums[DICTIONARY_DAMAGED] = add_saturating(sums[DICTIONARY_DAMAGED], profile->total);
    }
    return NULL;
}

// The profiles all have one dictionary, which is not locked while they are read from disk.
static struct pyro_error *sum_epoch(struct reading *reading, const struct catalog_profile *profiles,
                                    size_t count, store_sums_fn *on_sums, void *context)
{
    uint64_t id = profiles[0].dictionary;
    AUTO(epoch_release) struct epoch *epoch = epochs_acquire(&reading->store->epochs, id);
    if (!epoch && (epoch = epoch_create(id))) {
        TRY(load_epoch(reading, epoch));
        epoch = epochs_adopt(&reading->store->epochs, epoch);
    }
    if (!epoch)
        return error_no_memory();
    vec_each (segment, &epoch->damaged_segments)
        warn_of_damage(reading, *segment);

    pthread_rwlock_rdlock(&epoch->lock);
    size_t stack_count = dictionary_stack_count(&epoch->dictionary);
    pthread_rwlock_unlock(&epoch->lock);
    AUTO_FREE int64_t *sums = calloc(stack_count, sizeof *sums);
    if (!sums)
        return error_no_memory();
    for (size_t i = 0; i < count; i++)
        TRY(add_profile(reading, &profiles[i], sums, stack_count));

    pthread_rwlock_rdlock(&epoch->lock);
    struct pyro_error *err = on_sums(context, &epoch->dictionary, sums, stack_count);
    pthread_rwlock_unlock(&epoch->lock);
    return err;
}

static int compare_profiles(const void *left, const void *right)
{
    const struct catalog_profile *a = left, *b = right;
    if (a->dictionary != b->dictionary)
        return COMPARE(a->dictionary, b->dictionary);
    return a->place.segment != b->place.segment ? COMPARE(a->place.segment, b->place.segment)
                                                : COMPARE(a->place.offset, b->place.offset);
}

struct pyro_error *store_sum(struct store *store, struct catalog_profile *profiles, size_t count,
                             struct buf *warnings, store_sums_fn *on_sums, void *context)
{
    if (count > 1)
        qsort(profiles, count, sizeof *profiles, compare_profiles);
    AUTO(reading_deinit) struct reading reading = {.store = store, .warnings = warnings};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && profiles[end].dictionary == profiles[first].dictionary)
            end++;
        TRY(sum_epoch(&reading, profiles + first, end - first, on_sums, context));
    }
    return NULL;
}
