/* Vectors as wide as the instruction set that this folder is being compiled for. The build defines ISA, its
 * name, and LANES. Plain loops under `#pragma omp simd` get the same instructions. */
#ifndef EXECUTOR_CPU_KERNELS_VECTOR_H
#define EXECUTOR_CPU_KERNELS_VECTOR_H

#include <stdint.h>
#include <string.h>

/* Follows the declaration of whatever this folder does not keep static, and gives each build its own copy. */
#define PER_ISA(name) __asm__(#name "_" ISA)

#define VECTORIZABLE static inline __attribute__((always_inline))
/* For a loop over registers, whose count is a constant once its function is inlined. */
#ifndef UNROLLED
#define UNROLLED _Pragma("GCC unroll 32")
#endif

typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t VecInt __attribute__((vector_size(4 * LANES))); /* comparisons give these, 0 or -1 */
typedef float UnalignedVec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

VECTORIZABLE Vec vec_load(const float *from)
{
    return *(const UnalignedVec *)from;
}

VECTORIZABLE void vec_store(float *to, Vec v)
{
    *(UnalignedVec *)to = v;
}

VECTORIZABLE Vec vec_splat(float x)
{
    return x - (Vec){0};
}

VECTORIZABLE Vec vec_select(VecInt condition, Vec a, Vec b)
{
    return (Vec)((condition & (VecInt)a) | (~condition & (VecInt)b));
}

/* The parts are the first `count` lanes, from 0 to LANES; the others load as 0, and their memory is not
 * touched. A maximum or minimum gives `b` if either is a NaN. */
#if LANES == 16 && defined(__AVX512F__)
#include <immintrin.h>
#define FIRST_LANES(count) ((__mmask16)((1U << (count)) - 1))
#define vec_load_part(from, count) ((Vec)_mm512_maskz_loadu_ps(FIRST_LANES(count), from))
#define vec_store_part(to, v, count) _mm512_mask_storeu_ps(to, FIRST_LANES(count), v)
#define vec_max(a, b) ((Vec)_mm512_max_ps(a, b))
#define vec_min(a, b) ((Vec)_mm512_min_ps(a, b))
#elif LANES == 8 && defined(__AVX2__)
#include <immintrin.h>
#define FIRST_LANES(count) ((__m256i)((VecInt){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(count)))
#define vec_load_part(from, count) ((Vec)_mm256_maskload_ps(from, FIRST_LANES(count)))
#define vec_max(a, b) ((Vec)_mm256_max_ps(a, b))
#define vec_min(a, b) ((Vec)_mm256_min_ps(a, b))

/* AMD's masked stores are very slow. */
VECTORIZABLE void vec_store_part(float *to, Vec v, int64_t count)
{
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 8)
        vec_store(to, v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
    }
    if (count & 2) {
        _mm_storel_pi((__m64 *)(to + (count & 4)), rest);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + (count & 6), rest);
}
#else
VECTORIZABLE Vec vec_load_part(const float *from, int64_t count)
{
    Vec v = {0};
    memcpy(&v, from, count * sizeof(float));
    return v;
}

VECTORIZABLE void vec_store_part(float *to, Vec v, int64_t count)
{
    memcpy(to, &v, count * sizeof(float));
}

VECTORIZABLE Vec vec_max(Vec a, Vec b)
{
    return vec_select(a > b, a, b);
}

VECTORIZABLE Vec vec_min(Vec a, Vec b)
{
    return vec_select(a < b, a, b);
}
#endif

/* It passes a NaN on. */
VECTORIZABLE Vec vec_clamp(Vec v, Vec low, Vec high)
{
    return vec_min(high, vec_max(low, v));
}

/* A whole vector, or what is `left` of a row. */
VECTORIZABLE Vec vec_load_some(const float *from, int64_t left)
{
    return left >= LANES ? vec_load(from) : vec_load_part(from, left);
}

VECTORIZABLE void vec_store_some(float *to, Vec v, int64_t left)
{
    if (left >= LANES)
        vec_store(to, v);
    else
        vec_store_part(to, v, left);
}

#endif
