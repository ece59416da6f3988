#include "inproc/region_reader.h"

#include <string.h>

#include "base/procfs.h"

static void note_image(struct region_reader *reader, struct image_event *event)
{
    if (event->header.size <= sizeof *event || !event->id || event->id >= MAX_IMAGES ||
        (event->id >= reader->images.len && !vec_resize(&reader->images, event->id + 1)))
        return;
    struct known_image *image = &reader->images.items[event->id];
    if (image->path)
        return;
    event->path[event->header.size - sizeof *event - 1] = '\0';
    struct mapped_region first_seen = {event->start,  event->end,   event->file_offset,
                                       event->device, event->inode, event->path};
    if ((image->path = procfs_path_of(&first_seen)))
        image->module = reader->open_image(reader->context, &first_seen);
}

void region_prune_blocks(struct region_reader *reader)
{
    AUTO(vec_deinit) VEC(uint64_t) freed = {0};
    map_each (entry, &reader->blocks) {
        struct sample_event *sample = entry->pointer;
        if (reader->region->live[entry->key] != sample->block && vec_push(&freed, entry->key))
            free(sample);
    }
    vec_each (slot, &freed)
        map_remove(&reader->blocks, *slot);
    reader->prune_at = 2 * reader->blocks.len + 256;
}

static void note_block(struct region_reader *reader, const struct sample_event *sample)
{
    // Most blocks are freed before we hear of them.
    if (sample->live_slot >= LIVE_SLOTS || !sample->block ||
        reader->region->live[sample->live_slot] != sample->block)
        return;
    if (reader->blocks.len >= reader->prune_at)
        region_prune_blocks(reader);
    AUTO_FREE void *copy = malloc(sample_event_size(sample));
    struct map_entry *entry = copy ? map_put(&reader->blocks, sample->live_slot) : NULL;
    if (entry) {
        free(entry->pointer);
        entry->pointer = memcpy(TAKE(copy), sample, sample_event_size(sample));
    }
}

static void note_sample(struct region_reader *reader, struct sample_event *sample,
                        struct event_tally *tallies)
{
    if (sample->header.size < sizeof *sample || sample_event_size(sample) > sample->header.size)
        return;
    if (sample->header.type == EVENT_CPU)
        reader->cpu_ns_seen = add_saturating(reader->cpu_ns_seen, MAX(sample->amount, 0));
    if (reader->review && !reader->review(reader->context, sample))
        return;
    reader->sample_count++;
    if (sample->header.type == EVENT_ALLOC)
        note_block(reader, sample);
    event_tallies_add(tallies, sample);
}

// Returns how much a counter has grown since it was last seen.
static int64_t growth(int64_t now, int64_t *seen)
{
    int64_t grown = now > *seen ? now - *seen : 0;
    *seen += grown;
    return grown;
}

static void note_losses(struct region_reader *reader, struct event_tally *tallies)
{
    for (enum event_type type = EVENT_CPU; type < EVENT_IMAGE; type++) {
        int64_t samples =
            growth(reader->region->lost_samples[type], &reader->lost_samples_seen[type]);
        int64_t amount = growth(reader->region->lost_amount[type], &reader->lost_amount_seen[type]);
        if (type == EVENT_CPU)
            reader->cpu_ns_seen = add_saturating(reader->cpu_ns_seen, amount);
        event_tallies_add_lost(tallies, type, samples, amount);
    }
}

// Returns the size of the event at the tail, which it has dealt with; or 0 if there is none yet.
static size_t read_event(struct region_reader *reader, struct event_tally *tallies, bool is_over,
                         union event_buffer *copy)
{
    size_t at = reader->tail & (reader->ring_size - 1);
    struct event_header *shared = (void *)&reader->region->ring[at], header;
    header.type = __atomic_load_n(&shared->type, __ATOMIC_ACQUIRE);
    header.size = __atomic_load_n(&shared->size, __ATOMIC_RELAXED);
    if ((!header.type && !is_over) || header.size % 8 || header.size > reader->ring_size - at)
        return 0;
    // The copy is ours alone, so it stays as it was checked.
    if (header.type && header.type <= EVENT_IMAGE && header.size <= sizeof *copy) {
        memcpy(copy, shared, header.size);
        copy->header = header;
        if (header.type == EVENT_IMAGE)
            note_image(reader, &copy->image);
        else
            note_sample(reader, &copy->sample, tallies);
    }
    memset(shared, 0, header.size);
    return header.size;
}

size_t region_read(struct region_reader *reader, struct event_tally *tallies, bool is_over)
{
    struct region *region = reader->region;
    region->wake = 0;
    uint64_t waiting = MIN(region->head - reader->tail, reader->ring_size);
    AUTO_FREE union event_buffer *copy = waiting ? malloc(sizeof *copy) : NULL;
    size_t done = 0;
    for (size_t size;
         copy && done < waiting && (size = read_event(reader, tallies, is_over, copy));) {
        done += size;
        reader->tail += size;
        atomic_store_explicit(&region->tail, reader->tail, memory_order_release);
    }
    note_losses(reader, tallies);
    return done;
}

void region_settle_cpu(struct region_reader *reader, struct event_tally *tallies)
{
    int64_t missing_ns = growth(reader->region->cpu_ns, &reader->cpu_ns_seen);
    for (struct event_tally *tally = tallies; tally; tally = tally->next)
        if (tally->kinds & PYRO_CPU)
            tally->of_kind[kind_index(kind_of(PYRO_CPU))].unsampled_ns += (double)missing_ns;
}

void region_reader_restart(struct region_reader *reader, struct region *region)
{
    map_each (entry, &reader->blocks)
        free(entry->pointer);
    map_deinit(&reader->blocks);
    struct region_reader fresh = {region, reader->ring_size, reader->open_image, reader->context,
                                  reader->review};
    memcpy(&fresh.images, &reader->images, sizeof fresh.images);
    *reader = fresh;
}

void region_reader_deinit(struct region_reader *reader)
{
    region_reader_restart(reader, NULL);
    vec_each (image, &reader->images) {
        free(image->path);
        module_unref(image->module);
    }
    vec_deinit(&reader->images);
}
