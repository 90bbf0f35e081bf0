/* Float functions without branches or calls, so that loops over them vectorize. All pass a NaN on. */
#ifndef EXECUTOR_CPU_KERNELS_FUNCTIONS_H
#define EXECUTOR_CPU_KERNELS_FUNCTIONS_H

#include "executor/cpu/kernels/vector.h"

#include <math.h>

typedef union {
    float value;
    uint32_t bits;
} FloatBits;

VECTORIZABLE float clamp(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* e^x = 2^n e^r, with |r| at most ln(2) / 2. The power comes in two factors, since 2^n may not be a float. */
VECTORIZABLE float fast_exp(float x)
{
    const FloatBits rounder = {0x1.8p23f}; /* adding it leaves the nearest integer in the low bits */
    x = clamp(x, -104, 89);
    FloatBits shifted = {x * (float)M_LOG2E + rounder.value};
    float n = shifted.value - rounder.value;
    float r = x - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f;
    float series = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f + r * (1 / 5040.f)));
    series = 1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * series)));
    uint32_t exponents = shifted.bits - rounder.bits + 2 * 127;
    FloatBits first = {.bits = exponents / 2 << 23}, second = {.bits = (exponents - exponents / 2) << 23};
    return series * first.value * second.value;
}

VECTORIZABLE float fast_sigmoid(float x)
{
    return 1 / (1 + fast_exp(-x));
}

/* Near 0 the closed form cancels, and the Taylor series takes over; likewise for erf. */
VECTORIZABLE float fast_tanh(float x)
{
    float s = x * x;
    float near = x + x * s * (-1 / 3.f + s * (2 / 15.f + s * (-17 / 315.f + s * (62 / 2835.f))));
    float far = copysignf(1 - 2 / (fast_exp(2 * fabsf(x)) + 1), x);
    return s < 1 / 16.f ? near : far;
}

/* The Chebyshev fit of Press et al., whose relative error is below 1.2e-7 before rounding. */
VECTORIZABLE float fast_erfc(float x)
{
    float t = 1 / (1 + fabsf(x) / 2);
    float fit = 0.27886807f + t * (-1.13520398f + t * (1.48851587f + t * (-0.82215223f + t * 0.17087277f)));
    fit = -1.26551223f +
          t * (1.00002368f + t * (0.37409196f + t * (0.09678418f + t * (-0.18628806f + t * fit))));
    float tail = t * fast_exp(fit - x * x);
    return x < 0 ? 2 - tail : tail;
}

VECTORIZABLE float fast_erf(float x)
{
    float s = x * x;
    float series = 1 + s * (-1 / 3.f + s * (1 / 10.f + s * (-1 / 42.f + s * (1 / 216.f - s * (1 / 1320.f)))));
    float far = copysignf(1 - fast_erfc(fabsf(x)), x);
    return s < 1 / 4.f ? (float)M_2_SQRTPI * x * series : far;
}

#endif
