#include "runtime/ruby/objects.h"

// The table of ids is an array of chunks, each an array of names and symbols in turn. That is in no
// header, so finding the table tests it.
enum {
    IDS_PER_CHUNK = 512,
    WORDS_PER_ID = 2,
    SMALLEST_OBJECT = 40
};

struct sequence {
    uint64_t data, length;
};

uint64_t ruby_flags(struct runtime *runtime, uint64_t value)
{
    return ruby_is_object(value) ? remote_word(runtime->memory, value) : 0;
}

static bool read_sequence(struct runtime *runtime, uint64_t value, enum mri_type type,
                          const struct ruby_sequence_layout *at, struct sequence *out)
{
    uint64_t words[SMALLEST_OBJECT / 8];
    if (!ruby_is_object(value) || !remote_read(runtime->memory, value, words, sizeof words) ||
        (words[0] & MRI_TYPE_MASK) != type)
        return false;
    *out = (struct sequence){words[at->heap_data / 8], words[at->heap_length / 8]};
    if ((words[0] & at->place_flag) == at->embedded_value) {
        out->data = value + at->embedded;
        if (at->length_mask)
            out->length = (words[0] & at->length_mask) >> __builtin_ctz(at->length_mask);
    }
    return true;
}

bool ruby_read_string(struct runtime *runtime, uint64_t string, char *out, size_t size)
{
    struct sequence bytes;
    *out = '\0';
    if (!read_sequence(runtime, string, MRI_STRING, &ruby_layout_of(runtime)->string, &bytes))
        return false;
    size_t len = MIN(bytes.length, size - 1);
    out[len] = '\0';
    return remote_read(runtime->memory, bytes.data, out, len);
}

uint64_t ruby_array_item(struct runtime *runtime, uint64_t array, uint64_t index)
{
    struct sequence items;
    if (!read_sequence(runtime, array, MRI_ARRAY, &ruby_layout_of(runtime)->array, &items) ||
        index >= items.length)
        return 0;
    return remote_word(runtime->memory, items.data + index * 8);
}

bool ruby_read_id(struct runtime *runtime, uint64_t symbols, uint64_t id, char *out, size_t size)
{
    uint64_t serial = id > ruby_layout_of(runtime)->last_operator_id ? id >> MRI_ID_SHIFT : id;
    uint64_t chunks = remote_word(runtime->memory, symbols + offsetof(struct mri_symbols, chunks));
    uint64_t chunk = ruby_array_item(runtime, chunks, serial / IDS_PER_CHUNK);
    uint64_t name = ruby_array_item(runtime, chunk, serial % IDS_PER_CHUNK * WORDS_PER_ID);
    return ruby_read_string(runtime, name, out, size);
}
