/* The ops that sample an image at given places. */
#include "executor/reference/layers.h"
#include "graph/shapes/resize.h"

#include <math.h>

enum { MAX_NEIGHBOURS = 4 * 4 * 4, MAX_SAMPLES = 1 << 15 };

/* The pixels of one plane that a sample is made of. */
typedef struct {
    int count;
    struct Neighbour {
        int64_t position;
        double weight;
    } at[MAX_NEIGHBOURS];
} Neighbours;

static const Neighbours before_any_axis = {1, {{0, 1}}};

/* Extends the neighbours along the axes so far by those along the next. */
static Neighbours add_axis(const Neighbours *outer, const Neighbours *inner, int64_t size)
{
    Neighbours both = {0};
    for (int i = 0; i < outer->count; i++)
        for (int k = 0; k < inner->count; k++)
            both.at[both.count++] = (struct Neighbour){outer->at[i].position * size + inner->at[k].position,
                                                       outer->at[i].weight * inner->at[k].weight};
    return both;
}

static double blend(const Neighbours *neighbours, const double *plane)
{
    double sum = 0;
    for (int i = 0; i < neighbours->count; i++)
        sum += neighbours->at[i].weight * plane[neighbours->at[i].position];
    return sum;
}

typedef struct {
    ResizeMode mode;
    bool corners, zeros, reflects;
} Grid;

static double reflect(double position, double low, double high)
{
    double span = high - low;
    return span > 0 ? high - fabs(fmod(fabs(position - low), 2 * span) - span) : low;
}

/* `share` runs from -1 to 1 over the axis. */
static Neighbours grid_neighbours(const Grid *grid, double share, int64_t size)
{
    double last = (double)size - 1, margin = grid->corners ? 0 : 0.5;
    double position = (share + 1) / 2 * (last + 2 * margin) - margin;
    if (grid->mode == RESIZE_NEAREST)
        position = nearbyint(position);

    Neighbours along = {0};
    int reach = grid->mode == RESIZE_CUBIC ? 2 : 1;
    for (int k = 1 - reach; size && k <= (grid->mode == RESIZE_NEAREST ? 0 : reach); k++) {
        double pixel = floor(position) + k, distance = pixel - position;
        if (grid->reflects)
            pixel = reflect(pixel, -margin, last + margin);
        if (!grid->zeros || (pixel >= 0 && pixel <= last))
            along.at[along.count++] = (struct Neighbour){
                clamp_index(pixel, size), reach == 2 ? cubic_weight(distance, -0.75) : 1 - fabs(distance)};
    }
    return along;
}

Status ref_grid_sample(Call *call)
{
    const Node *node = call->node;
    const Type *type = &call->in[0]->type;
    Grid grid = {word_index(node, "mode", RESIZE_MODES), attr_int(node, "align_corners"),
                 attr_is(node, "padding", "zeros"), attr_is(node, "padding", "reflection")};
    const double *x = load_floats(call, call->in[0]), *places = load_floats(call, call->in[1]);
    Fold from = fold_axes(type, 1, 2), to = fold_axes(&call->out[0]->type, 1, 2);

    for (int64_t i = 0; i < to.outer * to.inner; i++) {
        Neighbours neighbours = before_any_axis;
        for (int axis = 2; axis < type->rank; axis++) {
            double share = places[i * (type->rank - 2) + type->rank - 1 - axis];
            Neighbours along = grid_neighbours(&grid, share, type->dims[axis]);
            neighbours = add_axis(&neighbours, &along, type->dims[axis]);
        }
        for (int64_t plane = i / to.inner * to.size; plane < (i / to.inner + 1) * to.size; plane++)
            tensor_set_float(call->out[0], plane * to.inner + i % to.inner,
                             blend(&neighbours, x + plane * from.inner));
    }
    return GOPT_OK;
}

/* A box along one axis, cut into a bin for each index of the result. */
typedef struct {
    double start, bin;
    int64_t samples; /* in each bin */
    int64_t size;    /* of the image */
} Bins;

/* In float, since a bin's size decides how many samples it gets. */
static Status cut_into_bins(Call *call, int64_t box, int axis, Bins *bins)
{
    bool half_pixel = !attr_int(call->node, "output_half_pixel");
    float scale = (float)attr_float(call->node, "scale"), shift = half_pixel ? 0.5F : 0;
    float start = (float)tensor_float(call->in[1], 4 * box + 3 - axis) * scale - shift;
    float extent = (float)tensor_float(call->in[1], 4 * box + 5 - axis) * scale - shift - start;
    float bin = (half_pixel ? extent : fmaxf(extent, 1)) / (float)call->out[0]->type.dims[axis];
    double samples =
        attr_int(call->node, "samples") > 0 ? (double)attr_int(call->node, "samples") : ceilf(bin);
    if (!(samples <= MAX_SAMPLES))
        return FAIL(call->err, GOPT_INVALID, "box %lld needs too many samples", (long long)box);
    *bins = (Bins){start, bin, (int64_t)fmax(samples, 0), call->in[0]->type.dims[axis]};
    return GOPT_OK;
}

