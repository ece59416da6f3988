#include "inproc/event_report.h"

#include <string.h>

#include "base/clock.h"
#include "base/reader.h"
#include "inproc/lock_filter.h"
#include "symbol/locations.h"

#define FRAME_BLOCKLISTED "[blocklisted]"

struct builder {
    struct pyro_profile *profile;
    const struct region_reader *reader;
    const struct report_options *options;
    bool is_cpu;
    struct map locations; // by frame
    VEC(uint32_t) stack;
    VEC(struct label) labels;
    union event_buffer event;
};

static void builder_destroy(struct builder *builder)
{
    if (!builder)
        return;
    map_deinit(&builder->locations);
    vec_deinit(&builder->stack);
    vec_deinit(&builder->labels);
    free(builder);
}
DEFINE_RELEASE(builder_release, struct builder, builder_destroy)

struct pyro_error *event_report_create(const struct kind *kind,
                                       const struct probe_settings *settings,
                                       struct pyro_profile **out)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    for (size_t i = 0; i < MAX_COLUMNS && kind->columns[i].type; i++)
        profile_add_type(profile, kind->columns[i].type, kind->columns[i].unit);
    profile->default_type = profile_add_string(profile, kind->default_column);
    profile->period_type.type = profile_add_string(profile, kind->period_type.type);
    profile->period_type.unit = profile_add_string(profile, kind->period_type.unit);
    profile->period = kind->bit == PYRO_HEAP   ? (int64_t)settings->heap_interval_bytes
                      : kind->bit == PYRO_LOCK ? 1
                                               : NS_PER_SEC / settings->hz;
    TRY(profile_error(profile));
    *out = TAKE(profile);
    return NULL;
}

static const struct known_image *image_of(const struct builder *builder, uint64_t frame)
{
    uint64_t id = frame >> FRAME_IMAGE_SHIFT;
    const struct region_reader *reader = builder->reader;
    return id < reader->images.len && reader->images.items[id].path ? &reader->images.items[id]
                                                                    : NULL;
}

static uint32_t locate_name(struct builder *builder, const char *name)
{
    struct function function = {.name = profile_add_repaired(builder->profile, name)};
    struct line line = {.function = profile_add_function(builder->profile, function)};
    return profile_add_location(builder->profile, 0, 0, &line, 1);
}

static uint32_t add_mapping(struct builder *builder, const struct known_image *image,
                            uint64_t elf_vaddr)
{
    struct pyro_profile *profile = builder->profile;
    if (!image->module)
        return profile_add_mapping(
            profile, (struct mapping){.limit = INT64_MAX,
                                      .file = profile_add_repaired(profile, image->path)});
    uint32_t mapping = mapping_in_module(profile, image->module, elf_vaddr);
    struct map_entry *entry =
        builder->options->modules ? map_put(builder->options->modules, mapping) : NULL;
    if (entry && !entry->pointer)
        entry->pointer = module_ref(image->module);
    return mapping;
}

static uint32_t locate_frame(struct builder *builder, uint64_t frame)
{
    const struct known_image *image = image_of(builder, frame);
    if (!image)
        return locate_name(builder, FRAME_UNKNOWN);
    struct map_entry *entry = map_put(&builder->locations, frame);
    builder->profile->failed |= !entry;
    uint64_t elf_vaddr = frame_address(frame);
    if (entry && !entry->number)
        entry->number = profile_add_location(
            builder->profile, add_mapping(builder, image, elf_vaddr), elf_vaddr, NULL, 0);
    return entry ? (uint32_t)entry->number : 0;
}

static void push(struct builder *builder, uint32_t location)
{
    builder->profile->failed |= !vec_push(&builder->stack, location);
}

static bool is_blocklisted(const struct builder *builder, const struct sample_event *sample)
{
    const struct known_image *leaf = sample->depth ? image_of(builder, sample->frames[0]) : NULL;
    for (const char *const *part = builder->options->blocklist;
         builder->is_cpu && leaf && part && *part; part++)
        if (strstr(leaf->path, *part))
            return true;
    return false;
}

static void push_frames(struct builder *builder, const struct sample_event *sample)
{
    if (is_blocklisted(builder, sample))
        return push(builder, locate_name(builder, FRAME_BLOCKLISTED));
    if (sample->flags & SAMPLE_UNSAMPLED)
        push(builder, locate_name(builder, FRAME_UNSAMPLED));
    size_t depth = MIN(sample->depth, builder->options->max_depth);
    const struct report_options *options = builder->options;
    for (size_t i = 0; i < depth; i++) {
        uint64_t frame = sample->frames[i];
        if (options->locate_generated && sample_has_detail(sample, i))
            push(builder, options->locate_generated(options->context, builder->profile, frame,
                                                    frame_address(sample->frames[++i])));
        else
            push(builder, locate_frame(builder, frame));
    }
    if (depth < sample->depth || (sample->flags & SAMPLE_TRUNCATED))
        push(builder, locate_name(builder, FRAME_TRUNCATED));
}

