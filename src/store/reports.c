#include "store/reports.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/utf8.h"

enum {
    PERIOD_MS = 10 * 60000,
    LINES_PER_PERIOD = 100
};

const char *store_event_name(enum store_event event)
{
    static const char *const names[STORE_EVENT_COUNT] = {
        [STORE_ACCEPTED] = "accepted",
        [STORE_RETRY] = "retry",
        [STORE_REFUSED_INVALID] = "refused_invalid",
        [STORE_REFUSED_CLOCK] = "refused_clock",
        [STORE_REFUSED_SERIES] = "refused_series",
        [STORE_REFUSED_BUSY] = "refused_busy",
        [STORE_REFUSED_DISK] = "refused_disk",
        [STORE_LABEL_FIXED] = "label_fixed",
        [STORE_LABEL_CAPPED] = "label_capped",
        [STORE_STACK_CUT] = "stack_cut",
        [STORE_OLD_TIME] = "old_time",
    };
    return names[event];
}

void remark(struct remarks *remarks, enum store_event event, const char *format, ...)
{
    if (*remarks->text[event])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remarks->text[event], sizeof remarks->text[event], format, arguments);
    va_end(arguments);
}

void reports_init(struct reports *reports, const struct log *log)
{
    *reports = (struct reports){.log = log, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void reports_deinit(struct reports *reports)
{
    map_deinit(&reports->logged);
}

// The caller holds the lock.
static bool is_news(struct reports *reports, const struct sender *sender, enum store_event event)
{
    if (reports->period != sender->now_ms / PERIOD_MS)
        map_deinit(&reports->logged);
    reports->period = sender->now_ms / PERIOD_MS;
    uint64_t key = hash_pair(sender->tenant, sender->service) + event;
    return reports->logged.len < LINES_PER_PERIOD && !map_find(&reports->logged, key) &&
           map_put(&reports->logged, key);
}

static void write_line(const struct log *log, const struct sender *sender, enum store_event event,
                       const char *text)
{
    bool is_refusal = event >= STORE_REFUSED_INVALID && event <= STORE_REFUSED_DISK;
    AUTO(buf_deinit) struct buf raw = {0}, line = {0};
    buf_puts(&raw, is_refusal ? "refused a profile" : "took a profile");
    if (*sender->service)
        buf_printf(&raw, " of %.200s", sender->service);
    buf_printf(&raw, " for tenant %.200s: %s", sender->tenant, text);

    // Clients chose much of this. As an error's message it stays one line.
    utf8_repair(&line, raw.data, raw.len);
    log_failure(log, event == STORE_OLD_TIME ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
                error_new(PYRO_ERROR_INVALID, "%s", buf_str(&line)));
}

void report(struct reports *reports, const struct sender *sender, enum store_event event,
            const char *text)
{
    pthread_mutex_lock(&reports->lock);
    reports->counts.events[event]++;
    bool is_logged = is_news(reports, sender, event);
    pthread_mutex_unlock(&reports->lock);
    if (is_logged)
        write_line(reports->log, sender, event, text);
}

void report_remarks(struct reports *reports, const struct sender *sender,
                    const struct remarks *remarks)
{
    for (enum store_event event = 0; event < STORE_EVENT_COUNT; event++)
        if (*remarks->text[event])
            report(reports, sender, event, remarks->text[event]);
}

void reports_add(struct reports *reports, const struct store_stats *more)
{
    pthread_mutex_lock(&reports->lock);
    for (size_t i = 0; i < STORE_EVENT_COUNT; i++)
        reports->counts.events[i] += more->events[i];
    reports->counts.received_bytes += more->received_bytes;
    reports->counts.samples += more->samples;
    pthread_mutex_unlock(&reports->lock);
}

struct store_stats reports_counts(struct reports *reports)
{
    pthread_mutex_lock(&reports->lock);
    struct store_stats counts = reports->counts;
    pthread_mutex_unlock(&reports->lock);
    return counts;
}
