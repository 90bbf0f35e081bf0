/* The chains of scales and shifts before and after a layer go into its weights and its bias. Both are
 * gathered first, so that the weights are written once. */
#include "graph/census.h"
#include "graph/edit.h"
#include "graph/shapes/layers.h"
#include "rewriters/fusion/fuse_rules.h"
#include "rewriters/fusion/fuse_weights.h"

enum { LONGEST_CHAIN = 32, LARGEST_COPIED = 4096, BIAS_SLOT = 2 };

typedef struct {
    int count;
    Step
        at[LONGEST_CHAIN]; /* from the layer outward; a node that only moves data neither scales nor shifts */
    bool scales, shifts;
} Chain;

typedef struct {
    Rewriter *rewriter;
    Node *layer;
    Weights weights;
    Chain chains[2]; /* by Side */
    const char *obstacle;
} Fold;

static bool is_mover(const Step *step)
{
    return !step->scales && !step->shifts;
}

static void extend(Chain *chain, Step step)
{
    chain->at[chain->count++] = step;
    chain->scales |= step.scales;
    chain->shifts |= step.shifts;
}

static int channel_axis(const Node *layer, Side side)
{
    int rank = (side == INPUT_SIDE ? node_operand(layer, 0) : node_result(layer, 0))->fact.type.rank;
    if (op_is(layer->op, CONVOLVES))
        return channel_axis_of(layer, rank);
    return side == INPUT_SIDE && rank > 1 && attr_int(layer, "transpose_a") ? rank - 2 : rank - 1;
}

/* Where a node that only moves data puts an axis; -1 if it is no such node, or splits or merges the axis. */
static int moved_axis(const Node *node, int axis)
{
    const Type *from = &node_operand(node, 0)->fact.type, *to = &node_result(node, 0)->fact.type;
    Perm perm;
    if (transposes_by(node, &perm))
        return perm_inverse(perm).axis[axis];
    bool reshapes = node->op == OP_RESHAPE || node->op == OP_SQUEEZE || node->op == OP_UNSQUEEZE ||
                    node->op == OP_FLATTEN;
    Dim inner = 1;
    for (int later = axis + 1; later < from->rank; later++)
        inner = dim_multiply(&node->graph->model->symbols, inner, from->dims[later]);
    Dim passed = 1;
    for (int place = to->rank - 1; place >= 0; place--) {
        if (reshapes && dims_equal(passed, inner) && dims_equal(to->dims[place], from->dims[axis]))
            return place;
        passed = dim_multiply(&node->graph->model->symbols, passed, to->dims[place]);
    }
    return -1;
}

static bool scales_along(Node *node, const Value *value, int axis)
{
    Step step;
    return step_read(&step, node) && step_input(&step) == value && step.scales && step.axis == axis;
}

static void gather_after(Fold *fold)
{
    Chain *chain = &fold->chains[OUTPUT_SIDE];
    Value *value = node_result(fold->layer, 0);
    int axis = channel_axis(fold->layer, OUTPUT_SIDE);
    for (Node *node; chain->count < LONGEST_CHAIN && (node = loose_reader(fold->rewriter, value));) {
        Step step;
        if (step_read(&step, node) && (step.axis == axis || step.axis == ALL_CHANNELS) &&
            step_input(&step) == value)
            extend(chain, step);
        else if (node->results.count == 1 && value->uses->slot == 0 && moved_axis(node, axis) >= 0)
            extend(chain, (Step){node});
        else
            break;
        axis = is_mover(&chain->at[chain->count - 1]) ? moved_axis(node, axis) : axis;
        value = node_result(node, 0);
    }
    while (chain->count > 0 && is_mover(&chain->at[chain->count - 1]))
        chain->count--;
    EACH_USE (use, value)
        if (value->uses->next && scales_along(use->reader, value, axis))
            fold->obstacle = "the value before a scale is needed elsewhere";
}

