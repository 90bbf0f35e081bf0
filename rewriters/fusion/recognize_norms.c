/* Layer, RMS, instance and group normalization that were written as arithmetic. */
#include "rewriters/fusion/recognize.h"

#include "graph/census.h"
#include "graph/view.h"
#include "rewriters/fusion/fuse_rules.h"
#include "rewriters/fusion/spell.h"

#include <string.h>

/* clang-format off */
#define MEAN "mean=ReduceMean|GlobalPool(x, ...)"
#define SAME_MEAN "{" MEAN " / Identity(" MEAN ")}" /* tf.nn.moments stops a gradient */
#define VARIANCE "variance=ReduceMean|GlobalPool({" SQUARE_OF("e=Sub(x, " SAME_MEAN ")", "e") \
                                      " / SquaredDifference(x, " SAME_MEAN ")}, ...)"
#define MEAN_SQUARE "variance=ReduceMean|GlobalPool(" SQUARE_OF("x", "x") ", ...)"

#define SPREAD(of) "Add(" of ", $epsilon)"
#define DEVIATION(of) "{Sqrt(" SPREAD(of) ") / Pow(" SPREAD(of) ", 0.5)}"
#define INVERSE(of) "{Rsqrt(" SPREAD(of) ") / Reciprocal(" DEVIATION(of) ") / Div(1, " DEVIATION(of) ")" \
                    " / Pow(" SPREAD(of) ", -0.5)}"
#define FACTOR(of) "{Mul(" INVERSE(of) ", scale) / Div(scale, " DEVIATION(of) ")}"
#define RATIO(top, of) "{Div(" top ", " DEVIATION(of) ") / Mul(" top ", " INVERSE(of) ")}"
#define SCALED(top, of) "{Mul(" RATIO(top, of) ", scale) / Mul(" top ", " FACTOR(of) ")" \
                        " / Div(Mul(" top ", scale), " DEVIATION(of) ")}"

#define BARE_NORM RATIO("Sub(x, " MEAN ")", VARIANCE)
#define SCALED_NORM SCALED("Sub(x, " MEAN ")", VARIANCE)

/* As tf.nn.batch_normalization has it: x * k + (bias - mean * k). */
#define STRETCHED "Mul(x, k={" FACTOR(VARIANCE) " / " INVERSE(VARIANCE) "})"
#define OFFSET "{Mul(Neg(mean), k) / Neg(Mul(mean, k))}"
#define KERAS_NORM "{Add(" STRETCHED ", {Sub(bias, Mul(mean, k)) / Add(" OFFSET ", bias) / " OFFSET "})" \
                   " / Sub(" STRETCHED ", Mul(mean, k))}"
#define WHOLE_NORM "{Add({" SCALED_NORM " / " BARE_NORM "}, bias) / " KERAS_NORM "}"
#define ANY_NORM "{" WHOLE_NORM " / " SCALED_NORM " / " BARE_NORM "}"

#define TORCH_GROUPS "Reshape(norm=InstanceNorm(x=Reshape(image, _), ones, zeros), _)"

/* Keras 2 trains a batch norm on [1, rows, width, 1], and tf2onnx spells out that one's statistics. */
#define ROW_STATISTICS "Squeeze|Reshape(row_mean=ReduceMean(x, $_), ...), " \
                       "Div(squares=ReduceSumSquare(Sub(x, row_mean), $_), $width)"
#define KERAS_ROWS "Reshape(norm={BatchNorm(x, ones, zeros, " ROW_STATISTICS ") / BatchNorm(x, ones, zeros, ...)}, _)"
/* clang-format on */

/* So many elements of a scale or a bias may be made up, where the op needs more than the model has. */
enum { MOST_REPEATED = 8192 };

typedef struct {
    Value *x, *scale, *bias; /* the last two may be NULL */
    const Type *type;
    unsigned axes;
    double epsilon;
} Norm;

static bool drops_axes(const Node *mean)
{
    return mean->op == OP_REDUCE_MEAN && !attr_int(mean, "keep_dims");
}

