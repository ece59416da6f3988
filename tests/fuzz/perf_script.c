#include "format/perf_script.h"
#include "profile_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    return fuzz_profile_reader(perf_script_read, data, len);
}
