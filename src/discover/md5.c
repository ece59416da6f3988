#include "discover/md5.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#define BLOCK 64

static void add_block(uint32_t state[4], const uint8_t *block)
{
    static const uint8_t shifts[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    uint32_t words[16], a = state[0], b = state[1], c = state[2], d = state[3];
    memcpy(words, block, BLOCK);
    for (unsigned step = 0; step < 64; step++) {
        const uint32_t mixed[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned word[] = {step, 5 * step + 1, 3 * step + 5, 7 * step};
        unsigned round = step / 16, shift = shifts[round][step % 4];
        uint32_t sum = a + mixed[round] + le32toh(words[word[round] % 16]) +
                       (uint32_t)ldexp(fabs(sin(step + 1)), 32);
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

uint64_t md5_low_half(const void *data, size_t len)
{
    uint32_t state[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    size_t rest = len % BLOCK, whole = len - rest;
    for (size_t at = 0; at < whole; at += BLOCK)
        add_block(state, (const uint8_t *)data + at);

    uint8_t tail[2 * BLOCK] = {0};
    uint64_t bits = htole64((uint64_t)len * 8);
    size_t tail_len = rest + 1 + sizeof bits > BLOCK ? 2 * BLOCK : BLOCK;
    memcpy(tail, (const uint8_t *)data + whole, rest);
    tail[rest] = 0x80;
    memcpy(tail + tail_len - sizeof bits, &bits, sizeof bits);
    for (size_t at = 0; at < tail_len; at += BLOCK)
        add_block(state, tail + at);
    return (uint64_t)__builtin_bswap32(state[2]) << 32 | __builtin_bswap32(state[3]);
}