static const char *read_norm(Norm *norm, const Match *match)
{
    Value *x = matched(match, "x");
    const Node *mean = matched_node(match, "mean"), *variance = matched_node(match, "variance");
    *norm = (Norm){x, matched(match, "scale"), matched(match, "bias"), &x->fact.type, reduced_axes(variance)};
    if (!norm->axes)
        return "its axes are unknown";
    if (drops_axes(variance) || (mean && drops_axes(mean)))
        return "its statistics drop their axes";
    if (mean && reduced_axes(mean) != norm->axes)
        return "the mean and the variance are over different axes";
    if (!is_scalar_constant(matched(match, "epsilon"), &norm->epsilon) || !(norm->epsilon >= 0))
        return "epsilon is negative or not one number";
    return arithmetic_obstacle(match, x);
}

/* Whether a scale or a bias can be given as a tensor of that shape, which has the elements of `spread`. */
static bool parameter_fits(const Value *value, const Type *spread, const Type *shape)
{
    if (!value)
        return true;
    const Type *type = &value->fact.type;
    if (type->rank == RANK_UNKNOWN || type->rank > spread->rank)
        return false;
    for (int i = 1; i <= type->rank; i++)
        if (type->dims[type->rank - i] != 1 && type->dims[type->rank - i] != spread->dims[spread->rank - i])
            return false;
    return value_is_fixed(value) || types_identical(type, shape);
}

static bool parameters_fit(const Norm *norm, const Type *spread, const Type *shape)
{
    int64_t count = type_count(spread), given = norm->scale ? type_count(&norm->scale->fact.type) : 0;
    return count > 0 && (count <= MOST_REPEATED || count == given) &&
           parameter_fits(norm->scale, spread, shape) && parameter_fits(norm->bias, spread, shape);
}

static Value *emit_parameter(Rewriter *rewriter, Value *value, double absent, const Type *spread,
                             const Type *shape)
{
    if (value && types_identical(&value->fact.type, shape))
        return value;
    const Tensor *source =
        value ? value->fact.constant : tensor_float_scalar(rewriter->arena, shape->dtype, absent);
    Tensor *tensor = tensor_new(rewriter->arena, *shape);
    View view = view_broadcast(&source->type, spread);
    view_read(&view, source, tensor);
    return emit_tensor(rewriter, tensor);
}

/* The first normalized axis of x in that order, if all after it are normalized too or have size 1; or -1. */
static int trailing_axis(const Norm *norm, Perm order)
{
    int first = -1, previous = -1;
    for (int i = 0; i < order.rank; i++) {
        int axis = order.axis[i];
        if (norm->axes >> axis & 1 && axis > previous) {
            first = first < 0 ? i : first;
            previous = axis;
        } else if (norm->axes >> axis & 1 || (first >= 0 && norm->type->dims[axis] != 1)) {
            return -1;
        }
    }
    return first;
}

/* What a LayerNorm or an RMSNorm needs to work on x in another order of the axes. */
typedef struct {
    Op op;
    int axis;
    Type spread, shape;
} Trailing;

static bool fit_trailing(Trailing *form, const Norm *norm, Op op, Perm order)
{
    *form = (Trailing){op, trailing_axis(norm, order), type_along(norm->type, norm->axes)};
    if (form->axis < 0)
        return false;
    Type permuted = type_permuted(&form->spread, order);
    form->shape = type_shaped(permuted.dtype, permuted.rank - form->axis, permuted.dims + form->axis);
    return parameters_fit(norm, &form->spread, &form->shape);
}

static Value *emit_trailing(Rewriter *rewriter, const Norm *norm, const Trailing *form, Value *x)
{
    Value *scale = emit_parameter(rewriter, norm->scale, 1, &form->spread, &form->shape);
    Value *bias = norm->bias ? emit_parameter(rewriter, norm->bias, 0, &form->spread, &form->shape) : NULL;

    /* ONNX Runtime would push a transpose into the spelling before it fuses that. A reshape stops it. */
    int64_t sizes[MAX_RANK + 1] = {-1};
    memcpy(sizes + 1, form->shape.dims, sizeof form->shape.dims);
    bool flattens = !has_op(rewriter, form->op) && value_is(x, OP_TRANSPOSE) && form->axis > 1;
    Value *rows = flattens ? emit_reshaped(rewriter, x, form->shape.rank + 1, sizes) : x;

    Node *node =
        BUILD(rewriter, form->op, rows, literal_int(rewriter->graph, -form->shape.rank), scale, bias);
    attr_set_float(node, "epsilon", norm->epsilon);
    return flattens ? emit_reshaped_like(rewriter, built(node), x) : built(node);
}

