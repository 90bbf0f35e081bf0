/* Windows, and Fourier transforms by their definition. */
#include "executor/reference/layers.h"

#include <math.h>

Status ref_cosine_window(Call *call)
{
    static const double weights[][3] = {{0.5, 0.5, 0}, {25.0 / 46, 21.0 / 46, 0}, {0.42, 0.5, 0.08}};
    const double *weight = weights[word_index(call->node, "kind", "hann hamming blackman")];
    int64_t size = tensor_count(call->out[0]), period = attr_int(call->node, "periodic") ? size : size - 1;
    for (int64_t i = 0; i < size; i++) {
        double angle = 2 * M_PI * (double)i / (double)period;
        tensor_set_float(call->out[0], i, weight[0] - weight[1] * cos(angle) + weight[2] * cos(2 * angle));
    }
    return GOPT_OK;
}

typedef struct {
    int64_t length, frequencies;
    int64_t samples, parts; /* those that are read: the rest are zeros */
    const double *window;   /* or NULL */
    double *cosine, *sine;  /* of the length's roots of unity, with the inverse's sign and scale */
} Transform;

static void find_roots(Call *call, Transform *transform)
{
    bool inverse = attr_int(call->node, "inverse");
    double length = (double)transform->length, scale = inverse ? 1 / length : 1;
    transform->cosine = zero_floats(call, transform->length);
    transform->sine = zero_floats(call, transform->length);
    for (int64_t i = 0; i < transform->length; i++) {
        transform->cosine[i] = scale * cos(2 * M_PI * (double)i / length);
        transform->sine[i] = (inverse ? scale : -scale) * sin(2 * M_PI * (double)i / length);
    }
}

/* The numbers of a line are `stride` numbers apart, in `x` and in `y`. */
static void transform_line(const Transform *transform, const double *x, double *y, int64_t stride)
{
    for (int64_t k = 0; k < transform->frequencies; k++) {
        double *sum = y + 2 * k * stride;
        for (int64_t n = 0, root = 0; n < transform->samples; n++, root = (root + k) % transform->length) {
            const double *sample = x + transform->parts * n * stride;
            double weight = transform->window ? transform->window[n] : 1;
            double real = weight * sample[0], imaginary = transform->parts == 2 ? weight * sample[1] : 0;
            sum[0] += real * transform->cosine[root] - imaginary * transform->sine[root];
            sum[1] += real * transform->sine[root] + imaginary * transform->cosine[root];
        }
    }
}

Status ref_dft(Call *call)
{
    const Type *type = &call->in[0]->type;
    if (tensor_count(call->out[0]) == 0)
        return GOPT_OK;
    int axis = call_axis(call, 2, type->rank);
    Fold fold = fold_axes(type, axis, axis + 1);
    int64_t length = call->in[1] ? tensor_int(call->in[1], 0) : fold.size, parts = type->dims[type->rank - 1];
    Transform transform = {length, call->out[0]->type.dims[axis], fold.size < length ? fold.size : length,
                           parts};
    find_roots(call, &transform);

    const double *x = load_floats(call, call->in[0]);
    double *y = zero_floats(call, tensor_count(call->out[0]));
    int64_t inner = fold.inner / parts;
    for (int64_t outer = 0; fold.size && outer < fold.outer; outer++)
        for (int64_t i = 0; i < inner; i++)
            transform_line(&transform, x + parts * (outer * fold.size * inner + i),
                           y + 2 * (outer * transform.frequencies * inner + i), inner);
    store_floats(call->out[0], y);
    return GOPT_OK;
}

Status ref_stft(Call *call)
{
    const Type *signal = &call->in[0]->type;
    const Dim *spectra = call->out[0]->type.dims;
    const Tensor *window = call_operand(call, 2), *given = call_operand(call, 3);
    if (spectra[0] == 0)
        return GOPT_OK;
    int64_t step = tensor_int(call->in[1], 0), time = signal->dims[1];
    int64_t length = given ? tensor_int(given, 0) : window ? tensor_count(window) : time;
    Transform transform = {length, spectra[2], length, signal->rank == 3 ? signal->dims[2] : 1,
                           window ? load_floats(call, window) : NULL};
    find_roots(call, &transform);

    const double *x = load_floats(call, call->in[0]);
    double *y = zero_floats(call, tensor_count(call->out[0]));
    for (int64_t n = 0; n < spectra[0]; n++)
        for (int64_t frame = 0; frame < spectra[1]; frame++)
            transform_line(&transform, x + transform.parts * (n * time + frame * step),
                           y + 2 * spectra[2] * (n * spectra[1] + frame), 1);
    store_floats(call->out[0], y);
    return GOPT_OK;
}

Status ref_real_dft(Call *call)
{
    const Type *type = &call->in[0]->type;
    Tensor parts = tensor_real_parts(call->out[0]);
    if (tensor_count(&parts) == 0)
        return GOPT_OK;
    Fold fold = fold_axes(type, type->rank - 1, type->rank);
    int64_t length = tensor_int(call->in[1], 0);
    Transform transform = {length, length / 2 + 1, fold.size < length ? fold.size : length, 1};
    find_roots(call, &transform);

    const double *x = load_floats(call, call->in[0]);
    double *y = zero_floats(call, tensor_count(&parts));
    for (int64_t line = 0; line < fold.outer; line++)
        transform_line(&transform, x + line * fold.size, y + 2 * line * transform.frequencies, 1);
    store_floats(&parts, y);
    return GOPT_OK;
}
