/* The cpu back end's kernels. Their first operand and their results are float32, and no tensor is empty. */
#ifndef EXECUTOR_CPU_KERNELS_KERNELS_H
#define EXECUTOR_CPU_KERNELS_KERNELS_H

#include "executor/cpu/isa.h"
#include "executor/cpu/kernels/vector.h"
#include "executor/operands.h"
#include "graph/fused.h"
#include "graph/view.h"

#define KERNEL(name) CpuKernel name PER_ISA(name)

/* convolution.c */
KERNEL(cpu_conv);

/* attention.c */
KERNEL(cpu_attention);

/* linear.c */
KERNEL(cpu_mat_mul);

/* pointwise.c */
KERNEL(cpu_chain);
KERNEL(cpu_add_n);
KERNEL(cpu_clip);
KERNEL(cpu_bias_add);

/* movement.c */
KERNEL(cpu_transpose);
KERNEL(cpu_slice);
KERNEL(cpu_expand);
KERNEL(cpu_tile);
KERNEL(cpu_split);
KERNEL(cpu_concat);
KERNEL(cpu_depth_to_space);
KERNEL(cpu_space_to_depth);
KERNEL(cpu_pad);
KERNEL(cpu_gather);

/* reduction.c */
KERNEL(cpu_reduce);
KERNEL(cpu_global_pool);

/* normalization.c */
KERNEL(cpu_batch_norm);
KERNEL(cpu_group_norm);
KERNEL(cpu_layer_norm);

/* batch_statistics.c */
KERNEL(cpu_batch_norm_grad);
KERNEL(cpu_bias_add_grad);
/* For a BatchNorm in training. It also stores the new running statistics. */
Status measure_batch(Cpu *cpu, Call *call, float *means, float *variances) PER_ISA(measure_batch);

/* masks.c, which checks the types itself */
KERNEL(cpu_mask);
KERNEL(cpu_dropout);
KERNEL(cpu_fill);

/* pool.c */
KERNEL(cpu_pool);
KERNEL(cpu_pool_grad);

/* Each in the file of its name */
KERNEL(cpu_resize);
KERNEL(cpu_softmax);

/* The views have equal sizes, and do not overlap. */
void copy_floats(void *to, View to_view, const void *from, View from_view) PER_ISA(copy_floats);

/* On the calling thread. `y` may be `x`. */
void softmax_rows(float *y, const float *x, int64_t rows, int64_t size) PER_ISA(softmax_rows);

/* The operands broadcast to `y`, and may be `y`. */
void chain_floats(const Chain *chain, const Tensor *const *operands, Tensor *y) PER_ISA(chain_floats);

/* y = a op b, likewise, for a step of two operands. */
void combine_floats(Op op, const Tensor *a, const Tensor *b, Tensor *y) PER_ISA(combine_floats);

/* Applies a step of one operand in place, on the calling thread. */
void activate_floats(const Step *step, float *y, int64_t count) PER_ISA(activate_floats);

#endif
