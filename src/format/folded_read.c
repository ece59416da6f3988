#include <math.h>

#include "format/bounds.h"
#include "format/folded.h"
#include "format/open_stack.h"
#include "profile/value_text.h"

#define MILLION 1000000
#define TOO_LARGE "is too large a count; scale all counts down"

struct folded_reader {
    struct open_stack stack;
    size_t line, stack_lines, lines_with_two_counts;

    bool in_millionths; // since the first count with a fraction
    long double carry;  // what rounding has left over, for the next count to make up

    // In many languages 1.234 is over a thousand. Other counts may show that it is not meant so.
    struct text first_like_thousands;
    size_t its_line;
    bool has_bare_count, has_plain_decimal;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    open_stack_deinit(&reader->stack);
}

static struct pyro_error *bad_count(struct text word, const char *complaint)
{
    return corrupt("\"%.*s\" %s", text_shown_len(word), word.data, complaint);
}

static bool parse_real(struct text word, long double *value)
{
    char spelling[64] = "", *end;
    if (word.len >= sizeof spelling || !text_is_made_of(word, DIGITS ".eE+-"))
        return false;
    memcpy(spelling, word.data, word.len);
    *value = strtold(spelling, &end);
    return !*end;
}

static struct pyro_error *parse_count(struct text word, long double *count)
{
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < MIN(word.len, 19) && (uint8_t)(word.data[digits] - '0') <= 9; digits++)
        whole = 10 * whole + (uint64_t)(word.data[digits] - '0');
    *count = (long double)whole;
    if (digits < word.len && !parse_real(word, count))
        return bad_count(word, "is not a count; end each line with a space and a number, such as "
                               "1200 or 0.25");
    if (*count < 0)
        return bad_count(word, "is a negative count; use 0 or more");
    if (*count > 0 && *count * MILLION < 0.5L)
        return bad_count(word, "is too small a count; scale all counts up");
    return NULL;
}

static void note_spelling(struct folded_reader *reader, struct text word)
{
    size_t digits = text_span(word, DIGITS);
    bool like_thousands = digits >= 1 && digits <= 3 && word.data[0] != '0' &&
                          word.len == digits + 4 && word.data[digits] == '.' &&
                          text_is_made_of(text_after(word, digits + 1), DIGITS);
    if (like_thousands && !reader->its_line) {
        reader->first_like_thousands = word;
        reader->its_line = reader->line;
    }
    reader->has_bare_count |= digits == word.len;
    reader->has_plain_decimal |= digits < word.len && !like_thousands;
}

static struct pyro_error *switch_to_millionths(struct folded_reader *reader, struct text word)
{
    struct pyro_profile *profile = reader->stack.profile;
    reader->in_millionths = true;
    profile->types.items[0].unit = profile_add_string(profile, UNIT_MILLIONTHS);
    vec_each (value, &profile->values)
        if (__builtin_mul_overflow(*value, MILLION, value))
            return bad_count(word, "has a fraction, for which the counts before it are too large; "
                                   "round all counts");
    return NULL;
}

static struct pyro_error *read_count(struct folded_reader *reader, struct text word, int64_t *value)
{
    long double count;
    TRY(parse_count(word, &count));
    note_spelling(reader, word);
    if (count >= 0x1p63L)
        return bad_count(word, TOO_LARGE);
    *value = (int64_t)count;
    if (!reader->in_millionths && count == (long double)*value)
        return NULL;
    if (!reader->in_millionths)
        TRY(switch_to_millionths(reader, word));
    long double exact = count * MILLION + reader->carry, whole = floorl(exact + 0.5L);
    if (whole >= 0x1p63L)
        return bad_count(word, TOO_LARGE);
    reader->carry = exact - whole;
    *value = (int64_t)whole;
    return NULL;
}

static struct pyro_error *add_stack(struct open_stack *stack, struct text frames, int64_t value)
{
    stack->frames.len = 0;
    while (frames.len) {
        const char *separator = memchr(frames.data, ';', frames.len);
        struct text name = {frames.data,
                            separator ? (size_t)(separator - frames.data) : frames.len};
        TRY(open_stack_push(stack, text_trim(name)));
        frames = text_after(frames, name.len + (separator != NULL));
    }
    return open_stack_add_sample(stack, 0, &value);
}

static bool is_plainly_comment(struct text line)
{
    return text_starts_with(line, "// ") ||
           (text_starts_with(line, "#") && (line.len == 1 || strchr(" \t#", line.data[1])));
}

static bool ends_with_count(struct text line)
{
    struct text word = text_take_last_word(&line);
    long double count;
    return line.len && (text_is_made_of(word, DIGITS) || parse_real(word, &count));
}

static struct pyro_error *read_counted_line(struct folded_reader *reader, struct text line)
{
    struct text frames = text_trim(line);
    // A name may begin with "#" too, as JavaScript's private methods do.
    if (text_starts_with(frames, "#") && !ends_with_count(frames) && !text_find(frames, ";"))
        return NULL;
    struct text word = text_take_last_word(&frames);
    if (word.data == line.data) // " 5" is an empty stack, but "5" could be a name
        return bad_count(word, "has no count; end each line with a space and a number, or name the "
                               "format \"lines\"");
    int64_t value = 0;
    TRY(read_count(reader, word, &value));
    frames = text_trim(frames);
    reader->stack_lines++;
    reader->lines_with_two_counts += ends_with_count(frames);
    return add_stack(&reader->stack, frames, value);
}

static struct pyro_error *read_bare_line(struct folded_reader *reader, struct text line)
{
    if (text_starts_with(text_trim(line), "#") && !text_find(line, ";"))
        return NULL;
    return add_stack(&reader->stack, text_trim(line), 1);
}

static struct pyro_error *check_counts(const struct folded_reader *reader)
{
    // A few names may well end with a number; all of them do only in a differential file.
    if (reader->stack_lines >= 3 && reader->lines_with_two_counts == reader->stack_lines)
        return corrupt("every line ends with two counts, as in a comparison of two profiles; keep "
                       "one count per line");
    if (!reader->its_line || !reader->has_bare_count || reader->has_plain_decimal)
        return NULL;
    return error_wrap(bad_count(reader->first_like_thousands,
                                "may or may not be thousands; take the point out, or add a 0 to "
                                "keep the fraction"),
                      "line %zu", reader->its_line);
}

typedef struct pyro_error *line_reader(struct folded_reader *reader, struct text line);

static struct pyro_error *read_text(const void *data, size_t len, line_reader *read_line,
                                    struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf storage = {0};
    struct text rest;
    TRY(text_decode(data, len, &storage, &rest));
    AUTO(folded_reader_deinit) struct folded_reader reader = {0};
    TRY(open_stack_init(&reader.stack, len));
    profile_add_type(reader.stack.profile, "samples", "count");
    TRY(profile_error(reader.stack.profile));
    for (reader.line = 1; rest.len; reader.line++) {
        struct text line = text_take_line(&rest), content = text_trim(line);
        if (content.len && !is_plainly_comment(content))
            TRY(error_wrap(read_line(&reader, line), "line %zu", reader.line));
    }
    TRY(check_counts(&reader));
    return open_stack_finish(&reader.stack, out);
}

struct pyro_error *folded_read(const void *data, size_t len, struct pyro_profile **out)
{
    return read_text(data, len, read_counted_line, out);
}

struct pyro_error *lines_read(const void *data, size_t len, struct pyro_profile **out)
{
    return read_text(data, len, read_bare_line, out);
}
