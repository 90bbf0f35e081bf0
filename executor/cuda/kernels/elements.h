/* Finding, reading and writing one element. It is C, and CUDA C++ too. */
#ifndef EXECUTOR_CUDA_KERNELS_ELEMENTS_H
#define EXECUTOR_CUDA_KERNELS_ELEMENTS_H

#include "executor/cuda/kernels/jobs.h"

#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#define DEVICE static __device__ __forceinline__
#else
#define DEVICE static inline
#endif

DEVICE int32_t walk_to(const Walk *walk, uint32_t index)
{
    int32_t offset = walk->offset;
#ifdef __CUDACC__
#pragma unroll 1
#endif
    for (int axis = walk->rank - 1; axis > 0; axis--) {
        uint32_t rest = index / walk->sizes[axis];
        offset += (int32_t)(index - rest * walk->sizes[axis]) * walk->strides[axis];
        index = rest;
    }
    return offset + (int32_t)index * walk->strides[0];
}

DEVICE uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

DEVICE float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Both round to the nearest, and at a tie to the even one. */
DEVICE uint16_t to_bf16(float value)
{
    uint32_t bits = bits_of(value);
    return (uint16_t)((value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

DEVICE uint16_t to_f16(float value)
{
    uint32_t sign = bits_of(value) >> 16 & 0x8000, size = bits_of(value) & 0x7fffffff;
    if (size >= 0x47800000)
        return (uint16_t)(sign | (value != value ? 0x7e00 : 0x7c00));
    if (size < 0x38800000)
        return (uint16_t)(sign | (uint32_t)rintf(fabsf(value) * 16777216));
    return (uint16_t)(sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13);
}

DEVICE float from_f16(uint32_t bits)
{
    uint32_t size = bits & 0x7fff;
    uint32_t wide = size < 0x400 ? bits_of((float)size * (1.F / 16777216))
                                 : (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000);
    return float_of(wide | (bits & 0x8000) << 16);
}

DEVICE float read_element(const void *data, Element element, int32_t at)
{
    switch (element) {
    case ELEMENT_F32: return ((const float *)data)[at];
    case ELEMENT_F16: return from_f16(((const uint16_t *)data)[at]);
    case ELEMENT_BF16: return float_of((uint32_t)((const uint16_t *)data)[at] << 16);
    default: return ((const uint8_t *)data)[at] != 0;
    }
}

DEVICE void write_element(void *data, Element element, int32_t at, float value)
{
    switch (element) {
    case ELEMENT_F32: ((float *)data)[at] = value; break;
    case ELEMENT_F16: ((uint16_t *)data)[at] = to_f16(value); break;
    case ELEMENT_BF16: ((uint16_t *)data)[at] = to_bf16(value); break;
    default: ((uint8_t *)data)[at] = value != 0;
    }
}

#endif
