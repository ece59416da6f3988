#include "base/clock.h"

#include <ctype.h>
#include <string.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

int64_t clock_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_boot_ns(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_thread_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

// Reads digits with an optional fraction. strtod would follow the host program's locale.
static bool read_decimal(const char **text, long double *out)
{
    long double value = 0, scale = 1;
    bool digits = false, fraction = false;
    for (; isdigit((unsigned char)**text) || (**text == '.' && !fraction); ++*text) {
        if (**text == '.') {
            fraction = true;
            continue;
        }
        digits = true;
        value = value * 10 + (**text - '0');
        scale *= fraction ? 10 : 1;
    }
    *out = value / scale;
    return digits;
}

static int64_t read_unit(const char **text)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {
        {"ns", 1},
        {"us", NS_PER_US},
        {"µs", NS_PER_US},
        {"ms", NS_PER_MS},
        {"s", NS_PER_SEC},
        {"m", 60 * NS_PER_SEC},
        {"h", 3600 * NS_PER_SEC},
        {"d", 86400 * NS_PER_SEC},
    };
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        size_t len = strlen(units[i].name);
        if (!strncmp(*text, units[i].name, len)) {
            *text += len;
            return units[i].ns;
        }
    }
    return 0;
}

struct pyro_error *duration_parse(const char *text, int64_t *ns)
{
    long double total = 0;
    const char *at = strcmp(text, "0") ? text : "0s";
    do {
        long double amount;
        int64_t unit = read_decimal(&at, &amount) ? read_unit(&at) : 0;
        if (!unit)
            return error_new(PYRO_ERROR_INVALID,
                             "\"%s\" is not a duration; write it like 500ms, 10s or 1h30m", text);
        total += amount * (long double)unit;
    } while (*at);
    if (!(total < (long double)INT64_MAX))
        return error_new(PYRO_ERROR_INVALID, "the duration \"%s\" is too long", text);
    *ns = (int64_t)(total + 0.5L);
    return NULL;
}