/* Up to a pixel outside the image the edge repeats; further out there is nothing. */
static Neighbours bin_neighbours(const Bins *bins, int64_t bin, int64_t sample)
{
    double position =
        bins->start + ((double)bin + ((double)sample + 0.5) / (double)bins->samples) * bins->bin;
    if (!bins->size || !(position >= -1 && position <= (double)bins->size))
        return (Neighbours){0};
    position = clamp(position, 0, (double)bins->size - 1);
    double share = position - floor(position);
    return (Neighbours){2, {{(int64_t)position, 1 - share}, {clamp_index(position + 1, bins->size), share}}};
}

/* ONNX's maximum is over the weighted pixels, not over the samples that they add up to. */
static double largest_term(const Neighbours *neighbours, const double *plane)
{
    double largest = neighbours->count ? -INFINITY : 0;
    for (int i = 0; i < neighbours->count; i++)
        largest = fmax(largest, neighbours->at[i].weight * plane[neighbours->at[i].position]);
    return largest;
}

static void pool_box(Call *call, const double *image, const Bins *rows, const Bins *columns, double *y)
{
    const Dim *dims = call->out[0]->type.dims;
    int64_t samples = rows->samples * columns->samples, bins = dims[2] * dims[3];
    bool max = attr_is(call->node, "kind", "max");
    for (int64_t bin = 0; bin < bins; bin++) {
        for (int64_t sample = 0; sample < samples; sample++) {
            Neighbours down = bin_neighbours(rows, bin / dims[3], sample / columns->samples);
            Neighbours across = bin_neighbours(columns, bin % dims[3], sample % columns->samples);
            Neighbours neighbours = add_axis(&down, &across, columns->size);
            for (int64_t c = 0; c < dims[1]; c++) {
                const double *plane = image + c * rows->size * columns->size;
                double *result = &y[c * bins + bin];
                *result = max ? fmax(sample ? *result : -INFINITY, largest_term(&neighbours, plane))
                              : *result + blend(&neighbours, plane) / (double)samples;
            }
        }
    }
}

static Status image_of_box(Call *call, int64_t box, int64_t *image)
{
    int64_t batch = call->in[0]->type.dims[0];
    *image = tensor_int(call->in[2], box);
    if (*image < 0 || *image >= batch)
        return FAIL(call->err, GOPT_INVALID, "image %lld is outside a batch of %lld", (long long)*image,
                    (long long)batch);
    return GOPT_OK;
}

Status ref_roi_align(Call *call)
{
    Fold from = fold_axes(&call->in[0]->type, 0, 1), to = fold_axes(&call->out[0]->type, 0, 1);
    const double *x = load_floats(call, call->in[0]);
    double *y = zero_floats(call, to.size * to.inner);
    for (int64_t box = 0; to.inner && box < to.size; box++) {
        int64_t image;
        TRY(image_of_box(call, box, &image));
        Bins rows, columns;
        TRY(cut_into_bins(call, box, 2, &rows));
        TRY(cut_into_bins(call, box, 3, &columns));
        pool_box(call, x + image * from.inner, &rows, &columns, y + box * to.inner);
    }
    store_floats(call->out[0], y);
    return GOPT_OK;
}

/* In float, since the rounding decides whether a sample at the edge is inside. Outside there are none. */
static Neighbours crop_neighbours(const Call *call, int64_t box, int axis, int64_t index)
{
    int64_t size = call->in[0]->type.dims[axis], samples = call->out[0]->type.dims[axis];
    float first = (float)tensor_float(call->in[1], 4 * box + axis - 1);
    float last = (float)tensor_float(call->in[1], 4 * box + axis + 1), edge = (float)(size - 1);
    float position = samples > 1
                         ? first * edge + (float)index * ((last - first) * edge / (float)(samples - 1))
                         : 0.5F * (first + last) * edge;
    if (!(position >= 0 && position <= edge))
        return (Neighbours){0};
    if (attr_is(call->node, "mode", "nearest"))
        return (Neighbours){1, {{clamp_index(roundf(position), size), 1}}};
    double share = position - floorf(position);
    return (Neighbours){
        2, {{clamp_index(floorf(position), size), 1 - share}, {clamp_index(ceilf(position), size), share}}};
}

Status ref_crop_and_resize(Call *call)
{
    const Dim *from = call->in[0]->type.dims, *to = call->out[0]->type.dims;
    const double *x = load_floats(call, call->in[0]);
    double outside = attr_float(call->node, "extrapolation");
    int64_t channels = from[3], pixels = channels ? tensor_count(call->out[0]) / channels : 0;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        int64_t box = pixel / (to[1] * to[2]), image;
        TRY(image_of_box(call, box, &image));
        Neighbours down = crop_neighbours(call, box, 1, pixel / to[2] % to[1]);
        Neighbours across = crop_neighbours(call, box, 2, pixel % to[2]);
        Neighbours place = add_axis(&down, &across, from[2]);
        for (int64_t c = 0; c < channels; c++) {
            Neighbours elements = add_axis(&place, &(Neighbours){1, {{c, 1}}}, channels);
            tensor_set_float(call->out[0], pixel * channels + c,
                             place.count ? blend(&elements, x + image * from[1] * from[2] * channels)
                                         : outside);
        }
    }
    return GOPT_OK;
}
