// The lines of "perf script". Its -F option can leave out any field, and a thread's name may hold
// spaces and digits, so a line is read outward from the first word that ends with a colon.
#include "base/clock.h"
#include "format/perf_script.h"

#define LONGEST_HEADING_START 256

static int64_t number_of(struct text digits)
{
    int64_t number = 0;
    for (size_t i = 0; i < digits.len; i++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digits.data[i] - '0', &number))
            return INT64_MAX;
    return number;
}

// Reads "1234.567890:", which has nine places with --ns.
static bool parse_time(struct text word, int64_t *ns)
{
    struct text seconds = {word.data, text_span(word, DIGITS)};
    if (!seconds.len || !text_starts_with(text_after(word, seconds.len), ".") ||
        !text_ends_with(word, ":"))
        return false;
    struct text places = {word.data + seconds.len + 1, word.len - seconds.len - 2};
    if ((places.len != 6 && places.len != 9) || !text_is_made_of(places, DIGITS))
        return false;
    *ns = MIN(number_of(seconds), INT64_MAX / NS_PER_SEC - 1) * NS_PER_SEC +
          number_of(places) * (places.len == 6 ? NS_PER_US : 1);
    return true;
}

static bool is_cpu(struct text word)
{
    return word.len > 2 && word.data[0] == '[' && text_ends_with(word, "]") &&
           text_is_made_of((struct text){word.data + 1, word.len - 2}, DIGITS "-");
}

static bool is_thread_id(struct text word)
{
    return text_is_made_of(word, DIGITS "/-");
}

// What -F +misc prints, such as U for user space.
static bool is_mode(struct text word)
{
    return text_is_made_of(word, "KUHGg");
}

// A symbol can be made of hex digits too, as "add" and "f1" are.
static bool is_address(struct text word)
{
    return word.len >= 4 && text_is_made_of(word, HEX_DIGITS) && !text_is_made_of(word, "abcdef");
}

static bool drop_last_word_if(struct text *text, bool (*test)(struct text word))
{
    struct text shorter = *text;
    if (!test(text_take_last_word(&shorter)))
        return false;
    *text = text_trim(shorter);
    return true;
}

// Leaves the name of "java 25607/25610 [003] U". False if there is neither a thread id nor a CPU.
static bool drop_after_name(struct text *thread)
{
    struct text name = *thread;
    drop_last_word_if(&name, is_mode);
    bool has_cpu = drop_last_word_if(&name, is_cpu);
    if (!drop_last_word_if(&name, is_thread_id) && !has_cpu)
        return false;
    *thread = name;
    return true;
}

// Reads "1001001 cpu-clock:", or either word alone.
static void parse_period_and_event(struct perf_heading *heading)
{
    struct text rest = heading->rest, word = text_take_word(&rest);
    struct text after_period = rest, period = {0};
    if (text_is_made_of(word, DIGITS)) {
        period = word;
        word = text_take_word(&rest);
    }
    if (text_ends_with(word, ":") || text_starts_with(word, "PERF_RECORD_")) {
        heading->event = (struct text){word.data, word.len - text_ends_with(word, ":")};
        heading->period = number_of(period);
        heading->rest = rest;
    } else if (period.len && (!word.len || is_address(word))) {
        heading->period = number_of(period);
        heading->rest = after_period;
    }
}

// Without a time, "java 25607 1001001 cycles:" has a period only if two numbers precede the event.
static bool parse_untimed(struct text before, struct text event, struct perf_heading *heading)
{
    struct text shorter = before, last = text_take_last_word(&shorter), probe = text_trim(shorter);
    if (text_is_made_of(last, DIGITS) && drop_after_name(&probe)) {
        heading->period = number_of(last);
        before = text_trim(shorter);
    }
    heading->event = (struct text){event.data, event.len - 1};
    heading->thread = before;
    return drop_after_name(&heading->thread);
}

bool perf_parse_heading(struct text line, struct perf_heading *out)
{
    // A thread's name may end with a colon too, so a time is looked for first.
    for (int wants_time = 1; wants_time >= 0; wants_time--) {
        for (struct text rest = line; rest.len && rest.data - line.data < LONGEST_HEADING_START;) {
            struct text word = text_take_word(&rest);
            if (!text_ends_with(word, ":"))
                continue;
            struct text before =
                text_trim((struct text){line.data, (size_t)(word.data - line.data)});
            *out = (struct perf_heading){before, text_of(""), rest};
            if (!wants_time && parse_untimed(before, word, out))
                return true;
            if (wants_time && (out->has_time = parse_time(word, &out->time_ns))) {
                drop_after_name(&out->thread);
                parse_period_and_event(out);
                return true;
            }
        }
    }
    return false;
}

// Takes " (/usr/lib/libz.so (deleted))" off the end. A symbol's own parentheses have no space
// before them.
static struct text take_file(struct text *text)
{
    size_t open = 0;
    for (size_t at = text_ends_with(*text, ")") ? text->len : 0; at-- > 0;) {
        open += (size_t)(text->data[at] == ')') - (size_t)(text->data[at] == '(');
        if (open)
            continue;
        if (at && text->data[at - 1] != ' ' && text->data[at - 1] != '\t')
            break;
        struct text file = {text->data + at + 1, text->len - at - 2};
        *text = text_trim((struct text){text->data, at});
        return file;
    }
    return text_of("");
}

bool perf_parse_frame(struct text text, struct perf_frame *out)
{
    struct text address = text_take_word(&text);
    if (address.len > 16 || !text_is_made_of(address, HEX_DIGITS))
        return false;
    out->symbol = text_trim(text);
    out->file = take_file(&out->symbol);
    const char *plus = memrchr(out->symbol.data, '+', out->symbol.len);
    size_t name_len = plus ? (size_t)(plus - out->symbol.data) : out->symbol.len;
    struct text offset = text_after(out->symbol, name_len);
    if (text_starts_with(offset, "+0x") && text_is_made_of(text_after(offset, 3), HEX_DIGITS))
        out->symbol.len = name_len;
    return true;
}
