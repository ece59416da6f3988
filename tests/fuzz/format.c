// Recognising a format, and gzip.
#include "profile_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    return fuzz_profile_reader(format_read, data, len);
}
