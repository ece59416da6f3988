#include "runtime/python/objects.h"

#include <string.h>

#include "base/utf8.h"

enum {
    MAX_STRING_LEN = 1024, // in characters
    MAX_BYTES_LEN = 4 << 20,
    MAX_ITEMS = 1 << 16,
    MAX_HEAD_LEN = 96,
    GENERAL_KEYS = 0,
    REPLACEMENT_CHARACTER = 0xfffd,
};

/** The first bytes of an object. */
struct head {
    uint8_t bytes[MAX_HEAD_LEN];
};

static bool read_head(struct runtime *runtime, uint64_t object, size_t len, struct head *out)
{
    *out = (struct head){0};
    return object && len <= sizeof out->bytes &&
           remote_read(runtime->memory, object, out->bytes, len);
}

static uint64_t field(const struct head *head, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset <= sizeof head->bytes - size)
        memcpy(&value, head->bytes + offset, size);
    return value;
}

static uint64_t word(const struct head *head, size_t offset)
{
    return field(head, offset, sizeof(uint64_t));
}

static uint32_t type_flags(struct runtime *runtime, uint64_t type)
{
    uint64_t at = type + python_layout(runtime)->type.flags;
    struct python_process *process = runtime->own;
    if (!type)
        return 0;
    if (!process)
        return (uint32_t)remote_word(runtime->memory, at);

    // Only the built-in types are kept, as they are never freed.
    struct python_known_type *known = &process->types[type / 64 % ARRAY_LEN(process->types)];
    if (known->address == type)
        return known->flags;
    uint32_t flags = (uint32_t)remote_word(runtime->memory, at);
    if (flags && !(flags & PYTHON_IS_HEAP_TYPE))
        *known = (struct python_known_type){type, flags};
    return flags;
}

/** Reads the head of an object whose type has a flag. */
static bool read_typed(struct runtime *runtime, uint64_t object, uint32_t type_flag, size_t len,
                       struct head *out)
{
    return read_head(runtime, object, len, out) &&
           type_flags(runtime, word(out, python_layout(runtime)->stack.object.type)) & type_flag;
}

uint64_t python_type_of(struct runtime *runtime, uint64_t object)
{
    uint64_t at = object + python_layout(runtime)->stack.object.type;
    return object ? remote_word(runtime->memory, at) : 0;
}

bool python_is(struct runtime *runtime, uint64_t object, uint32_t type_flag)
{
    return type_flags(runtime, python_type_of(runtime, object)) & type_flag;
}

bool python_type_is_named(struct runtime *runtime, uint64_t type, const char *name)
{
    struct head text;
    size_t size = strlen(name) + 1;
    uint64_t at = type ? remote_word(runtime->memory, type + python_layout(runtime)->type.name) : 0;
    return read_head(runtime, at, size, &text) && !memcmp(text.bytes, name, size);
}

static void append_characters(struct buf *out, const uint8_t *data, size_t count, size_t width)
{
    for (size_t index = 0; index < count; index++) {
        uint32_t point = 0;
        memcpy(&point, data + index * width, width);
        bool is_valid = point && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
        utf8_append(out, is_valid ? point : REPLACEMENT_CHARACTER);
    }
}

/** Like python_read_string(), but only if it has `wanted_len` characters, unless that is 0. */
static bool read_string(struct runtime *runtime, uint64_t string, size_t wanted_len,
                        struct buf *out)
{
    const __auto_type at = &python_layout(runtime)->string;
    struct head head;
    if (!read_typed(runtime, string, PYTHON_IS_STRING, at->ascii_data, &head))
        return false;
    uint32_t state = (uint32_t)field(&head, at->state, sizeof state);
    size_t width = state / at->kind_unit & 7, len = MIN(word(&head, at->length), MAX_STRING_LEN);
    if ((width != 1 && width != 2 && width != 4) || (wanted_len && len != wanted_len))
        return false;

    uint64_t data = string + (state & at->ascii_bit ? at->ascii_data : at->data);
    if (!(state & at->compact_bit))
        data = remote_word(runtime->memory, string + at->data);
    uint8_t characters[MAX_STRING_LEN * sizeof(uint32_t)];
    if (len && !remote_read(runtime->memory, data, characters, len * width))
        return false;
    append_characters(out, characters, len, width);
    return !out->failed;
}

bool python_read_string(struct runtime *runtime, uint64_t string, struct buf *out)
{
    return read_string(runtime, string, 0, out);
}

