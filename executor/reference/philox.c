#include "executor/reference/philox.h"

#include <math.h>

static uint64_t join(uint32_t low, uint32_t high)
{
    return (uint64_t)high << 32 | low;
}

Philox philox_seeded(uint64_t seed, uint64_t seed2)
{
    return (Philox){seed, {0, seed2}};
}

void philox_skip(Philox *philox, uint64_t blocks)
{
    philox->counter[0] += blocks;
    philox->counter[1] += philox->counter[0] < blocks;
}

static void next_block(Philox *philox)
{
    uint32_t key[2] = {philox->key, philox->key >> 32}, *x = philox->block;
    for (int i = 0; i < PHILOX_BLOCK; i++)
        x[i] = philox->counter[i / 2] >> 32 * (i % 2);
    for (int round = 0; round < 10; round++) {
        uint64_t first = UINT64_C(0xD2511F53) * x[0], second = UINT64_C(0xCD9E8D57) * x[2];
        x[0] = (second >> 32) ^ x[1] ^ key[0];
        x[1] = second;
        x[2] = (first >> 32) ^ x[3] ^ key[1];
        x[3] = first;
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
    philox->unread = PHILOX_BLOCK;
    philox_skip(philox, 1);
}

Philox philox_scrambled(uint64_t seed, uint64_t seed2)
{
    Philox mixer = {UINT64_C(0x02461e293ec8f720), {seed, seed2}};
    next_block(&mixer);
    return philox_seeded(join(mixer.block[0], mixer.block[1]), join(mixer.block[2], mixer.block[3]));
}

uint32_t philox_word(Philox *philox)
{
    if (philox->unread == 0)
        next_block(philox);
    return philox->block[PHILOX_BLOCK - philox->unread--];
}

/* The low bits of a word, or of two, fill the type's fraction. */
double philox_uniform(Philox *philox, DType dtype)
{
    uint64_t bits = philox_word(philox);
    if (dtype == DT_F64)
        bits = join(philox_word(philox), bits);
    uint64_t steps = UINT64_C(1) << (dtype == DT_F64 ? 52 : dtype == DT_F32 ? 23 : dtype == DT_F16 ? 10 : 7);
    return (double)(bits & (steps - 1)) / (double)steps;
}

/* The Box-Muller transform. All types but f64 take it in float, and every rounding shows in the last bit. */
void philox_normal_pair(Philox *philox, DType dtype, double pair[2])
{
    DType precision = dtype == DT_F64 ? DT_F64 : DT_F32;
    double length = fmax(philox_uniform(philox, precision), 1e-7);
    double angle = 2 * M_PI * philox_uniform(philox, precision);
    if (precision == DT_F64) {
        double radius = sqrt(-2 * log(length));
        pair[0] = sin(angle) * radius;
        pair[1] = cos(angle) * radius;
    } else {
        float radius = sqrtf(-2 * logf((float)length));
        pair[0] = sinf((float)angle) * radius;
        pair[1] = cosf((float)angle) * radius;
    }
}
