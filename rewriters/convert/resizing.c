/* Resizing and sampling. Where sizes are known, the places of the samples decide whether the other format's
 * op does the same; if it does not, each axis is gathered and weighed. */
#include "rewriters/convert/expansions.h"

#include "executor/reference/layers.h"
#include "graph/names.h"
#include "graph/shapes/resize.h"

#include <math.h>

enum { REGION = 1, SCALES, SIZES, AXES, MOST_TAPS = 64 };

static Value *given(const Rewriter *rewriter, int slot)
{
    Value *value = root_operand(rewriter, slot);
    return value && type_count(&value->fact.type) != 0 ? value : NULL;
}

/* Which entry of the scales or the sizes is for that axis; -1 if none is. */
static int entry_for_axis(const Rewriter *rewriter, int axis)
{
    Entries axes;
    if (!known_entries(given(rewriter, AXES), &axes))
        return axis;
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] == axis || axes.at[i] + rank_of(root_operand(rewriter, 0)) == axis)
            return i;
    return -1;
}

/* The root's image and result, with size 1 for an axis that is of unknown size and stays as it is. */
typedef struct {
    Type from, to;
    unsigned resized;
    bool is_known;
} Sizes;

static bool is_scaled(const Rewriter *rewriter, int axis)
{
    const Value *scales = rewriter->root->op == OP_RESIZE ? given(rewriter, SCALES) : NULL;
    int entry = scales ? entry_for_axis(rewriter, axis) : -1;
    return entry >= 0 && tensor_float(scales->fact.constant, entry) != 1;
}

static Sizes sizes_of(const Rewriter *rewriter)
{
    Sizes sizes = {root_operand(rewriter, 0)->fact.type, root_result(rewriter)->fact.type, 0, true};
    for (int axis = 0; axis < sizes.from.rank; axis++) {
        Dim *from = &sizes.from.dims[axis], *to = &sizes.to.dims[axis];
        bool is_batch = axis == 0 && !dim_is_number(*from) && !dim_is_number(*to) && !is_scaled(rewriter, 0);
        if (!dim_is_number(*from) && (dims_equal(*from, *to) || is_batch))
            *from = *to = 1;
        sizes.resized |= (unsigned)!dims_equal(*from, *to) << axis;
        sizes.is_known &= dim_is_number(*from) && dim_is_number(*to);
    }
    return sizes;
}

/* `node` is the root, or one that might stand for it. `scales` is NULL if it goes by sizes. */
static Sampling sampling_for(const Rewriter *rewriter, const Node *node, const Sizes *sizes,
                             const Tensor *scales)
{
    Arena *scratch = rewriter->run->scratch;
    const Tensor *in[AXES + 1] = {tensor_view(scratch, sizes->from, "")};
    Node probe = *node;
    probe.operands.count = AXES + 1;
    if (scales) {
        in[SCALES] = scales;
        in[AXES] = node_operand(node, AXES) ? node_operand(node, AXES)->fact.constant : NULL;
    } else {
        in[SIZES] = tensor_int_vector(scratch, DT_I64, sizes->to.rank, sizes->to.dims);
    }
    return (attr_is(node, "mode", "nearest") ? sampling_of_nearest : sampling_of)(scratch, &probe, in,
                                                                                  &sizes->to);
}

static bool samplings_agree(const Sampling *a, const Sampling *b, const Sizes *sizes)
{
    for (int axis = 0; axis < sizes->to.rank; axis++) {
        const double *first = a->axis[axis].positions, *second = b->axis[axis].positions;
        double last = (double)sizes->from.dims[axis] - 1;
        if (first && a->axis[axis].narrowing != 1)
            return false;
        for (int64_t i = 0; (first || second) && i < sizes->to.dims[axis]; i++)
            if (fabs(clamp(first ? first[i] : (double)i, 0, last) -
                     clamp(second ? second[i] : (double)i, 0, last)) > 4e-7 * (last + 1))
                return false;
    }
    return true;
}

typedef struct {
    ResizeMode mode;
    double cubic_a;
    bool excludes_outside;
} Filter;

