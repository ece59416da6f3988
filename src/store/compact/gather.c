#include "store/compact/gather.h"

#include "base/prefault.h"
#include "store/limits.h"
#include "store/location_copier.h"
#include "store/scan.h"

// The bytes that making a block takes for each of these, at its peak.
enum {
    NODE_WEIGHT = 24,
    STACK_WEIGHT = 24,
    ROW_WEIGHT = 96,
    LABEL_BYTE_WEIGHT = 3
};

void gathering_deinit(struct gathering *gathering)
{
    for (struct input *input = gathering->inputs;
         input < gathering->inputs + gathering->input_count; input++) {
        store_reader_deinit(&input->reader);
        store_view_deinit(&input->view);
        free(input->stack_map);
    }
    vec_deinit(&gathering->rows);
    intern_deinit(&gathering->series);
    dictionary_deinit(&gathering->dictionary);
    vec_deinit(&gathering->stack_of_node);
}

struct collector {
    struct gathering *gathering;
    struct buf packed;
};

// The tag's group says whether the deletion is about the series.
static struct pyro_error *take_series(void *context, struct series_labels labels,
                                      struct series_tag *tag)
{
    struct collector *collector = context;
    const struct store_deletion *deletion = collector->gathering->content.deletion;
    bool is_doomed = false;
    if (deletion)
        TRY(store_deletion_matches(deletion, labels, &is_doomed));
    collector->packed.len = 0;
    labels_pack(labels, &collector->packed);
    TRY(buf_error(&collector->packed));
    *tag = (struct series_tag){
        true, is_doomed,
        intern_add(&collector->gathering->series, collector->packed.data, collector->packed.len)};
    return tag->series == INTERN_NONE ? error_no_memory() : NULL;
}

static struct pyro_error *take_profile(void *context, const struct stored_profile *profile,
                                       struct series_tag tag)
{
    struct gathering *gathering = ((struct collector *)context)->gathering;
    const struct store_deletion *deletion = gathering->content.deletion;
    int64_t time_ms = profile->time_ms;
    if (tag.group && time_ms >= deletion->start_ms && time_ms <= deletion->end_ms)
        return NULL;
    gathering->first_ms = gathering->rows.len ? MIN(gathering->first_ms, time_ms) : time_ms;
    gathering->last_ms = MAX(gathering->last_ms, time_ms);
    gathering->vector_bytes += profile->len;
    struct gathered_row row = {*profile, tag.series};
    row.profile.bundle = (uint32_t)gathering->input_count - 1;
    return vec_push(&gathering->rows, row) ? NULL : error_no_memory();
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(((const struct gathered_row *)left)->profile.at,
                   ((const struct gathered_row *)right)->profile.at);
}

// Gives sums that are not 0 for the stacks which the rows from `first_row` on use. NULL means all.
static struct pyro_error *find_used(struct gathering *gathering, struct input *input,
                                    size_t first_row, int64_t **sums)
{
    const struct catalog_bundle *row = &input->reader.bundle->row;
    const struct block_content *content = &gathering->content;
    if (row->size && !content->deletion && row->first_ms >= content->start_ms &&
        row->last_ms <= content->end_ms)
        return NULL;
    if (!(*sums = calloc_prefaulted(input->reader.stack_count, sizeof **sums)))
        return error_no_memory();
    qsort(gathering->rows.items + first_row, gathering->rows.len - first_row,
          sizeof *gathering->rows.items, compare_places);
    for (size_t i = first_row; i < gathering->rows.len; i++)
        TRY(store_reader_add(&input->reader, &gathering->rows.items[i].profile, 1, *sums));
    return NULL;
}

static struct pyro_error *copy_nodes(struct dictionary *to, const struct dictionary *from,
                                     const int64_t *used, uint32_t *node_map)
{
    AUTO(location_copier_deinit) struct location_copier copier = {0};
    TRY(location_copier_init(&copier, from->symbols, to->symbols));
    AUTO_FREE bool *is_used = dictionary_used_nodes(from, used);
    if (!is_used)
        return error_no_memory();
    for (size_t id = 1; id < from->stacks.nodes.len; id++) {
        struct trie_node node = from->stacks.nodes.items[id];
        if (is_used[id] &&
            (node_map[id] = trie_child(&to->stacks, node_map[node.parent],
                                       location_copy(&copier, node.key))) == TRIE_NONE)
            return error_no_memory();
    }
    return profile_error(to->symbols);
}