/* Whether every output sees every tap, so that a shift of the input shifts them all alike. */
static bool has_no_border(const Node *layer)
{
    if (layer->op != OP_CONV)
        return layer->op != OP_CONV_TRANSPOSE;
    const Type *filter = &node_operand(layer, 1)->fact.type;
    if (!attr_is(layer, "padding", "explicit"))
        return filter->rank > 2 &&
               dim_product(NULL, filter->dims + (attr_is(layer, "filter", "oihw") ? 2 : 0),
                           filter->rank - 2) == 1;
    Ints pads = attr_ints(layer, "pads");
    EACH (pad, pads)
        if (*pad != 0)
            return false;
    return true;
}

static bool is_layer_result(const Value *value)
{
    return value_is(value, OP_CONV) || value_is(value, OP_CONV_TRANSPOSE) || value_is(value, OP_MAT_MUL);
}

static void gather_before(Fold *fold)
{
    Chain *chain = &fold->chains[INPUT_SIDE];
    int axis = channel_axis(fold->layer, INPUT_SIDE);
    Step step;
    for (const Value *value = node_operand(fold->layer, 0);
         chain->count < LONGEST_CHAIN && value->producer && value->port == 0 && !value->uses->next &&
         is_loose(fold->rewriter, value->producer) && step_read(&step, value->producer);
         value = step_input(&step)) {
        bool is_bias = !step.scales && is_layer_result(step_input(&step));
        if (is_bias || (step.axis != axis && step.axis != ALL_CHANNELS))
            return;
        if (step.shifts && !has_no_border(fold->layer)) {
            fold->obstacle = "the shift before it does not reach its padding";
            return;
        }
        extend(chain, step);
    }
}

static bool takes_bias(const Fold *fold)
{
    const Node *layer = fold->layer;
    return layer->op == OP_GEMM || node_operand(layer, BIAS_SLOT) ||
           (layer->op != OP_MAT_MUL && target_has(fold->rewriter, HAS_CONV_BIAS));
}

/* For a layer that does not take it. TensorFlow's CPU fuses a BiasAdd into a grouped convolution too, and
 * then fails to run it. */
static Op bias_op(const Fold *fold)
{
    const Node *layer = fold->layer;
    const Type *image = &node_operand(layer, 0)->fact.type, *filter = &node_operand(layer, 1)->fact.type;
    bool grouped = layer->op == OP_CONV && attr_is(layer, "filter", "hwio") && image->rank == 4 &&
                   filter->rank == 4 &&
                   dims_differ(image->dims[channel_axis(layer, INPUT_SIDE)], filter->dims[2]);
    return target_has(fold->rewriter, HAS_BIAS_ADD) && !grouped ? OP_BIAS_ADD : OP_ADD;
}

static bool shifts(const Fold *fold)
{
    return fold->chains[INPUT_SIDE].shifts || fold->chains[OUTPUT_SIDE].shifts;
}

static bool scales(const Fold *fold)
{
    return fold->chains[INPUT_SIDE].scales || fold->chains[OUTPUT_SIDE].scales;
}

/* Fewer nodes are a gain, and so is a bias where, and in the form in which, runtimes fuse it. */
static bool is_gain(const Fold *fold)
{
    const Chain *after = &fold->chains[OUTPUT_SIDE];
    int steps = fold->chains[INPUT_SIDE].count;
    EACH (step, *after)
        steps += !is_mover(step);
    if (steps != 1 || !shifts(fold) || takes_bias(fold))
        return steps > 0;
    return after->count > 1 || (after->count == 1 && after->at[0].node->op != bias_op(fold));
}

static bool is_own(const Value *constant)
{
    return constant->producer ? sole_const_behind(constant) != NULL : !constant->uses->next;
}

/* Scaled weights would stay in memory beside the back end's copy, to save a short pass over the result. */
static bool is_cheaper_apart(const Fold *fold)
{
    enum { LARGE = 1 << 20, WEIGHTS_PER_RESULT = 6 };
    int64_t weights = (int64_t)tensor_bytes(fold->weights.tensor),
            result = value_bytes(node_result(fold->layer, 0));
    return target_has(fold->rewriter, PACKS_WEIGHTS) && weights >= LARGE && result >= 0 &&
           result < weights / WEIGHTS_PER_RESULT &&
           model_maps(fold->layer->graph->model, fold->weights.tensor);
}

