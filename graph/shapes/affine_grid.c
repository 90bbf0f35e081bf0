/* The rule for a grid of transformed positions. */
#include "graph/shapes/movement.h"

Status shape_affine_grid(Inference *inference)
{
    Type image;
    TRY(match_dtypes(inference, "Fi", &image.dtype));
    TRY(operand_as_shape(inference, 1, image.dtype, &image));
    if (image.rank != RANK_UNKNOWN && image.rank != 4 && image.rank != 5)
        return MISFIT(inference, "the image must have 4 or 5 axes, not %d", image.rank);

    Type grid = image;
    if (image.rank != RANK_UNKNOWN) {
        Dim spatial = image.rank - 2;
        TRY(MATCH(inference, 0, &grid.dims[0], &spatial, &(Dim){spatial + 1}));
        for (int axis = 1; axis < grid.rank; axis++)
            grid.dims[axis] = axis <= spatial ? image.dims[axis + 1] : spatial;
    }
    return set_sized_result(inference, 0, grid);
}
