#include "server/legacy_diff_page.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "format/escape.h"
#include "profile/value_text.h"

#define NARROWEST_PERCENT 0.05 // about a pixel

// The values of one node of a diff.
enum {
    LEFT_GAP,
    LEFT_TOTAL,
    RIGHT_GAP = 3,
    RIGHT_TOTAL,
    NAME = 6,
    NODE_VALUES
};

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<title>Difference</title>\n<style>\n"
    "body { margin: 16px; font: 13px/21px system-ui, sans-serif; color: #1c2024 }\n"
    "th, td { padding-right: 16px; text-align: left }\n"
    ".level { position: relative; height: 22px }\n"
    ".level div { position: absolute; overflow: hidden; white-space: nowrap; text-indent: 4px;\n"
    "  text-overflow: ellipsis; border-radius: 3px; box-shadow: inset -1px 0 #fff }\n"
    "</style>\n<h1>Difference</h1>\n";

static double percent(double part, int64_t whole)
{
    return whole ? 100 * part / (double)whole : 0;
}

static void write_time(int64_t seconds, struct buf *out)
{
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%F %T", gmtime_r(&(time_t){seconds}, &parts));
    buf_puts(out, text);
}

static void write_side(const char *title, const struct flamebearer_request *side, int64_t total,
                       const char *unit, struct buf *out)
{
    buf_printf(out, "<tr><th>%s<td>", title);
    escape_xml(out, side->query, strlen(side->query));
    buf_puts(out, "<td>");
    write_time(side->start_seconds, out);
    buf_puts(out, " to ");
    write_time(side->end_seconds, out);
    buf_printf(out, " UTC<td>%s\n", total ? value_text(total, unit).text : "no samples");
}

// Shares are compared, so that sides of unequal length or load do not colour every frame.
static void write_frame(const struct flame_graph *diff, const int64_t *node, double x, double width,
                        const char *unit, struct buf *out)
{
    double before = percent((double)node[LEFT_TOTAL], diff->left_total),
           after = percent((double)node[RIGHT_TOTAL], diff->right_total);
    double change = fabs(after - before) / (fmax(before, after) ?: 1);
    const char *name = diff->names.items[node[NAME]];
    buf_printf(out,
               "<div style=\"left:%.3f%%;width:%.3f%%;background:hsl(%d %.0f%% %.0f%%)\" title=\"",
               x, width, after > before ? 5 : 210, 90 * sqrt(change), 88 - 20 * change);
    escape_xml(out, name, strlen(name));
    buf_printf(out, "&#10;Left: %s, %.2f%%&#10;Right: %s, %.2f%%\">",
               value_text(node[LEFT_TOTAL], unit).text, before,
               value_text(node[RIGHT_TOTAL], unit).text, after);
    escape_xml(out, name, strlen(name));
    buf_puts(out, "</div>\n");
}

// Both sides have half of the width, so that code which only one of them has is seen too.
static double width_of(const struct flame_graph *diff, int64_t left, int64_t right)
{
    double both =
        percent((double)left, diff->left_total) + percent((double)right, diff->right_total);
    return diff->left_total && diff->right_total ? both / 2 : both;
}

static void write_level(const struct flame_graph *diff, struct flame_level level, const char *unit,
                        struct buf *out)
{
    buf_puts(out, "<div class=\"level\">\n");
    double x = 0;
    for (const int64_t *node = level.values; node < level.values + level.len; node += NODE_VALUES) {
        double width = width_of(diff, node[LEFT_TOTAL], node[RIGHT_TOTAL]);
        x += width_of(diff, node[LEFT_GAP], node[RIGHT_GAP]);
        if (width >= NARROWEST_PERCENT)
            write_frame(diff, node, x, width, unit, out);
        x += width;
    }
    buf_puts(out, "</div>\n");
}

struct pyro_error *legacy_diff_page_write(const struct flame_graph *diff, const char *unit,
                                          const struct flamebearer_request sides[static 2],
                                          struct buf *out)
{
    buf_puts(out, head);
    buf_puts(out, "<table>\n");
    write_side("Left", &sides[0], diff->left_total, unit, out);
    write_side("Right", &sides[1], diff->right_total, unit, out);
    buf_puts(out, "</table>\n<p>Red frames have a larger share on the right, and blue ones a "
                  "smaller one. A frame is as wide as the mean of its two shares. Point at one for "
                  "its values.</p>\n");
    for (size_t depth = 0; depth < diff->level_count; depth++)
        write_level(diff, diff->levels[depth], unit, out);
    buf_puts(out, "</html>\n");
    return buf_error(out);
}
