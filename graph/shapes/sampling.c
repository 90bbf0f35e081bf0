/* Rules for the ops that sample an image at given places. */
#include "graph/shapes/movement.h"
#include "graph/shapes/resize.h"
#include "graph/shapes/window.h"

Status shape_grid_sample(Inference *inference)
{
    DType dtype;
    TRY(match_dtypes(inference, "Ff", &dtype));
    TRY(match_word(inference, "mode", RESIZE_MODES));
    TRY(match_word(inference, "padding", "zeros border reflection"));
    TRY(match_least_rank(inference, 0, 3));
    TRY(match_least_rank(inference, 1, 3));
    int rank = operand_type(inference, operand_type(inference, 0)->rank == RANK_UNKNOWN)->rank;
    if (rank > MAX_SPATIAL + 2)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "grids of over %d axes are not supported", MAX_SPATIAL);

    Type y = type_ranked(dtype, rank), grid = y;
    TRY(match_shape(inference, 0, &y));
    if (rank != RANK_UNKNOWN) {
        grid.dims[0] = y.dims[0];
        grid.dims[rank - 1] = rank - 2;
        TRY(match_shape(inference, 1, &grid));
        y.dims[0] = grid.dims[0];
    }
    for (int axis = 2; axis < rank; axis++)
        y.dims[axis] = grid.dims[axis - 1];
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_roi_align(Inference *inference)
{
    const Node *node = inference->node;
    Type x = type_ranked(DT_UNKNOWN, 4);
    Dim boxes = DIM_UNKNOWN, height = attr_int(node, "height"), width = attr_int(node, "width");
    TRY(match_dtypes(inference, "FFi", &x.dtype));
    TRY(match_word(inference, "kind", "average max"));
    TRY(match_shape(inference, 0, &x));
    TRY(MATCH(inference, 1, &boxes, &(Dim){4}));
    TRY(MATCH(inference, 2, &boxes));
    if (height < 1 || width < 1)
        return MISFIT(inference, "its height and width must be positive");
    set_result(inference, 0, TYPE_OF(x.dtype, boxes, x.dims[1], height, width));
    return GOPT_OK;
}

Status shape_crop_and_resize(Inference *inference)
{
    Dim batch = DIM_UNKNOWN, height = DIM_UNKNOWN, width = DIM_UNKNOWN, channels = DIM_UNKNOWN;
    Dim boxes = DIM_UNKNOWN, corners = 4, spatial = 2;
    Type size, unknown = type_ranked(DT_F32, 2);
    TRY(match_dtypes(inference, "nfi", &(DType){0}));
    TRY(match_word(inference, "mode", "bilinear nearest"));
    TRY(MATCH(inference, 0, &batch, &height, &width, &channels));
    TRY(MATCH(inference, 1, &boxes, &corners));
    TRY(MATCH(inference, 2, &boxes));
    TRY(MATCH(inference, 3, &spatial));
    TRY(operand_as_shape(inference, 3, DT_F32, &size));
    size = type_both(&size, &unknown);
    return set_sized_result(inference, 0, TYPE_OF(DT_F32, boxes, size.dims[0], size.dims[1], channels));
}
