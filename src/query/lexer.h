// The tokens that selectors and FlameQL share.
#pragma once

#include "base/error.h"

struct lexer {
    const char *start, *at;
};

/** Skips spaces, and returns the character that follows. */
char lexer_peek(struct lexer *lexer);

/** Moves past a token, if that is next. */
bool lexer_take(struct lexer *lexer, const char *token);

/** Moves past =, !=, =~ or !~, and returns it. Returns NULL if none is next. */
const char *lexer_take_operator(struct lexer *lexer);

struct pyro_error *lexer_expected(const struct lexer *lexer, const char *what);

/** Reads the rest of the text: nothing, or matchers in braces, which may end in a comma. */
struct pyro_error *lexer_read_matchers(struct lexer *lexer,
                                       struct pyro_error *(*read_matcher)(void *context),
                                       void *context);

/** Puts the start of the text, which is a `kind`, before an error. Accepts NULL. */
struct pyro_error *lexer_quote(const struct lexer *lexer, const char *kind,
                               struct pyro_error *error);