static double weight_at(const Filter *filter, double distance)
{
    return filter->mode == RESIZE_LINEAR ? fmax(0, 1 - fabs(distance))
                                         : cubic_weight(distance, filter->cubic_a);
}

static double reach_of(const Filter *filter, const Samples *samples)
{
    return (filter->mode == RESIZE_LINEAR ? 1 : 2) / samples->narrowing;
}

/* The weight of pixel `first` + `tap` in the sample at `position`. */
static double tap_weight(const Filter *filter, const Samples *samples, double position, int tap, int64_t size)
{
    double reach = reach_of(filter, samples), first = floor(position - reach) + 1, total = 0, own = 0;
    for (int k = 0; k < (int)ceil(2 * reach); k++) {
        bool counts = !filter->excludes_outside || (first + k >= 0 && first + k < (double)size);
        double weight = counts ? weight_at(filter, (first + k - position) * samples->narrowing) : 0;
        total += weight;
        own = k == tap ? weight : own;
    }
    return own / total;
}

static Value *emit_resampled(Rewriter *rewriter, Value *x, int axis, int64_t count, const Samples *samples,
                             const Filter *filter)
{
    bool picks = filter->mode == RESIZE_NEAREST;
    int64_t size = size_of(x, axis);
    Value *sum = NULL;
    for (int tap = 0; tap < (picks ? 1 : (int)ceil(2 * reach_of(filter, samples))); tap++) {
        Tensor *pixels = tensor_new(rewriter->arena, TYPE_OF(DT_I32, count));
        Tensor *weights = tensor_new(rewriter->arena, TYPE_OF(dtype_of(x), count));
        for (int64_t i = 0; i < count; i++) {
            double position = samples->positions[i];
            tensor_set_int(
                pixels, i,
                clamp_index(picks ? position : floor(position - reach_of(filter, samples)) + 1 + tap, size));
            if (!picks)
                tensor_set_float(weights, i, tap_weight(filter, samples, position, tap, size));
        }
        Value *part = emit_gathered(rewriter, x, emit_tensor(rewriter, pixels), axis);
        if (!picks)
            part = EMIT(rewriter, OP_MUL, part,
                        emit_along(rewriter, emit_tensor(rewriter, weights), axis, rank_of(x)));
        sum = sum ? EMIT(rewriter, OP_ADD, sum, part) : part;
    }
    return sum;
}

static Verdict resample_by_axes(Rewriter *rewriter, const Sizes *sizes, const Sampling *sampling,
                                Filter filter)
{
    DType dtype = dtype_of(root_result(rewriter));
    filter.mode = word_index(rewriter->root, "mode", RESIZE_MODES);
    if (filter.mode != RESIZE_NEAREST && !dtype_is_float(dtype))
        return decline(rewriter, "it interpolates integers");
    for (int axis = 0; axis < sizes->to.rank; axis++)
        if (sampling->axis[axis].positions && 2 * reach_of(&filter, &sampling->axis[axis]) > MOST_TAPS)
            return decline(rewriter, "its filter is too wide");
    Value *x = emit_cast(rewriter, root_operand(rewriter, 0), dtype);
    for (int axis = 0; axis < sizes->to.rank; axis++)
        if (sampling->axis[axis].positions)
            x = emit_resampled(rewriter, x, axis, sizes->to.dims[axis], &sampling->axis[axis], &filter);
    return replace_root(rewriter, x);
}

typedef enum { PLACES_ASYMMETRIC, PLACES_HALF_PIXEL, PLACES_CORNERS, PLACES_OTHER } Places;

/* A node of TensorFlow's op, to read only. */
static Node image_resizer(const Node *like, Places places, Attr *attrs)
{
    attrs[0] = (Attr){"mode", ATTR_STRING, .string = attr_is(like, "mode", "nearest") ? "nearest" : "linear"};
    attrs[1] = (Attr){"half_pixel", ATTR_INT, .integer = places == PLACES_HALF_PIXEL};
    attrs[2] = (Attr){"align_corners", ATTR_INT, .integer = places == PLACES_CORNERS};
    return (Node){.op = OP_RESIZE_IMAGE, .attrs = {attrs, 3}};
}

