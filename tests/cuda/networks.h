/* Whole networks with seeded weights, on channels-first images of 3 channels. */
#ifndef TESTS_CUDA_NETWORKS_H
#define TESTS_CUDA_NETWORKS_H

#include "executor/cuda/device.h"
#include "graphopt/optimize.h"
#include "support/testing.h"

/* `width` is the channels of the first layer: 64 in the published ones. Without `weights` they are all zero.
 */
typedef struct {
    int batch, side, width;
    bool weights;
} NetworkSize;

const Model *resnet50(NetworkSize size);
const Model *unet(NetworkSize size);

extern const char *const precision_names[];

/* As `graphopt run --backend cuda` would. */
const Model *optimized_for_cuda(const Model *model, Precision precision, gopt_layout layout);

#endif