/* An InstanceNorm or a GroupNorm of `image`, whose channels are those axes of x; NULL if it cannot be. */
static Node *build_by_channel(Rewriter *rewriter, const Norm *norm, Op op, Value *image,
                              unsigned channel_axes)
{
    bool channels_last = !(channel_axes & 2);
    Type spread = type_along(norm->type, channel_axes), shape = TYPE_OF(spread.dtype, type_count(&spread));
    if (!is_wanted(rewriter, op) || !takes_layout(rewriter, op, channels_last) ||
        !parameters_fit(norm, &spread, &shape))
        return NULL;
    Node *node = BUILD(rewriter, op, image, emit_parameter(rewriter, norm->scale, 1, &spread, &shape),
                       emit_parameter(rewriter, norm->bias, 0, &spread, &shape));
    attr_set_string(node, "layout", channels_last ? "nhwc" : "nchw");
    attr_set_float(node, "epsilon", norm->epsilon);
    return node;
}

static Node *build_instance_norm(Rewriter *rewriter, const Norm *norm, const Match *match)
{
    int rank = norm->type->rank;
    if (!matched(match, "mean") || rank < 3 ||
        (norm->axes != axis_range(2, rank) && norm->axes != axis_range(1, rank - 1)))
        return NULL;
    return build_by_channel(rewriter, norm, OP_INSTANCE_NORM, norm->x, axis_range(1, rank) & ~norm->axes);
}

/* The transpose that makes x, if it would go with the match. */
static bool is_transposed_for(const Match *match, const Value *x, Perm *perm)
{
    if (!value_is(x, OP_TRANSPOSE) || x->producer->controls.count > 0 || !transpose_perm(x->producer, perm))
        return false;
    Match wider = *match;
    wider.nodes[wider.node_count++] = x->producer;
    return match_is_closed(&wider);
}

/* Where no op fits, Keras's form at least gives way to a shorter one, whose scale and bias come last and can
 * go into a layer that follows. */
static Verdict center_first(Rewriter *rewriter, const Norm *norm, const Match *match)
{
    if (!matched(match, "k"))
        return decline(rewriter, "its axes are not the last ones, so the op would need transposes");
    Match names = *match;
    Value *y = emit_formula(rewriter, "Mul(Sub(x, mean), Reciprocal(Sqrt(Add(variance, epsilon))))", &names);
    y = norm->scale ? EMIT(rewriter, OP_MUL, y, norm->scale) : y;
    return replace_root(rewriter, norm->bias ? EMIT(rewriter, OP_ADD, y, norm->bias) : y);
}

static Verdict norm_in_place(Rewriter *rewriter, const Match *match)
{
    Op op = matched(match, "mean") ? OP_LAYER_NORM : OP_RMS_NORM;
    if (!is_wanted(rewriter, op))
        return NO_MATCH;
    Norm norm;
    const char *obstacle = read_norm(&norm, match);
    if (obstacle)
        return decline(rewriter, obstacle);
    if (norm.scale && !norm.bias && !matched(match, "k") && is_about(norm.scale, 1))
        return NO_MATCH; /* that is the 1 of a reciprocal, and the scale may be yet to come */

    Trailing form;
    bool trails = fit_trailing(&form, &norm, op, perm_identity(norm.type->rank));
    Node *instance = trails && form.shape.rank == 1 ? NULL : build_instance_norm(rewriter, &norm, match);
    if (instance)
        return replace_root(rewriter, built(instance));
    if (trails)
        return replace_root(rewriter, emit_trailing(rewriter, &norm, &form, norm.x));
    if (form.axis >= 0)
        return decline(rewriter, "its scale or bias does not fit the normalized axes");

    Perm perm;
    if (!is_transposed_for(match, norm.x, &perm) || !fit_trailing(&form, &norm, op, perm_inverse(perm)))
        return center_first(rewriter, &norm, match);
    Value *y = emit_trailing(rewriter, &norm, &form, node_operand(norm.x->producer, 0));
    return replace_root(rewriter, emit_transposed(rewriter, y, perm));
}

