#include "formats/tensorflow/checkpoint/crc.h"

#include <string.h>

#define CASTAGNOLI UINT32_C(0x82f63b78)
#define MASK_OFFSET UINT32_C(0xa282ead8)

const Crc *crc_new(Arena *arena)
{
    Crc *crc = NEW(arena, Crc);
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int bit = 0; bit < 64; bit++) {
            sum = sum >> 1 ^ (sum & 1 ? CASTAGNOLI : 0);
            crc->steps[bit / 8][byte] = sum;
        }
    }
    return crc;
}

uint32_t crc_masked(const Crc *crc, Bytes bytes)
{
    uint32_t sum = UINT32_MAX;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        word ^= sum;
        sum = 0;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            sum ^= crc->steps[7 - i][word >> 8 * i & 0xff];
    }
    for (; at < bytes.size; at++)
        sum = sum >> 8 ^ crc->steps[0][(sum ^ bytes.data[at]) & 0xff];
    sum = ~sum;
    return (sum >> 15 | sum << 17) + MASK_OFFSET;
}

bool crc_matches(const Crc *crc, Bytes bytes, uint64_t stored)
{
    return crc_masked(crc, bytes) == stored;
}
