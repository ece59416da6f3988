// What the fuzzers of profile formats share: whatever a reader accepts, every writer must handle.
#pragma once

#include "format/format.h"
#include "format/pprof.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

typedef struct pyro_error *profile_reader(const void *data, size_t len, struct pyro_profile **out);

static inline void check_pprof_round_trip(const struct pyro_profile *profile)
{
    AUTO(buf_deinit) struct buf message = {0};
    AUTO(profile_release) struct pyro_profile *copy = NULL;
    if (pprof_write(profile, &message))
        abort();
    AUTO(error_release) struct pyro_error *error = pprof_read(message.data, message.len, &copy);
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT) // ours can be the smaller message
        return;
    if (error || profile_total(copy, 0) != profile_total(profile, 0))
        abort();
}

static inline int fuzz_profile_reader(profile_reader *reader, const uint8_t *data, size_t len)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    AUTO(error_release) struct pyro_error *error = reader(data, len, &profile);
    if (error)
        return 0;
    check_pprof_round_trip(profile);
    // One writer for each input, as all of them together take far longer than the reader.
    size_t sum = 0;
    for (size_t i = 0; i < len; i++)
        sum += data[i];
    size_t writers = PROFILE_FORMAT_HTML - PROFILE_FORMAT_FOLDED + 1;
    AUTO(buf_deinit) struct buf out = {0};
    pyro_error_destroy(format_write(profile, PROFILE_FORMAT_FOLDED + sum % writers, NULL, &out));
    return 0;
}
