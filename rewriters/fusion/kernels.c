/* Every rule here makes one node of two, so they end. */
#include "rewriters/fusion/kernels.h"

#include "graph/fused.h"
#include "graph/shapes/layers.h"
#include "rewriters/rules/rules.h"

#include <string.h>

#define PRODUCT "product=Conv|ConvTranspose|MatMul|Gemm|FusedConv|FusedConvTranspose|FusedMatMul(...)"
#define UNARY                                                                                                \
    "Relu|Relu6|Clip|Sigmoid|Tanh|HardSwish|HardSigmoid|LeakyRelu|Swish|Gelu|Abs|Neg|Square|Sqrt|Rsqrt|"     \
    "Reciprocal|Exp|Erf|Erfc|Elu"
#define GRADIENTS "ReluGrad|Relu6Grad|LeakyReluGrad|EluGrad|TanhGrad|SigmoidGrad"
#define STEPS UNARY "|Add|Sub|Mul|Div|SquaredDifference|Max|Min|PRelu|Chain|" GRADIENTS

/* The operand counts too: the Abs of a complex number is a float. */
static bool is_float32(const Node *node)
{
    DType operand = node_operand(node, 0)->fact.type.dtype;
    return node_result(node, 0)->fact.type.dtype == DT_F32 && operand == DT_F32;
}

/* Neither is broadcast against the other, as far as one can tell before a run. */
static bool look_alike(const Type *a, const Type *b)
{
    for (int axis = 0; axis < a->rank && a->rank == b->rank; axis++)
        if (a->dims[axis] != b->dims[axis] && (a->dims[axis] == 1 || b->dims[axis] == 1))
            return false;
    return a->rank == b->rank && a->rank != RANK_UNKNOWN;
}

/* The axis of a product's result that its bias lies along. */
static int bias_axis(const Node *product)
{
    int rank = node_result(product, 0)->fact.type.rank;
    return op_is(product->op, CONVOLVES) ? channel_axis_of(product, rank) : rank - 1;
}

static bool broadcasts_as_bias(const Node *product, const Type *type)
{
    const Type *y = &node_result(product, 0)->fact.type;
    int axis = bias_axis(product), own = axis - (y->rank - type->rank);
    return type->rank != RANK_UNKNOWN && type->rank <= y->rank && own >= 0 &&
           dims_equal(type->dims[own], y->dims[axis]) && type_count(type) == y->dims[axis];
}

static Value *as_vector(Rewriter *rewriter, Value *bias)
{
    if (!bias || bias->fact.type.rank == 1)
        return bias;
    int64_t count = type_count(&bias->fact.type);
    if (!bias->fact.constant)
        return EMIT(rewriter, OP_RESHAPE, bias, literal_ints(rewriter->graph, 1, &count));
    return emit_tensor(rewriter,
                       tensor_view(rewriter->arena, TYPE_OF(DT_F32, count), bias->fact.constant->data));
}

/* Why the matched product cannot take the root into itself, or NULL. */
static const char *obstacle(const Match *match)
{
    const Node *product = matched_node(match, "product");
    const Value *addend = node_operand(product, BIAS_SLOT);
    if (!is_float32(product) || node_result(product, 0)->fact.type.rank < 2)
        return "the product is no float32 tensor of two or more axes";
    if (!match_is_closed(match) || node_result(product, 0)->uses->next)
        return "the product is needed elsewhere";
    if (!op_is(product->op, CONVOLVES) && node_operand(product, 1)->fact.type.rank < 2)
        return "the product's second operand is no matrix";
    if (product->op == OP_GEMM &&
        (attr_float(product, "alpha") != 1 ||
         (addend && (attr_float(product, "beta") != 1 || !broadcasts_as_bias(product, &addend->fact.type)))))
        return "the Gemm does more than add a bias";
    return NULL;
}

/* A fused copy of the product, with `value` in one more slot unless that is NULL. */
static Node *build_fused(Rewriter *rewriter, const Node *product, int slot, Value *value)
{
    Value *operands[5] = {NULL};
    EACH (use, product->operands)
        operands[(*use)->slot] = (*use)->value;
    if (value)
        operands[slot] = value;
    if (slot == BIAS_SLOT || product->op == OP_GEMM)
        operands[BIAS_SLOT] = as_vector(rewriter, operands[BIAS_SLOT]);
    Node *fused = build_node(rewriter, fused_op(product->op), COUNT_OF(operands), operands);
    EACH (attr, product->attrs)
        if (product->op != OP_GEMM || strncmp(attr->name, "transpose", strlen("transpose")) == 0)
            attr_set(fused, *attr);
    fused->reordered = product->reordered;
    return fused;
}

static bool has_residual(const Node *product)
{
    return node_operand(product, epilogue_of(product).residual_slot);
}

static bool has_activation(const Node *product)
{
    return epilogue_of(product).activation.op != OP_IDENTITY;
}

static Verdict fuse_bias(Rewriter *rewriter, const Match *match)
{
    const Node *product = matched_node(match, "product"), *root = match->root;
    Value *bias = matched(match, "bias");
    const Type *y = &node_result(product, 0)->fact.type;
    if (y->rank < 2 || node_operand(product, BIAS_SLOT) || has_residual(product) || has_activation(product))
        return NO_MATCH;
    int axis = bias_axis(product);
    if (root->op == OP_BIAS_ADD ? channel_axis_of(root, y->rank) != axis || bias->fact.type.rank != 1 ||
                                      !dims_equal(bias->fact.type.dims[0], y->dims[axis])
                                : !broadcasts_as_bias(product, &bias->fact.type))
        return NO_MATCH;
    if (obstacle(match))
        return decline(rewriter, obstacle(match));
    return replace_root(rewriter, built(build_fused(rewriter, product, BIAS_SLOT, bias)));
}

