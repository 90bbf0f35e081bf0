#include "rewriters/fusion/recognize.h"

#include "graph/edit.h"
#include "graph/shape.h"
#include "rewriters/cleanup/simplify.h"

bool has_op(const Rewriter *rewriter, Op op)
{
    return target_has_op(rewriter->run->target, rewriter->run->model, op);
}

bool is_wanted(const Rewriter *rewriter, Op op)
{
    return has_op(rewriter, op) || rewriter->run->target->respelled;
}

bool takes_layout(const Rewriter *rewriter, Op op, bool channels_last)
{
    Node placed = {.op = op, .device = rewriter->root->device};
    return target_layouts(rewriter->run->target, &placed) & (channels_last ? TAKES_NHWC : TAKES_NCHW);
}

const char *arithmetic_obstacle(const Match *match, const Value *x)
{
    const Type *type = &x->fact.type;
    if (type->dtype != DT_F32 && type->dtype != DT_F16)
        return "runtimes have the op for f32 and f16 only";
    if (!match_is_closed(match))
        return "a value inside it is needed elsewhere";
    for (int i = 0; i < match->node_count; i++) {
        EACH (use, match->nodes[i]->operands) {
            const Tensor *constant = (*use)->value ? (*use)->value->fact.constant : NULL;
            if (constant && constant->type.rank > 0 && constant->type.rank > type->rank)
                return "a constant may raise the rank";
        }
    }
    return NULL;
}

bool is_empty(const Value *value)
{
    for (int axis = 0; axis < value->fact.type.rank; axis++)
        if (value->fact.type.dims[axis] == 0)
            return true;
    return false;
}

bool has_same_sizes(const Type *a, const Type *b)
{
    int unproven = 0;
    for (int axis = 0; axis < a->rank && a->rank == b->rank; axis++)
        unproven += !dims_equal(a->dims[axis], b->dims[axis]) || a->dims[axis] == 0;
    return a->rank == b->rank && a->rank != RANK_UNKNOWN && unproven <= 1 && type_count(a) != 0;
}

unsigned axis_range(int begin, int end)
{
    return (1U << end) - (1U << begin);
}

unsigned reduced_axes(const Node *reduction)
{
    int rank = node_operand(reduction, 0)->fact.type.rank;
    if (reduction->op == OP_GLOBAL_POOL)
        return rank < 3 || !attr_is(reduction, "kind", "average")
                   ? 0
                   : axis_range(2, rank) >> node_is_channels_last(reduction);
    const Value *operand = node_operand(reduction, 1);
    Entries axes;
    if (rank < 1 || !operand || !fact_entries(&operand->fact, &axes) || !axes.known)
        return 0;
    unsigned set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1U << (axes.at[i] < 0 ? axes.at[i] + rank : axes.at[i]);
    return set;
}

Value *emit_filled(Rewriter *rewriter, Type type, double number)
{
    Tensor *tensor = tensor_new(rewriter->arena, type);
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        tensor_set_float(tensor, i, number);
    return emit_tensor(rewriter, tensor);
}

Value *emit_transposed(Rewriter *rewriter, Value *x, Perm perm)
{
    return EMIT(rewriter, OP_TRANSPOSE, x,
                emit_tensor(rewriter, tensor_of_perm(rewriter->arena, DT_I64, perm)));
}

Value *emit_reshaped(Rewriter *rewriter, Value *x, int rank, const int64_t *sizes)
{
    Node *node = BUILD(rewriter, OP_RESHAPE, x, literal_ints(rewriter->graph, rank, sizes));
    attr_set_int(node, "zero_copies", 1);
    return built(node);
}

Value *emit_reshaped_like(Rewriter *rewriter, Value *x, Value *like)
{
    Type type = like->fact.type;
    int unknown = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        unknown += type.dims[axis] < 1;
        type.dims[axis] = type.dims[axis] < 1 ? -1 : type.dims[axis];
    }
    if (unknown <= 1)
        return emit_reshaped(rewriter, x, type.rank, type.dims);
    /* ONNX has no other kind of Reshape before opset 14. */
    int opset = rewriter->run->model->opset;
    Node *node = BUILD(rewriter, OP_RESHAPE, x, EMIT(rewriter, OP_SHAPE, like));
    attr_set_int(node, "zero_copies", opset > 0 && opset < 14);
    return built(node);
}

Type type_along(const Type *type, unsigned axes)
{
    Type result = *type;
    for (int axis = 0; axis < type->rank; axis++)
        result.dims[axis] = axes >> axis & 1 ? type->dims[axis] : 1;
    return result;
}

static bool is_made_of(const Value *value, double number, int depth)
{
    if (value_is_fixed(value))
        return holds_only(value, number) && !inherit_controls(NULL, value);
    const Node *node = value->producer;
    if (!node || node->pinned || node->controls.count > 0 || depth-- == 0)
        return false;
    const Value *first = node_operand(node, 0), *second = node_operand(node, 1);
    switch (node->op) {
    case OP_ZEROS_LIKE: return number == 0;
    case OP_ONES_LIKE: return number == 1;
    case OP_FILL: return is_made_of(second, number, depth);
    case OP_EXPAND:
    case OP_RESHAPE:
    case OP_TRANSPOSE: return is_made_of(first, number, depth);
    case OP_ADD: return is_made_of(first, number, depth) && is_made_of(second, 0, depth);
    default: return false;
    }
}

bool is_uniform(const Value *value, double number)
{
    enum { FARTHEST = 4 };
    return is_made_of(value, number, FARTHEST);
}

Status recognize_pass(PassRun *run)
{
    if (is_wanted(&(Rewriter){run}, OP_LAYER_NORM)) {
        TRY(recognize_means(run));
        TRY(recognize_norms(run));
    }
    TRY(recognize_activations(run));
    TRY(recognize_images(run));
    return recognize_attention(run);
}
