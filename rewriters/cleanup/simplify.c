/* The table of simplifications. Each removes a node or an operand, or makes a computed operand a constant. */
#include "rewriters/cleanup/simplify.h"

#include <math.h>

#define VIEW "Reshape|Flatten|Squeeze|Unsqueeze"
#define SLICE "Slice|Crop|StridedSlice"
#define CLAMP "Relu|Relu6|Clip"

static const Rule rules[] = {
    {"neutral operands", "Add|Sub|Mul|Div|Pow|And|Or(x, $c)", drop_neutral_operand},
    {"double negations", "{Neg(Neg(x)) / Not(Not(x)) / BitNot(BitNot(x))}", drop_all_but_x},
    {"repeated ops", "Abs|Sign|Floor|Ceil|Round(x=Abs|Sign|Floor|Ceil|Round(_))", drop_repeated_op},
    {"needless casts", "Cast|CastLike(x, ...)", drop_needless_cast},
    {"cast chains", "Cast(between=Cast(x))", join_casts},
    {"clamp chains", CLAMP "(inner=" CLAMP "(x, ...), ...)", join_clamps},
    {"idle dropouts", "Dropout(x, ...)", drop_idle_dropout},
    {"known choices", "Where|Select($condition, a, b)", take_known_side},

    {"tensordots", "Reshape(product=MatMul(rows=Reshape|Flatten(x, _), w), _)", join_tensordot},
    {"idle reshapes", VIEW "({" VIEW "(x, ...) / x}, ...)", drop_idle_reshape},
    {"reshape chains", VIEW "(inner=" VIEW "(x, ...), ...)", join_reshapes},
    {"computed shapes", "Reshape(x, shape)", fix_reshape_sizes},
    {"idle expands and tiles", "Expand|Tile(x, _)", drop_same_shape},
    {"idle reductions", "ReduceMean|ReduceProd|ReduceMax|ReduceMin(x, ...)", drop_same_shape},
    {"idle pads", "Pad(x, $pads, ...)", drop_empty_pad},
    {"idle transposes", "Transpose(x, ...)", drop_idle_transpose},
    {"idle slices", SLICE "(x, ...)", drop_whole_slice},
    {"slice chains", SLICE "(inner=" SLICE "(x, ...), ...)", join_slices},
    {"empty parts", "Concat(_, ...)", drop_empty_parts},
    {"lone operands", "{Concat(x, _) / Split(x, ...) / Max|Min|AddN|MeanN(x)}", drop_lone_operand},
    {"proven shape checks", "CheckShape(x)", drop_same_shape},
};

Status simplify(PassRun *run)
{
    return rules_run(run, rules, COUNT_OF(rules));
}

bool same_shape(const Type *a, const Type *b)
{
    for (int axis = 0; a->rank == b->rank && axis < a->rank; axis++)
        if (!dims_equal(a->dims[axis], b->dims[axis]))
            return false;
    return a->rank == b->rank && a->rank != RANK_UNKNOWN;
}

bool holds_only(const Value *value, double number)
{
    if (!value_is_fixed(value) || dtype_is_complex(value->fact.type.dtype))
        return false;
    bool is_float = dtype_is_float(value->fact.type.dtype);
    for (int64_t i = 0, count = tensor_count(value->fact.constant); i < count; i++) {
        double element = tensor_float(value->fact.constant, i);
        if (element != number || (is_float && !signbit(element) != !signbit(number)))
            return false;
    }
    return true;
}

bool match_may_drop(Rewriter *rewriter, const Match *match, const Value *kept)
{
    for (int i = 0; i < match->node_count; i++) {
        EACH (use, match->nodes[i]->operands) {
            const Value *value = (*use)->value;
            if (value && !match_has(match, value->producer) && !may_drop(rewriter, value, kept))
                return false;
        }
    }
    return true;
}

Verdict keep_only(Rewriter *rewriter, const Match *match, Value *value)
{
    return match_may_drop(rewriter, match, value) ? replace_root(rewriter, value) : NO_MATCH;
}
