// Builds JFR chunks from text, so that a test shows its recording.
#pragma once

#include <stdio.h>
#include <string.h>

#include "base/buf.h"
#include "base/intern.h"

#define START_NS INT64_C(1700000000000000000)
#define CHUNK_NS INT64_C(10000000000)

static inline void put_varint(struct buf *out, uint64_t value)
{
    for (int i = 0; i < 8 && value > 0x7f; i++, value >>= 7)
        buf_u8(out, (value & 0x7f) | 0x80);
    buf_u8(out, (uint8_t)value);
}

/** Writes words: a number is a varint, 'text' a UTF-8 string, and xff one byte. */
static inline void put_values(struct buf *out, const char *words)
{
    while (*(words += strspn(words, " "))) {
        char *end;
        if (*words == '\'') {
            end = strchr(words + 1, '\'') + 1;
            buf_u8(out, 3);
            put_varint(out, (uint64_t)(end - words - 2));
            buf_append(out, words + 1, (size_t)(end - words - 2));
        } else if (*words == 'x') {
            buf_u8(out, (uint8_t)strtoul(words + 1, &end, 16));
        } else {
            put_varint(out, strtoull(words, &end, 10));
        }
        words = end;
    }
}

// The size is padded to three bytes, as real writers pad it.
static inline void put_event(struct buf *out, struct buf *event)
{
    size_t size = event->len + 3;
    buf_append(out, (uint8_t[]){(size & 0x7f) | 0x80, (size >> 7 & 0x7f) | 0x80, size >> 14}, 3);
    buf_append(out, event->data, event->len);
    event->len = 0;
}

// Takes the tag, then keys and values up to a NULL.
static inline void put_element(struct buf *out, struct intern *strings, size_t children,
                               const char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        put_varint(out, intern_add(strings, words[i], strlen(words[i])));
        if (!i)
            put_varint(out, count / 2);
    }
    put_varint(out, children);
}

static inline size_t count_of(const char *text, char c)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == c;
    return count;
}

static inline void put_class(struct buf *out, struct intern *strings, char *line)
{
    size_t fields = count_of(line, ':');
    const char *id = strsep(&line, " "), *name = strsep(&line, " ");
    put_element(out, strings, fields, (const char *[]){"class", "id", id, "name", name, NULL});
    for (char *class; (class = strsep(&line, " "));) {
        name = strsep(&class, ":");
        const char *key = *class == '*' ? "constantPool" : *class == '[' ? "dimension" : NULL;
        put_element(out, strings, 0,
                    (const char *[]){"field", "name", name, "class", class + (key != NULL), key,
                                     *class == '*' ? "true" : "1", NULL});
    }
}

static inline void put_metadata(struct buf *out, const char *classes)
{
    AUTO(intern_deinit) struct intern strings = {0};
    AUTO(buf_deinit) struct buf tree = {0}, event = {0};
    put_element(&tree, &strings, 1, (const char *[]){"root", NULL});
    put_element(&tree, &strings, count_of(classes, '\n'), (const char *[]){"metadata", NULL});
    AUTO_FREE char *copy = strdup(classes);
    for (char *rest = copy; rest && *rest;)
        put_class(&tree, &strings, strsep(&rest, "\n"));
    put_values(&event, "0 0 0 1");
    put_varint(&event, intern_count(&strings));
    for (uint32_t i = 0; i < intern_count(&strings); i++) {
        buf_u8(&event, 3);
        put_varint(&event, intern_len(&strings, i));
        buf_puts(&event, intern_data(&strings, i));
    }
    buf_append(&event, tree.data, tree.len);
    put_event(out, &event);
}

/**
 * Appends a chunk whose clock ticks twice in a nanosecond. Every line of the three texts ends with
 * a newline. A class is "ID NAME FIELD:CLASS_ID...", with * before a pooled field's class and [
 * before an array's. A pool is its class, its count, and each key and value. An event is its class
 * and its fields.
 */
static inline void put_chunk(struct buf *out, int64_t start_ns, const char *classes,
                             const char *pools, const char *events)
{
    AUTO(buf_deinit) struct buf body = {0}, event = {0};
    put_metadata(&body, classes);
    AUTO_FREE char *event_lines = strdup(events), *pool_lines = strdup(pools);
    for (char *rest = event_lines; rest && *rest;) {
        put_values(&event, strsep(&rest, "\n"));
        put_event(&body, &event);
    }
    size_t last_pool = 1;
    for (char *rest = pool_lines; rest && *rest;) {
        last_pool = 68 + body.len;
        put_values(&event, "1 0 0 0 x00 1");
        put_values(&event, strsep(&rest, "\n"));
        put_event(&body, &event);
    }
    buf_append(out, "FLR\0\0\2\0\1", 8);
    uint64_t header[] = {68 + body.len, last_pool, 68, (uint64_t)start_ns, CHUNK_NS, 0, 2000000000};
    for (size_t i = 0; i < ARRAY_LEN(header); i++)
        buf_u64le(out, __builtin_bswap64(header[i]));
    buf_append(out, "\0\0\0\1", 4);
    buf_append(out, body.data, body.len);
}
