#include "format/tree.h"
#include "profile_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    return fuzz_profile_reader(trie_read, data, len);
}
