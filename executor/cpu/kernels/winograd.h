/* The transforms of Winograd's minimal filtering along one axis. */
#ifndef EXECUTOR_CPU_KERNELS_WINOGRAD_H
#define EXECUTOR_CPU_KERNELS_WINOGRAD_H

#include "executor/cpu/kernels/vector.h"

/* Fm_r gives m results of a filter of r taps from m + r - 1 products. F1_1 leaves an axis alone. */
typedef enum { F1_1, F2_3, F4_3, F2_7 } Filtering;

enum { MOST_POINTS = 8, PAIRS = 3 };

/* F4_3 interpolates at 0, these two with either sign, and infinity. They lose less to rounding than 1 and 2.
 */
#define NEAR 0.625f
#define FAR 1.5f

/* Likewise for F2_7. */
VECTORIZABLE float pair_point(int pair)
{
    return (const float[PAIRS]){0.5F, 1, 2}[pair % PAIRS];
}

VECTORIZABLE float pair_square(int pair)
{
    return pair_point(pair) * pair_point(pair);
}

VECTORIZABLE int results_of(Filtering filtering)
{
    return filtering == F1_1 ? 1 : filtering == F4_3 ? 4 : 2;
}

VECTORIZABLE int taps_of(Filtering filtering)
{
    return filtering == F1_1 ? 1 : filtering == F2_7 ? 7 : 3;
}

VECTORIZABLE int points_of(Filtering filtering)
{
    return results_of(filtering) + taps_of(filtering) - 1;
}

/* Every second vector of five, weighed by the polynomial that vanishes at the other two pairs. */
VECTORIZABLE Vec without_pair(const Vec *v, int pair)
{
    float one = pair_square(pair + 1), other = pair_square(pair + 2);
    return v[4] - (one + other) * v[2] + one * other * v[0];
}

VECTORIZABLE void transform_long_image(Vec *v)
{
    Vec even[PAIRS], odd[PAIRS];
    UNROLLED
    for (int pair = 0; pair < PAIRS; pair++) {
        even[pair] = without_pair(v + 2, pair);
        odd[pair] = without_pair(v + 1, pair);
    }
    v[0] = even[0] - pair_square(0) * without_pair(v, 0);
    v[7] = without_pair(v + 3, 0) - pair_square(0) * odd[0];
    UNROLLED
    for (int pair = 0; pair < PAIRS; pair++) {
        v[2 * pair + 1] = even[pair] + pair_point(pair) * odd[pair];
        v[2 * pair + 2] = even[pair] - pair_point(pair) * odd[pair];
    }
}

/* Each works in place. */
VECTORIZABLE void transform_image(Vec *v, Filtering filtering)
{
    if (filtering == F2_3) {
        Vec second = v[1];
        v[0] = v[2] - v[0];
        v[1] += v[2];
        v[2] -= second;
        v[3] -= second;
    } else if (filtering == F4_3) {
        const float near2 = NEAR * NEAR, far2 = FAR * FAR;
        Vec near_even = v[4] - far2 * v[2], near_odd = v[3] - far2 * v[1];
        Vec far_even = v[4] - near2 * v[2], far_odd = v[3] - near2 * v[1];
        v[0] = v[4] - (near2 + far2) * v[2] + near2 * far2 * v[0];
        v[5] = v[5] - (near2 + far2) * v[3] + near2 * far2 * v[1];
        v[1] = near_even + NEAR * near_odd;
        v[2] = near_even - NEAR * near_odd;
        v[3] = far_even + FAR * far_odd;
        v[4] = far_even - FAR * far_odd;
    } else if (filtering == F2_7) {
        transform_long_image(v);
    }
}

/* The finite points, in the order of the products. */
VECTORIZABLE float point_at(Filtering filtering, int index)
{
    int pair = (index - 1) / 2;
    float size = filtering == F2_3 ? 1 : filtering == F4_3 ? (pair ? FAR : NEAR) : pair_point(pair);
    return index == 0 ? 0 : index % 2 ? size : -size;
}

/* The filter as a polynomial at each point, over the product of that point's distances from the others. */
VECTORIZABLE void transform_filter(Vec *v, Filtering filtering)
{
    int last_tap = taps_of(filtering) - 1, finite = points_of(filtering) - 1;
    Vec taps[MOST_POINTS];
    memcpy(taps, v, (last_tap + 1) * sizeof(Vec));
    UNROLLED
    for (int i = 0; i < finite; i++) {
        float point = point_at(filtering, i), divisor = 1;
        UNROLLED
        for (int other = 0; other < finite; other++)
            divisor *= other == i ? 1 : point - point_at(filtering, other);
        v[i] = taps[last_tap];
        for (int tap = last_tap - 1; tap >= 0; tap--)
            v[i] = v[i] * point + taps[tap];
        v[i] /= divisor;
    }
    v[finite] = taps[last_tap];
}

VECTORIZABLE void transform_products(Vec *v, Filtering filtering)
{
    if (filtering == F2_3) {
        v[0] += v[1] + v[2];
        v[1] += v[3] - v[2];
    } else if (filtering == F4_3) {
        Vec near_even = v[1] + v[2], near_odd = v[1] - v[2], far_even = v[3] + v[4], far_odd = v[3] - v[4];
        v[0] += near_even + far_even;
        v[1] = NEAR * near_odd + FAR * far_odd;
        v[2] = NEAR * NEAR * near_even + FAR * FAR * far_even;
        v[3] = v[5] + NEAR * NEAR * NEAR * near_odd + FAR * FAR * FAR * far_odd;
    } else if (filtering == F2_7) {
        UNROLLED
        for (int pair = 0; pair < PAIRS; pair++) {
            v[0] += v[2 * pair + 1] + v[2 * pair + 2];
            v[7] += pair_point(pair) * (v[2 * pair + 1] - v[2 * pair + 2]);
        }
        v[1] = v[7];
    }
}

#endif
