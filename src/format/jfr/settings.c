#include "format/jfr/settings.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/utf8.h"

// async-profiler's, for which it writes an interval of 0.
#define DEFAULT_CPU_PERIOD_NS (10 * NS_PER_MS)
#define DEFAULT_WALL_PERIOD_NS (50 * NS_PER_MS)

// async-profiler writes "10000000", and the JDK "20 ms". Returns 0 for what is neither.
static int64_t parse_interval(const char *text)
{
    char digits[16], unit[8] = "ns", joined[32];
    int64_t ns = 0;
    if (sscanf(text, "%15[0-9] %7s", digits, unit) < 1)
        return 0;
    snprintf(joined, sizeof joined, "%s%s", digits, unit);
    AUTO(error_release) struct pyro_error *error = duration_parse(joined, &ns);
    return error ? 0 : ns;
}

static void take_setting(struct jfr_settings *settings, const struct jfr_class *subject,
                         const char *name, const char *value)
{
    bool of_samples = subject && !strcmp(subject->name, "jdk.ExecutionSample");
    if (!strcmp(name, "event")) {
        size_t len = utf8_valid_prefix(value, strnlen(value, sizeof settings->engine - 1));
        snprintf(settings->engine, sizeof settings->engine, "%.*s", (int)len, value);
    } else if (!strcmp(name, "wall")) {
        settings->wall_interval_ns = parse_interval(value);
    } else if (of_samples && (!strcmp(name, "interval") || !strcmp(name, "period"))) {
        settings->interval_ns = parse_interval(value);
    }
}

struct pyro_error *jfr_settings_update(struct jfr_settings *settings, struct jfr_chunk *chunk)
{
    const struct jfr_class *class = NULL;
    vec_each (candidate, &chunk->classes)
        if (!strcmp(candidate->name, "jdk.ActiveSetting"))
            class = candidate;
    AUTO(buf_deinit) struct buf name = {0}, value = {0};
    struct reader events = jfr_events(chunk);
    for (struct jfr_event event; class && jfr_next_event(&events, &event);) {
        if (event.class_id != class->id)
            continue;
        struct jfr_record setting;
        jfr_read_value(chunk, &event.fields, class, &setting);
        if (event.fields.failed)
            return jfr_fault(chunk, "event", event.start);
        name.len = value.len = 0;
        jfr_text(chunk, &setting, JFR_NAME, &name);
        jfr_text(chunk, &setting, JFR_VALUE, &value);
        take_setting(settings, jfr_find_class(chunk, jfr_number(&setting, JFR_ID)), buf_str(&name),
                     buf_str(&value));
    }
    return buf_error(&name) ?: buf_error(&value);
}

int64_t jfr_cpu_period_ns(const struct jfr_settings *settings)
{
    return jfr_engine_is_wall(settings) ? jfr_wall_period_ns(settings)
                                        : settings->interval_ns ?: DEFAULT_CPU_PERIOD_NS;
}

int64_t jfr_wall_period_ns(const struct jfr_settings *settings)
{
    if (settings->wall_interval_ns)
        return settings->wall_interval_ns;
    bool shares_interval = jfr_engine_is_wall(settings) && settings->interval_ns;
    return shares_interval ? settings->interval_ns : DEFAULT_WALL_PERIOD_NS;
}
