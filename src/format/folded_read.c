#include <ctype.h>
#include <math.h>

#include "base/utf8.h"
#include "format/folded.h"
#include "format/text.h"

struct folded_reader {
    struct pyro_profile *profile;
    VEC(uint32_t) location_of_name; // by string id; 0 until the name is first a frame
    VEC(uint32_t) stack;
    size_t stack_lines, lines_with_two_counts;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    profile_destroy(reader->profile);
    vec_deinit(&reader->location_of_name);
    vec_deinit(&reader->stack);
}

static size_t leading_digits(struct text text)
{
    size_t count = 0;
    while (count < text.len && isdigit((unsigned char)text.data[count]))
        count++;
    return count;
}

// Takes the last word off `line`, leaving the white space before it.
static struct text take_last_word(struct text *line)
{
    struct text whole = *line;
    while (line->len && line->data[line->len - 1] != ' ' && line->data[line->len - 1] != '\t')
        line->len--;
    return text_after(whole, line->len);
}

static struct pyro_error *bad_count(struct text word, const char *complaint)
{
    int shown = (int)utf8_valid_prefix(word.data, MIN(word.len, 40));
    return error_new(PYRO_ERROR_CORRUPT, "\"%.*s\" %s", shown, word.data, complaint);
}

// Reads a count that a script or a spreadsheet wrote as a real number, such as 3.0 or 1.2e+06.
static struct pyro_error *parse_real_count(struct text word, int64_t *count)
{
    char spelling[64] = "", *end;
    if (word.len < sizeof spelling)
        memcpy(spelling, word.data, word.len);
    double value = strtod(spelling, &end);
    if ((size_t)(end - spelling) != word.len || spelling[strspn(spelling, "0123456789.eE+-")])
        return bad_count(word, "is not a count; end each line with a space and a whole number");
    if (value < 0)
        return bad_count(word, "is a negative count; use 0 or more");
    if (value != floor(value))
        return bad_count(word, "is a fractional count; scale all counts up to whole numbers");
    if (value >= 0x1p63)
        return bad_count(word, "is too large a count; scale all counts down");
    if (value >= 1 && value < 1000 && !strcmp(spelling + leading_digits(word), ".000"))
        return bad_count(word, "may or may not be thousands; write the count without the point");
    *count = (int64_t)value;
    return NULL;
}

static struct pyro_error *parse_count(struct text word, int64_t *count)
{
    *count = 0;
    if (leading_digits(word) < word.len)
        return parse_real_count(word, count);
    for (size_t i = 0; i < word.len; i++)
        if (__builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, word.data[i] - '0', count))
            return bad_count(word, "is too large a count; scale all counts down");
    return NULL;
}

static bool push_frame(struct folded_reader *reader, struct text name)
{
    uint32_t id = profile_add_text(reader->profile, name.data, name.len);
    if (id >= reader->location_of_name.len && !vec_resize(&reader->location_of_name, id + 1))
        return false;
    uint32_t *location = &reader->location_of_name.items[id];
    if (!*location)
        *location = profile_add_named_location(reader->profile, name.data, name.len);
    return vec_push(&reader->stack, *location);
}

static struct pyro_error *add_stack(struct folded_reader *reader, struct text frames, int64_t count)
{
    reader->stack.len = 0;
    bool more = frames.len > 0;
    if (more && frames.data[frames.len - 1] == ';')
        frames.len--;
    while (more) { // from the leaf, as profiles keep them
        const char *separator = memrchr(frames.data, ';', frames.len);
        size_t start = separator ? (size_t)(separator - frames.data) + 1 : 0;
        if (!push_frame(reader, text_trim(text_after(frames, start))))
            return error_no_memory();
        more = separator != NULL;
        frames.len = start - more;
    }
    uint32_t stack = profile_add_stack(reader->profile, reader->stack.items, reader->stack.len);
    profile_add_sample(reader->profile, stack, 0, &count);
    return NULL;
}

// A name may begin with "#" too, as JavaScript's private methods do.
static bool is_comment(struct text line)
{
    if (!text_starts_with(line, "#"))
        return text_starts_with(line, "// ");
    bool spaced = line.len > 1 && strchr(" \t#", line.data[1]);
    struct text word = take_last_word(&line);
    return spaced || leading_digits(word) < word.len;
}

static bool ends_with_count(struct text frames)
{
    struct text word = take_last_word(&frames);
    return frames.len && leading_digits(word) == word.len;
}

static struct pyro_error *read_line(struct folded_reader *reader, struct text line)
{
    struct text frames = text_trim(line);
    if (!frames.len || is_comment(frames))
        return NULL;
    struct text word = take_last_word(&frames);
    if (word.data == line.data) // " 5" is an empty stack, but "5" could be a name
        return bad_count(word, "has no count; end each line with a space and a whole number");
    int64_t count;
    TRY(parse_count(word, &count));
    frames = text_trim(frames);
    reader->stack_lines++;
    reader->lines_with_two_counts += ends_with_count(frames);
    return add_stack(reader, frames, count);
}

struct pyro_error *folded_read(const void *data, size_t len, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf storage = {0};
    struct text rest;
    TRY(text_decode(data, len, &storage, &rest));
    AUTO(folded_reader_deinit) struct folded_reader reader = {0};
    TRY(profile_create(&reader.profile));
    profile_add_type(reader.profile, "samples", "count");
    for (size_t line = 1; rest.len; line++)
        TRY(error_wrap(read_line(&reader, text_take_line(&rest)), "line %zu", line));
    // A few names may well end with a number; all of them do only in a differential file.
    if (reader.stack_lines >= 3 && reader.lines_with_two_counts == reader.stack_lines)
        return error_new(PYRO_ERROR_CORRUPT, "every line ends with two counts, as in a comparison "
                                             "of two profiles; keep one count per line");
    TRY(profile_error(reader.profile));
    *out = TAKE(reader.profile);
    return NULL;
}
