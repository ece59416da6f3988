#include "query/ids.h"

#include <ctype.h>
#include <string.h>

struct profile_id profile_id_of(const struct stored_profile *profile)
{
    struct profile_id id = {.bytes = {[6] = 0x80, [8] = 0x80}}; // the version and the variant
    for (int i = 0; i < 6; i++)
        id.bytes[5 - i] = (uint8_t)((uint64_t)profile->time_ms >> 8 * i);
    for (int i = 0; i < 4; i++)
        id.bytes[15 - i] = (uint8_t)(profile->source >> 8 * i);
    return id;
}

const char *hex_id_text(const uint8_t *id, size_t size, struct arena *arena)
{
    static const char digits[] = "0123456789abcdef";
    char *text = arena_array(arena, char, 2 * size + 1);
    for (size_t i = 0; text && i < size; i++) {
        text[2 * i] = digits[id[i] >> 4];
        text[2 * i + 1] = digits[id[i] & 15];
    }
    return text;
}

const char *profile_id_text(struct profile_id id, struct arena *arena)
{
    const char *hex = hex_id_text(id.bytes, sizeof id.bytes, arena);
    return hex ? arena_printf(arena, "%.8s-%.4s-%.4s-%.4s-%s", hex, hex + 8, hex + 12, hex + 16,
                              hex + 20)
               : NULL;
}

// Whether the text is exactly `size` bytes in hex. `out` must be zeroed.
static bool read_hex(const char *text, bool skips_dashes, uint8_t *out, size_t size)
{
    size_t count = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '-' && skips_dashes)
            continue;
        if (!isxdigit(*c) || count == 2 * size)
            return false;
        uint8_t *byte = &out[count++ / 2];
        *byte = (uint8_t)(*byte << 4 | (isdigit(*c) ? *c - '0' : tolower(*c) - 'a' + 10));
    }
    return count == 2 * size;
}

struct pyro_error *profile_ids_parse(struct string_list texts, struct intern *set)
{
    for (size_t i = 0; i < texts.len; i++) {
        struct profile_id id = {0};
        if (!read_hex(texts.items[i], true, id.bytes, sizeof id.bytes))
            return error_new(PYRO_ERROR_INVALID, "the profile id \"%.64s\" is not a UUID",
                             texts.items[i]);
        if (intern_add(set, id.bytes, sizeof id.bytes) == INTERN_NONE)
            return error_no_memory();
    }
    return NULL;
}

struct pyro_error *hex_ids_parse(struct string_list texts, size_t size, const char *what,
                                 struct intern *set)
{
    for (size_t i = 0; i < texts.len; i++) {
        static const uint8_t none[16];
        uint8_t id[sizeof none] = {0};
        if (!read_hex(texts.items[i], false, id, size))
            return error_new(PYRO_ERROR_INVALID, "the %s id \"%.64s\" is not %zu hex digits", what,
                             texts.items[i], 2 * size);
        // The store spells "no id" as zeros, which must not match.
        if (memcmp(id, none, size) != 0 && intern_add(set, id, size) == INTERN_NONE)
            return error_no_memory();
    }
    return NULL;
}
