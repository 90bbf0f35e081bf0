/* Gradients of the ops that move elements by indices. What was picked twice gets the sum. */
#include "rewriters/gradient/backward.h"

enum { SCATTERS_ADD = 16 }; /* the opset */

/* ScatterND would need smaller indices, but ONNX Runtime's threads race on repeated ones. It adds no halves.
 */
Value *added_at(Backward *b, Value *values, Value *positions, Value *count)
{
    if (b->dialect != DIALECT_ONNX)
        return APPLY(b, OP_SEGMENT_SUM, values, positions, count);
    b->least_opset = SCATTERS_ADD;
    DType dtype = values->fact.type.dtype == DT_F64 ? DT_F64 : DT_F32;
    Node *node = NODE(b, OP_SCATTER_ELEMENTS, filled(b, with_unit_axes(b, count, 1), dtype, 0),
                      flattened(b, positions), flattened(b, cast_to(b, values, dtype)), index_scalar(b, 0));
    attr_set_string(node, "reduction", "add");
    return built(node);
}

/* Numbers the elements of x from 1, so that 0 can stand for none. */
static Value *numbered(Backward *b, Value *x)
{
    return reshaped_like(b, APPLY(b, OP_ADD, counting(b, count_of(b, x)), index_scalar(b, 1)), x);
}

static Value *handed_back(Backward *b, Value *x, Value *origins)
{
    Value *sums = added_at(b, b->dy, origins, APPLY(b, OP_ADD, count_of(b, x), index_scalar(b, 1)));
    return reshaped_like(b, narrowed(b, sums, 0, 1, INT32_MAX), x);
}

/* For any op whose results are elements of x, or zeros. On their numbers, it tells where each came from. */
Status grad_picks(Backward *b)
{
    Node *node = again_on(b, b->node->op, numbered(b, b->x));
    if (node->op == OP_PAD && node_operand(node, 2))
        node_set_operand(node, 2, NULL);
    give(b, 0, handed_back(b, b->x, built(node)));
    return GOPT_OK;
}

Status grad_gather(Backward *b)
{
    Value *x = contents_of(b, b->x), *indices = operand_at(b, 1);
    if (b->dialect == DIALECT_ONNX || fact_element(&operand_at(b, 2)->fact, 0) != 0) {
        give(b, 0, handed_back(b, x, built(again_on(b, OP_GATHER, numbered(b, x)))));
        return GOPT_OK;
    }
    Value *rows = APPLY(b, OP_GATHER, shape_of(b, x), index_scalar(b, 0), index_scalar(b, 0));
    if (b->dialect == DIALECT_NATIVE) /* they may count from the end */
        indices = APPLY(b, OP_MOD, cast_to(b, indices, index_dtype(b)), rows);
    give(b, 0, APPLY(b, OP_SEGMENT_SUM, b->dy, indices, rows));
    return GOPT_OK;
}

Status grad_top_k(Backward *b)
{
    Value *indices = ensure_result(b, b->node, 1);
    if (b->dialect != DIALECT_TENSORFLOW) {
        give(b, 0, APPLY(b, OP_SCATTER_ELEMENTS, filled_like(b, b->x, 0), indices, b->dy, operand_at(b, 1)));
        return GOPT_OK;
    }
    TRY(need_rank(b, b->x));
    Node *origins = NODE(b, OP_GATHER, numbered(b, b->x), indices, index_scalar(b, rank_of(b->x) - 1));
    attr_set_int(origins, "batch_dims", rank_of(b->x) - 1);
    give(b, 0, handed_back(b, b->x, built(origins)));
    return GOPT_OK;
}

Status grad_scatter(Backward *b)
{
    const Node *node = b->node;
    bool into_zeros = node->op == OP_SCATTER_INTO_ZEROS;
    bool replaces = !into_zeros && attr_is(node, "reduction", "none");
    bool subtracts = !into_zeros && attr_is(node, "reduction", "sub");
    if (!into_zeros && !replaces && !subtracts && !attr_is(node, "reduction", "add"))
        return refuse(b, "graphopt knows one only for a scatter that replaces, adds or subtracts");
    Value *indices = operand_at(b, 1), *axis = operand_at(b, 3);
    Value *taken = APPLY(b, axis ? OP_GATHER_ELEMENTS : OP_GATHER_ND, b->dy, indices, axis);
    give(b, 2, subtracts ? APPLY(b, OP_NEG, taken) : taken);
    give(b, 0,
         replaces ? APPLY(b, node->op, b->dy, indices, filled_like(b, operand_at(b, 2), 0), axis) : b->dy);
    return GOPT_OK;
}

/* A row of zeros goes first, for the rows that a negative segment drops. */
Status grad_segment_sum(Backward *b)
{
    TRY(need_rank(b, b->dy));
    int64_t pads[2 * MAX_RANK] = {1};
    Value *rows = APPLY(b, OP_PAD, b->dy, index_vector(b, 2 * rank_of(b->dy), pads));
    Value *segments = cast_to(b, operand_at(b, 1), index_dtype(b));
    Value *shifted = APPLY(b, OP_MAX, APPLY(b, OP_ADD, segments, index_scalar(b, 1)), index_scalar(b, 0));
    give(b, 0, APPLY(b, OP_GATHER, rows, shifted, index_scalar(b, 0)));
    return GOPT_OK;
}
