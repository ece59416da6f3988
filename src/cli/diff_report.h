// Prints what changed, for people and for scripts.
#pragma once

#include "server/explanation.h"

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_MARKDOWN
};

struct pyro_error *diff_report_print(const Pyrometer__V1__Explanation *explanation,
                                     enum report_format format);
