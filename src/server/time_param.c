#include "server/time_param.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"

#define SECONDS_PER_DAY INT64_C(86400)

// Neither may be negative.
static int64_t multiply_saturating(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

// Reads the digits at *text, and moves past them.
static int64_t read_number(const char **text)
{
    int64_t number = 0;
    for (; isdigit((unsigned char)**text); ++*text)
        number = add_saturating(multiply_saturating(number, 10), **text - '0');
    return number;
}

static bool is_date(int64_t digits, int64_t *ns)
{
    int year = (int)(digits / 10000), month = (int)(digits / 100 % 100), day = (int)(digits % 100);
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    int64_t seconds = timegm(&date); // which moves a day that does not exist into another month
    if (year <= 1900 || date.tm_mon != month - 1)
        return false;
    *ns = seconds < 0 ? seconds * NS_PER_SEC : multiply_saturating(seconds, NS_PER_SEC);
    return true;
}

static int64_t absolute_time(const char *digits)
{
    size_t len = strlen(digits);
    int64_t number = read_number(&digits), date_ns;
    if (len == 8 && is_date(number, &date_ns))
        return date_ns;
    int64_t unit_ns = len == 13 ? NS_PER_MS : len == 16 ? NS_PER_US : len == 19 ? 1 : NS_PER_SEC;
    return multiply_saturating(number, unit_ns);
}

static int64_t seconds_in(const char *unit)
{
    static const struct {
        const char *prefix;
        int64_t seconds;
    } units[] = {
        {"s", 1},
        {"mon", 30 * SECONDS_PER_DAY},
        {"M", 30 * SECONDS_PER_DAY},
        {"m", 60},
        {"h", 3600},
        {"d", SECONDS_PER_DAY},
        {"w", 7 * SECONDS_PER_DAY},
        {"y", 365 * SECONDS_PER_DAY},
    };
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (!strncmp(unit, units[i].prefix, strlen(units[i].prefix)))
            return units[i].seconds;
    return 0;
}

static int64_t offset_ns(const char *pairs)
{
    int64_t seconds = 0;
    while (*pairs) {
        int64_t count = read_number(&pairs);
        seconds = add_saturating(seconds, multiply_saturating(count, seconds_in(pairs)));
        pairs += strcspn(pairs, "0123456789");
    }
    return multiply_saturating(seconds, NS_PER_SEC);
}

// Returns what follows the date and time, or NULL.
static const char *read_calendar(const char *text, struct tm *out)
{
    static const char *const layouts[] = {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"};
    for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
        *out = (struct tm){.tm_isdst = -1};
        const char *rest = strptime(text, layouts[i], out);
        if (rest)
            return rest;
    }
    return NULL;
}

static int64_t read_fraction_ns(const char **text)
{
    int64_t ns = 0;
    if (**text == '.')
        for (int64_t worth = NS_PER_SEC / 10; isdigit((unsigned char)*++*text); worth /= 10)
            ns += worth * (**text - '0');
    return ns;
}

static bool is_timestamp(const char *text, int64_t *ns)
{
    struct tm date, zone = {0};
    const char *rest = read_calendar(text, &date);
    if (!rest)
        return false;
    int64_t fraction_ns = read_fraction_ns(&rest);
    const char *end = *rest ? strptime(rest, "%z", &zone) : rest;
    int month = date.tm_mon;
    int64_t seconds = *rest ? timegm(&date) - zone.tm_gmtoff : mktime(&date);
    if (!end || *end || date.tm_mon != month) // a day that does not exist moves to the next month
        return false;
    *ns = add_saturating(multiply_saturating(MAX(seconds, 0), NS_PER_SEC), fraction_ns);
    return true;
}

static bool is_seconds_with_fraction(const char *text, int64_t *ns)
{
    const char *rest = text;
    int64_t seconds = read_number(&rest);
    if ((size_t)(rest - text) != strlen("1700000000") || *rest != '.')
        return false;
    *ns = add_saturating(multiply_saturating(seconds, NS_PER_SEC), read_fraction_ns(&rest));
    return !*rest;
}

int64_t time_param_parse(const char *text, int64_t now_ns)
{
    // Pyroscope takes these two for "now", which would misplace an import.
    int64_t ns;
    if (is_timestamp(text, &ns) || is_seconds_with_fraction(text, &ns))
        return ns;
    char kept[128] = "";
    for (size_t len = 0; *text && len < sizeof kept - 1; text++)
        if (!strchr(" _,", *text))
            kept[len++] = *text;
    if (*kept && !kept[strspn(kept, "0123456789")])
        return absolute_time(kept);
    const char *plus = strchr(kept, '+'), *minus = strchr(kept, '-');
    if (plus)
        return add_saturating(now_ns, offset_ns(plus + 1));
    return minus ? add_saturating(now_ns, -offset_ns(minus + 1)) : now_ns;
}

static bool is_offset(const char *text, int64_t now_ns, int64_t *ns)
{
    bool has_now = !strncmp(text, "now", strlen("now"));
    text += has_now ? strlen("now") : 0;
    *ns = now_ns;
    if (has_now && !*text)
        return true;
    int64_t length_ns = 0;
    bool is_ahead = *text == '+', has_sign = is_ahead || *text == '-';
    AUTO(error_release) struct pyro_error *fault = duration_parse(text + has_sign, &length_ns);
    *ns = add_saturating(now_ns, is_ahead ? length_ns : -length_ns);
    return !fault && (has_sign || !has_now);
}

struct pyro_error *time_param_parse_strictly(const char *text, int64_t now_ns, int64_t *out)
{
    // Fewer digits are more likely a duration that lacks its unit than a moment in 1970.
    size_t digits = strspn(text, "0123456789");
    if (digits >= strlen("20240131") && !text[digits])
        *out = absolute_time(text);
    else if (!is_timestamp(text, out) && !is_offset(text, now_ns, out))
        return error_new(PYRO_ERROR_INVALID,
                         "\"%.100s\" is not a time; write 15m or now-2d for so long ago, "
                         "2024-01-31T12:00:00Z, or Unix seconds",
                         text);
    return NULL;
}
