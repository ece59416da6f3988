// The decoders of what segments hold. The input is a run of payloads, each after a byte that picks
// its decoder and one that gives its length. No fuzzer gets past a checksum, so they come bare.
#include "store/additions.h"
#include "store/labels.h"
#include "store/record.h"
#include "store/vector.h"

static struct pyro_error *decode_vector(const struct dictionary *dictionary, struct reader payload)
{
    size_t count = dictionary_stack_count(dictionary);
    AUTO_FREE int64_t *sums = calloc(count, sizeof *sums);
    AUTO(vector_deinit) struct vector vector = {0};
    TRY(vector_add(payload, 1, sums, count));
    for (size_t stack = 0; stack < count; stack++)
        if (sums[stack] < 0)
            abort();
    TRY(vector_read_pairs(payload, 1, count, &vector));
    return vector_read_spans(payload, 1, count, &vector);
}

static struct pyro_error *decode(struct dictionary_loader *loader, uint8_t choice,
                                 struct reader payload)
{
    AUTO(vec_deinit) label_list labels = {0};
    AUTO(buf_deinit) struct buf scratch = {0};
    switch (choice % 5) {
    case 1:
        return decode_vector(loader->dictionary, payload);
    case 0:
    case 2:
        return dictionary_loader_apply(loader, payload);
    case 3:
        return labels_unpack(payload.data, payload.len, &labels);
    default:
        return record_open(payload.data, (struct place){1, 8, (uint32_t)payload.len},
                           RECORD_VECTORS, &scratch, &payload);
    }
}

// Queries follow these ids without checking them.
static void check_ids(const struct dictionary *dictionary)
{
    if (dictionary_stack_count(dictionary) != dictionary->stacks.nodes.len)
        abort();
    for (size_t id = 1; id < dictionary->stacks.nodes.len; id++) {
        struct trie_node stack = dictionary->stacks.nodes.items[id];
        if (stack.parent >= id || stack.key >= intern_count(&dictionary->symbols->locations))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(dictionary_deinit) struct dictionary dictionary = {0};
    AUTO(dictionary_loader_deinit) struct dictionary_loader loader = {.gap_allowed = 100};
    if (dictionary_init(&dictionary) || dictionary_loader_init(&loader, &dictionary))
        abort();
    for (struct reader input = reader_of(data, size); reader_left(&input);) {
        uint8_t choice = read_u8(&input);
        struct reader payload = read_sub(&input, read_u8(&input));
        pyro_error_destroy(decode(&loader, choice, payload));
    }
    check_ids(&dictionary);
    return 0;
}
