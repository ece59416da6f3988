// The public functions on a thread's tags.
#include "inproc/probe/tags.h"

bool pyro_tag_push(const char *name, const char *value)
{
    return thread_tags_push(&(struct pyro_tag){name, value}, 1);
}

static const char *spell_id(const uint8_t *id, size_t len, char *out)
{
    for (size_t i = 0; id && i < len; i++) {
        out[2 * i] = "0123456789abcdef"[id[i] >> 4];
        out[2 * i + 1] = "0123456789abcdef"[id[i] & 15];
    }
    out[id ? 2 * len : 0] = '\0';
    return out;
}

bool pyro_span_push(const uint8_t span_id[8], const uint8_t trace_id[16])
{
    char span[2 * 8 + 1], trace[2 * 16 + 1];
    struct pyro_tag tags[] = {{"span_id", spell_id(span_id, 8, span)},
                              {"trace_id", spell_id(trace_id, 16, trace)}};
    return thread_tags_push(tags, trace_id ? 2 : 1);
}

void pyro_tag_pop(void)
{
    thread_tags_pop();
}