// Stacks keep the order in which they were first seen. That puts the common ones close together,
// and the rare ones of one profile too, so their ids pack well.
static struct pyro_error *map_stacks(struct gathering *gathering, struct input *input,
                                     const int64_t *used)
{
    const struct dictionary *from;
    struct dictionary *to = &gathering->dictionary;
    TRY(store_reader_lines(&input->reader, &from));
    AUTO_FREE uint32_t *node_map = calloc(from->stacks.nodes.len, sizeof *node_map);
    input->stack_map = calloc(input->reader.stack_count, sizeof *input->stack_map);
    if (!node_map || !input->stack_map)
        return error_no_memory();
    TRY(copy_nodes(to, from, used, node_map));
    if (!vec_resize(&gathering->stack_of_node, to->stacks.nodes.len))
        return error_no_memory();
    for (size_t stack = 0; stack < input->reader.stack_count; stack++) {
        if (used && !used[stack])
            continue;
        uint32_t node = node_map[dictionary_node(from, stack)];
        uint32_t *id = &gathering->stack_of_node.items[node];
        if (!*id && node) {
            *id = (uint32_t)to->node_of_stack.len;
            if (!vec_push(&to->node_of_stack, node))
                return error_no_memory();
        }
        input->stack_map[stack] = *id;
    }
    input->stack_map[DICTIONARY_DAMAGED] = DICTIONARY_DAMAGED;
    store_reader_drop_lines(&input->reader);
    return NULL;
}

static struct pyro_error *begin_dictionary(struct gathering *gathering)
{
    TRY(dictionary_init(&gathering->dictionary));
    for (uint32_t id = 0; id <= DICTIONARY_DAMAGED; id++)
        if (!vec_push(&gathering->dictionary.node_of_stack, id) ||
            !vec_push(&gathering->stack_of_node, id))
            return error_no_memory();
    return NULL;
}

struct pyro_error *gathering_add(struct gathering *gathering, uint64_t bundle)
{
    if (!gathering->dictionary.symbols)
        TRY(begin_dictionary(gathering));
    struct input *input = &gathering->inputs[gathering->input_count++];
    input->view = (struct store_view){gathering->store, .refuses_damage = true};
    input->reader = (struct store_reader){&input->view, .keeps_pages = true};
    size_t first_row = gathering->rows.len;
    struct collector collector = {gathering};
    struct store_scan scan = {.start_ms = gathering->content.start_ms,
                              .end_ms = gathering->content.end_ms,
                              .on_series = take_series,
                              .on_profile = take_profile,
                              .context = &collector};
    struct pyro_error *error = store_scan_bundle(&input->view, &scan, bundle);
    buf_deinit(&collector.packed);
    if (error || first_row == gathering->rows.len)
        return error;
    TRY(store_reader_open(&input->reader, 0));
    AUTO_FREE int64_t *used = NULL;
    TRY(find_used(gathering, input, first_row, &used));
    return map_stacks(gathering, input, used);
}

uint64_t gathering_weight(const struct gathering *gathering)
{
    const struct dictionary *dictionary = &gathering->dictionary;
    if (!dictionary->symbols)
        return 0;
    uint64_t hours = (uint64_t)((gathering->last_ms - gathering->first_ms) / MS_PER_HOUR) + 1;
    uint64_t symbol_bytes = dictionary_bytes(dictionary) - trie_bytes(&dictionary->stacks);
    return NODE_WEIGHT * dictionary->stacks.nodes.len +
           STACK_WEIGHT * dictionary->node_of_stack.len + 2 * symbol_bytes +
           ROW_WEIGHT * gathering->rows.len + LABEL_BYTE_WEIGHT * gathering->series.key_bytes +
           gathering->vector_bytes / hours;
}
