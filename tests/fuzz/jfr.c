// A recording, after a byte that gives the length of the labels which come between them.
#include "format/jfr.h"
#include "profile_reader.h"

static struct pyro_error *read_joined(const void *data, size_t len, struct pyro_profile **out)
{
    const uint8_t *bytes = data;
    size_t labels_len = MIN(bytes[0], len - 1);
    struct jfr_options options = {.labels = bytes + 1, .labels_len = labels_len};
    AUTO(profile_list_deinit) profile_list profiles = {0};
    TRY(jfr_read(bytes + 1 + labels_len, len - 1 - labels_len, &options, &profiles));
    return profile_list_join(&profiles, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    return len ? fuzz_profile_reader(read_joined, data, len) : 0;
}
