#include "discover/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MATCH_STEPS = 200000,
    MATCH_HEAP_KIB = 1024
};

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static struct pyro_error *error_of(enum pyro_error_code code, int status)
{
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(status, message, sizeof message);
    return error_new(code, "%s", (const char *)message);
}

struct pyro_error *regex_create(const char *pattern, struct regex **out)
{
    AUTO(regex_release) struct regex *regex = calloc(1, sizeof *regex);
    if (!regex)
        return error_no_memory();
    int status;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOLLAR_ENDONLY |
                                    PCRE2_DOTALL | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                                &status, &offset, NULL);
    if (!regex->code)
        return error_of(PYRO_ERROR_INVALID, status);
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    if (!regex->match || !regex->limits)
        return error_no_memory();
    pcre2_set_match_limit(regex->limits, MATCH_STEPS);
    pcre2_set_heap_limit(regex->limits, MATCH_HEAP_KIB);
    *out = TAKE(regex);
    return NULL;
}

void regex_destroy(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    free(regex);
}

struct pyro_error *regex_matches(struct regex *regex, const char *text, bool *out)
{
    int status = pcre2_match(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                             regex->match, regex->limits);
    *out = status >= 0;
    if (status >= 0 || status == PCRE2_ERROR_NOMATCH)
        return NULL;
    return status == PCRE2_ERROR_NOMEMORY
               ? error_no_memory()
               : error_advise(error_of(PYRO_ERROR_LIMIT, status), "simplify it");
}

size_t regex_group(const struct regex *regex, const char *name, size_t *start)
{
    char *end;
    long number = strtol(name, &end, 10);
    if (*end || end == name)
        number = pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
    PCRE2_SIZE len;
    *start = 0;
    if (number < 0 || number > UINT16_MAX ||
        pcre2_substring_length_bynumber(regex->match, (uint32_t)number, &len))
        return 0;
    *start = pcre2_get_ovector_pointer(regex->match)[2 * number];
    return len;
}
