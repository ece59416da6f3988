#include "format/speedscope.h"
#include "profile_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(speedscope_parts_deinit) struct speedscope_parts parts = {0};
    pyro_error_destroy(speedscope_read_parts(data, len, &parts));
    return fuzz_profile_reader(speedscope_read, data, len);
}
