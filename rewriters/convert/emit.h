/* What expansions are built from. Axes count from the front, and sizes that are computed are i64 vectors. */
#ifndef REWRITERS_CONVERT_EMIT_H
#define REWRITERS_CONVERT_EMIT_H

#include "graph/shapes/window.h"
#include "rewriters/fusion/fuse_rules.h"
#include "rewriters/fusion/recognize.h"

#define INT(rewriter, number) literal_int((rewriter)->graph, number)
#define INTS(rewriter, ...)                                                                                  \
    literal_ints((rewriter)->graph, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

/* emit_formula(), which knows these names and those of the root's operands and float attributes. Numbers have
 * the type of x, or without an x that of the first operand. */
#define FORMULA(rewriter, text, ...) emit_root_formula(rewriter, text, (struct Binding[]){__VA_ARGS__, {0}})
Value *emit_root_formula(Rewriter *rewriter, const char *text, const struct Binding *names);

static inline int rank_of(const Value *value)
{
    return value->fact.type.rank;
}

static inline DType dtype_of(const Value *value)
{
    return value->fact.type.dtype;
}

static inline Dim size_of(const Value *value, int axis)
{
    return value->fact.type.dims[axis];
}

static inline Value *root_operand(const Rewriter *rewriter, int slot)
{
    return node_operand(rewriter->root, slot);
}

static inline Value *root_result(const Rewriter *rewriter)
{
    return node_result(rewriter->root, 0);
}

static inline bool is_for_onnx(const Rewriter *rewriter)
{
    return rewriter->graph->model->format == FORMAT_ONNX;
}

/* Questions. The first three are false, -1 and 0 for what is absent or not known before a run. */
bool known_entries(const Value *value, Entries *entries);
int known_sole_axis(const Value *value, int rank);
unsigned known_axis_set(const Value *value, int rank);
bool result_is_read(const Node *node, int port);
bool root_can_be_written(const Rewriter *rewriter);
Inference *root_inference(const Rewriter *rewriter); /* to resolve its geometry with */

/* Edits of the root. */
void attr_unset(Node *node, const char *name);
void drop_results_from(Node *node, int port);                      /* nothing may read them */
Verdict root_edited(Rewriter *rewriter);                           /* infers its results again */
Verdict replace_results(Rewriter *rewriter, Value *const *values); /* NULL for one that is not read */
Verdict flip_layout(Rewriter *rewriter); /* of a root that is BY_LAYOUT, between transposes */

Value *emit_like(Rewriter *rewriter, const Value *like, double number); /* a scalar of that type */
Value *emit_cast(Rewriter *rewriter, Value *x, DType dtype);
Value *emit_widened(Rewriter *rewriter, Value *x); /* to f32 from a narrower float, as runtimes sum in that */
Value *emit_axes(Rewriter *rewriter, unsigned axes);
Value *emit_reduced(Rewriter *rewriter, Op op, Value *x, unsigned axes, bool keep_dims);

Value *emit_size(Rewriter *rewriter, Value *x, int axis); /* a vector of one */
Value *emit_sizes(Rewriter *rewriter, Value *x, int begin, int end);
Value *emit_shape(Rewriter *rewriter, Value *x);
Value *emit_product(Rewriter *rewriter, Value *x, int begin, int end); /* of those sizes; a vector of one */
Value *emit_entry(Rewriter *rewriter, Value *list, int index);         /* a vector of one */
Value *emit_single(Rewriter *rewriter, Value *x);                      /* its one element as a scalar */
Value *emit_count_to(Rewriter *rewriter, Value *limit);

/* Of integer vectors, or with `axis` of tensors. NULL parts are left out. */
#define JOIN(rewriter, ...)                                                                                  \
    emit_joined(rewriter, COUNT_OF(((Value *[]){__VA_ARGS__})), (Value *[]){__VA_ARGS__})
#define RESHAPE(rewriter, x, ...) EMIT(rewriter, OP_RESHAPE, x, JOIN(rewriter, __VA_ARGS__))
Value *emit_joined(Rewriter *rewriter, int count, Value *const *parts);
Value *emit_along_axis(Rewriter *rewriter, Op op, int count, Value *const *parts,
                       int axis);                                           /* Concat or Stack */
Node *emit_parts(Rewriter *rewriter, Op op, Value *x, int axis, int count); /* Split or Unstack */

Value *emit_unsqueezed(Rewriter *rewriter, Value *x, int axis);
Value *emit_squeezed(Rewriter *rewriter, Value *x, int axis);
Value *emit_along(Rewriter *rewriter, Value *vector, int axis,
                  int rank);                                       /* so that it broadcasts along that axis */
Value *emit_moved(Rewriter *rewriter, Value *x, int from, int to); /* one axis */
Value *emit_sliced(Rewriter *rewriter, Value *x, int axis, int64_t start, int64_t end, int64_t step);
Value *emit_gathered(Rewriter *rewriter, Value *x, Value *indices, int axis);

/* By axis; negative amounts crop. `value` may be NULL for zeros. */
Value *emit_padded(Rewriter *rewriter, Value *x, const int64_t *before, const int64_t *after, Value *value);

#endif
