#include <string.h>

#include "base/utf8.h"
#include "discover/regex.h"
#include "query/lexer.h"
#include "query/selector.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

enum {
    LARGEST_SELECTOR = 65536,
    MOST_MATCHERS = 128
};

struct parser {
    struct selector *selector;
    struct lexer text;
};

static bool is_quote(char c)
{
    return c == '"' || c == '\'' || c == '`';
}

static bool take_digits(struct parser *parser, unsigned base, size_t count, uint32_t *out)
{
    if (strspn(parser->text.at, base == 8 ? "01234567" : DIGITS "abcdefABCDEF") < count)
        return false;
    char digits[9] = {0};
    memcpy(digits, parser->text.at, count);
    parser->text.at += count;
    *out = (uint32_t)strtoul(digits, NULL, (int)base);
    return true;
}

// Reads what follows a backslash, by Go's rules.
static bool take_escape(struct parser *parser, struct buf *out)
{
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    char kind = *parser->text.at;
    uint32_t value;
    if (!kind)
        return false;
    if (take_digits(parser, 8, 3, &value)) {
        buf_u8(out, (uint8_t)value);
        return value <= UINT8_MAX;
    }
    parser->text.at++;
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
    char quote = lexer_peek(&parser->text);
    if (!is_quote(quote))
        return lexer_expected(&parser->text, "a value in quotes");
    AUTO(buf_deinit) struct buf text = {0};
    for (parser->text.at++; *parser->text.at != quote;) {
        if (!*parser->text.at)
            return lexer_expected(&parser->text, "a closing quote");
        char c = *parser->text.at++;
        if (c != '\\' || quote == '`')
            buf_u8(&text, (uint8_t)c);
        else if (!take_escape(parser, &text))
            return lexer_expected(&parser->text, "a valid escape, such as \\\\ for a backslash,");
    }
    TRY(buf_error(&text));
    if (!utf8_valid(text.data, text.len))
        return lexer_expected(&parser->text, "valid UTF-8 in the text that ends");
    parser->text.at++;
    *out = arena_copy(&parser->selector->arena, text.data, text.len);
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *parse_name(struct parser *parser, const char *characters,
                                     const char **out)
{
    size_t len =
        strchr(DIGITS, lexer_peek(&parser->text)) ? 0 : strspn(parser->text.at, characters);
    if (!len)
        return lexer_expected(&parser->text, "a name");
    *out = arena_copy(&parser->selector->arena, parser->text.at, len);
    parser->text.at += len;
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

static struct pyro_error *parse_matcher(void *context)
{
    struct parser *parser = context;
    struct matcher matcher = {.name = ""};
    bool is_quoted = is_quote(lexer_peek(&parser->text));
    TRY(is_quoted ? parse_string(parser, &matcher.name)
                  : parse_name(parser, LETTERS DIGITS, &matcher.name));
    if (is_quoted && (lexer_peek(&parser->text) == ',' || lexer_peek(&parser->text) == '}'))
        return add_name_matcher(parser->selector, matcher.name);
    const char *sign = lexer_take_operator(&parser->text);
    if (!sign)
        return lexer_expected(&parser->text,
                              "=, !=, =~ or !~ (a name with other characters needs quotes)");
    matcher.is_negated = sign[0] == '!';
    TRY(parse_string(parser, &matcher.value));
    return add_matcher(parser->selector, matcher, sign[1] == '~');
}

static struct pyro_error *parse_selector(struct parser *parser)
{
    if (lexer_peek(&parser->text) && lexer_peek(&parser->text) != '{') {
        const char *name = "";
        TRY(parse_name(parser, LETTERS DIGITS ":", &name));
        TRY(add_name_matcher(parser->selector, name));
    }
    return lexer_read_matchers(&parser->text, parse_matcher, parser);
}

struct pyro_error *selector_parse(struct selector *selector, const char *text)
{
    if (strlen(text) > LARGEST_SELECTOR)
        return error_new(PYRO_ERROR_LIMIT, "the selector is longer than %d bytes",
                         LARGEST_SELECTOR);
    struct parser parser = {selector, {text, text}};
    return lexer_quote(&parser.text, "selector", parse_selector(&parser));
}
