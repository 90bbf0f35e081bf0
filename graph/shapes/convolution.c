/* Rules for convolutions and pools. window.c works out their sizes. */
#include "graph/shapes/movement.h"
#include "graph/shapes/window.h"

static Status resolve(Inference *inference, const char *kinds, Window *window, DType *dtype)
{
    TRY(match_dtypes(inference, kinds, dtype));
    return window_infer(inference, window);
}

Status shape_conv(Inference *inference)
{
    Window window;
    DType dtype;
    TRY(resolve(inference, "N", &window, &dtype));
    TRY(MATCH(inference, 2, &window.output_channels));
    set_result(inference, 0, window_output_type(&window, dtype));
    return GOPT_OK;
}

Status shape_conv_transpose(Inference *inference)
{
    Window window;
    DType dtype;
    TRY(resolve(inference, "NNNi", &window, &dtype));
    TRY(MATCH(inference, 2, &window.input_channels));
    set_result(inference, 0, window_input_type(&window, dtype));
    return GOPT_OK;
}

Status shape_conv_filter_grad(Inference *inference)
{
    Window window;
    DType dtype;
    Type dw;
    TRY(resolve(inference, "NiN", &window, &dtype));
    TRY(operand_as_shape(inference, 1, dtype, &dw));
    set_result(inference, 0,
               dw.rank == RANK_UNKNOWN ? type_ranked(dtype, window_input_type(&window, dtype).rank) : dw);
    return GOPT_OK;
}

static Status check_power(Inference *inference)
{
    return attr_float(inference->node, "p") > 0 ? GOPT_OK : MISFIT(inference, "p must be positive");
}

Status shape_pool(Inference *inference)
{
    Window window;
    DType dtype;
    TRY(resolve(inference, inference->node->op == OP_MAX_POOL ? "Ni" : "Fi", &window, &dtype));
    if (inference->node->op == OP_LP_POOL)
        TRY(check_power(inference));
    set_result(inference, 0, window_output_type(&window, dtype));
    set_result(inference, 1, window_output_type(&window, DT_I64));
    return GOPT_OK;
}

Status shape_global_pool(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    TRY(match_dtypes(inference, "F", &y.dtype));
    TRY(match_least_rank(inference, 0, 2));
    TRY(match_word(inference, "kind", "average max lp"));
    TRY(check_power(inference));
    for (int axis = 1; axis < y.rank; axis++)
        if (axis != channel_axis_of(inference->node, y.rank))
            y.dims[axis] = 1;
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_max_pool_grad(Inference *inference)
{
    Window window;
    DType dtype;
    TRY(resolve(inference, "NiiN", &window, &dtype));
    Type input = window_input_type(&window, dtype), output = window_output_type(&window, dtype);
    bool backward = inference->node->op == OP_MAX_POOL_GRAD;
    TRY(match_shape(inference, 4, backward ? &output : &input));
    set_result(inference, 0, backward ? input : output);
    return GOPT_OK;
}

Status shape_avg_pool_grad(Inference *inference)
{
    Window window;
    DType dtype;
    TRY(resolve(inference, "Fi", &window, &dtype));
    set_result(inference, 0, window_input_type(&window, dtype));
    return GOPT_OK;
}

Status shape_max_unpool(Inference *inference)
{
    Window window;
    DType dtype;
    TRY(resolve(inference, "Ni", &window, &dtype));
    Type x = *operand_type(inference, 0), y = window_input_type(&window, dtype);
    TRY(match_shape(inference, 3, &x));
    if (operand_fact(inference, 4)) {
        TRY(MATCH(inference, 4, &(Dim){y.rank == RANK_UNKNOWN ? DIM_UNKNOWN : y.rank}));
        TRY(operand_as_shape(inference, 4, dtype, &y));
    }
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_extract_patches(Inference *inference)
{
    Window window;
    TRY(window_infer(inference, &window));
    for (int i = 0; i < window.spatial; i++)
        window.output_channels =
            dim_multiply(inference->symbols, window.output_channels, window.axis[i].kernel);
    return set_sized_result(inference, 0, window_output_type(&window, operand_type(inference, 0)->dtype));
}
