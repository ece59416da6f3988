#include "store/read.h"

#include "store/internal.h"
#include "store/segment.h"

enum {
    LARGEST_GAP = 1 << 26 // more entries than a dictionary ever has
};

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

static void warn_of_damage(struct store_reader *reader, uint64_t segment)
{
    if (reader->warnings && is_first_time(&reader->warned, segment))
        buf_printf(reader->warnings, "%s is damaged; what it held is shown as " FRAME_DAMAGED "\n",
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
static struct pyro_error *read_record(struct store_reader *reader, struct place place,
                                      enum record_kind kind, struct reader *payload)
{
    struct blobs *blobs = reader->store->blobs;
    uint8_t *room = buf_reserve(&reader->record, place.len);
    if (!room)
        return error_no_memory();
    TRY(blobs->ops->read(blobs, segment_key(place.segment).text, place.offset, room, place.len));
    return record_open(room, place, kind, payload);
}

static struct pyro_error *load_record(struct store_reader *reader, struct dictionary_loader *loader,
                                      struct place place)
{
    struct reader payload = {0};
    TRY(read_record(reader, place, RECORD_ADDITIONS, &payload));
    return dictionary_loader_apply(loader, payload);
}

static struct pyro_error *load_epoch(struct store_reader *reader, struct epoch *epoch)
{
    struct store *store = reader->store;
    AUTO(vec_deinit) place_list places = {0};
    TRY(store->catalog->ops->additions(store->catalog, epoch->id, &places));
    AUTO(dictionary_loader_deinit) struct dictionary_loader loader = {0};
    TRY(dictionary_loader_init(&loader, &epoch->dictionary));
    vec_each (place, &places) {
        bool is_damaged;
        TRY(absorb_damage(store, place->segment, load_record(reader, &loader, *place),
                          &is_damaged));
        if (!is_damaged)
            continue;
        loader.gap_allowed = LARGEST_GAP;
        if (!vec_push(&epoch->damaged_segments, place->segment))
            return error_no_memory();
    }
    return NULL;
}

static void close_dictionary(struct store_reader *reader)
{
    reader->dictionary = NULL;
    snapshot_deinit(&reader->snapshot);
    epoch_put(TAKE(reader->epoch));
}

void store_reader_deinit(struct store_reader *reader)
{
    close_dictionary(reader);
    buf_deinit(&reader->record);
    map_deinit(&reader->warned);
}

static struct pyro_error *acquire_epoch(struct store_reader *reader, uint64_t id)
{
    struct epochs *epochs = &reader->store->epochs;
    reader->epoch = epochs_acquire(epochs, id);
    if (!reader->epoch && (reader->epoch = epoch_create(id))) {
        TRY(load_epoch(reader, reader->epoch));
        reader->epoch = epochs_adopt(epochs, reader->epoch);
    }
    return reader->epoch ? NULL : error_no_memory();
}

struct pyro_error *store_reader_open(struct store_reader *reader, uint64_t dictionary)
{
    if (reader->dictionary && reader->epoch->id == dictionary)
        return NULL;
    close_dictionary(reader);
    TRY(acquire_epoch(reader, dictionary));
    struct epoch *epoch = reader->epoch;
    vec_each (segment, &epoch->damaged_segments)
        warn_of_damage(reader, *segment);
    if (!epoch->tenant) { // it was loaded, so nothing is ever added to it
        reader->dictionary = &epoch->dictionary;
        return NULL;
    }
    pthread_rwlock_rdlock(&epoch->lock);
    struct pyro_error *err = snapshot_take(&reader->snapshot, &epoch->dictionary);
    pthread_rwlock_unlock(&epoch->lock);
    reader->dictionary = err ? NULL : &reader->snapshot.dictionary;
    return err;
}

// As absorb_damage(), for an error from reading a profile.
static struct pyro_error *absorb_lost_profile(struct store_reader *reader,
                                              const struct catalog_profile *profile,
                                              struct pyro_error *err, bool *is_lost)
{
    TRY(absorb_damage(reader->store, profile->place.segment, err, is_lost));
    if (*is_lost)
        warn_of_damage(reader, profile->place.segment);
    return NULL;
}

struct pyro_error *store_reader_add(struct store_reader *reader,
                                    const struct catalog_profile *profile, int64_t *sums)
{
    int64_t *damaged = &sums[DICTIONARY_DAMAGED];
    struct reader payload = {0};
    struct pyro_error *err = read_record(reader, profile->place, RECORD_VECTOR, &payload);
    if (!err)
        err = vector_add(payload, sums, dictionary_stack_count(reader->dictionary), damaged);
    bool is_lost;
    TRY(absorb_lost_profile(reader, profile, err, &is_lost));
    if (is_lost)
        *damaged = add_saturating(*damaged, profile->total);
    return NULL;
}

static struct pyro_error *read_entries(struct store_reader *reader,
                                       const struct catalog_profile *profile, bool of_spans,
                                       vector_entries *out)
{
    out->len = 0;
    struct reader payload = {0};
    struct pyro_error *err = read_record(reader, profile->place, RECORD_VECTOR, &payload);
    if (!err)
        err = of_spans ? vector_spans(payload, out) : vector_values(payload, out);
    bool is_lost;
    TRY(absorb_lost_profile(reader, profile, err, &is_lost));
    if (is_lost) {
        out->len = 0;
        struct vector_entry all = {.stack = DICTIONARY_DAMAGED, .value = profile->total};
        return of_spans || vec_push(out, all) ? NULL : error_no_memory();
    }
    vec_each (entry, out)
        if (entry->stack >= dictionary_stack_count(reader->dictionary))
            entry->stack = DICTIONARY_DAMAGED;
    return NULL;
}

struct pyro_error *store_reader_values(struct store_reader *reader,
                                       const struct catalog_profile *profile, vector_entries *out)
{
    return read_entries(reader, profile, false, out);
}

struct pyro_error *store_reader_spans(struct store_reader *reader,
                                      const struct catalog_profile *profile, vector_entries *out)
{
    return read_entries(reader, profile, true, out);
}
