#include "query/lexer.h"

#include <string.h>

#include "base/utf8.h"

char lexer_peek(struct lexer *lexer)
{
    lexer->at += strspn(lexer->at, " \t\r\n");
    return *lexer->at;
}

bool lexer_take(struct lexer *lexer, const char *token)
{
    bool is_next = lexer_peek(lexer) && !strncmp(lexer->at, token, strlen(token));
    if (is_next)
        lexer->at += strlen(token);
    return is_next;
}

const char *lexer_take_operator(struct lexer *lexer)
{
    static const char *const operators[] = {"=~", "!~", "!=", "="};
    for (size_t i = 0; i < ARRAY_LEN(operators); i++)
        if (lexer_take(lexer, operators[i]))
            return operators[i];
    return NULL;
}

struct pyro_error *lexer_expected(const struct lexer *lexer, const char *what)
{
    return error_new(PYRO_ERROR_INVALID, "expected %s at byte %zu", what,
                     (size_t)(lexer->at - lexer->start));
}

struct pyro_error *lexer_read_matchers(struct lexer *lexer,
                                       struct pyro_error *(*read_matcher)(void *context),
                                       void *context)
{
    if (!lexer_take(lexer, "{"))
        return lexer_peek(lexer) ? lexer_expected(lexer, "{") : NULL;
    while (!lexer_take(lexer, "}")) {
        TRY(read_matcher(context));
        if (!lexer_take(lexer, ",") && lexer_peek(lexer) != '}')
            return lexer_expected(lexer, "a comma or }");
    }
    return lexer_peek(lexer) ? lexer_expected(lexer, "the end") : NULL;
}

struct pyro_error *lexer_quote(const struct lexer *lexer, const char *kind,
                               struct pyro_error *error)
{
    int shown = (int)utf8_valid_prefix(lexer->start, strnlen(lexer->start, 200));
    return error_wrap(error, "the %s %.*s", kind, shown, lexer->start);
}
