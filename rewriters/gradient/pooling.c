/* Gradients of the pools. */
#include "rewriters/gradient/backward.h"

/* The window, with what `ceil_mode` lets it overhang as padding. */
static Status padded_window(Backward *b, Window *window)
{
    *window = forward_window(b);
    TRY(need_geometry(b, window));
    for (WindowAxis *axis = window->axis; axis < window->axis + window->spatial; axis++) {
        if (!attr_int(b->node, "ceil_mode") || axis->stride == 1)
            continue;
        if (!dim_is_number(axis->input))
            return refuse(b, "how far its window overhangs is unknown; freeze the model's shapes");
        Dim after = (axis->output - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1 -
                    axis->before - axis->input;
        axis->after = after > 0 ? after : 0;
    }
    return GOPT_OK;
}

/* The pool runs again, to tell where its maxima lie. */
static Value *by_indices(Backward *b)
{
    Node *pool = again_on(b, OP_MAX_POOL, b->x);
    attr_set_int(pool, "column_major", 0);
    attr_set_int(pool, "per_image", 0);
    return reshaped_like(b, added_at(b, b->dy, ensure_result(b, pool, 1), count_of(b, b->x)), b->x);
}

Status grad_max_pool(Backward *b)
{
    Window window = forward_window(b);
    bool rounds_up = attr_int(b->node, "ceil_mode");
    /* MaxPoolGrad gives each of a volume's equal maxima the whole gradient, as TensorFlow does. */
    bool has_op = b->rewriter.graph->model->format == FORMAT_TENSORFLOW || window.spatial < 3;
    if (b->dialect == DIALECT_ONNX || !has_op || (rounds_up && padded_window(b, &window) != GOPT_OK)) {
        give(b, 0, by_indices(b));
        return GOPT_OK;
    }
    Node *node = NODE(b, OP_MAX_POOL_GRAD, b->x, operand_at(b, 1), operand_at(b, 2), b->y, b->dy);
    give(b, 0, built(rounds_up ? with_window(node, &window) : with_attributes(node, b->node)));
    return GOPT_OK;
}

static Value *filter_of_ones(Backward *b, const Window *window)
{
    int64_t sizes[MAX_SPATIAL + 2] = {window->groups, 1};
    for (int i = 0; i < window->spatial; i++)
        sizes[i + 2] = window->axis[i].kernel;
    return filled(b, index_vector(b, window->spatial + 2, sizes), b->dy->fact.type.dtype, 1);
}

/* Each element gets the sum over the windows that it lies in. */
static Status spread_sums(Backward *b, const Window *window, Value *values, Value **sums)
{
    if (!dim_is_number(window->groups))
        return refuse(b, "the number of its channels is unknown; freeze the model's shapes");
    *sums = spread_back(b, window, values, filter_of_ones(b, window), b->x);
    return GOPT_OK;
}

static bool is_padded(const Window *window)
{
    bool padded = false;
    for (int i = 0; i < window->spatial; i++)
        padded |= window->axis[i].before || window->axis[i].after;
    return padded;
}

/* However the pool counts its padding, an image of ones shows what it divides each sum by. */
static Value *shares_of_windows(Backward *b, Window window)
{
    double elements = 1;
    for (int i = 0; i < window.spatial; i++)
        elements *= (double)window.axis[i].kernel;
    if (!is_padded(&window) || (attr_int(b->node, "count_padding") && !attr_int(b->node, "ceil_mode")))
        return number_like(b, b->dy, 1 / elements);
    Value *sizes[MAX_SPATIAL + 2];
    for (int axis = 0; axis < window.spatial + 2; axis++)
        sizes[axis] = axis == 0 || axis == (window.channels_last ? window.spatial + 1 : 1)
                          ? index_vector(b, 1, &(int64_t){1})
                          : size_along(b, b->x, axis);
    Value *ones = filled(b, joined(b, window.spatial + 2, sizes), b->dy->fact.type.dtype, 1);
    window.groups = 1;
    Value *counts = built(with_window(NODE(b, OP_CONV, ones, filter_of_ones(b, &window)), &window));
    return FORMULA(b, "Div(means, Max(counts, 1))", {"means", built(again_on(b, OP_AVG_POOL, ones))},
                   {"counts", counts});
}

Status grad_avg_pool(Backward *b)
{
    Window window = forward_window(b);
    bool counts_padding = attr_int(b->node, "count_padding") && (window.spatial < 0 || is_padded(&window));
    if (b->dialect != DIALECT_ONNX && !counts_padding && !attr_int(b->node, "ceil_mode")) {
        give(b, 0,
             APPLY_ALIKE(b, OP_AVG_POOL_GRAD, b->dy, operand_at(b, 1), operand_at(b, 2), shape_of(b, b->x)));
        return GOPT_OK;
    }
    Value *dx = NULL;
    TRY(padded_window(b, &window));
    TRY(spread_sums(b, &window, APPLY(b, OP_MUL, b->dy, shares_of_windows(b, window)), &dx));
    give(b, 0, dx);
    return GOPT_OK;
}

Status grad_lp_pool(Backward *b)
{
    Window window;
    Value *sums, *power = number_like(b, b->dy, attr_float(b->node, "p") - 1);
    TRY(padded_window(b, &window));
    TRY(spread_sums(
        b, &window,
        FORMULA(b, "Where(Equal(y, 0), 0, Div(dy, Pow(y, q)))", {"dy", b->dy}, {"y", b->y}, {"q", power}),
        &sums));
    give(b, 0,
         FORMULA(b, "Mul(Mul(sums, Sign(x)), Pow(Abs(x), q))", {"sums", sums}, {"x", b->x}, {"q", power}));
    return GOPT_OK;
}

/* Where overlapping windows repeat an index, only the last element there is kept, and gets the gradient. */
Status grad_max_unpool(Backward *b)
{
    Value *indices = operand_at(b, 3), *first = index_scalar(b, 0);
    Value *dx = APPLY(b, OP_GATHER, flattened(b, b->dy), indices, first);
    Value *places = counting(b, count_of(b, b->x));
    Value *empty = filled(b, with_unit_axes(b, count_of(b, b->y), 1), index_dtype(b), 0);
    Value *kept = APPLY(b, OP_SCATTER_ELEMENTS, empty, flattened(b, indices), places, first);
    Value *is_kept =
        APPLY(b, OP_EQUAL, APPLY(b, OP_GATHER, kept, indices, first), reshaped_like(b, places, b->x));
    give(b, 0, FORMULA(b, "Where(is_kept, dx, 0)", {"dx", dx}, {"is_kept", is_kept}));
    return GOPT_OK;
}