/* The transpose after it goes in front, if that makes the normalized axes the last ones. */
static Verdict norm_past_transpose(Rewriter *rewriter, const Match *match)
{
    Norm norm;
    Trailing form;
    Perm perm;
    if (read_norm(&norm, match) || !transpose_perm(match->root, &perm) ||
        trailing_axis(&norm, perm_identity(perm.rank)) >= 0 ||
        !fit_trailing(&form, &norm, OP_LAYER_NORM, perm))
        return NO_MATCH;
    return replace_root(rewriter,
                        emit_trailing(rewriter, &norm, &form, emit_transposed(rewriter, norm.x, perm)));
}

/* Whether a reshape between the two leaves the first axis alone. */
static bool keeps_batch(const Type *a, const Type *b)
{
    int64_t sample = dim_product(NULL, a->dims + 1, a->rank - 1);
    return dims_equal(a->dims[0], b->dims[0]) ||
           (sample > 0 && sample == dim_product(NULL, b->dims + 1, b->rank - 1));
}

/* The axes of x, a reshape of the image, that are its groups and the channels in each; 0 if there are none.
 * With the channels first, the second may be merged with the spatial axes, and is then left out. */
static unsigned group_axes(const Type *x, const Type *image, unsigned normalized)
{
    if (x->rank < 3 || image->rank < 3 || !keeps_batch(x, image))
        return 0;
    bool first = normalized == axis_range(2, x->rank);
    int axis = first ? 1 : x->rank - 2;
    Dim groups = x->dims[axis], channels = image->dims[first ? 1 : image->rank - 1];
    if (normalized != (axis_range(1, x->rank) & ~(1U << axis)) || groups < 1 || channels < 1 ||
        channels % groups)
        return 0;
    return x->dims[axis + 1] == channels / groups ? axis_range(axis, axis + 2) : first ? axis_range(1, 2) : 0;
}

static Verdict group_norm(Rewriter *rewriter, const Match *match)
{
    Norm norm;
    if (read_norm(&norm, match) || !value_is(norm.x, OP_RESHAPE) || norm.x->producer->controls.count > 0)
        return NO_MATCH;
    Value *image = node_operand(norm.x->producer, 0);
    unsigned axes = group_axes(norm.type, &image->fact.type, norm.axes);
    bool returns = has_same_sizes(&image->fact.type, &node_result(match->root, 0)->fact.type);
    if (__builtin_popcount(axes) != 2 || !returns)
        return NO_MATCH;
    Node *node = build_by_channel(rewriter, &norm, OP_GROUP_NORM, image, axes);
    if (!node)
        return NO_MATCH;
    attr_set_int(node, "groups", norm.type->dims[__builtin_ctz(axes)]);
    return replace_root(rewriter, built(node));
}

/* For a pattern in which an op without scale or bias normalizes x, a reshape of a tensor like `source`. */
static bool read_reshaped_norm(Norm *norm, const Match *match, Value *source)
{
    const Node *node = matched_node(match, "norm");
    *norm = (Norm){source, matched(match, "scale"),    matched(match, "bias"), &source->fact.type,
                   0,      attr_float(node, "epsilon")};
    return !node_is_channels_last(node) && is_uniform(matched(match, "ones"), 1) &&
           is_uniform(matched(match, "zeros"), 0) && !arithmetic_obstacle(match, source);
}

