#include "query/flameql.h"

#include <string.h>

#include "base/utf8.h"
#include "discover/regex.h"
#include "format/escape.h"
#include "profile/series_labels.h"
#include "query/lexer.h"

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_."

enum {
    LONGEST_QUERY = 16384
};

struct parser {
    struct flameql *query;
    struct lexer text;
};

void flameql_deinit(struct flameql *query)
{
    vec_deinit(&query->selectors);
    arena_deinit(&query->strings);
}

// A JSON string is also a selector's string.
static struct pyro_error *add_selector(struct flameql *query, const char *label, const char *sign,
                                       const char *value)
{
    AUTO(buf_deinit) struct buf text = {0};
    buf_u8(&text, '{');
    escape_json(&text, label);
    buf_puts(&text, sign);
    escape_json(&text, value);
    buf_u8(&text, '}');
    TRY(buf_error(&text));
    const char *copy = arena_copy(&query->strings, text.data, text.len);
    return copy && vec_push(&query->selectors, copy) ? NULL : error_no_memory();
}

struct pyro_error *flameql_require(struct flameql *query, const char *label, const char *value)
{
    return add_selector(query, label, "=", value);
}

static struct pyro_error *check_regex(const char *pattern)
{
    AUTO(regex_release) struct regex *regex = NULL;
    return regex_create(pattern, &regex);
}

// A selector's regex must match all of a value, and sees a missing label as "".
static struct pyro_error *unanchor(const char **pattern, struct arena *arena)
{
    TRY(check_regex(*pattern)); // or "a)|(b" would pair up with our brackets
    *pattern = arena_printf(arena, "(?=.).*?(?:%s\\E).*", *pattern); // \E ends an open \Q
    return *pattern ? check_regex(*pattern) : error_no_memory();
}

static struct pyro_error *take_text(struct parser *parser, size_t len, const char *what,
                                    const char **out)
{
    if (!len)
        return lexer_expected(&parser->text, what);
    *out = arena_copy(&parser->query->strings, parser->text.at, len);
    parser->text.at += len;
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *parse_word(struct parser *parser, const char *characters,
                                     const char *what, const char **out)
{
    lexer_peek(&parser->text);
    return take_text(parser, strspn(parser->text.at, characters), what, out);
}

// A backslash keeps a quote from ending the value, and both stay in it.
static struct pyro_error *parse_value(struct parser *parser, const char **out)
{
    if (!lexer_take(&parser->text, "\""))
        return lexer_expected(&parser->text, "a value in double quotes");
    const char *end = parser->text.at;
    while (*end && *end != '"')
        end += end[0] == '\\' && end[1] ? 2 : 1;
    TRY(take_text(parser, (size_t)(end - parser->text.at), "a value that is not empty", out));
    return lexer_take(&parser->text, "\"") ? NULL
                                           : lexer_expected(&parser->text, "a closing quote");
}

static struct pyro_error *parse_matcher(void *context)
{
    struct parser *parser = context;
    const char *label = "", *value = "";
    TRY(parse_word(parser, WORD, "a label's name", &label));
    if (!strcmp(label, LABEL_NAME))
        return error_new(PYRO_ERROR_INVALID,
                         LABEL_NAME " cannot be matched; put the app's name before the braces");
    const char *sign = lexer_take_operator(&parser->text);
    if (!sign)
        return lexer_expected(&parser->text, "=, !=, =~ or !~");
    TRY(parse_value(parser, &value));
    if (sign[1] == '~')
        TRY(error_wrap(unanchor(&value, &parser->query->strings), "the regex for label %s", label));
    return add_selector(parser->query, label, sign, value);
}

static struct pyro_error *parse_query(struct parser *parser)
{
    TRY(parse_word(parser, WORD "-/:", "an app's name, such as shop.cpu,", &parser->query->app));
    return lexer_read_matchers(&parser->text, parse_matcher, parser);
}

struct pyro_error *flameql_parse(const char *text, struct flameql *out)
{
    size_t len = strlen(text);
    if (len > LONGEST_QUERY)
        return error_new(PYRO_ERROR_LIMIT, "the query is longer than %d bytes", LONGEST_QUERY);
    if (!utf8_valid(text, len))
        return error_new(PYRO_ERROR_INVALID, "the query is not valid UTF-8");
    struct parser parser = {out, {text, text}};
    return lexer_quote(&parser.text, "query", parse_query(&parser));
}
