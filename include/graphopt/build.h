/* Building a model node by node. docs/building.md shows how.
 *
 * The calls that add to a builder nest, since they return values and no status. After the first failure they
 * do nothing and give NULL, and gopt_builder_finish() reports it. Values are lent until the builder is freed.
 * Types, literals and clauses are written as in docs/text-form.md. */
#ifndef GRAPHOPT_BUILD_H
#define GRAPHOPT_BUILD_H

#include "graphopt/node.h"

typedef struct gopt_builder gopt_builder;

typedef struct gopt_builder_options {
    size_t size;
    uint64_t seed;    /* a parameter's first value follows from this and its full name alone */
    const char *name; /* of the model, in messages */
    int opset;        /* if it is saved as ONNX; 0 leaves that to the writer */
} gopt_builder_options;

GOPT_API gopt_status gopt_builder_new(gopt_builder **out, const gopt_builder_options *options,
                                      gopt_error *err);
GOPT_API void gopt_builder_free(gopt_builder *builder);

/* The model as it stands. It may outlive the builder, and the builder may go on. */
GOPT_API gopt_status gopt_builder_finish(gopt_model **out, gopt_builder *builder, gopt_error *err);

/* Until the scope is left, the names of nodes, constants and parameters start with "NAME/". Scopes nest. */
GOPT_API void gopt_builder_enter(gopt_builder *builder, const char *name);
GOPT_API void gopt_builder_leave(gopt_builder *builder);

/* These names are the model's interface, and take no scope. A type is like "f32[N,3,32,32]". */
GOPT_API gopt_value *gopt_builder_input(gopt_builder *builder, const char *name, const char *type);
GOPT_API void gopt_builder_output(gopt_builder *builder, const char *name, gopt_value *value);

/* A nameless constant, such as "1", "[0,2,3,1]" or "f32[2]{0.5, 2}". */
GOPT_API gopt_value *gopt_builder_literal(gopt_builder *builder, const char *text);
/* `data` is dense and row-major, and is copied. */
GOPT_API gopt_value *gopt_builder_constant(gopt_builder *builder, const char *name, const char *type,
                                           const void *data, size_t bytes);

typedef enum gopt_initializer {
    GOPT_INIT_CONSTANT = 0, /* every element is `scale` */
    GOPT_INIT_UNIFORM = 1,  /* between -scale and scale */
    GOPT_INIT_GLOROT = 2,   /* likewise, times sqrt(6 / (fan in + fan out)); channels on axes 0 and 1 */
    GOPT_INIT_TRUNCATED_NORMAL = 3 /* with the deviation `scale`, and drawn again beyond twice that */
} gopt_initializer;

/* An f32 constant of one axis or more, which training changes. Asking for a full name again gives the same
 * one. */
GOPT_API gopt_value *gopt_builder_parameter(gopt_builder *builder, const char *name, const int64_t *sizes,
                                            size_t rank, gopt_initializer initializer, double scale);

/* Any op of docs/ops.md. An absent operand is NULL. `clauses` may be NULL, or hold attributes, "@name", a
 * device, control edges and bodies. */
GOPT_API void gopt_builder_node(gopt_builder *builder, const char *op, const char *clauses,
                                gopt_value *const *operands, size_t operand_count, gopt_value **results,
                                size_t result_count);
/* The same for a node with one result. */
GOPT_API gopt_value *gopt_builder_op(gopt_builder *builder, const char *op, const char *clauses,
                                     gopt_value *const *operands, size_t operand_count);

#ifndef __cplusplus
/* GOPT_OP(builder, "Conv", "strides=[2,2]", x, w). C leaves open the order in which the operands are made. */
#define GOPT_OP(builder, op, clauses, ...)                                                                   \
    gopt_builder_op(builder, op, clauses, (gopt_value *[]){__VA_ARGS__},                                     \
                    sizeof((gopt_value *[]){__VA_ARGS__}) / sizeof(gopt_value *))
#endif

#endif
