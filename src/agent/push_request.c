#include "agent/push_request.h"

#include "format/protobuf.h"

enum {
    REQUEST_SERIES = 1,
    SERIES_LABELS = 1,
    SERIES_SAMPLES = 2,
    SAMPLE_PROFILE = 1
};
enum {
    PAIR_NAME = 1,
    PAIR_VALUE = 2
};

static void write_label(struct buf *series, const char *name, const char *value)
{
    AUTO(buf_deinit) struct buf pair = {0};
    protobuf_string(&pair, PAIR_NAME, name);
    protobuf_string(&pair, PAIR_VALUE, value);
    protobuf_move(series, SERIES_LABELS, &pair);
}

struct pyro_error *push_request_add(struct buf *request, const char *name, const struct tags *tags,
                                    const char *session_id, struct buf *pprof)
{
    AUTO(buf_deinit) struct buf series = {0};
    AUTO(buf_deinit) struct buf sample = {0};
    write_label(&series, LABEL_NAME, name);
    // Or Pyroscope 1 would take allocations for running totals, and subtract the previous ones.
    write_label(&series, "__delta__", "false");
    write_label(&series, "__session_id__", session_id);
    vec_each (tag, &tags->labels)
        write_label(&series, tag->name, tag->value);
    protobuf_move(&sample, SAMPLE_PROFILE, pprof);
    protobuf_move(&series, SERIES_SAMPLES, &sample);
    protobuf_move(request, REQUEST_SERIES, &series);
    return buf_error(request);
}
