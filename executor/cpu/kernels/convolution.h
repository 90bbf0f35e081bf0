/* A convolution of channels-last images, and the ways to compute one. */
#ifndef EXECUTOR_CPU_KERNELS_CONVOLUTION_H
#define EXECUTOR_CPU_KERNELS_CONVOLUTION_H

#include "executor/cpu/kernels/product.h"

enum { DEPTH, HEIGHT, WIDTH };

typedef struct {
    WindowAxis axis[MAX_SPATIAL]; /* an image with fewer lacks the first ones, which have size 1 here */
    int64_t batch, groups;
    int64_t channels, outputs; /* of all groups together */
    Matrix filter;             /* the first group's */
    const float *x;
    float *y;
    Finish finish;
} Convolution;

/* Each is DECLINED, before it has done anything, for what it cannot do or another does faster. */
typedef Status Convolver(Cpu *cpu, Call *call, const Convolution *conv);

Convolver convolve_depthwise PER_ISA(convolve_depthwise);
Convolver convolve_winograd PER_ISA(convolve_winograd);
Convolver convolve_directly PER_ISA(convolve_directly);

static inline bool is_inside(int64_t position, int64_t size)
{
    return position >= 0 && position < size;
}

#endif