static Verdict fuse_residual(Rewriter *rewriter, const Match *match)
{
    const Node *product = matched_node(match, "product");
    Value *residual = matched(match, "residual");
    if (has_residual(product) || !look_alike(&node_result(product, 0)->fact.type, &residual->fact.type))
        return NO_MATCH;
    if (obstacle(match))
        return decline(rewriter, obstacle(match));
    Node *fused = build_fused(rewriter, product, epilogue_of(product).residual_slot, residual);
    if (has_activation(product))
        attr_set_int(fused, "residual_last", true);
    return replace_root(rewriter, built(fused));
}

static Verdict fuse_activation(Rewriter *rewriter, const Match *match)
{
    const Node *product = matched_node(match, "product");
    Chain chain;
    if (has_activation(product))
        return NO_MATCH;
    if (!chain_of(match->root, &chain))
        return decline(rewriter, "its bounds are no constant scalars");
    if (obstacle(match))
        return decline(rewriter, obstacle(match));
    const Step *step = &chain.steps[0];
    Node *fused = build_fused(rewriter, product, 0, NULL);
    attr_set_string(fused, "activation", op_info(step->op)->name);
    if (step->p != 0)
        attr_set_float(fused, "alpha", step->p);
    if (step->q != 0)
        attr_set_float(fused, "beta", step->q);
    if (attr_int(fused, "residual_last"))
        attr_set_int(fused, "residual_last", false);
    return replace_root(rewriter, built(fused));
}

/* A chain in the making. Until its operands are counted, step k goes by the number ~k. */
typedef struct {
    Chain chain;
    Value *operands[2 * MAX_CHAIN_OPERANDS];
} Joined;

static int operand_number(Joined *joined, Value *value)
{
    int number = 0;
    while (number < joined->chain.operand_count && joined->operands[number] != value)
        number++;
    joined->chain.operand_count += number == joined->chain.operand_count;
    joined->operands[number] = value;
    return number;
}

/* `so_far` is what the steps up to now compute. */
static void append_steps(Joined *joined, const Node *node, const Chain *own, const Value *so_far)
{
    int first = joined->chain.step_count;
    for (int k = 0; k < own->step_count; k++) {
        Step step = own->steps[k];
        for (int *operand = step.operands; operand < step.operands + COUNT_OF(step.operands); operand++) {
            Value *value = *operand < own->operand_count ? node_operand(node, *operand) : NULL;
            *operand = !value            ? ~(first + *operand - own->operand_count)
                       : value == so_far ? ~(first - 1)
                                         : operand_number(joined, value);
        }
        joined->chain.steps[joined->chain.step_count++] = step;
    }
}

static bool join(Joined *joined, const Node *inner, const Node *outer)
{
    Chain first, second, *chain = &joined->chain;
    if (!chain_of(inner, &first) || !chain_of(outer, &second) ||
        first.step_count + second.step_count > MAX_STEPS)
        return false;
    append_steps(joined, inner, &first, NULL);
    append_steps(joined, outer, &second, node_result(inner, 0));
    for (Step *step = chain->steps; step < chain->steps + chain->step_count; step++)
        for (int i = 0; i < COUNT_OF(step->operands); i++)
            step->operands[i] =
                step->operands[i] < 0 ? chain->operand_count + ~step->operands[i] : step->operands[i];
    return chain->operand_count <= MAX_CHAIN_OPERANDS;
}

/* A step whose result is then broadcast stays apart: in the chain it would be computed many times over. */
static Verdict fuse_chain(Rewriter *rewriter, const Match *match)
{
    const Node *inner = matched_node(match, "inner"), *root = match->root;
    Joined joined = {0};
    if (!is_float32(root) || !is_float32(inner) || !match_is_closed(match) ||
        !look_alike(&node_result(inner, 0)->fact.type, &node_result(root, 0)->fact.type) ||
        !join(&joined, inner, root))
        return NO_MATCH;
    Node *chain = build_node(rewriter, OP_CHAIN, joined.chain.operand_count, joined.operands);
    attr_set_string(chain, "steps", chain_text(&joined.chain, rewriter->arena));
    return replace_root(rewriter, built(chain));
}

Status fuse_kernels_pass(PassRun *run)
{
    static const Rule epilogues[] = {
        {"bias into a product", "Add|BiasAdd(" PRODUCT ", bias)", fuse_bias},
        {"residual into a product", "Add|AddN(" PRODUCT ", residual)", fuse_residual},
        {"activation into a product", UNARY "(" PRODUCT ", ...)", fuse_activation},
    };
    if (run->target->forms & HAS_EPILOGUES)
        TRY(rules_run(run, epilogues, COUNT_OF(epilogues)));

    /* One rule for each place that the inner step may have among the operands. */
    Rule *chains = NEW_ARRAY(run->scratch, Rule, MAX_CHAIN_OPERANDS);
    for (int slot = 0; slot < MAX_CHAIN_OPERANDS; slot++) {
        const char *pattern =
            arena_printf(run->scratch, STEPS "(%.*sinner=" STEPS "(...), ...)", 2 * slot, "_,_,_,_,_,_,");
        chains[slot] = (Rule){"pointwise ops into a chain", pattern, fuse_chain};
    }
    return run->target->forms & HAS_CHAINS ? rules_run(run, chains, MAX_CHAIN_OPERANDS) : GOPT_OK;
}
