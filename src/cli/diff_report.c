#include "cli/diff_report.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/terminal.h"
#include "net/message.h"
#include "profile/value_text.h"

#define LONGEST_NAME 200

static struct value_text amount(double value, const char *unit)
{
    return value >= 1 ? value_text(llround(fmin(value, 0x1p62)), unit) : (struct value_text){"0"};
}

// Names come from programs, and must not become markup or mentions in someone's review.
static void print_words(const char *text, size_t longest, enum report_format format)
{
    if (format != REPORT_MARKDOWN) {
        terminal_print(text, longest, stdout);
        return;
    }
    AUTO(buf_deinit) struct buf escaped = {0};
    for (; *text; text++)
        buf_printf(&escaped,
                   strchr("\\`*_[]<>|~&#!$", *text) ? "\\%c"
                   : *text == '@'                   ? "%c&#8203;"
                                                    : "%c",
                   *text);
    terminal_print(buf_str(&escaped), longest, stdout);
}

static void print_where(const Pyrometer__V1__Finding *finding, enum report_format format)
{
    print_words(finding->function, LONGEST_NAME, format);
    if (*finding->callee) {
        fputs(", in calls to ", stdout);
        print_words(finding->callee, LONGEST_NAME, format);
    } else if (!strcmp(finding->scope, "total")) {
        fputs(", with its callees", stdout);
    }
    if (*finding->caller) {
        fputs(", from ", stdout);
        print_words(finding->caller, LONGEST_NAME, format);
    }
    if (*finding->code) {
        fputs(" (", stdout);
        print_words(finding->code, LONGEST_NAME, format);
        putchar(')');
    }
    for (size_t i = 0; i < finding->n_places; i++) {
        printf("; %.0f%% in ", 100 * finding->places[i]->share_of_change);
        print_words(finding->places[i]->label, LONGEST_NAME, format);
        putchar('=');
        print_words(finding->places[i]->value, LONGEST_NAME, format);
    }
}

static void print_findings(const Pyrometer__V1__Explanation *explanation, bool significant,
                           enum report_format format)
{
    bool is_markdown = format == REPORT_MARKDOWN, has_heading = false;
    for (size_t i = 0; i < explanation->n_findings; i++) {
        const Pyrometer__V1__Finding *finding = explanation->findings[i];
        if (!finding->significant == significant)
            continue;
        if (!has_heading) {
            fputs(significant ? "\n" : "\nWithin the noise:\n\n", stdout);
            puts(is_markdown
                     ? "| Change | Before | After | Function |\n| ---: | ---: | ---: | --- |"
                     : " Change      Before       After  Function");
        }
        has_heading = true;
        printf(is_markdown ? "| %+.1f%% | %s | %s | " : "%+6.1f%% %11s %11s  ", finding->percent,
               amount(finding->before, explanation->unit).text,
               amount(finding->after, explanation->unit).text);
        print_where(finding, format);
        puts(is_markdown ? " |" : "");
    }
}

static void print_report(const Pyrometer__V1__Explanation *explanation, enum report_format format)
{
    const char *between = format == REPORT_MARKDOWN ? "\n" : "";
    for (size_t i = 0; i < explanation->n_summary; i++) {
        print_words(explanation->summary[i], SIZE_MAX, format);
        printf("\n%s", between);
    }
    fputs("Total ", stdout);
    print_words(explanation->sample_type, LONGEST_NAME, format);
    printf(": %s before, %s after.\n", amount(explanation->total_before, explanation->unit).text,
           amount(explanation->total_after, explanation->unit).text);
    print_findings(explanation, true, format);
    print_findings(explanation, false, format);
}

struct pyro_error *diff_report_print(const Pyrometer__V1__Explanation *explanation,
                                     enum report_format format)
{
    if (format == REPORT_JSON) {
        AUTO(buf_deinit) struct buf json = {0};
        message_write_json(&explanation->base, &json);
        puts(buf_str(&json));
        TRY(buf_error(&json));
    } else {
        print_report(explanation, format);
    }
    return fflush(stdout) || ferror(stdout) ? error_errno(errno, "writing to stdout") : NULL;
}