/* By what its attributes say, for sizes that only the run knows. */
static Places places_by_attributes(const Node *resize)
{
    Factors factors;
    bool is_half =
        attr_is(resize, "coordinates", "half_pixel") || attr_is(resize, "coordinates", "pytorch_half_pixel");
    bool is_asymmetric = attr_is(resize, "coordinates", "asymmetric"),
         is_corners = attr_is(resize, "coordinates", "align_corners");
    if (attr_is(resize, "mode", "linear"))
        return is_half         ? PLACES_HALF_PIXEL
               : is_asymmetric ? PLACES_ASYMMETRIC
               : is_corners    ? PLACES_CORNERS
                               : PLACES_OTHER;
    if (upsampling_factors(resize, &factors))
        return PLACES_HALF_PIXEL;
    if (attr_is(resize, "rounding", "floor"))
        return is_asymmetric                                            ? PLACES_ASYMMETRIC
               : attr_is(resize, "coordinates", "tf_half_pixel_for_nn") ? PLACES_HALF_PIXEL
                                                                        : PLACES_OTHER;
    if (attr_is(resize, "rounding", "round_prefer_ceil"))
        return is_half ? PLACES_HALF_PIXEL : is_corners ? PLACES_CORNERS : PLACES_OTHER;
    return PLACES_OTHER;
}

/* NULL for a scale that is no whole number, since TensorFlow takes the scale from the rounded size. */
static Value *emit_new_size(Rewriter *rewriter, int axis)
{
    Value *x = root_operand(rewriter, 0), *scales = given(rewriter, SCALES);
    int entry = entry_for_axis(rewriter, axis);
    if (dim_is_number(size_of(root_result(rewriter), axis)) && dim_is_number(size_of(x, axis)))
        return INTS(rewriter, size_of(root_result(rewriter), axis));
    if (entry < 0 || !scales)
        return entry < 0 ? emit_size(rewriter, x, axis) : emit_entry(rewriter, given(rewriter, SIZES), entry);
    double scale = tensor_float(scales->fact.constant, entry);
    return scale == floor(scale)
               ? EMIT(rewriter, OP_MUL, emit_size(rewriter, x, axis), INTS(rewriter, (int64_t)scale))
               : NULL;
}

/* The first of two neighbours that hold all the resized axes of a sequence or an image; or -1. */
static int find_plane(const Sizes *sizes)
{
    int rank = sizes->from.rank;
    for (int first = rank - 2; first >= 1 && rank <= 4; first--)
        if (!(sizes->resized & ~axis_range(rank == 3 ? 2 : first, first + 2)))
            return first;
    return -1;
}

/* These coordinates take a lone sample from the first pixel, not from the middle. */
static Value *emit_for_lone_sample(Rewriter *rewriter, Value *x, int axis, Value *size)
{
    Dim known = fact_element(&size->fact, 0);
    if (!attr_is(rewriter->root, "coordinates", "pytorch_half_pixel") || given(rewriter, SCALES) ||
        (dim_is_number(known) && known != 1))
        return x;
    Value *end =
        FORMULA(rewriter, "Where(Equal(x, 1), 1, all)", {"x", size}, {"all", emit_size(rewriter, x, axis)});
    return EMIT(rewriter, OP_SLICE, x, INTS(rewriter, 0), end, INTS(rewriter, axis));
}

