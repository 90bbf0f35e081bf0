/* Functions of vectors. All pass a NaN on. The polynomials are minimax fits, each with the error that it
 * states before rounding. */
#ifndef EXECUTOR_CPU_KERNELS_FUNCTIONS_H
#define EXECUTOR_CPU_KERNELS_FUNCTIONS_H

#include "executor/cpu/kernels/vector.h"

#include <math.h>

typedef uint32_t VecBits __attribute__((vector_size(4 * LANES)));

/* c[0] + c[1] x + c[2] x^2... */
VECTORIZABLE Vec horner(Vec x, const float *c, int count)
{
    Vec sum = vec_splat(c[count - 1]);
    UNROLLED
    for (int i = count - 2; i >= 0; i--)
        sum = sum * x + c[i];
    return sum;
}

#define POLYNOMIAL(x, ...)                                                                                   \
    horner(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

VECTORIZABLE Vec vec_between(Vec x, float low, float high)
{
    return vec_clamp(x, vec_splat(low), vec_splat(high));
}

VECTORIZABLE Vec vec_abs(Vec x)
{
    return (Vec)((VecInt)x & INT32_MAX);
}

VECTORIZABLE Vec vec_truth(VecInt condition)
{
    return vec_select(condition, vec_splat(1), vec_splat(0));
}

VECTORIZABLE Vec vec_sqrt(Vec x)
{
    float lanes[LANES];
    vec_store(lanes, x);
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        lanes[i] = sqrtf(lanes[i]);
    return vec_load(lanes);
}

VECTORIZABLE VecInt vec_is_nan(Vec x)
{
    return x != x; // NOLINT(misc-redundant-expression): that is the test
}

/* All bits set are a NaN too. */
VECTORIZABLE Vec vec_larger(Vec a, Vec b)
{
    return (Vec)((VecInt)vec_max(b, a) | vec_is_nan(b));
}

VECTORIZABLE Vec vec_smaller(Vec a, Vec b)
{
    return (Vec)((VecInt)vec_min(b, a) | vec_is_nan(b));
}

/* The first `count` lanes of `x`, and the others of `rest`. */
VECTORIZABLE Vec vec_first(Vec x, int64_t count, Vec rest)
{
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return count >= LANES ? x : vec_select(vec_load(numbers) < (float)count, x, rest);
}

/* Each lane changes places with the one `distance` away, a power of two. */
VECTORIZABLE Vec vec_swapped(Vec x, int distance)
{
    Vec swapped;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        swapped[i] = x[i ^ distance];
    return swapped;
}

VECTORIZABLE float vec_total(Vec x)
{
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        x += vec_swapped(x, distance);
    return x[0];
}

/* Adding this rounds to an integer n, and leaves the exponent field of 2^n in the low bits. */
#define ROUNDER (0x1.8p23F + 127)

/* 0 for n = -127, and infinity for 128. */
VECTORIZABLE Vec power_of_two(Vec rounded)
{
    return (Vec)((VecBits)rounded << 23);
}

/* e^(x - n ln 2), for the n nearest to x / ln 2. Relative error 1e-7. */
VECTORIZABLE Vec exp_of_rest(Vec x, Vec n)
{
    Vec rest = x - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F;
    return POLYNOMIAL(rest, 1, 0.999999706F, 0.499991472F, 0.166676387F, 0.0418982478F, 0.0082902663F);
}

/* For sums with 1 or more: it is 0 below e^-87.7, and infinite above e^88.4. */
VECTORIZABLE Vec quick_exp(Vec x)
{
    x = vec_between(x, -88, 89);
    Vec rounded = x * (float)M_LOG2E + ROUNDER;
    return exp_of_rest(x, rounded - ROUNDER) * power_of_two(rounded);
}

/* The power comes in two factors, since 2^n may not be a float. */
VECTORIZABLE Vec vec_exp(Vec x)
{
    x = vec_between(x, -104, 89);
    Vec n = x * (float)M_LOG2E + ROUNDER - ROUNDER, half = n * 0.5F + ROUNDER;
    return exp_of_rest(x, n) * power_of_two(half) * power_of_two(n - (half - ROUNDER) + ROUNDER);
}

/* For x up to 0. It is 2^n (e^rest - 1) + 2^n - 1, where the Taylor series gives the difference. */
VECTORIZABLE Vec vec_expm1(Vec x)
{
    x = vec_between(x, -87, 0);
    Vec rounded = x * (float)M_LOG2E + ROUNDER, n = rounded - ROUNDER, power = power_of_two(rounded);
    Vec rest = x - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F;
    return rest * POLYNOMIAL(rest, 1, 1 / 2.F, 1 / 6.F, 1 / 24.F, 1 / 120.F, 1 / 720.F, 1 / 5040.F) * power +
           (power - 1);
}

/* factor * sigmoid(x) */
VECTORIZABLE Vec times_sigmoid(Vec factor, Vec x)
{
    return factor / (1 + quick_exp(-x));
}

/* Relative error 3e-8. The fraction passes 1 where tanh rounds to it. */
VECTORIZABLE Vec vec_tanh(Vec x)
{
    x = vec_between(x, -10, 10);
    Vec s = x * x;
    Vec above = POLYNOMIAL(s, 1, 0.133774874F, 0.00349127576F, 2.05338533e-05F, 1.32425332e-08F);
    Vec below = POLYNOMIAL(s, 1, 0.467108076F, 0.0258608584F, 0.00032783971F, 7.73232935e-07F);
    return vec_between(x * above / below, -1, 1);
}

/* The normal distribution, from a fit to the logarithm of its tail. Absolute error 1e-7. */
VECTORIZABLE Vec normal_distribution(Vec x)
{
    Vec exponent = POLYNOMIAL(vec_abs(x), -1, -1.15110769F, -0.459179508F, -0.0526020164F, 0.00723945626F,
                              -0.000286736036F, -0.00011882288F, 2.42266422e-05F, -1.49859134e-06F);
    exponent = vec_max(vec_splat(-127), exponent);
    Vec rounded = exponent + ROUNDER, rest = exponent - (rounded - ROUNDER);
    Vec tail = POLYNOMIAL(rest, 1, 0.693146978F, 0.24022242F, 0.0555073375F, 0.00967151668F, 0.00132647388F) *
               power_of_two(rounded);
    return vec_select(x < 0, tail, 1 - tail);
}

/* The Chebyshev fit of Press et al. Relative error 1.2e-7. */
VECTORIZABLE Vec vec_erfc(Vec x)
{
    Vec t = 1 / (1 + vec_abs(x) / 2);
    Vec fit = POLYNOMIAL(t, -1.26551223F, 1.00002368F, 0.37409196F, 0.09678418F, -0.18628806F, 0.27886807F,
                         -1.13520398F, 1.48851587F, -0.82215223F, 0.17087277F);
    Vec tail = t * vec_exp(fit - x * x);
    return vec_select(x < 0, 2 - tail, tail);
}

/* Near 0 the difference cancels, and the Taylor series takes over. */
VECTORIZABLE Vec vec_erf(Vec x)
{
    Vec s = x * x;
    Vec series = POLYNOMIAL(s, 1, -1 / 3.F, 1 / 10.F, -1 / 42.F, 1 / 216.F, -1 / 1320.F);
    return vec_select(s < 0.25F, (float)M_2_SQRTPI * x * series,
                      2 * normal_distribution(x * (float)M_SQRT2) - 1);
}

#endif
