/* Forms of image ops that ONNX Runtime runs faster. It keeps the channels of images with two spatial axes in
 * blocks, from one convolution to the next, as long as it knows every op in between. */
#include "rewriters/fusion/spell.h"

#include "graph/census.h"
#include "rewriters/fusion/fuse_rules.h"
#include "rewriters/fusion/recognize.h"

/* With fewer input channels, a transposed convolution loses more in scattering its sums than it saves. */
enum { LEAST_CHANNELS = 64 };

enum { SHARE_OF_GROWTH = 8 }; /* the model's constants may grow by one part in so many */

/* Of all the ways to say it, this is the one that stays in blocks. */
static Verdict plain_upsampling(Rewriter *rewriter, const Match *match)
{
    Factors factors;
    bool is_plain = attr_is(match->root, "coordinates", "asymmetric") && !node_operand(match->root, 3);
    if (is_plain || !has_op(rewriter, OP_RESIZE) || !upsampling_factors(match->root, &factors))
        return NO_MATCH;
    return replace_root(rewriter, emit_upsampled(rewriter, matched(match, "x"), &factors));
}

static int64_t entry_or(Ints ints, int index, int64_t absent)
{
    return index < ints.count ? ints.at[index] : absent;
}

/* A convolution of an upsampled image, as one transposed convolution of the image. */
typedef struct {
    int64_t strides[2], pads[4];
    Type filter;
} Spreading;

static bool plan_spreading(Spreading *plan, const Node *conv)
{
    const Value *x = node_operand(conv, 0), *w = node_operand(conv, 1);
    Factors factors;
    if (!value_is(x, OP_RESIZE) || x->uses->next || !upsampling_factors(x->producer, &factors) ||
        x->fact.type.rank != 4 || factors.at[0] != 1 || factors.at[1] != 1 || !value_is_fixed(w) ||
        node_is_channels_last(conv) || !attr_is(conv, "filter", "oihw") ||
        !attr_is(conv, "padding", "explicit") || attr_int(conv, "groups") != 1)
        return false;
    const Type *filter = &w->fact.type;
    double work = 1;
    plan->filter = TYPE_OF(filter->dtype, filter->dims[1], filter->dims[0], 0, 0);
    for (int i = 0; i < 2; i++) {
        int64_t taps = filter->dims[2 + i], stride = plan->strides[i] = factors.at[2 + i];
        plan->filter.dims[2 + i] = taps + stride - 1;
        plan->pads[i] = taps - 1 - entry_or(attr_ints(conv, "pads"), i, 0);
        plan->pads[2 + i] = taps - 1 - entry_or(attr_ints(conv, "pads"), 2 + i, 0);
        if (plan->pads[i] < 0 || plan->pads[2 + i] < 0 || taps < 3 ||
            entry_or(attr_ints(conv, "strides"), i, 1) != 1 ||
            entry_or(attr_ints(conv, "dilations"), i, 1) != 1)
            return false;
        work *= (double)(taps + stride - 1) / (double)(taps * stride);
    }
    return work < 0.5 && filter->dtype == DT_F32 && filter->dims[1] >= LEAST_CHANNELS;
}

/* Each tap, mirrored, adds to as many taps as a pixel is repeated. */
static Tensor *spread_filter(Arena *arena, const Tensor *filter, const Spreading *plan)
{
    Tensor *spread = tensor_new(arena, plan->filter);
    const Dim *from = filter->type.dims, *to = plan->filter.dims;
    for (int64_t pair = 0, index = 0; pair < from[0] * from[1]; pair++) {
        float *taps = (float *)spread->data + (pair % from[1] * from[0] + pair / from[1]) * to[2] * to[3];
        for (int64_t row = from[2] - 1; row >= 0; row--) {
            for (int64_t column = from[3] - 1; column >= 0; column--) {
                float weight = (float)tensor_float(filter, index++);
                for (int64_t y = row; y < row + plan->strides[0]; y++)
                    for (int64_t x = column; x < column + plan->strides[1]; x++)
                        taps[y * to[3] + x] += weight;
            }
        }
    }
    return spread;
}

static Verdict spread_convolution(Rewriter *rewriter, const Match *match)
{
    Spreading plan;
    if (!plan_spreading(&plan, match->root) || !match_is_closed(match))
        return NO_MATCH;
    Value *filter = emit_tensor(rewriter, spread_filter(rewriter->arena, matched_tensor(match, "w"), &plan));
    Node *node =
        BUILD(rewriter, OP_CONV_TRANSPOSE, matched(match, "x"), filter, node_operand(match->root, 2));
    attr_set_ints(node, "strides", 2, plan.strides);
    attr_set_ints(node, "pads", 4, plan.pads);
    return replace_root(rewriter, built(node));
}

/* All of them or none, so that a second run decides as the first did. */
static bool spread_filters_fit(const PassRun *run)
{
    Nodes nodes = model_needed_nodes(run->model, run->scratch);
    int64_t growth = 0;
    EACH (node, nodes) {
        Spreading plan;
        if ((*node)->op != OP_CONV || !plan_spreading(&plan, *node))
            continue;
        const Value *filter = node_operand(*node, 1);
        growth += type_bytes(&plan.filter) - (filter->uses->next ? 0 : type_bytes(&filter->fact.type));
    }
    return growth > 0 && growth <= model_constant_bytes(run->model, run->scratch) / SHARE_OF_GROWTH;
}