// Of two labels with one name, the later wins.
static void set_label(struct builder *builder, const char *name, const char *text, int64_t number)
{
    struct pyro_profile *profile = builder->profile;
    struct label label = {number, profile_add_repaired(profile, name),
                          profile_add_repaired(profile, text)};
    size_t kept = 0;
    vec_each (old, &builder->labels)
        if (old->key != label.key)
            builder->labels.items[kept++] = *old;
    builder->labels.len = kept;
    if (*text || number)
        profile->failed |= !vec_push(&builder->labels, label);
}

static void set_labels(struct builder *builder, struct sample_event *sample)
{
    sample->thread_name[COMM_SIZE - 1] = '\0';
    set_label(builder, "thread_name", sample->thread_name, 0);
    set_label(builder, "thread_id", "", sample->tid);
    if (sample->flags & SAMPLE_FUTEX)
        set_label(builder, LABEL_FUTEX_WAIT, "", 1);
    for (struct reader tags = reader_of(sample_event_tags(sample), sample->tag_bytes);
         reader_left(&tags);) {
        const char *name = read_cstr(&tags), *value = read_cstr(&tags);
        if (*name)
            set_label(builder, name, value, 0);
    }
}

// Adds the stack and labels that have been built, and empties them.
static void add_row(struct builder *builder, const struct event_sums *sums)
{
    struct pyro_profile *profile = builder->profile;
    if (builder->options->root_frame)
        push(builder, locate_name(builder, builder->options->root_frame));
    int64_t values[MAX_COLUMNS];
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        values[i] = (int64_t)MIN(MAX(sums->column[i], 0) + 0.5, 1e18);
    profile_add_sample(
        profile, profile_add_stack(profile, builder->stack.items, builder->stack.len),
        profile_add_labels(profile, builder->labels.items, builder->labels.len), values);
    builder->stack.len = builder->labels.len = 0;
}

static void add_named_row(struct builder *builder, const char *name, struct event_sums sums)
{
    if (sums.column[1] > 0 || sums.column[3] > 0) {
        push(builder, locate_name(builder, name));
        add_row(builder, &sums);
    }
}

struct pyro_error *event_report_add(struct pyro_profile *profile, const struct kind_tally *tally,
                                    const struct region_reader *reader,
                                    const struct report_options *options)
{
    AUTO(builder_release) struct builder *builder = malloc(sizeof *builder);
    if (!builder)
        return error_no_memory();
    memset(builder, 0, offsetof(struct builder, event));
    builder->profile = profile;
    builder->reader = reader;
    builder->options = options;
    builder->is_cpu = !strcmp(profile_string(profile, profile->period_type.type), "cpu");

    double total = 0;
    for (uint32_t row = 0; row < tally->rows.len; row++) {
        memcpy(builder->event.bytes + IDENTITY_OFFSET, intern_data(&tally->identities, row),
               intern_len(&tally->identities, row));
        push_frames(builder, &builder->event.sample);
        set_labels(builder, &builder->event.sample);
        add_row(builder, &tally->rows.items[row]);
        total += tally->rows.items[row].column[1];
    }
    add_named_row(builder, FRAME_LOST, tally->lost);
    // Our own threads use a little, and a sliver is not worth a frame.
    if (tally->unsampled_ns > MAX(total / 200, (double)NS_PER_MS))
        add_named_row(builder, FRAME_UNSAMPLED, (struct event_sums){{0, tally->unsampled_ns}});
    return profile_error(profile);
}

void event_tally_live_blocks(struct region_reader *reader, bool without_threads,
                             struct kind_tally *out)
{
    region_prune_blocks(reader);
    struct event_tally tally = {PYRO_HEAP, without_threads};
    AUTO_FREE union event_buffer *copy = malloc(sizeof *copy);
    map_each (entry, &reader->blocks)
        if (copy)
            event_tallies_add(&tally,
                              memcpy(copy, entry->pointer, sample_event_size(entry->pointer)));
    *out = tally.of_kind[kind_index(kind_of(PYRO_HEAP))];
    vec_each (row, &out->rows)
        *row = (struct event_sums){{0, 0, row->column[0], row->column[1]}};
    out->lost = (struct event_sums){{0, 0, out->lost.column[0], out->lost.column[1]}};
}
