/* The transforms of Winograd's minimal filtering along one axis. Size 1 leaves an axis alone; sizes 2 and
 * 4 give that many results of a filter of 3 taps from 4 and 6 products. */
#ifndef EXECUTOR_CPU_KERNELS_WINOGRAD_H
#define EXECUTOR_CPU_KERNELS_WINOGRAD_H

#include "executor/cpu/kernels/vector.h"

enum { MOST_POINTS = 6 };

/* Size 4 interpolates at 0, these two with either sign, and infinity. They lose less to rounding than 1
 * and 2. */
#define NEAR 0.625f
#define FAR 1.5f

VECTORIZABLE int points_of(int size)
{
    return size == 1 ? 1 : size + 2;
}

VECTORIZABLE int taps_of(int size)
{
    return size == 1 ? 1 : 3;
}

/* Each works in place. */
VECTORIZABLE void transform_image(Vec *v, int size)
{
    if (size == 2) {
        Vec second = v[1];
        v[0] -= v[2];
        v[1] += v[2];
        v[2] -= second;
        v[3] -= second;
    } else if (size == 4) {
        const float near2 = NEAR * NEAR, far2 = FAR * FAR;
        Vec near_even = v[4] - far2 * v[2], near_odd = v[3] - far2 * v[1];
        Vec far_even = v[4] - near2 * v[2], far_odd = v[3] - near2 * v[1];
        v[0] = v[4] - (near2 + far2) * v[2] + near2 * far2 * v[0];
        v[5] = v[5] - (near2 + far2) * v[3] + near2 * far2 * v[1];
        v[1] = near_even + NEAR * near_odd;
        v[2] = near_even - NEAR * near_odd;
        v[3] = far_even + FAR * far_odd;
        v[4] = far_even - FAR * far_odd;
    }
}

VECTORIZABLE Vec filter_at(const Vec *taps, float point, float divisor)
{
    return (taps[0] + point * (taps[1] + point * taps[2])) / divisor;
}

VECTORIZABLE void transform_filter(Vec *v, int size)
{
    if (size == 1)
        return;
    const float near2 = NEAR * NEAR, far2 = FAR * FAR;
    Vec taps[] = {v[0], v[1], v[2]};
    v[size + 1] = taps[2];
    v[0] = size == 2 ? taps[0] : taps[0] / (near2 * far2);
    for (int i = 1; i <= size; i++) {
        float point = size == 2 ? 1 : i <= 2 ? NEAR : FAR;
        float divisor = size == 2 ? 2 : i <= 2 ? 2 * near2 * (near2 - far2) : 2 * far2 * (far2 - near2);
        v[i] = filter_at(taps, i % 2 ? point : -point, divisor);
    }
}

VECTORIZABLE void transform_products(Vec *v, int size)
{
    if (size == 2) {
        v[0] += v[1] + v[2];
        v[1] += v[3] - v[2];
    } else if (size == 4) {
        Vec near_even = v[1] + v[2], near_odd = v[1] - v[2], far_even = v[3] + v[4], far_odd = v[3] - v[4];
        v[0] += near_even + far_even;
        v[1] = NEAR * near_odd + FAR * far_odd;
        v[2] = NEAR * NEAR * near_even + FAR * FAR * far_even;
        v[3] = v[5] + NEAR * NEAR * NEAR * near_odd + FAR * FAR * FAR * far_odd;
    }
}

#endif
