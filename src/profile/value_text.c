#include "profile/value_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

// One of a list of ever larger units, which ends with a zeroed one.
struct scale {
    const char *symbol;
    double size;
};

static const struct scale times[] = {
    {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}, {0},
};
static const struct scale sizes[] = {
    {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"PiB", 0x1p50},
    {0},
};

int64_t unit_nanoseconds(const char *unit)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"nanoseconds", 1},
                 {"ns", 1}, // from Java over OTLP
                 {"microseconds", NS_PER_US},
                 {"milliseconds", NS_PER_MS},
                 {"seconds", NS_PER_SEC}};
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (!strcmp(unit, units[i].name))
            return units[i].ns;
    return 0;
}

// Uses the largest unit that the value reaches once it is rounded to three digits.
static struct value_text scaled(double value, const struct scale *scale)
{
    while (scale[1].symbol && fabs(value) >= 0.9995 * scale[1].size)
        scale++;
    value /= scale->size;
    int decimals = scale->size == 1 ? 0 : (fabs(value) < 99.95) + (fabs(value) < 9.995);
    struct value_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, scale->symbol);
    return out;
}

static struct value_text grouped(int64_t value)
{
    char digits[24];
    int len = snprintf(digits, sizeof digits, "%" PRId64, value);
    struct value_text out = {0};
    char *next = out.text;
    for (int i = 0; i < len; i++) {
        if (i > (value < 0) && (len - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return out;
}

struct value_text value_text(int64_t value, const char *unit)
{
    int64_t ns = unit_nanoseconds(unit);
    if (ns)
        return scaled((double)value * (double)ns, times);
    if (!strcmp(unit, "bytes"))
        return scaled((double)value, sizes);
    if (strcmp(unit, UNIT_MILLIONTHS) != 0)
        return grouped(value);
    struct value_text out;
    snprintf(out.text, sizeof out.text, "%.15g", (double)value / 1e6);
    return out;
}
