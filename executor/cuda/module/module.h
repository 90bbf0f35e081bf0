/* The inside of the cuda module, which is all that calls the CUDA runtime, cuBLAS and cuDNN. */
#ifndef EXECUTOR_CUDA_MODULE_MODULE_H
#define EXECUTOR_CUDA_MODULE_MODULE_H

#include "executor/cuda/device.h"

#include <cudnn.h>

/* dnn.c. Plans are made for a handle's device or, with none at hand, for the properties of one. */
typedef struct {
    cudnnHandle_t handle;
    cudnnBackendDescriptor_t properties;
    struct Descriptor *descriptors; /* all that its plans are made of */
    struct DnnPlan *plans;
} Dnn;

Status dnn_check(cudnnStatus_t status, const char *what, Error *err);
Status dnn_find_engines(Dnn *dnn, const Convolution *convolution, int wanted, Engines *out, Error *err);
Status dnn_convolve(const Dnn *dnn, const struct DnnPlan *plan, const Addresses *data, Error *err);
void dnn_forget_plans(Dnn *dnn);

#endif
