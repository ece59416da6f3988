// A reply of the child that reads symbols, on its way into a profile.
#include "symbol/locations.h"
#include "symbol/name_cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    if (profile_create(&profile))
        abort();
    AUTO(name_cache_deinit) struct name_cache cache = {0};
    struct source_frames frames;
    for (struct reader reply = reader_of(data, size);
         reader_left(&reply) && answer_read(&reply, &frames);) {
        name_cache_put(&cache, reply.pos % 4, DETAIL_DWARF, &frames);
        name_cache_get(&cache, reply.pos % 4, &frames);
        location_of_frames(profile, 0, 0, &frames);
    }
    return 0;
}
