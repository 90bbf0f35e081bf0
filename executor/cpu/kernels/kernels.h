/* The cpu back end's kernels. Their first operand and their results are float32, and no tensor is empty. */
#ifndef EXECUTOR_CPU_KERNELS_KERNELS_H
#define EXECUTOR_CPU_KERNELS_KERNELS_H

#include "executor/cpu/isa.h"
#include "executor/cpu/kernels/vector.h"
#include "graph/fused.h"

#define KERNEL(name) CpuKernel name PER_ISA(name)

/* convolution.c */
KERNEL(cpu_conv);

/* linear.c */
KERNEL(cpu_mat_mul);

/* pointwise.c */
KERNEL(cpu_unary);
KERNEL(cpu_binary);
KERNEL(cpu_clip);
KERNEL(cpu_bias_add);

/* movement.c */
KERNEL(cpu_transpose);
KERNEL(cpu_concat);
KERNEL(cpu_pad);

/* reduction.c */
KERNEL(cpu_reduce);
KERNEL(cpu_global_pool);

/* normalization.c */
KERNEL(cpu_batch_norm);
KERNEL(cpu_layer_norm);
KERNEL(cpu_softmax);

/* y = a op b, for the ops of cpu_binary(). The operands broadcast to `y`, and may be `y`. */
void combine_floats(Op op, const Tensor *a, const Tensor *b, Tensor *y) PER_ISA(combine_floats);

/* Applies a step of one operand in place, on the calling thread. */
void activate_floats(const Step *step, float *y, int64_t count) PER_ISA(activate_floats);

/* A vector as a tensor that broadcasts along the channels of the node's `image`. */
Tensor per_channel(const Node *node, const Type *image, const void *vector) PER_ISA(per_channel);

#endif
