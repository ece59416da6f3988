#include "base/hash.h"

#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t seed;

// Ahead of ordinary constructors, which may already fill tables.
__attribute__((constructor(101))) static void choose_seed(void)
{
    const void *random_bytes = (const void *)getauxval(AT_RANDOM);
    if (random_bytes)
        seed = XXH3_64bits(random_bytes, 16);
}

uint64_t hash_bytes(const void *data, size_t len)
{
    return XXH3_64bits_withSeed(data, len, seed);
}

struct fingerprint fingerprint_of(const void *data, size_t len)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, len, seed);
    return (struct fingerprint){hash.low64, hash.high64};
}

uint64_t hash_u64(uint64_t key)
{
    __uint128_t product = (__uint128_t)(key ^ seed) * 0x9e3779b97f4a7c15;
    uint64_t folded = (uint64_t)(product >> 64) ^ (uint64_t)product;
    return (folded ^ (folded >> 32)) * 0xd6e8feb86659fd93 >> 16;
}

uint64_t hash_pair(const char *first, const char *second)
{
    return XXH3_64bits_withSeed(second, strlen(second), hash_bytes(first, strlen(first)));
}