static Verdict global_pool(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x");
    if (x->fact.type.rank != 4 || x->fact.type.dtype != DT_F32 || is_empty(x) ||
        reduced_axes(match->root) != axis_range(2, 4))
        return NO_MATCH;
    Value *y = EMIT(rewriter, OP_GLOBAL_POOL, x);
    if (!attr_int(match->root, "keep_dims"))
        y = EMIT(rewriter, OP_FLATTEN, y, literal_int(rewriter->graph, 1));
    return replace_root(rewriter, y);
}

/* ONNX Runtime's ReduceMean is slow along any axis but the last. */
static Verdict channel_mean(Rewriter *rewriter, const Match *match)
{
    enum { LEAST_PIXELS = 64, MOST_CHANNELS = 2048 };
    Value *x = matched(match, "x");
    const Dim *dims = x->fact.type.dims;
    if (x->fact.type.rank != 4 || x->fact.type.dtype != DT_F32 ||
        reduced_axes(match->root) != axis_range(1, 2) || !attr_int(match->root, "keep_dims") ||
        value_is(x, OP_TRANSPOSE) || is_empty(x))
        return NO_MATCH;
    Dim pixels = dim_product(NULL, dims + 2, 2);
    if (pixels < LEAST_PIXELS || dims[1] < 2 || dims[1] > MOST_CHANNELS)
        return NO_MATCH;
    if (last_bit_counts(node_result(match->root, 0)))
        return decline(rewriter, LAST_BIT_COUNTS);
    Value *shares = emit_filled(rewriter, TYPE_OF(DT_F32, 1, dims[1]), 1 / (double)dims[1]);
    Value *y =
        EMIT(rewriter, OP_MAT_MUL, shares, emit_reshaped(rewriter, x, 3, (int64_t[]){0, dims[1], pixels}));
    return replace_root(rewriter, emit_reshaped(rewriter, y, 4, (int64_t[]){0, 1, dims[2], dims[3]}));
}

static void lift_attribute(Node *node, const char *name, int64_t neutral)
{
    Ints ints = attr_ints(node, name);
    if (ints.count > 0)
        attr_set_ints(node, name, 2 * ints.count,
                      (int64_t[]){neutral, ints.at[0], neutral, ints.at[ints.count - 1]});
}

static Value *emit_lifted_window(Rewriter *rewriter, const Tensor *sizes)
{
    int64_t lifted[] = {tensor_int(sizes, 0), tensor_int(sizes, 1), 1, tensor_int(sizes, 2)};
    return literal_ints(rewriter->graph, COUNT_OF(lifted), lifted);
}

static Value *emit_lifted_filter(Rewriter *rewriter, const Tensor *filter)
{
    const Dim *dims = filter->type.dims;
    Type type = TYPE_OF(filter->type.dtype, dims[0], dims[1], 1, dims[2]);
    return emit_tensor(rewriter, tensor_view(rewriter->arena, type, filter->data));
}

/* A convolution of a sequence, or a pool that follows one, works on an image of one row instead. */
static Verdict lift_window(Rewriter *rewriter, const Match *match)
{
    const Node *root = match->root;
    Value *x = matched(match, "x"), *w = matched(match, "w");
    if (x->fact.type.rank != 3 || x->fact.type.dtype != DT_F32 || node_is_channels_last(root) ||
        root->results.count > 1)
        return NO_MATCH;
    if (w ? !attr_is(root, "filter", "oihw") || w->uses->next : !value_is(x, OP_SQUEEZE))
        return NO_MATCH;

    Value *operands[] = {EMIT(rewriter, OP_UNSQUEEZE, x, literal_ints(rewriter->graph, 1, &(int64_t){2})),
                         w ? emit_lifted_filter(rewriter, w->fact.constant)
                           : emit_lifted_window(rewriter, matched_tensor(match, "window")),
                         w ? node_operand(root, 2)
                           : emit_lifted_window(rewriter, matched_tensor(match, "steps"))};
    Node *node = build_like(rewriter, root, COUNT_OF(operands), operands);
    attr_set_int(node, "spatial", 2);
    lift_attribute(node, "pads", 0);
    lift_attribute(node, "dilations", 1);
    if (w)
        lift_attribute(node, "strides", 1);
    return replace_root(
        rewriter, EMIT(rewriter, OP_SQUEEZE, built(node), literal_ints(rewriter->graph, 1, &(int64_t){2})));
}

static const Rule rules[] = {
    {"plain upsamplings", "Resize(x, ...)", plain_upsampling},
    {"global pools", "ReduceMean(x, $_)", global_pool},
    {"channel means", "ReduceMean(x, $_)", channel_mean},
    {"sequences as images", "{Conv(x, $w, ...) / MaxPool|AvgPool(x, $window, $steps)}", lift_window},
    SQUEEZE_RULES,
};

Status spell_images(PassRun *run)
{
    static const Rule spreading = {"upsamplings into convolutions", "Conv(Resize(x, ...), $w, ...)",
                                   spread_convolution};
    if (spread_filters_fit(run))
        TRY(rules_run(run, &spreading, 1));
    return rules_run(run, rules, COUNT_OF(rules));
}
