// How doctor prints what it finds.
#pragma once

#include "base/macros.h"

enum verdict {
    VERDICT_OK,
    VERDICT_LIMITED, // it works, but profiles will lack something
    VERDICT_REFUSED
};

/** Starts a finding. The text may hold anything. */
PRINTF_LIKE(3, 4)
void report_finding(const char *subject, enum verdict verdict, const char *format, ...);

/** Each adds a line to the latest finding. */
PRINTF_LIKE(1, 2) void report_cause(const char *format, ...);
PRINTF_LIKE(1, 2) void report_remedy(const char *format, ...);

/** Adds the lines for a text such as "CAUSE; REMEDY", as our errors have. */
void report_advice(const char *text);
