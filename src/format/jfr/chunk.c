#include "format/jfr/chunk.h"

#include "format/bounds.h"

#define HEADER_LEN 68
#define FLAG_VARINTS 1

enum {
    EVENT_METADATA,
    EVENT_POOLS
};

static uint64_t read_u64be(struct reader *in)
{
    return __builtin_bswap64(read_u64le(in));
}

static struct pyro_error *read_header(struct jfr_chunk *chunk, struct reader in, size_t *metadata)
{
    const uint8_t *magic = read_bytes(&in, 4);
    if (!magic || memcmp(magic, "FLR", 4) != 0)
        return corrupt("no chunk starts at byte %zu", chunk->start);
    unsigned major = __builtin_bswap16(read_u16le(&in));
    read_u16le(&in); // the minor version
    uint64_t size = read_u64be(&in), pools = read_u64be(&in), offset = read_u64be(&in);
    chunk->time_ns = (int64_t)read_u64be(&in);
    chunk->duration_ns = (int64_t)read_u64be(&in);
    read_u64be(&in); // the start in ticks
    chunk->ticks_per_second = read_u64be(&in);
    uint32_t flags = __builtin_bswap32(read_u32le(&in));
    if (!in.failed && major != 1 && major != 2)
        return corrupt("the chunk at byte %zu is of version %u, and not 1 or 2", chunk->start,
                       major);
    if (!in.failed && (!pools || !offset))
        return corrupt("the chunk at byte %zu was still being recorded", chunk->start);
    if (in.failed || size > in.len - chunk->start)
        return corrupt("the chunk at byte %zu is truncated", chunk->start);
    if (offset < HEADER_LEN || offset >= size || !(flags & FLAG_VARINTS) ||
        !chunk->ticks_per_second || chunk->time_ns < 0 || chunk->duration_ns < 0)
        return corrupt("the chunk at byte %zu has a damaged header", chunk->start);
    chunk->end = chunk->start + size;
    chunk->steps_left = 64 * size;
    *metadata = chunk->start + offset;
    return NULL;
}

struct reader jfr_events(const struct jfr_chunk *chunk)
{
    return (struct reader){chunk->recording, chunk->end, chunk->start + HEADER_LEN};
}

bool jfr_next_event(struct reader *events, struct jfr_event *event)
{
    if (!reader_left(events))
        return false;
    event->start = events->pos;
    event->fields = *events;
    read_bytes(events, jfr_read_varint(&event->fields));
    event->class_id = jfr_read_varint(&event->fields);
    events->failed |= event->fields.failed || event->fields.pos > events->pos;
    event->fields.len = events->pos;
    return !events->failed;
}

struct pyro_error *jfr_fault(const struct jfr_chunk *chunk, const char *what, size_t start)
{
    if (!chunk->steps_left)
        return error_new(PYRO_ERROR_LIMIT, "expands to far more values than fit its size");
    return corrupt("the %s at byte %zu is damaged", what, start);
}

static struct pyro_error *read_pool(struct jfr_chunk *chunk, struct reader *in)
{
    size_t start = in->pos;
    struct jfr_class *class = jfr_find_class(chunk, jfr_read_varint(in));
    uint64_t count = jfr_read_varint(in);
    for (; class && count && !in->failed; count--) {
        struct map_entry *entry = map_put(&class->pool, jfr_read_varint(in));
        if (!entry)
            return error_no_memory();
        entry->number = in->pos;
        jfr_read_value(chunk, in, class, NULL);
    }
    return count || in->failed ? jfr_fault(chunk, "constant pool", start) : NULL;
}

// Every such event lies among the others, so there is no need to follow the chain that links them.
static struct pyro_error *read_pools(struct jfr_chunk *chunk)
{
    struct reader events = jfr_events(chunk);
    struct jfr_event event = {0};
    while (jfr_next_event(&events, &event)) {
        if (event.class_id != EVENT_POOLS)
            continue;
        for (int i = 0; i < 3; i++) // its start and duration, and the link
            jfr_read_varint(&event.fields);
        read_u8(&event.fields); // why it was written
        for (uint64_t left = jfr_read_varint(&event.fields); left; left--)
            TRY(read_pool(chunk, &event.fields));
        if (event.fields.failed)
            return jfr_fault(chunk, "event", event.start);
    }
    return events.failed ? jfr_fault(chunk, "event", event.start) : NULL;
}

struct pyro_error *jfr_chunk_init(struct jfr_chunk *chunk, const void *recording, size_t len,
                                  size_t start)
{
    chunk->recording = recording;
    chunk->start = start;
    size_t metadata = 0;
    TRY(read_header(chunk, (struct reader){recording, len, start}, &metadata));
    struct jfr_event event;
    if (!jfr_next_event(&(struct reader){recording, chunk->end, metadata}, &event) ||
        event.class_id != EVENT_METADATA)
        return jfr_fault(chunk, "metadata", metadata);
    TRY(jfr_read_metadata(chunk, &event.fields));
    return read_pools(chunk);
}

void jfr_chunk_deinit(struct jfr_chunk *chunk)
{
    vec_each (class, &chunk->classes)
        map_deinit(&class->pool);
    vec_deinit(&chunk->classes);
    vec_deinit(&chunk->fields);
    map_deinit(&chunk->class_of_id);
    intern_deinit(&chunk->strings);
}
