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

int64_t time_param_parse(const char *text, int64_t now_ns)
{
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