static Verdict torch_group_norm(Rewriter *rewriter, const Match *match)
{
    const Type *x = &matched(match, "x")->fact.type;
    Norm norm;
    if (!has_op(rewriter, OP_GROUP_NORM) || !read_reshaped_norm(&norm, match, matched(match, "image")) ||
        !has_same_sizes(norm.type, &matched(match, "y")->fact.type) || x->rank < 3 ||
        !group_axes(x, norm.type, axis_range(2, x->rank)))
        return NO_MATCH;
    Node *node = build_by_channel(rewriter, &norm, OP_GROUP_NORM, norm.x, axis_range(1, 2));
    if (!node)
        return decline(rewriter, "its scale or bias is not one for each channel");
    attr_set_int(node, "groups", x->dims[1]);
    return replace_root(rewriter, built(node));
}

static bool normalizes_rows(const Match *match)
{
    const Type *x = &matched(match, "x")->fact.type;
    const Node *norm = matched_node(match, "norm"), *squares = matched_node(match, "squares");
    unsigned others = axis_range(0, 4) & ~axis_range(1, 2);
    if (x->rank != 4 || x->dims[0] != 1 || x->dims[2] < 1 || x->dims[3] != 1)
        return false;
    return attr_int(norm, "training") || (squares && reduced_axes(squares) == others &&
                                          reduced_axes(matched_node(match, "row_mean")) == others &&
                                          !drops_axes(matched_node(match, "row_mean")) &&
                                          is_about(matched(match, "width"), (double)x->dims[2]));
}

static Verdict keras_layer_norm(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x"), *y = matched(match, "y");
    const Type *type = &y->fact.type;
    Norm norm;
    Trailing form;
    if (!normalizes_rows(match) || !read_reshaped_norm(&norm, match, y) || type->rank < 1 ||
        type->dims[type->rank - 1] != x->fact.type.dims[2])
        return NO_MATCH;
    norm.axes = axis_range(type->rank - 1, type->rank);
    if (!fit_trailing(&form, &norm, OP_LAYER_NORM, perm_identity(type->rank)))
        return decline(rewriter, "its scale or bias does not fit the normalized axes");
    if (value_is(x, OP_RESHAPE) && !x->producer->controls.count &&
        has_same_sizes(type, &node_operand(x->producer, 0)->fact.type))
        x = node_operand(x->producer, 0);
    else
        x = built(build_like(rewriter, y->producer, 2, (Value *[]){x, node_operand(y->producer, 1)}));
    return replace_root(rewriter, emit_trailing(rewriter, &norm, &form, x));
}

#define AFFINE(of) "Add(Mul(y=" of ", scale), bias)"

/* A shorter pattern is a part of a longer one, so it waits until those have been tried everywhere. */
static const Rule longest[] = {
    {"group norm", "Reshape(" ANY_NORM ", _)", group_norm},
    {"group norm", AFFINE(TORCH_GROUPS), torch_group_norm},
    {"normalization", AFFINE(KERAS_ROWS), keras_layer_norm},
    {"normalization", "Transpose(" ANY_NORM ", ...)", norm_past_transpose},
};
static const Rule whole[] = {
    {"group norm", "y=" TORCH_GROUPS, torch_group_norm},
    {"normalization", "y=" KERAS_ROWS, keras_layer_norm},
    {"normalization", WHOLE_NORM, norm_in_place},
};
static const Rule scaled[] = {{"normalization", SCALED_NORM, norm_in_place}};
static const Rule bare[] = {{"normalization", BARE_NORM, norm_in_place}};
static const Rule scaled_rms[] = {{"RMS norm", SCALED("x", MEAN_SQUARE), norm_in_place}};
static const Rule bare_rms[] = {{"RMS norm", RATIO("x", MEAN_SQUARE), norm_in_place}};

Status recognize_norms(PassRun *run)
{
    TRY(rules_run(run, longest, COUNT_OF(longest)));
    TRY(rules_run(run, whole, COUNT_OF(whole)));
    TRY(rules_run(run, scaled, COUNT_OF(scaled)));
    TRY(rules_run(run, bare, COUNT_OF(bare)));
    TRY(rules_run(run, scaled_rms, COUNT_OF(scaled_rms)));
    return rules_run(run, bare_rms, COUNT_OF(bare_rms));
}
