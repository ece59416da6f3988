#include "scrape/target_report.h"

#include <string.h>

#include "base/clock.h"
#include "format/escape.h"

const char *shown_value(const char *name, const char *value)
{
    // kubectl keeps a copy of a whole manifest, variables and all, in an annotation.
    static const char *const words[] = {
        "_param_", "last_applied_configuration", "password", "secret", "token", "credential"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasestr(name, words[i]))
            return "hidden";
    return !strcmp(name, LABEL_ADDRESS) && strpbrk(value, "@?") ? "hidden" : value;
}

static void write_labels(const struct label_set *labels, struct buf *out)
{
    buf_u8(out, '{');
    vec_each (label, &labels->list) {
        buf_puts(out, label == labels->list.items ? "" : ",");
        escape_json(out, label->name);
        buf_u8(out, ':');
        escape_json(out, shown_value(label->name, label->value));
    }
    buf_u8(out, '}');
}

void target_describe(const struct scrape_job *job, const struct label_set *discovered,
                     const struct target_plan *plan, struct buf *out)
{
    buf_puts(out, "\"job\":");
    escape_json(out, job->name);
    buf_puts(out, ",\"labels\":");
    write_labels(&plan->labels, out);
    buf_puts(out, ",\"discoveredLabels\":");
    write_labels(discovered, out);
}

// Times and durations are spelt as Go spells them, where "never" is the year 1.
static void write_last_scrape(struct scrape_time last, struct buf *out)
{
    time_t seconds = last.start_ns / NS_PER_SEC;
    struct tm fields;
    char day_and_time[32];
    if (!last.start_ns || !gmtime_r(&seconds, &fields) ||
        !strftime(day_and_time, sizeof day_and_time, "%FT%T", &fields)) {
        buf_puts(out, ",\"lastScrape\":\"0001-01-01T00:00:00Z\",\"lastScrapeDuration\":\"0s\"");
        return;
    }
    buf_printf(out, ",\"lastScrape\":\"%s.%03dZ\",\"lastScrapeDuration\":\"%.6fs\"", day_and_time,
               (int)(last.start_ns % NS_PER_SEC / NS_PER_MS), (double)last.duration_ns / 1e9);
}

static void write_feed(const struct feed *feed, struct buf *out)
{
    static const char *const healths[] = {[HEALTH_UNKNOWN] = "unknown",
                                          [HEALTH_UP] = "up",
                                          [HEALTH_DOWN] = "down",
                                          [HEALTH_ELSEWHERE] = "elsewhere"};
    const struct target *target = feed->target;
    buf_u8(out, '{');
    buf_append(out, target->labels_json.data, target->labels_json.len);
    buf_printf(out, ",\"profile\":\"%s\",\"url\":", feed->profile->config->name);
    escape_json(out, feed->profile->shown_url);
    buf_printf(out, ",\"health\":\"%s\",\"lastError\":", healths[feed->health]);
    escape_json(out,
                feed->last_error ? pyro_error_message(feed->last_error) : target->plan.fault ?: "");
    write_last_scrape(feed->last, out);
    buf_u8(out, '}');
}

static int compare_targets(const void *left, const void *right)
{
    const struct target *a = *(struct target *const *)left, *b = *(struct target *const *)right;
    return COMPARE(a->job, b->job)
               ?: strcmp(a->feeds->profile->shown_url, b->feeds->profile->shown_url)
               ?: COMPARE(a->plan.identity, b->plan.identity);
}

struct pyro_error *targets_write(const struct scrape_context *context, const char *tenant,
                                 struct buf *out)
{
    AUTO(vec_deinit) VEC(struct target *) shown = {0};
    map_each (entry, &context->targets) {
        struct target *target = entry->pointer;
        if (!strcmp(target->tenant, tenant) && !vec_push(&shown, target))
            return error_no_memory();
    }
    vec_sort(&shown, compare_targets);
    buf_u8(out, '[');
    vec_each (target, &shown) {
        for (size_t i = 0; i < (*target)->plan.profiles.len; i++) {
            buf_puts(out, target == shown.items && !i ? "" : ",\n");
            write_feed(&(*target)->feeds[i], out);
        }
    }
    buf_u8(out, ']');
    return buf_error(out);
}

void targets_count(const struct scrape_context *context, struct scraper_counters *counters)
{
    map_each (entry, &context->targets) {
        const struct target *target = entry->pointer;
        for (size_t i = 0; i < target->plan.profiles.len; i++) {
            counters->targets_up += target->feeds[i].health == HEALTH_UP;
            counters->targets_down += target->feeds[i].health == HEALTH_DOWN;
            counters->targets_unknown += target->feeds[i].health == HEALTH_UNKNOWN;
        }
    }
}
