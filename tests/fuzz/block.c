// The decoders of what blocks hold, and of the catalog's indexes of epochs. The first byte picks
// one. No fuzzer gets past a checksum, so payloads come bare.
#include "store/additions.h"
#include "store/block/index.h"
#include "store/packed_tree.h"
#include "store/part_index.h"

static struct pyro_error *decode_index(struct reader payload)
{
    AUTO(cached_release) struct block_index *index = block_index_create();
    AUTO(vec_deinit) label_list labels = {0};
    TRY(block_index_decode(index, FILE_OF_BLOCK(1), payload));
    for (uint32_t series = 0; series < index->series.len; series++)
        TRY(label_index_get(&index->labels, series, &labels));
    for (uint32_t pair = 0; pair < index->labels.pair_count; pair++)
        for (uint32_t i = 0; i < index->labels.pairs[pair].count; i++)
            if (index->labels.pairs[pair].series[i] >= index->series.len)
                abort();
    return NULL;
}

static struct pyro_error *walk_tree(struct reader payload)
{
    AUTO(packed_tree_deinit) struct packed_tree tree = {0};
    AUTO(vec_deinit) VEC(struct reader) lists = {0};
    TRY(packed_tree_open(&tree, payload));
    for (struct reader list = tree.root;; list = lists.items[--lists.len]) {
        for (struct packed_node node; packed_tree_next(&tree, &list, &node);)
            if (!tree.names.items[node.name] || !vec_push(&lists, node.children))
                abort();
        if (!lists.len)
            return NULL;
    }
}

static struct pyro_error *pack_and_walk(const struct call_table *table)
{
    AUTO_FREE int64_t *sums = calloc(table->stack_count, sizeof *sums);
    for (size_t stack = 0; stack < table->stack_count; stack++)
        sums[stack] = (int64_t)stack % 5;
    AUTO(buf_deinit) struct buf packed = {0};
    TRY(packed_tree_write(table, sums, 4, &packed));
    if (walk_tree(reader_of(packed.data, packed.len)))
        abort();
    return NULL;
}

static struct pyro_error *decode(uint8_t choice, struct reader payload)
{
    AUTO(dictionary_deinit) struct dictionary dictionary = {0};
    AUTO(call_table_deinit) struct call_table table = {0};
    AUTO(epoch_index_deinit) struct epoch_index epoch = {0};
    switch (choice % 5) {
    case 0:
        return decode_index(payload);
    case 1:
        TRY(dictionary_decode(&dictionary, payload));
        return call_table_build(&table, &dictionary, NULL, (struct frame_renamer){0})
                   ?: pack_and_walk(&table);
    case 2:
        return call_table_decode(&table, payload) ?: pack_and_walk(&table);
    case 3:
        return walk_tree(payload);
    default:
        return epoch_index_read(&epoch, payload);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size)
        pyro_error_destroy(decode(data[0], reader_of(data + 1, size - 1)));
    return 0;
}
