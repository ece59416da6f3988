#include "cli/doctor_report.h"

#include <stdarg.h>
#include <string.h>

#include "cli/terminal.h"

#define COLUMNS "%-15s%-9s"

PRINTF_LIKE(3, 0)
static void print_row(const char *first, const char *second, const char *format, va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    printf(COLUMNS, first, second);
    terminal_print(text, sizeof text, stdout);
    putchar('\n');
    fflush(stdout); // trials take a moment, and fork
}

void report_finding(const char *subject, enum verdict verdict, const char *format, ...)
{
    static const char *const words[] = {
        [VERDICT_OK] = "ok", [VERDICT_LIMITED] = "limited", [VERDICT_REFUSED] = "refused"};
    va_list arguments;
    va_start(arguments, format);
    print_row(subject, words[verdict], format, arguments);
    va_end(arguments);
}

void report_cause(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_row("", "cause:", format, arguments);
    va_end(arguments);
}

void report_remedy(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_row("", "remedy:", format, arguments);
    va_end(arguments);
}

void report_advice(const char *text)
{
    const char *remedy = strstr(text, "; ");
    report_cause("%.*s", (int)(remedy ? (size_t)(remedy - text) : strlen(text)), text);
    if (remedy)
        report_remedy("%s", remedy + 2);
}