static const char *find_obstacle(Fold *fold)
{
    const Value *weights = node_operand(fold->layer, 1), *bias = node_operand(fold->layer, BIAS_SLOT);
    if (!value_is_fixed(weights))
        return value_is(weights, OP_DEQUANTIZE) ? "its weights are quantized"
                                                : "its weights are not constant";
    if (!weights_read(&fold->weights, fold->layer))
        return "its groups are unknown, or it is empty";
    if (scales(fold) && !is_own(weights) && tensor_bytes(weights->fact.constant) > LARGEST_COPIED)
        return "its weights are shared";
    if (scales(fold) && is_cheaper_apart(fold))
        return "a second copy of its weights would cost more memory than the scale costs time";
    if (bias && !value_is_fixed(bias))
        return "its bias is not constant";
    const Type *type = bias ? &bias->fact.type : NULL;
    if (type && type->rank > 1 && type->dims[0] != 1)
        return "its addend differs from row to row";
    return NULL;
}

/* NULL if it would not be finite. */
static Tensor *folded_bias(const Fold *fold, const Affine sides[2], Arena *scratch)
{
    const Affine *after = &sides[OUTPUT_SIDE];
    const Node *layer = fold->layer;
    const Tensor *old = node_operand(layer, BIAS_SLOT) ? node_operand(layer, BIAS_SLOT)->fact.constant : NULL;
    double alpha = layer->op == OP_GEMM ? attr_float(layer, "alpha") : 1;
    double beta = layer->op == OP_GEMM ? attr_float(layer, "beta") : 1;
    double *bias = sides[INPUT_SIDE].shifts
                       ? weights_response(&fold->weights, sides[INPUT_SIDE].shift, scratch)
                       : NEW_ARRAY(scratch, double, after->channels);
    DType dtype = fold->weights.tensor->type.dtype;
    for (int64_t channel = 0; channel < after->channels; channel++) {
        double given = old ? beta * tensor_float(old, channel % tensor_count(old)) : 0;
        bias[channel] = (alpha * bias[channel] + given) * after->scale[channel] + after->shift[channel];
        if (!is_finite_in(dtype, bias[channel]))
            return NULL;
    }
    return tensor_of_floats(fold->rewriter->arena, TYPE_OF(dtype, after->channels), bias);
}

/* In the constant that is there, if it can be, so that it keeps its name. */
static void set_parameter(Rewriter *rewriter, int slot, const Tensor *tensor)
{
    Value *old = node_operand(rewriter->root, slot);
    if (old && sole_const_behind(old)) {
        replace_const_behind(old, tensor);
        return;
    }
    node_set_constant(rewriter->root, slot, tensor);
    edited_root(rewriter, old);
}

/* A new bias moves into the constant of the chain's first shift. */
static Value *house_bias(const Fold *fold, const Tensor *bias)
{
    EACH (step, fold->chains[OUTPUT_SIDE]) {
        Value *old =
            step->shifts ? node_operand(step->node, step->node->op == OP_BATCH_NORM ? 2 : !step->slot) : NULL;
        if (old && sole_const_behind(old) && old->fact.type.dtype == bias->type.dtype) {
            replace_const_behind(old, bias);
            return old;
        }
    }
    return emit_tensor(fold->rewriter, bias);
}

/* Gives the value that has the bias in it. */
static Value *set_bias(const Fold *fold, const Tensor *bias)
{
    Node *layer = fold->layer;
    Value *result = node_result(layer, 0);
    if (layer->op == OP_GEMM && attr_float(layer, "beta") != 1)
        attr_set_float(layer, "beta", 1);
    if (node_operand(layer, BIAS_SLOT))
        set_parameter(fold->rewriter, BIAS_SLOT, bias);
    else if (takes_bias(fold))
        node_set_operand(layer, BIAS_SLOT, house_bias(fold, bias));
    if (takes_bias(fold))
        return result;

    Type type = bias->type;
    int inner_axes = result->fact.type.rank - 1 - channel_axis(layer, OUTPUT_SIDE);
    while (bias_op(fold) == OP_ADD && type.rank <= inner_axes)
        type.dims[type.rank++] = 1;
    Node *add = BUILD(fold->rewriter, bias_op(fold), NULL,
                      house_bias(fold, tensor_view(fold->rewriter->arena, type, bias->data)));
    if (add->op == OP_BIAS_ADD && inner_axes > 0)
        attr_set_string(add, "layout", "nchw");
    node_move_after(add, layer);
    value_replace(result, node_result(add, 0));
    node_set_operand(add, 0, result);
    return built(add);
}

