/* What the planners of the ops are made of. */
#ifndef EXECUTOR_CUDA_PLANNER_PLANNER_H
#define EXECUTOR_CUDA_PLANNER_PLANNER_H

#include "executor/cuda/planner/program.h"
#include "executor/operands.h"
#include "graph/fused.h"

/* A planner may go on after either of the last two is set; its program is then thrown away. */
typedef struct {
    const Call *call;
    const Node *node;
    const PlanOptions *options;
    Program *program;
    Arena *arena;
    bool declined;
    Status status;
} Planner;

/* A dense tensor on the device. */
typedef struct {
    Place place; /* NOWHERE for an absent operand */
    Element element;
    Type type; /* only its shape counts */
} Array;

/* commands.c */
Array operand_array(const Planner *planner, int slot);
Array result_array(const Planner *planner, int port);
Array temporary_array(Planner *planner, Element element, Type type);
Array reshaped(Array array, Type type);
int32_t narrow(Planner *planner, int64_t number);   /* declines if it is too large */
Work kernel_work(KernelKind kind, int64_t threads); /* of one phase, and otherwise zero */
Command *add_command(Planner *planner, const Work *work, Array to, Array first, Array second);

static inline bool is_present(Array array)
{
    return array.place.kind != NOWHERE;
}

void add_copy(Planner *planner, Array to, View to_view, Array from, View from_view);

/* Gives `to` if that is present, and otherwise a temporary. An axis without taps stays as it is. */
typedef struct {
    Taps *taps[MAX_RANK];
    int64_t sizes[MAX_RANK];
    float fill;
} Resampling;

Taps *new_taps(Planner *planner, Resampling *resampling, int axis, int64_t size);
Array add_resampling(Planner *planner, Array to, Array from, const Resampling *resampling);

/* Folds the axes on which `to` has size 1 and `from` has not. `centers` is absent, or shaped like `to`. */
void add_fold(Planner *planner, FoldOp op, bool mean, Array to, Array from, Array centers);

/* Pointwise arithmetic. Start with `Formula formula = {planner}`. Each function gives the number of a value.
 */
typedef struct {
    Planner *planner;
    int read_count, step_count;
    Array reads[MAX_READS];
    MapStep steps[MAX_MAP_STEPS];
} Formula;

int formula_add(Formula *formula, MapStep step);
int formula_read(Formula *formula, Array array); /* which broadcasts to the result */
int formula_constant(Formula *formula, double value);
int formula_apply(Formula *formula, StepKind kind, int a, int b);
int formula_with(Formula *formula, int value, StepKind kind, Array operand); /* `value` if that is absent */
void add_formula(const Formula *formula, Array to);                          /* writes its last value */

/* pointwise.c */
int formula_step(Formula *formula, const Step *step, int a, int b);
Array along_channels(Planner *planner, Array vector, const Type *image);

/* Writes the node's result from `product`, which may be that result. `bias` broadcasts, or is absent. */
void add_epilogue(Planner *planner, Array product, Array bias);

typedef void OpPlanner(Planner *planner);

OpPlanner plan_step, plan_chain, plan_clip, plan_add_n, plan_bias_add;              /* pointwise.c */
OpPlanner plan_view, plan_space_to_depth, plan_split, plan_concat, plan_slice_grad; /* movement.c */
OpPlanner plan_pad, plan_gather, plan_resize, plan_pool;                            /* sampling.c */
OpPlanner plan_reduce, plan_global_pool, plan_bias_add_grad, plan_softmax, plan_batch_norm, plan_layer_norm,
    plan_group_norm;        /* statistics.c */
OpPlanner plan_product;     /* product.c */
OpPlanner plan_convolution; /* convolution.c */

#endif
