#include "format/otlp.h"
#include "profile_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    (void)otlp_detect(data, len);
    return fuzz_profile_reader(otlp_read, data, len);
}