static Verdict resize_as_image(Rewriter *rewriter, int plane, Places places)
{
    Value *x = root_operand(rewriter, 0);
    int rank = rank_of(x), channels = plane == 1 && rank == 4 ? 3 : 1;
    Value *height = rank == 3 ? INTS(rewriter, 1) : emit_new_size(rewriter, plane),
          *width = emit_new_size(rewriter, plane + 1);
    if (!height || !width)
        return decline(rewriter, UNKNOWN_SIZE);
    x = emit_for_lone_sample(rewriter, rank == 3 ? x : emit_for_lone_sample(rewriter, x, plane, height),
                             plane + 1, width);
    Value *image = emit_moved(rewriter, x, channels, rank - 1);
    Node *node = BUILD(rewriter, OP_RESIZE_IMAGE, rank == 3 ? emit_unsqueezed(rewriter, image, 1) : image,
                       emit_cast(rewriter, JOIN(rewriter, height, width), DT_I32));
    Attr attrs[3];
    Node like = image_resizer(rewriter->root, places, attrs);
    EACH (attr, like.attrs)
        attr_set(node, *attr);
    Value *y = emit_cast(rewriter, built(node), dtype_of(x));
    return replace_root(
        rewriter, emit_moved(rewriter, rank == 3 ? emit_squeezed(rewriter, y, 1) : y, rank - 1, channels));
}

/* Where only the run can tell that an axis keeps its size, the image is multiplied by a 1 that is gathered at
 * the difference. Any other size then stops the run, and gives no wrong result. */
static void check_kept_axes(Rewriter *rewriter, const Sizes *sizes)
{
    Value *x = root_operand(rewriter, 0), *miss = NULL;
    for (int axis = 0; axis < sizes->from.rank; axis++) {
        int entry = entry_for_axis(rewriter, axis);
        if (sizes->resized >> axis & 1 || entry < 0 ||
            dims_equal(size_of(x, axis), size_of(root_result(rewriter), axis)))
            continue;
        Value *own =
            FORMULA(rewriter, "Abs(Sub(x, size))", {"x", emit_entry(rewriter, given(rewriter, SIZES), entry)},
                    {"size", emit_size(rewriter, x, axis)});
        miss = miss ? EMIT(rewriter, OP_ADD, miss, own) : own;
    }
    if (!miss)
        return;
    Tensor *one = tensor_new(rewriter->arena, TYPE_OF(dtype_of(x), 1));
    tensor_set_int(one, 0, 1);
    Value *factor = emit_gathered(rewriter, emit_tensor(rewriter, one), emit_single(rewriter, miss), 0);
    node_claim_name(factor->producer, &rewriter->names,
                    arena_printf(rewriter->arena, "%s/keeps_batch_and_channels", node_label(rewriter->root)));
    node_set_operand(rewriter->root, 0, EMIT(rewriter, dtype_of(x) == DT_BOOL ? OP_AND : OP_MUL, x, factor));
}

Verdict resize_to_tensorflow(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    const Value *scales = given(rewriter, SCALES), *axes = given(rewriter, AXES);
    if ((scales && !scales->fact.constant) || (axes && !axes->fact.constant) ||
        rank_of(root_result(rewriter)) < 0)
        return decline(rewriter, FED_OPERAND);
    if (attr_is(root, "coordinates", "tf_crop_and_resize") || !attr_is(root, "aspect", "stretch"))
        return decline(rewriter, "it crops, or keeps the aspect ratio");
    Sizes sizes = sizes_of(rewriter);
    DType dtype = sizes.from.dtype;
    bool has_kernel = attr_is(root, "mode", "nearest") ||
                      (attr_is(root, "mode", "linear") && (dtype == DT_F32 || dtype == DT_F16));
    /* Sizes that are fed are taken to leave the batch and the channels alone, as runtimes demand. */
    if (!sizes.is_known && !scales && sizes.resized == axis_range(1, sizes.from.rank) &&
        !dim_is_number(sizes.to.dims[1]))
        sizes.resized &= ~axis_range(1, 2);
    for (int axis = 0; scales && !sizes.is_known && axis < sizes.from.rank; axis++)
        if (!is_scaled(rewriter, axis))
            sizes.resized &= ~(1U << axis);
    if (!scales)
        check_kept_axes(rewriter, &sizes);
    int plane = has_kernel ? find_plane(&sizes) : -1;
    if (!sizes.is_known) {
        Places places = plane < 0 || attr_int(root, "antialias") ? PLACES_OTHER : places_by_attributes(root);
        return places == PLACES_OTHER ? decline(rewriter, UNKNOWN_SIZE)
                                      : resize_as_image(rewriter, plane, places);
    }

    Sampling wanted = sampling_for(rewriter, root, &sizes, scales ? scales->fact.constant : NULL);
    for (Places places = 0; plane >= 0 && places < PLACES_OTHER; places++) {
        Attr attrs[3];
        Node candidate = image_resizer(root, places, attrs);
        Sampling offered = sampling_for(rewriter, &candidate, &sizes, NULL);
        if (samplings_agree(&wanted, &offered, &sizes))
            return resize_as_image(rewriter, plane, places);
    }
    return resample_by_axes(
        rewriter, &sizes, &wanted,
        (Filter){.cubic_a = attr_float(root, "cubic_a"), attr_int(root, "exclude_outside")});
}

