/* Random numbers and dropout. */
#include "graph/edit.h"
#include "graph/names.h"
#include "rewriters/convert/expansions.h"

#define OTHER_NUMBERS "the other framework draws other numbers from the same seed"

/* An unseeded stream goes by its node's name, and must stay the same for the result to be verified. */
static void name_draw(Rewriter *rewriter, Node *draw)
{
    const char *name = arena_printf(rewriter->arena, "%s" DRAW_SUFFIX, node_label(rewriter->root));
    node_claim_name(draw, &rewriter->names, name);
}

static Verdict expand_training_dropout(Rewriter *rewriter, Value *x, Value *training)
{
    Node *root = rewriter->root;
    if (attr_int(root, "seed"))
        return decline(rewriter, OTHER_NUMBERS);
    Value *given = root_operand(rewriter, 1);
    Value *ratio = EMIT(rewriter, OP_MUL, emit_cast(rewriter, training, DT_F32),
                        given ? emit_cast(rewriter, given, DT_F32) : emit_scalar(rewriter, DT_F32, 0.5));
    Node *draw = BUILD(rewriter, OP_RANDOM_UNIFORM, emit_shape(rewriter, x));
    attr_set_string(draw, "to", dtype_name(DT_F32));
    name_draw(rewriter, draw);
    Value *mask = EMIT(rewriter, OP_GREATER_EQUAL, built(draw), ratio);
    Value *wide = emit_widened(rewriter, x);
    Value *y = FORMULA(rewriter, "Div(Mul(x, kept), Sub(1, share))", {"x", wide},
                       {"kept", emit_cast(rewriter, mask, dtype_of(wide))},
                       {"share", emit_cast(rewriter, ratio, dtype_of(wide))});
    return replace_results(rewriter, (Value *[]){emit_cast(rewriter, y, dtype_of(x)), mask});
}

Verdict expand_dropout(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *training = root_operand(rewriter, 2);
    if (training && fact_element(&training->fact, 0) != 0)
        return expand_training_dropout(rewriter, x, training);
    Value *mask = EMIT(rewriter, OP_FILL, emit_shape(rewriter, x), emit_scalar(rewriter, DT_BOOL, 1));
    return replace_results(rewriter, (Value *[]){EMIT(rewriter, OP_IDENTITY, x), mask});
}

static void shift_drawn(Rewriter *rewriter, double factor, double offset)
{
    Value *y = root_result(rewriter);
    Node *scaled = BUILD(rewriter, OP_MUL, NULL, emit_like(rewriter, y, factor));
    Node *shifted = BUILD(rewriter, OP_ADD, node_result(scaled, 0), emit_like(rewriter, y, offset));
    node_move_after(scaled, rewriter->root);
    node_move_after(shifted, scaled);
    value_replace(y, node_result(shifted, 0));
    node_set_operand(scaled, 0, y);
    name_draw(rewriter, rewriter->root);
    built(scaled);
    built(shifted);
}

Verdict expand_random(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Value *shape = node_operand(root, 0);
    if (attr_int(root, "seed") || attr_int(root, "seed2") || node_operand(root, 1))
        return decline(rewriter, OTHER_NUMBERS);
    if (root->op == OP_MULTINOMIAL || root_can_be_written(rewriter))
        return NO_MATCH;
    attr_set_string(root, "to", dtype_name(dtype_of(root_result(rewriter))));
    if (is_for_onnx(rewriter)) {
        node_set_operand(root, 0, EMIT(rewriter, OP_FILL, shape, emit_scalar(rewriter, DT_F32, 0)));
        attr_set_int(root, "like", 1);
        return NO_MATCH;
    }
    if (attr_int(root, "like"))
        node_set_operand(root, 0, emit_shape(rewriter, shape));
    bool is_uniform = root->op == OP_RANDOM_UNIFORM;
    double offset = attr_float(root, is_uniform ? "low" : "mean");
    shift_drawn(rewriter, is_uniform ? attr_float(root, "high") - offset : attr_float(root, "scale"), offset);
    attr_unset(root, "like");
    attr_unset(root, is_uniform ? "low" : "mean");
    attr_unset(root, is_uniform ? "high" : "scale");
    return NO_MATCH;
}
