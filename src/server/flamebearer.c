#include "server/flamebearer.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "format/escape.h"

#define MAX_SLOTS 10000000 // in all groups; gaps are spelled out, so data does not bound them

struct flamebearer_metadata flamebearer_metadata_of(const char *sample_type, const char *unit)
{
    static const char *const counted[] = {"inuse_objects", "alloc_objects", "goroutine", "samples"};
    if (!strcmp(sample_type, "cpu"))
        return (struct flamebearer_metadata){sample_type, "samples", "", NS_PER_SEC};
    for (size_t i = 0; i < ARRAY_LEN(counted); i++)
        if (!strcmp(sample_type, counted[i]))
            unit = "objects";
    return (struct flamebearer_metadata){sample_type, unit, "", 100};
}

// These two write a member that is not its object's first.
static void write_text(const char *key, const char *text, struct buf *out)
{
    buf_printf(out, ",\"%s\":", key);
    escape_json(out, text);
}

static void write_number(const char *key, int64_t number, struct buf *out)
{
    buf_printf(out, ",\"%s\":%" PRId64, key, number);
}

static void write_graph(const struct flame_graph *graph, struct buf *out)
{
    buf_puts(out, "{\"names\":[");
    for (size_t i = 0; i < graph->names.len; i++) {
        buf_puts(out, i ? "," : "");
        escape_json(out, graph->names.items[i]);
    }
    buf_puts(out, "],\"levels\":[");
    for (size_t depth = 0; depth < graph->level_count; depth++) {
        const struct flame_level *level = &graph->levels[depth];
        buf_puts(out, depth ? ",[" : "[");
        for (size_t i = 0; i < level->len; i++)
            buf_printf(out, "%s%" PRId64, i ? "," : "", level->values[i]);
        buf_u8(out, ']');
    }
    buf_u8(out, ']');
    write_number("numTicks", graph->total, out);
    write_number("maxSelf", graph->max_self, out);
    buf_u8(out, '}');
}

static void write_metadata(const struct flamebearer *reply, struct buf *out)
{
    buf_printf(out, "{\"format\":\"%s\"", reply->is_diff ? "double" : "single");
    write_text("spyName", reply->metadata.spy_name, out);
    write_number("sampleRate", reply->metadata.sample_rate, out);
    write_text("units", reply->metadata.units, out);
    write_text("name", reply->metadata.name, out);
    if (reply->legacy) {
        write_text("appName", reply->legacy->app, out);
        write_number("startTime", reply->legacy->start_seconds, out);
        write_number("endTime", reply->legacy->end_seconds, out);
        write_text("query", reply->legacy->query, out);
        write_number("maxNodes", reply->legacy->max_nodes, out);
    }
    buf_u8(out, '}');
}

static void write_timeline(const struct flamebearer *reply, const struct timeline *timeline,
                           struct buf *out)
{
    const struct flamebearer_timelines *slots = reply->timelines;
    buf_printf(out, "{\"startTime\":%" PRId64 ",\"samples\":[", slots->start_seconds);
    size_t next = 0;
    for (int64_t i = 0; i < slots->slot_count; i++) {
        int64_t value = 0, end_ms = (slots->start_seconds + (i + 1) * slots->step_seconds) * 1000;
        if (next < timeline->point_count && timeline->points[next].time_ms < end_ms)
            value = add_saturating(timeline->points[next++].value, reply->legacy ? 1 : 0);
        buf_printf(out, "%s%" PRId64, i ? "," : "", value);
    }
    buf_u8(out, ']');
    write_number("durationDelta", slots->step_seconds, out);
    buf_printf(out, ",\"watermarks\":%s}", reply->legacy ? "{}" : "null");
}

static void write_groups(const struct flamebearer *reply, struct buf *out)
{
    const struct flamebearer_timelines *timelines = reply->timelines;
    buf_u8(out, '{');
    for (size_t i = 0; i < timelines->groups.len; i++) {
        const struct timeline *group = &timelines->groups.items[i];
        const char *value = series_labels_get(group->labels, timelines->group_by ?: "");
        buf_puts(out, i ? "," : "");
        escape_json(out, *value ? value : "*");
        buf_u8(out, ':');
        write_timeline(reply, group, out);
    }
    buf_u8(out, '}');
}

static void write_timelines(const struct flamebearer *reply, struct buf *out)
{
    buf_puts(out, ",\"timeline\":");
    if (reply->timelines)
        write_timeline(reply, &reply->timelines->main, out);
    else
        buf_puts(out, "null");
    buf_puts(out, ",\"groups\":");
    if (reply->timelines && reply->timelines->has_groups)
        write_groups(reply, out);
    else
        buf_puts(out, "null");
}

struct pyro_error *flamebearer_write(const struct flamebearer *reply, struct buf *out)
{
    const struct flamebearer_timelines *timelines = reply->timelines;
    if (timelines && timelines->groups.len * (size_t)timelines->slot_count > MAX_SLOTS)
        return error_new(PYRO_ERROR_LIMIT, "the groups have over %d points; select fewer series",
                         MAX_SLOTS);
    buf_puts(out, "{\"version\":1,\"flamebearer\":");
    write_graph(&reply->graph, out);
    buf_puts(out, ",\"metadata\":");
    write_metadata(reply, out);
    write_timelines(reply, out);
    buf_puts(out, ",\"heatmap\":null");
    if (reply->is_diff && reply->graph.left_total)
        write_number("leftTicks", reply->graph.left_total, out);
    if (reply->is_diff && reply->graph.right_total)
        write_number("rightTicks", reply->graph.right_total, out);
    if (reply->legacy)
        buf_puts(out, ",\"annotations\":[]");
    buf_u8(out, '}');
    return buf_error(out);
}
