/* Gradient rules, and what they build with.
 *
 * A rule gets the gradients of a node's results and gives those of its operands. A gradient that it does not
 * take, or is asked for and does not give, refuses the node: nothing turns into zeros by omission. */
#ifndef REWRITERS_GRADIENT_BACKWARD_H
#define REWRITERS_GRADIENT_BACKWARD_H

#include "graph/shapes/window.h"
#include "rewriters/rules/rules.h"

/* The ops that a rule may use: all that graphopt runs, or those of one format. */
typedef enum { DIALECT_NATIVE, DIALECT_ONNX, DIALECT_TENSORFLOW } Dialect;

typedef struct {
    Rewriter rewriter;
    Arena *scratch;
    Dialect dialect;
    int least_opset;

    Node *node;
    Value *x, *y, *dy; /* its first operand, its first result, and that one's gradient */
    Value **results;   /* the gradients that have not been taken */
    int result_count;
    struct OperandGradient {
        bool wanted, given;
        Value *gradient;
    } * operands;
} Backward;

typedef Status GradientRule(Backward *b);

#define OP(id, name, signature, attributes, flags, shape, axes, cost, kernel, gradient) GradientRule gradient;
#include "graph/ops.def"

/* backward.c */
Value *take(Backward *b, int port); /* NULL if it is zero */
bool wants(const Backward *b, int slot);
void give(Backward *b, int slot, Value *gradient); /* NULL for zeros; it is cast to the operand's type */
Status refuse(const Backward *b, const char *reason);
Status need_rank(const Backward *b, const Value *value);

#define NODE(b, op, ...) BUILD(&(b)->rewriter, op, __VA_ARGS__)
#define APPLY(b, op, ...) EMIT(&(b)->rewriter, op, __VA_ARGS__)
/* With those attributes of the forward node that the op has too. */
#define NODE_ALIKE(b, op, ...) with_attributes(NODE(b, op, __VA_ARGS__), (b)->node)
#define APPLY_ALIKE(b, op, ...) built(NODE_ALIKE(b, op, __VA_ARGS__))

Node *with_attributes(Node *node, const Node *from);
Node *again_on(Backward *b, Op op, Value *first); /* the forward node's attributes and other operands */
Value *ensure_result(Backward *b, Node *node, int port);

/* A formula in the manner of a pattern, on named values. Numbers have the type of the first. */
#define FORMULA(b, text, ...)                                                                                \
    formula(b, text, (struct Binding[]){__VA_ARGS__},                                                        \
            (int)(sizeof((struct Binding[]){__VA_ARGS__}) / sizeof(struct Binding)))
Value *formula(Backward *b, const char *text, const struct Binding *names, int count);

Value *number_like(Backward *b, const Value *like, double number);
Value *scaled(Backward *b, Value *value, double factor);
Value *cast_to(Backward *b, Value *value, DType dtype);
Value *contents_of(Backward *b, Value *value); /* of a variable; any other value itself */

static inline Value *operand_at(const Backward *b, int slot)
{
    return node_operand(b->node, slot);
}

static inline int rank_of(const Value *value)
{
    return value->fact.type.rank;
}

static inline Dim dim_of(const Value *value, int axis)
{
    return value->fact.type.dims[axis];
}

/* sizes.c. What is known becomes a literal, and the rest is computed at run time. */
typedef unsigned AxisSet; /* a bit for each */

static inline AxisSet axes_from(int first, int end)
{
    return (1U << end) - (1U << first);
}

DType index_dtype(const Backward *b);
Value *index_scalar(Backward *b, int64_t number);
Value *index_vector(Backward *b, int count, const int64_t *numbers);
Value *axis_list(Backward *b, AxisSet axes);
bool known_axis(const Value *axis, int rank, int *known); /* counted from the front */
Value *shape_of(Backward *b, Value *value);
Value *size_along(Backward *b, Value *value, int axis); /* a vector of one */
Value *count_of(Backward *b, Value *value);             /* a scalar */
Value *joined(Backward *b, int count, Value *const *vectors);
Value *counting(Backward *b, Value *count); /* 0, 1, ... */

/* The shape of `value`, with `count` sizes in place of those from `first` up to `end`. */
Value *shape_with(Backward *b, Value *value, int first, int end, int count, Value *const *sizes);

Value *reshaped_to(Backward *b, Value *value, Value *shape);
Value *reshaped_like(Backward *b, Value *value, Value *like);
Value *flattened(Backward *b, Value *value);
Value *with_unit_axes(Backward *b, Value *value, AxisSet axes);
Value *along_axis(Backward *b, Value *vector, int axis, int rank); /* so that it broadcasts there */
Value *permuted(Backward *b, Value *value, Perm perm);
Value *swapped(Backward *b, Value *value, int axis, int other);
Value *narrowed(Backward *b, Value *value, int axis, int64_t start, int64_t end);
Value *filled(Backward *b, Value *shape, DType dtype, double number);
Value *filled_like(Backward *b, Value *like, double number);

/* reduction.c */
Value *reduced(Backward *b, Op op, Value *value, AxisSet axes, bool keep_dims);
Value *summed_up(Backward *b, Value *value); /* to a scalar */
/* Undoes a broadcast of `operand`. */
Value *summed_to(Backward *b, Value *gradient, Value *operand);

/* convolution.c */
Window forward_window(Backward *b);
Status need_geometry(const Backward *b, const Window *window); /* all of it but the sizes of the images */
Value *channel_sums(Backward *b, Value *image);
/* What a window that slides over `image` with these weights hands back to it. */
Value *spread_back(Backward *b, const Window *window, Value *dy, Value *filter, Value *image);
/* A node with the window's geometry as explicit attributes. */
Node *with_window(Node *node, const Window *window);

/* indexing.c. A vector of `count` sums: each element of `values` is added at its position. */
Value *added_at(Backward *b, Value *values, Value *positions, Value *count);

#endif
