/* Activations and normalizations that the target lacks, in the spellings that ONNX Runtime fuses. */
#include "rewriters/fusion/spell.h"

#include "rewriters/fusion/recognize.h"

#define ERF_GELU "Mul(Mul(x, Add(Erf(Div(x, " ROOT2 ")), 1)), 0.5)"
#define TANH_GELU                                                                                            \
    "Mul(Mul(x, 0.5), Add(Tanh(Mul(Mul(x, " ROOT_2_OVER_PI "), Add(Mul(Mul(x, 0.044715), x), 1))), 1))"
#define ROOT_MEAN_SQUARE(of) "Sqrt(Add(ReduceMean(Pow(" of ", 2), axes), epsilon))"

static const char *activation_formula(const Node *node, DType dtype)
{
    switch (node->op) {
    case OP_GELU: return attr_int(node, "approximate") ? TANH_GELU : ERF_GELU;
    case OP_SWISH:
        return attr_float(node, "alpha") == 1 ? "Mul(x, Sigmoid(x))" : "Mul(x, Sigmoid(Mul(x, alpha)))";
    case OP_MISH: return dtype == DT_F32 ? MISH_BY_EXP : "Mul(x, Tanh(Softplus(x)))";
    default: return "Mul(x, HardSigmoid(x))";
    }
}

/* One that the file itself had stays. */
static bool needs_spelling(const Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    return !has_op(rewriter, root->op) && !root->record && root->results.count == 1 &&
           dtype_is_float(node_operand(root, 0)->fact.type.dtype);
}

static void bind(Match *names, const char *name, Value *value)
{
    names->names[names->name_count++] = (struct Binding){name, value};
}

static Verdict spell_activation(Rewriter *rewriter, const Match *match)
{
    const Node *root = match->root;
    if (!needs_spelling(rewriter))
        return NO_MATCH;
    Match names = *match;
    DType dtype = matched(match, "x")->fact.type.dtype;
    if (root->op == OP_SWISH)
        bind(&names, "alpha", emit_scalar(rewriter, dtype, attr_float(root, "alpha")));
    return replace_root(rewriter, emit_formula(rewriter, activation_formula(root, dtype), &names));
}

static Value *emit_affine(Rewriter *rewriter, Value *x, Value *scale, Value *bias)
{
    if (!is_uniform(scale, 1))
        x = EMIT(rewriter, OP_MUL, x, scale);
    if (bias && !is_uniform(bias, 0))
        x = EMIT(rewriter, OP_ADD, x, bias);
    return x;
}

static Verdict spell_layer_norm(Rewriter *rewriter, const Match *match)
{
    const Node *root = match->root;
    Value *x = matched(match, "x"), *scale = matched(match, "scale");
    const Type *type = &x->fact.type;
    if (!needs_spelling(rewriter) || scale->fact.type.dtype != type->dtype)
        return NO_MATCH;
    int64_t axis = tensor_int(matched_tensor(match, "axis"), 0), axes[MAX_RANK];
    if (type->rank == RANK_UNKNOWN)
        return decline(rewriter, "the rank is unknown");
    int count = (int)(axis < 0 ? -axis : type->rank - axis);
    for (int i = 0; i < count; i++)
        axes[i] = i - count;
    Match names = *match;
    bind(&names, "axes", literal_ints(rewriter->graph, count, axes));
    bind(&names, "epsilon", emit_scalar(rewriter, type->dtype, attr_float(root, "epsilon")));
    const char *formula = root->op == OP_RMS_NORM
                              ? "Div(x, " ROOT_MEAN_SQUARE("x") ")"
                              : "Div(d=Sub(x, ReduceMean(x, axes)), " ROOT_MEAN_SQUARE("d") ")";
    Value *y = emit_formula(rewriter, formula, &names);
    return replace_root(rewriter, emit_affine(rewriter, y, scale, node_operand(root, 3)));
}

/* A vector, made to broadcast along the channels of an image of that rank. */
static Value *emit_by_channel(Rewriter *rewriter, Value *vector, int rank)
{
    Type type = type_ranked(vector->fact.type.dtype, rank - 1);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = axis ? 1 : vector->fact.type.dims[0];
    if (!value_is_fixed(vector))
        return emit_reshaped(rewriter, vector, type.rank, type.dims);
    return emit_tensor(rewriter, tensor_view(rewriter->arena, type, vector->fact.constant->data));
}

static Verdict spell_group_norm(Rewriter *rewriter, const Match *match)
{
    const Node *root = match->root;
    Value *x = matched(match, "x"), *scale = matched(match, "scale"), *bias = matched(match, "bias");
    const Type *type = &x->fact.type;
    if (!needs_spelling(rewriter))
        return NO_MATCH;
    if (node_is_channels_last(root) || type->rank < 3 || type->dims[1] < 1 ||
        type_count(&scale->fact.type) != type->dims[1] || type_count(&bias->fact.type) != type->dims[1])
        return decline(rewriter, "it needs the channels first, and a scale and a bias for each");

    int64_t groups = attr_int(root, "groups"), sample = dim_product(NULL, type->dims + 1, type->rank - 1);
    Value *grouped = emit_reshaped(rewriter, x, 3, (int64_t[]){0, groups, sample > 0 ? sample / groups : -1});
    Type vector = TYPE_OF(type->dtype, groups);
    Node *norm = BUILD(rewriter, OP_INSTANCE_NORM, grouped, emit_filled(rewriter, vector, 1),
                       emit_filled(rewriter, vector, 0));
    attr_set_float(norm, "epsilon", attr_float(root, "epsilon"));
    Value *y = emit_reshaped_like(rewriter, built(norm), x);
    scale = emit_by_channel(rewriter, scale, type->rank);
    bias = emit_by_channel(rewriter, bias, type->rank);
    return replace_root(rewriter, emit_affine(rewriter, y, scale, bias));
}

static const Rule rules[] = {
    {"activations spelled", "Gelu|Swish|Mish|HardSwish(x)", spell_activation},
    {"layer norms spelled", "LayerNorm|RMSNorm(x, $axis, scale, ...)", spell_layer_norm},
    {"group norms spelled", "GroupNorm(x, scale, bias)", spell_group_norm},
};

Status spell_pass(PassRun *run)
{
    if (!run->target->respelled)
        return GOPT_OK;
    TRY(rules_run(run, rules, COUNT_OF(rules)));
    return spell_images(run);
}