bool python_read_bytes(struct runtime *runtime, uint64_t bytes, struct buf *out)
{
    const struct python_layout *at = python_layout(runtime);
    size_t size_at = at->stack.object.type + sizeof(uint64_t);
    struct head head;
    if (!read_typed(runtime, bytes, PYTHON_IS_BYTES, size_at + sizeof(uint64_t), &head))
        return false;
    size_t len = MIN(word(&head, size_at), MAX_BYTES_LEN);
    if (!len)
        return true;
    uint8_t *data = buf_reserve(out, len);
    if (!data || !remote_read(runtime->memory, bytes + at->bytes_data, data, len))
        return false;
    out->len += len;
    return true;
}

static uint64_t index_len(const struct python_layout *at, const struct head *keys)
{
    if (!at->keys.size)
        return 1ULL << field(keys, at->keys.log2_index_bytes, 1) % 64;
    uint64_t size = word(keys, at->keys.size);
    return size * (size <= 0xff ? 1 : size <= 0xffff ? 2 : 4);
}

/** `values` is 0 unless the keys are shared, and their values kept apart. */
static bool read_items(struct runtime *runtime, uint64_t keys, uint64_t values, python_items *out)
{
    const struct python_layout *at = python_layout(runtime);
    struct head head;
    if (!read_head(runtime, keys, at->keys.indices, &head))
        return false;
    size_t count = MIN(word(&head, at->keys.count), MAX_ITEMS);
    bool has_hashes = !at->keys.kind || field(&head, at->keys.kind, 1) == GENERAL_KEYS;
    size_t width = has_hashes ? 3 : 2;
    if (!count)
        return true;

    AUTO_FREE uint64_t *entries = calloc(count * (width + 1), sizeof *entries);
    if (!entries || !vec_reserve(out, count))
        return false;
    uint64_t *apart = entries + count * width;
    if (!remote_read(runtime->memory, keys + at->keys.indices + index_len(at, &head), entries,
                     count * width * sizeof *entries) ||
        (values && !remote_read(runtime->memory, values + at->dict.first_value, apart,
                                count * sizeof *apart)))
        return false;
    for (size_t index = 0; index < count; index++) {
        const uint64_t *entry = entries + index * width;
        struct python_item item = {.key = entry[width - 2],
                                   .value = values ? apart[index] : entry[width - 1],
                                   .hash = has_hashes ? entry[0] : 0};
        if (item.key && item.value)
            out->items[out->len++] = item;
    }
    return true;
}

bool python_read_dict(struct runtime *runtime, uint64_t dict, python_items *out)
{
    const __auto_type at = &python_layout(runtime)->dict;
    struct head head;
    return read_typed(runtime, dict, PYTHON_IS_DICT, MAX(at->keys, at->values) + sizeof(uint64_t),
                      &head) &&
           read_items(runtime, word(&head, at->keys), word(&head, at->values), out);
}

static uint64_t find(struct runtime *runtime, const python_items *items, struct python_key *key)
{
    vec_each (item, items)
        if (item->key == key->object)
            return item->value;
    AUTO(buf_deinit) struct buf text = {0};
    size_t len = strlen(key->text);
    vec_each (item, items) {
        text.len = 0;
        if (read_string(runtime, item->key, len, &text) && text.len == len &&
            !memcmp(text.data, key->text, len)) {
            key->object = item->key;
            return item->value;
        }
    }
    return 0;
}

uint64_t python_dict_get(struct runtime *runtime, uint64_t dict, struct python_key *key)
{
    AUTO(vec_deinit) python_items items = {0};
    return python_read_dict(runtime, dict, &items) ? find(runtime, &items, key) : 0;
}

uint64_t python_attribute(struct runtime *runtime, uint64_t object, struct python_key *key)
{
    const struct python_layout *at = python_layout(runtime);
    struct remote *memory = runtime->memory;
    uint64_t type = python_type_of(runtime, object);
    uint32_t flags = type_flags(runtime, type);
    if (!(flags & at->instance.managed_flag)) {
        int64_t offset = flags ? (int64_t)remote_word(memory, type + at->type.dict_offset) : 0;
        uint64_t dict = offset > 0 ? remote_word(memory, object + (uint64_t)offset) : 0;
        return python_dict_get(runtime, dict, key);
    }

    // An instance has only an array of values until somebody asks for its __dict__.
    uint64_t dict = remote_word(memory, object - at->instance.dict_before), values = 0;
    if (dict & at->instance.values_tag)
        values = dict + at->instance.values_tag;
    else if (dict)
        return python_dict_get(runtime, dict, key);
    else if (at->instance.values_before)
        values = remote_word(memory, object - at->instance.values_before);
    else if (flags & at->instance.inline_flag)
        values = object + remote_word(memory, type + at->type.basic_size);
    AUTO(vec_deinit) python_items items = {0};
    uint64_t keys = remote_word(memory, type + at->type.shared_keys);
    return values && read_items(runtime, keys, values, &items) ? find(runtime, &items, key) : 0;
}
