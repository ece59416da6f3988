#include "format/json_text.h"

#include "base/utf8.h"
#include "format/text.h"

// jansson builds a tree in which "[]," takes some 40 times its size. Profiles are mostly numbers
// and strings, so objects and arrays by the million mean that the text is out to fill memory.
static bool is_mostly_brackets(struct text text)
{
    size_t brackets = 0;
    for (size_t i = 0; i < text.len; i++)
        brackets += (text.data[i] == '{') * 3 + (text.data[i] == '[');
    return brackets > ((size_t)1 << 20) + text.len / 6;
}

struct pyro_error *json_text_load(const void *data, size_t len, json_t **out)
{
    AUTO(buf_deinit) struct buf storage = {0};
    struct text text;
    TRY(text_decode(data, len, &storage, &text));
    if (is_mostly_brackets(text))
        return error_new(PYRO_ERROR_LIMIT, "has far more objects and arrays than fit its size");
    json_error_t fault;
    *out = json_loadb(text.data, text.len, JSON_REJECT_DUPLICATES, &fault);
    if (*out)
        return NULL;
    return error_new(PYRO_ERROR_CORRUPT, "line %d, column %d: %.*s", fault.line, fault.column,
                     (int)utf8_valid_prefix(fault.text, strlen(fault.text)), fault.text);
}

const char *json_string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

struct pyro_error *json_array_at(const json_t *object, const char *key, const json_t **out)
{
    *out = json_object_get(object, key);
    if (json_is_array(*out))
        return NULL;
    return error_new(PYRO_ERROR_CORRUPT, "\"%s\" is missing or is not an array", key);
}

long double json_exact_number(const json_t *number)
{
    if (json_is_integer(number))
        return (long double)json_integer_value(number);
    return json_real_value(number);
}
