/* Activations that were written as arithmetic. */
#include "rewriters/fusion/recognize.h"
#include "rewriters/fusion/spell.h"

#include <math.h>

/* clang-format off */
#define HALF(of) "{Mul(" of ", 0.5) / Div(" of ", 2)}"
#define SIXTH(of) "{Mul(" of ", 0.16666666666666666) / Div(" of ", 6)}"
#define OVER_ROOT2(of, sign) "{Div(" of ", " sign ROOT2 ") / Mul(" of ", " sign "0.7071067811865476)}"

/* A share of x * gate, whichever factor it is taken of. */
#define GATED(SHARE, gate) \
    "{" SHARE("Mul(x, " gate ")") " / Mul(" SHARE("x") ", " gate ") / Mul(x, " SHARE(gate) ")}"

#define RISING OVER_ROOT2("x", "")
#define FALLING "{" OVER_ROOT2("Neg(x)", "") " / " OVER_ROOT2("x", "-") " / Neg(" RISING ")}"
#define ERF_GATE "{Add(Erf(" RISING "), 1) / Sub(1, Erf(" FALLING ")) / Erfc(" FALLING ")}"
#define ERF_GELU "{" GATED(HALF, ERF_GATE) " / Mul(x, Add(" HALF("Erf(" RISING ")") ", 0.5))}"

#define SQUARE_TERM "{Mul(Mul(x, 0.044715), x) / Mul(" SQUARE_OF("x", "x") ", 0.044715)}"
#define CUBE_TERM "{Mul({Pow(x, 3) / Mul(" SQUARE_OF("x", "x") ", x)}, 0.044715) / Mul(" SQUARE_TERM ", x)}"
#define CUBIC "{Mul(Add(x, " CUBE_TERM "), " ROOT_2_OVER_PI ")" \
              " / Mul(Mul(x, " ROOT_2_OVER_PI "), Add(" SQUARE_TERM ", 1))}"
#define TANH_GELU GATED(HALF, "Add(Tanh(" CUBIC "), 1)")

#define CLIPPED(of, high) \
    "{Clip(" of ", 0, " high ") / Min({Relu(" of ") / Max(" of ", 0)}, " high ") / Max(Min(" of ", " high "), 0)}"
#define RAMP "{Relu6(Add(x, 3)) / " CLIPPED("Add(x, 3)", "6") "}"
/* clang-format on */

/* Replaces the root by `op` of x with one attribute, or none. */
static Verdict become(Rewriter *rewriter, const Match *match, Op op, Attr attr)
{
    Value *x = matched(match, "x");
    if (!is_wanted(rewriter, op))
        return NO_MATCH;
    const char *obstacle = arithmetic_obstacle(match, x);
    if (obstacle)
        return decline(rewriter, obstacle);
    Node *node = BUILD(rewriter, op, x);
    if (attr.name)
        attr_set(node, attr);
    return replace_root(rewriter, built(node));
}

static Verdict erf_gelu(Rewriter *rewriter, const Match *match)
{
    return become(rewriter, match, OP_GELU, (Attr){0});
}

static Verdict tanh_gelu(Rewriter *rewriter, const Match *match)
{
    return become(rewriter, match, OP_GELU, (Attr){"approximate", ATTR_INT, .integer = 1});
}

static Verdict swish(Rewriter *rewriter, const Match *match)
{
    Attr alpha = {0};
    if (!has_op(rewriter, OP_SWISH) && matched(match, "gate"))
        return NO_MATCH; /* it would be spelled just so */
    if (matched(match, "alpha")) {
        alpha = (Attr){"alpha", ATTR_FLOAT};
        if (!is_scalar_constant(matched(match, "alpha"), &alpha.real))
            return NO_MATCH;
    }
    return become(rewriter, match, OP_SWISH, alpha);
}

static Verdict mish(Rewriter *rewriter, const Match *match)
{
    return become(rewriter, match, OP_MISH, (Attr){0});
}

static Verdict hard_swish(Rewriter *rewriter, const Match *match)
{
    const Node *gate = matched_node(match, "gate");
    if (gate && (!has_op(rewriter, OP_HARD_SWISH) || fabs(attr_float(gate, "alpha") * 6 - 1) > 0x1p-22 ||
                 attr_float(gate, "beta") != 0.5))
        return NO_MATCH;
    return become(rewriter, match, OP_HARD_SWISH, (Attr){0});
}

static Verdict hard_sigmoid(Rewriter *rewriter, const Match *match)
{
    double alpha = 1.0 / 6;
    if (matched(match, "alpha") && !is_scalar_constant(matched(match, "alpha"), &alpha))
        return NO_MATCH;
    return become(rewriter, match, OP_HARD_SIGMOID, (Attr){"alpha", ATTR_FLOAT, .real = alpha});
}

static const Rule rules[] = {
    {"GELU", ERF_GELU, erf_gelu},
    {"GELU by tanh", TANH_GELU, tanh_gelu},
    {"SiLU", "{Mul(x, gate=Sigmoid({x / Mul(x, $alpha)})) / Div(x, Add(Exp(Neg(x)), 1))}", swish},
    {"Mish", "{Mul(x, Tanh({Softplus(x) / Log1p(Exp(x)) / Log(Add(Exp(x), 1))})) / " MISH_BY_EXP "}", mish},
    {"hard sigmoid", "{" SIXTH(RAMP) " / " CLIPPED("Add({Mul(x, $alpha) / Div(x, 6)}, 0.5)", "1") "}",
     hard_sigmoid},
    {"hard swish", "{Mul(x, gate=HardSigmoid(x)) / " GATED(SIXTH, RAMP) "}", hard_swish},
};

Status recognize_activations(PassRun *run)
{
    return rules_run(run, rules, COUNT_OF(rules));
}
