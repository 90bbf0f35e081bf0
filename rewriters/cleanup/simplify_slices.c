/* Simplifications of slices. */
#include "graph/geometry.h"
#include "graph/shape.h"
#include "rewriters/cleanup/simplify.h"

static bool steps_forward(const Node *slice)
{
    const Value *operand = node_operand(slice, slice->op == OP_SLICE ? 4 : 3);
    Entries steps = {.known = true};
    if (operand && (!fact_entries(&operand->fact, &steps) || !steps.known))
        return false;
    for (int i = 0; i < steps.count; i++)
        if (steps.at[i] <= 0)
            return false;
    return true;
}

Verdict drop_whole_slice(Rewriter *rewriter, const Match *match)
{
    return steps_forward(match->root) ? drop_same_shape(rewriter, match) : NO_MATCH;
}

static bool is_whole(Span span, Dim size)
{
    return span.begin == 0 && span.step == 1 && dims_equal(span.size, size);
}

/* False unless the slice keeps its axes, and takes of each either all or known elements. */
static bool read_spans(Rewriter *rewriter, const Node *slice, Slicing *slicing)
{
    const Tensor *in[5] = {&(Tensor){node_operand(slice, 0)->fact.type}};
    for (int slot = 1; slot < slice->operands.count; slot++) {
        const Value *value = node_operand(slice, slot);
        if (value && !value_is_fixed(value))
            return false;
        in[slot] = value ? value->fact.constant : NULL;
    }
    if (!steps_forward(slice) || node_result(slice, 0)->fact.type.rank == RANK_UNKNOWN ||
        (slice->op == OP_STRIDED_SLICE &&
         (attr_int(slice, "new_axis_mask") || attr_int(slice, "shrink_axis_mask"))))
        return false;
    *slicing = slicing_of(rewriter->names.arena, slice, in);
    for (int axis = 0; axis < in[0]->type.rank; axis++) {
        Span span = slicing->spans[axis];
        if (!is_whole(span, in[0]->type.dims[axis]) &&
            !(dim_is_number(span.begin) && dim_is_number(span.size) && span.size > 0 &&
              dim_is_number(in[0]->type.dims[axis]) && in[0]->type.dims[axis] < INT32_MAX))
            return false;
    }
    return in[0]->type.rank > 0;
}

/* TensorFlow lists every axis, and ONNX those that are cut. */
static Value *emit_slice(Rewriter *rewriter, Value *x, const Span *spans)
{
    enum { STARTS, ENDS, AXES, STEPS, LISTS };
    bool is_tensorflow = rewriter->graph->model->format == FORMAT_TENSORFLOW, has_steps = false;
    int64_t entries[LISTS][MAX_RANK], whole_axes = 0;
    int count = 0;
    for (int axis = 0; axis < x->fact.type.rank; axis++) {
        Span span = spans[axis];
        bool whole = is_whole(span, x->fact.type.dims[axis]);
        if (whole && !is_tensorflow)
            continue;
        whole_axes |= (int64_t)whole << axis;
        has_steps |= span.step != 1;
        entries[STARTS][count] = span.begin;
        entries[ENDS][count] = whole ? 0 : span.begin + (span.size - 1) * span.step + 1;
        entries[AXES][count] = axis;
        entries[STEPS][count++] = span.step;
    }
    Value *lists[LISTS];
    for (int i = 0; i < LISTS; i++)
        lists[i] = emit_tensor(
            rewriter, tensor_int_vector(rewriter->arena, is_tensorflow ? DT_I32 : DT_I64, count, entries[i]));
    if (!is_tensorflow)
        return count == 0 ? x
                          : EMIT(rewriter, OP_SLICE, x, lists[STARTS], lists[ENDS], lists[AXES],
                                 has_steps ? lists[STEPS] : NULL);
    Node *slice = BUILD(rewriter, OP_STRIDED_SLICE, x, lists[STARTS], lists[ENDS], lists[STEPS]);
    attr_set_int(slice, "end_mask", whole_axes);
    return built(slice);
}

Verdict join_slices(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x");
    Slicing inner, outer;
    if (!read_spans(rewriter, matched_node(match, "inner"), &inner) ||
        !read_spans(rewriter, match->root, &outer) || dtype_size(x->fact.type.dtype) == 0 ||
        !match_may_drop(rewriter, match, x))
        return NO_MATCH;
    for (int axis = 0; axis < x->fact.type.rank; axis++) {
        Span first = inner.spans[axis], second = outer.spans[axis];
        if (!is_whole(second, outer.whole.dims[axis]))
            inner.spans[axis] =
                (Span){first.begin + second.begin * first.step, first.step * second.step, second.size};
    }
    return replace_root(rewriter, emit_slice(rewriter, x, inner.spans));
}
