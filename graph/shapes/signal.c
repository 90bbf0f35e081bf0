/* Rules for windows and Fourier transforms. */
#include "graph/shapes/layers.h"
#include "graph/shapes/pointwise.h"

Status shape_cosine_window(Inference *inference)
{
    Dim size;
    TRY(match_word(inference, "kind", "hann hamming blackman"));
    TRY(operand_size(inference, 0, "the size", &size));
    set_result(inference, 0, TYPE_OF(attr_dtype(inference->node, "to"), size));
    return GOPT_OK;
}

static Status operand_positive(Inference *inference, int slot, const char *name, Dim *size)
{
    TRY(operand_size(inference, slot, name, size));
    return *size == 0 ? MISFIT(inference, "%s is zero", name) : GOPT_OK;
}

static Status count_frequencies(Inference *inference, Dim parts, Dim length, Dim *count)
{
    bool one_sided = attr_int(inference->node, "one_sided");
    if (dims_differ(parts, 1) && dims_differ(parts, 2))
        return MISFIT(inference, "a number has 1 or 2 parts, not %lld", (long long)parts);
    if (one_sided && (parts == 2 || attr_int(inference->node, "inverse")))
        return FAIL(inference->err, GOPT_UNSUPPORTED, "only the spectrum of a real signal can be one-sided");
    if (length == 0)
        return MISFIT(inference, "the signal is empty");
    *count = !one_sided ? length : dim_is_number(length) ? length / 2 + 1 : DIM_UNKNOWN;
    return GOPT_OK;
}

Status shape_dft(Inference *inference)
{
    Type x = *operand_type(inference, 0);
    int axis;
    TRY(match_dtypes(inference, "Fi", &x.dtype));
    TRY(match_least_rank(inference, 0, 2));
    TRY(operand_axis(inference, 2, x.rank, &axis));
    if (axis < 0) {
        set_result(inference, 0, type_ranked(x.dtype, x.rank));
        return GOPT_OK;
    }
    if (axis == x.rank - 1)
        return MISFIT(inference, "the last axis holds the parts of numbers, not the signal");
    Dim length = x.dims[axis];
    if (operand_fact(inference, 1))
        TRY(operand_positive(inference, 1, "the length", &length));
    TRY(count_frequencies(inference, x.dims[x.rank - 1], length, &x.dims[axis]));
    x.dims[x.rank - 1] = 2;
    set_result(inference, 0, x);
    return GOPT_OK;
}

Status shape_stft(Inference *inference)
{
    DType dtype;
    Dim batch = DIM_UNKNOWN, time = DIM_UNKNOWN, parts = 1, length = DIM_UNKNOWN, step, frequencies;
    TRY(match_dtypes(inference, "FiFi", &dtype));
    if (operand_type(inference, 0)->rank == 2) { /* PyTorch leaves out the axis of the parts */
        TRY(MATCH(inference, 0, &batch, &time));
    } else {
        parts = DIM_UNKNOWN;
        TRY(MATCH(inference, 0, &batch, &time, &parts));
    }
    TRY(operand_positive(inference, 1, "the step", &step));
    if (operand_fact(inference, 3))
        TRY(operand_positive(inference, 3, "the length", &length));
    else if (!operand_fact(inference, 2))
        length = time;
    TRY(MATCH(inference, 2, &length));
    TRY(count_frequencies(inference, parts, length, &frequencies));

    Dim spare = dim_subtract(time, length);
    if (dim_is_number(spare) && spare < 0)
        return MISFIT(inference, "a frame of %lld does not fit a signal of %lld", (long long)length,
                      (long long)time);
    Dim frames = dim_is_number(spare) && dim_is_number(step) ? spare / step + 1 : DIM_UNKNOWN;
    set_result(inference, 0, TYPE_OF(dtype, batch, frames, frequencies, 2));
    return GOPT_OK;
}

Status shape_real_dft(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    Dim length;
    TRY(match_dtypes(inference, "Fi", &y.dtype));
    TRY(match_least_rank(inference, 0, 1));
    TRY(operand_positive(inference, 1, "the length", &length));
    y.dtype = y.dtype == DT_UNKNOWN ? DT_UNKNOWN : y.dtype == DT_F64 ? DT_C128 : DT_C64;
    if (y.rank > 0)
        y.dims[y.rank - 1] = dim_is_number(length) ? length / 2 + 1 : DIM_UNKNOWN;
    set_result(inference, 0, y);
    return GOPT_OK;
}
