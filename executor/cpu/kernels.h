/* The cpu back end's kernels. Their first operand and their results are float32, and no tensor is empty. */
#ifndef EXECUTOR_CPU_KERNELS_H
#define EXECUTOR_CPU_KERNELS_H

#include "executor/cpu/dnn.h"

/* GOPT_UNSUPPORTED, which needs no message, leaves the call to the reference kernel. */
#define DECLINED GOPT_UNSUPPORTED

typedef Status CpuKernel(Dnn *dnn, Call *call);

CpuKernel cpu_conv, cpu_conv_transpose, cpu_conv_filter_grad, cpu_pool; /* convolution.c */
CpuKernel cpu_mat_mul, cpu_gemm;                                        /* linear.c */
CpuKernel cpu_unary, cpu_binary, cpu_clip, cpu_bias_add;                /* pointwise.c */
CpuKernel cpu_transpose, cpu_concat, cpu_pad;                           /* movement.c */
CpuKernel cpu_reduce, cpu_global_pool;                                  /* reduction.c */
CpuKernel cpu_batch_norm, cpu_layer_norm, cpu_softmax;                  /* normalization.c */

/* y = a op b, for the ops of cpu_binary(). The operands broadcast to `y`, and may be `y`. */
void combine_floats(Op op, const Tensor *a, const Tensor *b, Tensor *y);

/* A vector as a tensor that broadcasts along the channels of the node's `image`. */
Tensor per_channel(const Node *node, const Type *image, const void *vector);

#endif
