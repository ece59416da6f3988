#include <string.h>

#include "base/utf8.h"
#include "query/regex.h"
#include "query/selector.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

enum {
    LARGEST_SELECTOR = 65536,
    MOST_MATCHERS = 128
};

struct parser {
    struct selector *selector;
    const char *start, *at;
};

static struct pyro_error *expected(const struct parser *parser, const char *what)
{
    return error_new(PYRO_ERROR_INVALID, "expected %s at byte %zu", what,
                     (size_t)(parser->at - parser->start));
}

// Skips spaces, and returns the character that follows.
static char peek(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

static bool take(struct parser *parser, const char *token)
{
    bool is_next = peek(parser) && !strncmp(parser->at, token, strlen(token));
    if (is_next)
        parser->at += strlen(token);
    return is_next;
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'' || c == '`';
}

static bool take_digits(struct parser *parser, unsigned base, size_t count, uint32_t *out)
{
    if (strspn(parser->at, base == 8 ? "01234567" : DIGITS "abcdefABCDEF") < count)
        return false;
    char digits[9] = {0};
    memcpy(digits, parser->at, count);
    parser->at += count;
    *out = (uint32_t)strtoul(digits, NULL, (int)base);
    return true;
}

// Reads what follows a backslash, by Go's rules.
static bool take_escape(struct parser *parser, struct buf *out)
{
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    char kind = *parser->at;
    uint32_t value;
    if (!kind)
        return false;
    if (take_digits(parser, 8, 3, &value)) {
        buf_u8(out, (uint8_t)value);
        return value <= UINT8_MAX;
    }
    parser->at++;
    const char *letter = strchr(letters, kind);
    if (letter)
        buf_u8(out, (uint8_t)meanings[letter - letters]);
    else if (kind == 'x' && take_digits(parser, 16, 2, &value))
        buf_u8(out, (uint8_t)value);
    else if ((kind == 'u' || kind == 'U') && take_digits(parser, 16, kind == 'u' ? 4 : 8, &value) &&
             value <= 0x10ffff && (value < 0xd800 || value > 0xdfff))
        utf8_append(out, value);
    else
        return false;
    return true;
}

static struct pyro_error *parse_string(struct parser *parser, const char **out)
{
    char quote = peek(parser);
    if (!is_quote(quote))
        return expected(parser, "a value in quotes");
    AUTO(buf_deinit) struct buf text = {0};
    for (parser->at++; *parser->at != quote;) {
        if (!*parser->at)
            return expected(parser, "a closing quote");
        char c = *parser->at++;
        if (c != '\\' || quote == '`')
            buf_u8(&text, (uint8_t)c);
        else if (!take_escape(parser, &text))
            return expected(parser, "a valid escape, such as \\\\ for a backslash,");
    }
    TRY(buf_error(&text));
    if (!utf8_valid(text.data, text.len))
        return expected(parser, "valid UTF-8 in the text that ends");
    parser->at++;
    *out = arena_copy(&parser->selector->arena, text.data, text.len);
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *parse_name(struct parser *parser, const char *characters,
                                     const char **out)
{
    size_t len = strchr(DIGITS, peek(parser)) ? 0 : strspn(parser->at, characters);
    if (!len)
        return expected(parser, "a name");
    *out = arena_copy(&parser->selector->arena, parser->at, len);
    parser->at += len;
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *add_matcher(struct selector *selector, struct matcher matcher,
                                      bool is_regex)
{
    if (selector->matchers.len == MOST_MATCHERS)
        return error_new(PYRO_ERROR_LIMIT, "more than %d matchers", MOST_MATCHERS);
    if (!vec_reserve(&selector->matchers, 1))
        return error_no_memory();
    if (is_regex)
        TRY(error_wrap(regex_create(matcher.value, &matcher.regex), "the regex for label %s",
                       matcher.name));
    selector->matchers.items[selector->matchers.len++] = matcher;
    return NULL;
}

static struct pyro_error *add_name_matcher(struct selector *selector, const char *name)
{
    const char *label = strchr(name, ':') ? LABEL_PROFILE_TYPE : LABEL_NAME;
    return add_matcher(selector, (struct matcher){label, name}, false);
}

static struct pyro_error *parse_matcher(struct parser *parser)
{
    static const char *const operators[] = {"=~", "!~", "!=", "="};
    struct matcher matcher = {.name = ""};
    bool is_quoted = is_quote(peek(parser));
    TRY(is_quoted ? parse_string(parser, &matcher.name)
                  : parse_name(parser, LETTERS DIGITS, &matcher.name));
    if (is_quoted && (peek(parser) == ',' || peek(parser) == '}'))
        return add_name_matcher(parser->selector, matcher.name);
    for (size_t i = 0; i < ARRAY_LEN(operators); i++) {
        if (take(parser, operators[i])) {
            matcher.is_negated = operators[i][0] == '!';
            TRY(parse_string(parser, &matcher.value));
            return add_matcher(parser->selector, matcher, operators[i][1] == '~');
        }
    }
    return expected(parser, "=, !=, =~ or !~ (a name with other characters needs quotes)");
}

static struct pyro_error *parse_selector(struct parser *parser)
{
    if (peek(parser) && peek(parser) != '{') {
        const char *name = "";
        TRY(parse_name(parser, LETTERS DIGITS ":", &name));
        TRY(add_name_matcher(parser->selector, name));
    }
    if (!take(parser, "{"))
        return peek(parser) ? expected(parser, "{") : NULL;
    while (!take(parser, "}")) {
        TRY(parse_matcher(parser));
        if (!take(parser, ",") && peek(parser) != '}')
            return expected(parser, "a comma or }");
    }
    return peek(parser) ? expected(parser, "the end") : NULL;
}

struct pyro_error *selector_parse(struct selector *selector, const char *text)
{
    if (strlen(text) > LARGEST_SELECTOR)
        return error_new(PYRO_ERROR_LIMIT, "the selector is longer than %d bytes",
                         LARGEST_SELECTOR);
    struct parser parser = {selector, text, text};
    int shown = (int)utf8_valid_prefix(text, strnlen(text, 200));
    return error_wrap(parse_selector(&parser), "the selector %.*s", shown, text);
}
