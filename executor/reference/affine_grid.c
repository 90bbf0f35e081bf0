/* A grid of transformed positions. Coordinates run from -1 to 1, and the innermost axis comes first. */
#include "executor/reference/reference.h"

static double coordinate(int64_t index, int64_t size, bool align_corners)
{
    if (align_corners)
        return size > 1 ? 2 * (double)index / (double)(size - 1) - 1 : -1;
    return (2 * (double)index + 1) / (double)size - 1;
}

Status ref_affine_grid(Call *call)
{
    Tensor *grid = call->out[0];
    const Dim *dims = grid->type.dims;
    const double *matrices = load_floats(call, call->in[0]);
    bool align_corners = attr_int(call->node, "align_corners");
    int spatial = grid->type.rank - 2;
    int64_t index[MAX_RANK] = {0};
    for (int64_t i = 0, count = tensor_count(grid); i < count; i++, next_index(index, dims, spatial + 2)) {
        const double *row = matrices + (index[0] * spatial + index[spatial + 1]) * (spatial + 1);
        double position = row[spatial];
        for (int k = 0; k < spatial; k++)
            position += row[k] * coordinate(index[spatial - k], dims[spatial - k], align_corners);
        tensor_set_float(grid, i, position);
    }
    return GOPT_OK;
}