static void remove_chains(const Fold *fold, Value *biased)
{
    const Chain *after = &fold->chains[OUTPUT_SIDE];
    Value *result = node_result(fold->layer, 0), *end = biased;
    const char *name = known_name(after->count ? node_result(after->at[after->count - 1].node, 0) : result);
    if (biased != result && (scales(fold) || fold->chains[INPUT_SIDE].count))
        rename_changed(fold->rewriter, fold->layer);
    EACH (step, *after) {
        if (is_mover(step) && end->producer == fold->layer)
            rename_changed(fold->rewriter, fold->layer);
        if (is_mover(step)) {
            rename_changed(fold->rewriter, step->node);
            end = node_result(step->node, 0);
        } else {
            bypass(fold->rewriter, step->node, step->slot);
        }
    }
    set_known_name(end, name);
    EACH (step, fold->chains[INPUT_SIDE])
        bypass(fold->rewriter, step->node, step->slot);
}

/* Gives the reason if it cannot be done, or NULL. */
static const char *fold_chains(Fold *fold, Arena *scratch)
{
    const char *flaw = find_obstacle(fold);
    Affine sides[2];
    for (Side side = INPUT_SIDE; !flaw && side <= OUTPUT_SIDE; side++) {
        const Chain *chain = &fold->chains[side];
        sides[side] = affine_identity(scratch, weights_channels(&fold->weights, side));
        for (int i = 0; i < chain->count; i++)
            if (!is_mover(&chain->at[i]))
                affine_append(&sides[side], &chain->at[side == INPUT_SIDE ? chain->count - 1 - i : i]);
        flaw = affine_flaw(&sides[side], fold->weights.tensor->type.dtype, side == INPUT_SIDE);
    }
    if (flaw)
        return flaw;
    bool biased = shifts(fold) || node_operand(fold->layer, BIAS_SLOT);
    const Tensor *bias = biased ? folded_bias(fold, sides, scratch) : NULL;
    if (biased && !bias)
        return "the bias would not be finite";
    if (scales(fold)) {
        Arena *home = arena_child(fold->rewriter->arena);
        Tensor *scaled = tensor_new(home, fold->weights.tensor->type);
        flaw = weights_scale(scaled, &fold->weights, sides, scratch);
        if (flaw)
            return arena_free(home), flaw;
        set_parameter(fold->rewriter, 1, scaled);
    }
    remove_chains(fold, bias ? set_bias(fold, bias) : node_result(fold->layer, 0));
    return NULL;
}

Verdict fold_scales(Rewriter *rewriter, const Match *match)
{
    Fold fold = {rewriter, match->root};
    const Type *result = &node_result(fold.layer, 0)->fact.type;
    bool is_layer = op_is(fold.layer->op, CONVOLVES) || node_operand(fold.layer, 1)->fact.type.rank == 2;
    if (!is_layer || !dtype_is_float(result->dtype) || result->rank < 2)
        return NO_MATCH;
    gather_before(&fold);
    gather_after(&fold);

    /* Both chains, or else the one after it. */
    for (bool again = true; again && is_gain(&fold); fold.chains[INPUT_SIDE] = (Chain){0}) {
        again = fold.chains[INPUT_SIDE].count > 0;
        Arena *scratch = arena_child(rewriter->run->scratch);
        fold.obstacle = fold_chains(&fold, scratch);
        arena_free(scratch);
        if (!fold.obstacle)
            return REWRITTEN;
    }
    return fold.obstacle ? decline(rewriter, fold.obstacle) : NO_MATCH;
}