Verdict resize_image_to_onnx(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0);
    if (node_is_channels_last(root))
        return flip_layout(rewriter);
    bool is_half = attr_int(root, "half_pixel"), is_corners = attr_int(root, "align_corners"),
         picks = attr_is(root, "mode", "nearest");
    Attr attrs[] = {
        {"mode", ATTR_STRING, .string = picks ? "nearest" : "linear"},
        {"coordinates", ATTR_STRING,
         .string = is_half      ? "half_pixel"
                   : is_corners ? "align_corners"
                                : "asymmetric"},
        {"rounding", ATTR_STRING, .string = is_half || is_corners ? "round_prefer_ceil" : "floor"}};
    Node candidate = {.op = OP_RESIZE, .attrs = {attrs, picks ? 3 : 2}};
    Sizes sizes = sizes_of(rewriter);
    if (sizes.is_known) {
        Sampling wanted = sampling_for(rewriter, root, &sizes, NULL),
                 offered = sampling_for(rewriter, &candidate, &sizes, NULL);
        if (attr_is(root, "mode", "cubic") || !samplings_agree(&wanted, &offered, &sizes))
            return resample_by_axes(rewriter, &sizes, &wanted,
                                    (Filter){.cubic_a = is_half ? -0.5 : -0.75, is_half});
    } else if (attr_is(root, "mode", "cubic")) {
        return decline(rewriter, UNKNOWN_SIZE);
    }
    Value *all = JOIN(rewriter, emit_sizes(rewriter, x, 0, 2), root_operand(rewriter, 1));
    Node *resize =
        BUILD(rewriter, OP_RESIZE, emit_cast(rewriter, x, dtype_of(root_result(rewriter))), NULL, NULL, all);
    EACH (attr, candidate.attrs)
        attr_set(resize, *attr);
    return replace_root(rewriter, built(resize));
}

/* One pixel along one axis, for each place of a grid. */
typedef struct {
    Value *index, *weight;
} Neighbour;

static int find_neighbours(Rewriter *rewriter, Neighbour *neighbours, int axis)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *grid = root_operand(rewriter, 1);
    int last = rank_of(grid) - 1, count = attr_is(root, "mode", "nearest") ? 1 : 2;
    Value *share = emit_sliced(rewriter, grid, last, rank_of(x) - 1 - axis, rank_of(x) - axis, 1);
    Value *size = emit_cast(rewriter, emit_size(rewriter, x, axis), dtype_of(grid));
    Value *position = FORMULA(rewriter,
                              attr_int(root, "align_corners") ? "Mul(Add(x, 1), Mul(Sub(size, 1), 0.5))"
                                                              : "Sub(Mul(Add(x, 1), Mul(size, 0.5)), 0.5)",
                              {"x", share}, {"size", size});
    Value *pixel = EMIT(rewriter, count == 1 ? OP_ROUND : OP_FLOOR, position);
    for (int k = 0; k < count; k++) {
        pixel = k ? FORMULA(rewriter, "Add(x, 1)", {"x", pixel}) : pixel;
        Value *inside = FORMULA(rewriter, "Min(Max(x, 0), Sub(size, 1))", {"x", pixel}, {"size", size});
        Value *weight = count == 1
                            ? emit_like(rewriter, grid, 1)
                            : FORMULA(rewriter, "Sub(1, Abs(Sub(x, at)))", {"x", pixel}, {"at", position});
        if (attr_is(root, "padding", "zeros"))
            weight = FORMULA(rewriter, "Where(Equal(x, inside), weight, 0)", {"x", pixel}, {"inside", inside},
                             {"weight", weight});
        neighbours[k] =
            (Neighbour){emit_cast(rewriter, inside, DT_I64), emit_cast(rewriter, weight, dtype_of(x))};
    }
    return count;
}

