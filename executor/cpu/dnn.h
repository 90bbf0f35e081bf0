/* oneDNN behind plain data. Nothing but dnn.c knows its interface. */
#ifndef EXECUTOR_CPU_DNN_H
#define EXECUTOR_CPU_DNN_H

#include "executor/kernel.h"
#include "graph/shapes/window.h"

typedef struct Dnn Dnn;

typedef enum {
    DNN_CONV,
    DNN_CONV_INPUT_GRAD,  /* makes the source from the destination */
    DNN_CONV_FILTER_GRAD, /* makes the weights */
    DNN_MAX_POOL,         /* the pools come last */
    DNN_AVG_POOL,
    DNN_AVG_POOL_WITH_PADDING
} DnnKind;

/* A tensor's part in the forward op. */
typedef enum { DNN_SOURCE, DNN_WEIGHTS, DNN_BIAS, DNN_DESTINATION, DNN_ROLES } DnnRole;

/* Floats, with the axes in oneDNN's order: [batch, channels, spatial...] for an image, and
 * [groups?, outputs, inputs, spatial...] for a filter. */
typedef struct {
    int64_t rank; /* 0 if absent */
    int64_t sizes[MAX_RANK], strides[MAX_RANK];
    int64_t may_reorder; /* the primitive may work on a copy in a layout of its choice */
} DnnTensor;

/* Every field is an int64_t, so that problems compare as bytes. */
typedef struct {
    int64_t kind;
    DnnTensor tensors[DNN_ROLES];
    WindowAxis axis[MAX_SPATIAL];
    int64_t constant_weights;
    int64_t bf16; /* it works on bfloat16 copies of the source and the weights */
} DnnProblem;

Dnn *dnn_new(Arena *arena);

/* Keeps the primitive and the packed weights in the call's memo. GOPT_UNSUPPORTED if oneDNN has none. */
Status dnn_run(Dnn *dnn, Call *call, const DnnProblem *problem, void *const data[DNN_ROLES]);

#endif
