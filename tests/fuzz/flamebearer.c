#include "format/flamebearer.h"
#include "profile_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    return fuzz_profile_reader(flamebearer_read, data, len);
}