Verdict expand_grid_sample(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *sum = NULL;
    int rank = rank_of(x), count = 0;
    if (attr_is(root, "mode", "cubic") || attr_is(root, "padding", "reflection") || rank > MAX_SPATIAL + 2 ||
        !dtype_is_float(dtype_of(x)))
        return decline(rewriter, "it is cubic, reflects, or samples integers");
    if (type_count(&x->fact.type) == 0)
        return decline(rewriter, "its image is empty");
    Neighbour neighbours[MAX_SPATIAL][2];
    for (int axis = 2; axis < rank; axis++)
        count = find_neighbours(rewriter, neighbours[axis - 2], axis);
    Value *rows = RESHAPE(rewriter, emit_moved(rewriter, x, 1, rank - 1), INTS(rewriter, -1),
                          emit_size(rewriter, x, 1));
    Value *images = emit_along(rewriter, emit_count_to(rewriter, emit_size(rewriter, x, 0)), 0, rank);
    for (int corner = 0; corner < (count == 1 ? 1 : 1 << (rank - 2)); corner++) {
        Value *row = images, *weight = NULL;
        for (int axis = 2; axis < rank; axis++) {
            const Neighbour *along = &neighbours[axis - 2][corner >> (axis - 2) & 1];
            row = EMIT(rewriter, OP_ADD, EMIT(rewriter, OP_MUL, row, emit_size(rewriter, x, axis)),
                       along->index);
            weight = weight ? EMIT(rewriter, OP_MUL, weight, along->weight) : along->weight;
        }
        Value *part = EMIT(rewriter, OP_MUL,
                           emit_gathered(rewriter, rows, emit_squeezed(rewriter, row, rank - 1), 0), weight);
        sum = sum ? EMIT(rewriter, OP_ADD, sum, part) : part;
    }
    return replace_root(rewriter, emit_moved(rewriter, sum, rank - 1, 1));
}

Verdict expand_affine_grid(Rewriter *rewriter)
{
    Value *theta = root_operand(rewriter, 0);
    int rank = rank_of(root_result(rewriter)), spatial = rank - 2;
    if (rank == RANK_UNKNOWN)
        return decline(rewriter, UNKNOWN_RANK);
    Value *columns = EMIT(rewriter, OP_UNSQUEEZE, theta, emit_axes(rewriter, axis_range(1, 1 + spatial)));
    Value *grid = emit_gathered(rewriter, columns, INT(rewriter, spatial), rank);
    for (int axis = 1; axis <= spatial; axis++) {
        Value *size = emit_entry(rewriter, root_operand(rewriter, 1), 1 + axis);
        Value *places =
            FORMULA(rewriter,
                    attr_int(rewriter->root, "align_corners") ? "Sub(Div(Add(x, x), Max(Sub(n, 1), 1)), 1)"
                                                              : "Sub(Div(Add(Add(x, x), 1), n), 1)",
                    {"x", emit_cast(rewriter, emit_count_to(rewriter, size), dtype_of(theta))},
                    {"n", emit_cast(rewriter, size, dtype_of(theta))});
        Value *column = emit_gathered(rewriter, columns, INT(rewriter, spatial - axis), rank);
        grid = EMIT(rewriter, OP_ADD, grid,
                    EMIT(rewriter, OP_MUL, column, emit_along(rewriter, places, axis, rank)));
    }
    return replace_root(rewriter, grid);
}
