// Any text is either refused as a selector, or can be matched against labels.
#include "query/selector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const char *text = arena_copy(&arena, data, size);
    AUTO(selector_deinit) struct selector selector = {0};
    AUTO(error_release) struct pyro_error *err = selector_parse(&selector, text);
    if (err)
        return 0;
    static const struct series_label labels[] = {
        {"__name__", "cpu"}, {"a", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaé\n"}, {"pod", "api-12"}};
    bool is_match;
    err = selector_matches(&selector, (struct series_labels){labels, ARRAY_LEN(labels)}, &is_match);
    return 0;
}
