/* Pixel shuffles and upsampling that were written with general ops. */
#include "rewriters/fusion/recognize.h"

#include "graph/census.h"

#include <math.h>
#include <string.h>

/* The axes between the reshapes: n, c, h, w, and y and x within a block. */
static const struct Shuffle {
    const char *split, *moved;
    bool channels_last, depth_first;
} shuffles[] = {
    {"nyxchw", "nchywx", false, false},
    {"ncyxhw", "nchywx", false, true},
    {"nhwyxc", "nhywxc", true, false},
    {"nhwcyx", "nhywxc", true, true},
};

static int axis_of(const char *letters, char letter)
{
    return (int)(strchr(letters, letter) - letters);
}

static Type image_type(DType dtype, bool channels_last, Dim n, Dim c, Dim h, Dim w)
{
    return channels_last ? TYPE_OF(dtype, n, h, w, c) : TYPE_OF(dtype, n, c, h, w);
}

/* The size of a block if the match is that shuffle, or 0. */
static int64_t shuffle_block(const struct Shuffle *shuffle, const Match *match, Perm perm, Symbols *symbols)
{
    const Type *split = &matched(match, "split")->fact.type;
    Dim at[6];
    for (int i = 0; i < 6; i++) {
        if (shuffle->split[perm.axis[i]] != shuffle->moved[i])
            return 0;
        at[i] = split->dims[axis_of(shuffle->split, "nchwyx"[i])];
    }
    Dim n = at[0], c = at[1], h = at[2], w = at[3], block = at[4];
    if (block < 2 || block != at[5])
        return 0;
    Type deep = image_type(split->dtype, shuffle->channels_last, n,
                           dim_product(symbols, (Dim[]){c, block, block}, 3), h, w);
    Type wide = image_type(split->dtype, shuffle->channels_last, n, c, dim_multiply(symbols, h, block),
                           dim_multiply(symbols, w, block));
    bool fits = has_same_sizes(&deep, &matched(match, "x")->fact.type) &&
                has_same_sizes(&wide, &node_result(match->root, 0)->fact.type);
    return fits ? block : 0;
}

static Verdict pixel_shuffle(Rewriter *rewriter, const Match *match)
{
    Perm perm;
    if (!has_op(rewriter, OP_DEPTH_TO_SPACE) || matched(match, "split")->fact.type.rank != 6 ||
        !transpose_perm(matched_node(match, "moved"), &perm))
        return NO_MATCH;
    for (const struct Shuffle *shuffle = shuffles; shuffle < shuffles + COUNT_OF(shuffles); shuffle++) {
        int64_t block = shuffle_block(shuffle, match, perm, &rewriter->run->model->symbols);
        if (!block)
            continue;
        if (!takes_layout(rewriter, OP_DEPTH_TO_SPACE, shuffle->channels_last))
            return decline(rewriter, "the op would need transposes here");
        const char *obstacle = arithmetic_obstacle(match, matched(match, "x"));
        if (obstacle)
            return decline(rewriter, obstacle);
        Node *node = BUILD(rewriter, OP_DEPTH_TO_SPACE, matched(match, "x"));
        attr_set_string(node, "layout", shuffle->channels_last ? "nhwc" : "nchw");
        attr_set_int(node, "block", block);
        attr_set_int(node, "depth_first", shuffle->depth_first);
        return replace_root(rewriter, built(node));
    }
    return NO_MATCH;
}

/* `spaced` is x with new axes of size 1, and `repeated` has those grown. Each then multiplies the axis of x
 * in front of it. */
static bool find_factors(Factors *factors, const Type *x, const Type *spaced, const Type *repeated)
{
    Type kept = type_ranked(x->dtype, 0);
    if (spaced->rank != repeated->rank)
        return false;
    for (int axis = 0; axis < spaced->rank; axis++) {
        if (dims_equal(spaced->dims[axis], repeated->dims[axis])) {
            factors->at[kept.rank] = 1;
            kept.dims[kept.rank++] = spaced->dims[axis];
        } else if (spaced->dims[axis] == 1 && repeated->dims[axis] > 1 && kept.rank > 0) {
            factors->at[kept.rank - 1] = dim_multiply(NULL, factors->at[kept.rank - 1], repeated->dims[axis]);
        } else {
            return false;
        }
    }
    return kept.rank < spaced->rank && has_same_sizes(&kept, x);
}

/* Runtimes resize only the spatial axes well. */
static bool is_spatial(const Rewriter *rewriter, const Factors *factors, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (factors->at[axis] < 1 || factors->at[axis] > MOST_UPSAMPLED)
            return false;
    return rank >= 3 && factors->at[0] == 1 &&
           ((factors->at[1] == 1 && takes_layout(rewriter, OP_RESIZE, false)) ||
            (factors->at[rank - 1] == 1 && takes_layout(rewriter, OP_RESIZE, true)));
}

