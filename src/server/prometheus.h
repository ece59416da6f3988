// Writes Prometheus's text format.
#pragma once

#include "base/buf.h"

static inline void prometheus_family(struct buf *out, const char *name, const char *type,
                                     const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static inline void prometheus_gauge(struct buf *out, const char *name, double value,
                                    const char *help)
{
    prometheus_family(out, name, "gauge", help);
    buf_printf(out, "%s %.15g\n", name, value);
}

static inline void prometheus_counter(struct buf *out, const char *name, double value,
                                      const char *help)
{
    prometheus_family(out, name, "counter", help);
    buf_printf(out, "%s %.15g\n", name, value);
}
