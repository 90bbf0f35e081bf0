#include "rewriters/fusion/fuse.h"

#include "rewriters/fusion/fuse_rules.h"

#include <string.h>

enum { FIRST_OPSET_TO_BROADCAST = 7 };

static Verdict make_gemm(Rewriter *rewriter, const Match *match)
{
    const Node *product = matched_node(match, "product");
    const Type *type = &matched(match, "product")->fact.type, *addend = &matched(match, "c")->fact.type;
    if (!target_has(rewriter, HAS_GEMM) || !dtype_is_float(type->dtype) ||
        matched(match, "a")->fact.type.rank != 2 || matched(match, "b")->fact.type.rank != 2)
        return NO_MATCH;
    if (!match_is_closed(match) || matched(match, "c")->producer == product)
        return decline(rewriter, "the product is needed elsewhere");
    bool fits = addend->rank != RANK_UNKNOWN && addend->rank <= 2;
    for (int back = 1; fits && back <= addend->rank; back++)
        fits = addend->dims[addend->rank - back] == 1 ||
               dims_equal(addend->dims[addend->rank - back], type->dims[2 - back]);
    if (!fits)
        return decline(rewriter, "the addend may be larger than the product");

    Node *gemm = BUILD(rewriter, OP_GEMM, matched(match, "a"), matched(match, "b"), matched(match, "c"));
    EACH (attr, product->attrs)
        if (strcmp(attr->name, "beta") != 0)
            attr_set(gemm, *attr);
    return replace_root(rewriter, built(gemm));
}

/* Each leaves fewer nodes, or moves a bias up to its layer or a Squeeze away from it. */
static const Rule rules[] = {
    {"dilated convolution", "Conv(...)", fold_dilation},
    {"Pad into window", "Conv|MaxPool|AvgPool(...)", fold_pad},
    {"scales into weights", "Conv|ConvTranspose|MatMul|Gemm(...)", fold_scales},
    {"merged scales", "Mul|Div|Add|Sub|Neg|BiasAdd|BatchNorm(...)", merge_scales},
    {"Gemm", "Add(product=MatMul|Gemm(a, b), c)", make_gemm},
    SQUEEZE_RULES,
};

Status fuse_pass(PassRun *run)
{
    if (run->model->format == FORMAT_ONNX && run->model->opset < FIRST_OPSET_TO_BROADCAST) {
        pass_decline(run, (gopt_declined_rule){"every rule", "", "the opset is older than 7"});
        return GOPT_OK;
    }
    return rules_run(run, rules, COUNT_OF(rules));
}