/* By a whole factor, each of these picks the pixel that an output lies in. */
static bool picks_own_pixel(const Node *resize)
{
    if (attr_is(resize, "rounding", "floor"))
        return attr_is(resize, "coordinates", "asymmetric") ||
               attr_is(resize, "coordinates", "tf_half_pixel_for_nn");
    return attr_is(resize, "coordinates", "half_pixel") && !attr_is(resize, "rounding", "ceil");
}

bool upsampling_factors(const Node *resize, Factors *factors)
{
    const Value *scales = node_operand(resize, 2);
    const Type *x = &node_operand(resize, 0)->fact.type, *y = &node_result(resize, 0)->fact.type;
    bool is_scaled = scales && type_count(&scales->fact.type) != 0;
    if (!attr_is(resize, "mode", "nearest") || !picks_own_pixel(resize) || node_operand(resize, 4) ||
        x->rank < 1 || !attr_is(resize, "aspect", "stretch") || (is_scaled && !value_is_fixed(scales)))
        return false;
    for (int axis = 0; axis < x->rank; axis++) {
        double scale = is_scaled                                  ? tensor_float(scales->fact.constant, axis)
                       : dims_equal(x->dims[axis], y->dims[axis]) ? 1
                       : x->dims[axis] > 0 ? (double)y->dims[axis] / (double)x->dims[axis]
                                           : 0;
        if (!(scale >= 1 && scale <= MOST_UPSAMPLED) || scale != floor(scale))
            return false;
        factors->at[axis] = (int64_t)scale;
    }
    return true;
}

Value *emit_upsampled(Rewriter *rewriter, Value *x, const Factors *factors)
{
    Tensor *scales = tensor_of_ints(rewriter->arena, TYPE_OF(DT_F32, x->fact.type.rank), factors->at);
    Node *node = BUILD(rewriter, OP_RESIZE, x, NULL, emit_tensor(rewriter, scales));
    attr_set_string(node, "coordinates", "asymmetric");
    attr_set_string(node, "rounding", "floor");
    return built(node);
}

/* Whether `result` has the sizes of `image` and, at the axes that this lists, further ones of size 1. */
static bool find_new_axes(int64_t *axes, const Type *image, const Type *result)
{
    Type kept = type_ranked(result->dtype, 0);
    for (int axis = 0; axis < result->rank; axis++) {
        if (result->dims[axis] == 1 && (kept.rank >= image->rank || image->dims[kept.rank] != 1))
            *axes++ = axis;
        else
            kept.dims[kept.rank++] = result->dims[axis];
    }
    return has_same_sizes(image, &kept);
}

static Verdict upsampling(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x");
    Type grown = x->fact.type;
    Factors factors = {0};
    if (!has_op(rewriter, OP_RESIZE) || !find_factors(&factors, &grown, &matched(match, "spaced")->fact.type,
                                                      &matched(match, "repeated")->fact.type))
        return NO_MATCH;
    for (int axis = 0; axis < grown.rank; axis++)
        grown.dims[axis] = dim_multiply(&rewriter->run->model->symbols, grown.dims[axis], factors.at[axis]);
    const Type *result = &node_result(match->root, 0)->fact.type;
    int64_t new_axes[MAX_RANK];
    if (!find_new_axes(new_axes, &grown, result))
        return NO_MATCH;
    if (!is_spatial(rewriter, &factors, grown.rank))
        return decline(rewriter, "it does not repeat along the spatial axes of an image");
    if (grown.dtype != DT_F32 && grown.dtype != DT_F16)
        return decline(rewriter, "runtimes have the op for f32 and f16 only");
    Value *y = emit_upsampled(rewriter, x, &factors);
    if (result->rank > grown.rank)
        y = EMIT(rewriter, OP_UNSQUEEZE, y,
                 literal_ints(rewriter->graph, result->rank - grown.rank, new_axes));
    return replace_root(rewriter, y);
}

static Verdict two_upsamplings(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x");
    Factors inner, outer;
    if (!upsampling_factors(matched_node(match, "inner"), &inner) ||
        !upsampling_factors(match->root, &outer) || !match_is_closed(match))
        return NO_MATCH;
    for (int axis = 0; axis < x->fact.type.rank; axis++)
        outer.at[axis] *= inner.at[axis];
    if (!is_spatial(rewriter, &outer, x->fact.type.rank))
        return NO_MATCH;
    return replace_root(rewriter, emit_upsampled(rewriter, x, &outer));
}

static const Rule rules[] = {
    {"pixel shuffle", "Reshape(moved=Transpose(split=Reshape(x, _), _), _)", pixel_shuffle},
    {"nearest upsampling", "Reshape(repeated=Tile|Expand(spaced=Unsqueeze|Reshape(x, _), _), _)", upsampling},
    {"upsamplings merged", "Resize(inner=Resize(x, ...), ...)", two_upsamplings},
};

Status recognize_images(PassRun *run)
{
    return rules_run(run, rules, COUNT_OF(rules));
}
