/* The table of expansions, and what the runtimes lack beyond their formats. */
#include "rewriters/convert/expansions.h"

#include "formats/onnx/onnx.h"
#include "formats/tensorflow/graphdef.h"
#include "rewriters/convert/convert.h"

enum { TENSORFLOW = 1 << FORMAT_TENSORFLOW, ONNX = 1 << FORMAT_ONNX, BOTH = TENSORFLOW | ONNX };

#define ALWAYS .always = true
#define ANY_RANK .takes_any_rank = true
#define AS(text) .formula = (text)

/* Neither loses the digits of a small x, as exp(x) - 1 and log(1 + x) would. */
#define EXPM1 "Mul(Tanh(Mul(x, 0.5)), Add(Exp(x), 1))"
#define LOG1P "Where(Less(Abs(x), 0.5), Mul(Atanh(Div(x, Add(x, 2))), 2), Log(Add(x, 1)))"
#define ATAN2                                                                                                \
    "Add(Where(Equal(a, 0), 0, Atan(Div(a, Where(Equal(b, 0), 0, b)))), "                                    \
    "Where(Less(b, 0), Where(Less(a, 0), -3.141592653589793, 3.141592653589793), 0))"

/* clang-format off */
static const Expansion expansions[] = {
    {OP_CONV, TENSORFLOW, conv_to_tensorflow, ALWAYS},
    {OP_CONV, ONNX, conv_to_onnx, ALWAYS},
    {OP_CONV_TRANSPOSE, TENSORFLOW, conv_transpose_to_tensorflow, ALWAYS},
    {OP_CONV_TRANSPOSE, ONNX, conv_transpose_to_onnx},
    {OP_MAX_POOL, TENSORFLOW, pool_to_tensorflow, ALWAYS},
    {OP_AVG_POOL, TENSORFLOW, pool_to_tensorflow, ALWAYS},
    {OP_MAX_POOL, ONNX, pool_to_onnx, ALWAYS},
    {OP_AVG_POOL, ONNX, pool_to_onnx, ALWAYS},
    {OP_LP_POOL, BOTH, expand_lp_pool},
    {OP_GLOBAL_POOL, BOTH, expand_global_pool},
    {OP_RESIZE, TENSORFLOW, resize_to_tensorflow},
    {OP_RESIZE_IMAGE, ONNX, resize_image_to_onnx},
    {OP_GRID_SAMPLE, TENSORFLOW, expand_grid_sample},
    {OP_AFFINE_GRID, TENSORFLOW, expand_affine_grid},
    {OP_EXTRACT_PATCHES, ONNX, expand_extract_patches},
    {OP_NON_MAX_SUPPRESSION, TENSORFLOW, expand_non_max_suppression},
    {OP_BEST_BOXES, ONNX, expand_best_boxes},
    {OP_BEST_SCORED_BOXES, ONNX, expand_best_boxes},
    {OP_DEPTH_TO_SPACE, BOTH, expand_depth_to_space, ALWAYS},
    {OP_SPACE_TO_DEPTH, BOTH, expand_space_to_depth, ALWAYS},
    {OP_SPACE_TO_BATCH, ONNX, expand_space_to_batch},
    {OP_BATCH_TO_SPACE, ONNX, expand_batch_to_space},

    {OP_BIAS_ADD, ONNX, expand_bias_add},
    {OP_BATCH_NORM, BOTH, expand_batch_norm, ALWAYS},
    {OP_INSTANCE_NORM, BOTH, expand_group_norm},
    {OP_GROUP_NORM, BOTH, expand_group_norm},
    {OP_LAYER_NORM, BOTH, expand_layer_norm},
    {OP_RMS_NORM, BOTH, expand_layer_norm},
    {OP_LP_NORMALIZE, TENSORFLOW, expand_lp_normalize},
    {OP_MEAN_VARIANCE_NORM, TENSORFLOW, expand_mean_variance_norm},
    {OP_LRN, BOTH, expand_lrn},
    {OP_SOFTMAX, BOTH, expand_softmax, ALWAYS, ANY_RANK},
    {OP_LOG_SOFTMAX, BOTH, expand_softmax, ALWAYS, ANY_RANK},
    {OP_HARDMAX, TENSORFLOW, expand_hardmax},

    {OP_SQUARE, ONNX, AS("Mul(x, x)")},
    {OP_RSQRT, ONNX, AS("Reciprocal(Sqrt(x))")},
    {OP_EXPM1, ONNX, AS(EXPM1)},
    {OP_LOG1P, ONNX, AS(LOG1P)},
    {OP_ERFC, ONNX, AS("Sub(1, Erf(x))")},
    {OP_IS_FINITE, ONNX, AS("Not(IsNaN(Sub(x, x)))")},
    {OP_IS_INF, TENSORFLOW, expand_is_inf, ANY_RANK},
    {OP_RELU6, ONNX, AS("Clip(x, 0, 6)")},
    {OP_MISH, BOTH, AS("Mul(x, Tanh(Softplus(x)))")},
    {OP_HARD_SWISH, BOTH, AS("Mul(Mul(x, Relu6(Add(x, 3))), 0.16666666666666666)")},
    {OP_HARD_SIGMOID, TENSORFLOW, expand_hard_sigmoid, ANY_RANK},
    {OP_ELU, TENSORFLOW, expand_elu, ANY_RANK},
    {OP_SELU, TENSORFLOW, expand_elu, ANY_RANK},
    {OP_CELU, TENSORFLOW, AS("Where(Less(x, 0), Mul(Expm1(Div(x, alpha)), alpha), x)")},
    {OP_THRESHOLDED_RELU, TENSORFLOW, AS("Where(Greater(x, alpha), x, 0)")},
    {OP_SHRINK, TENSORFLOW, AS("Where(Less(x, Sub(0, lambda)), Add(x, bias), Where(Greater(x, lambda), Sub(x, bias), 0))")},
    {OP_PRELU, TENSORFLOW, AS("Add(Relu(x), Mul(Neg(slope), Relu(Neg(x))))")},
    {OP_SWISH, BOTH, expand_swish, ANY_RANK},
    {OP_GELU, BOTH, expand_gelu, ANY_RANK},
    {OP_CLIP, BOTH, expand_clip, ALWAYS, ANY_RANK},
    {OP_FLOOR_DIV, ONNX, expand_floor_div, ANY_RANK},
    {OP_MOD, ONNX, expand_mod, ALWAYS, ANY_RANK},
    {OP_REM, TENSORFLOW, expand_in_wider_type, ALWAYS, ANY_RANK},
    {OP_MAX, ONNX, expand_in_wider_type, ALWAYS, ANY_RANK},
    {OP_MIN, ONNX, expand_in_wider_type, ALWAYS, ANY_RANK},
    {OP_SHIFT_LEFT, ONNX, expand_shift, ANY_RANK},
    {OP_SHIFT_RIGHT, ONNX, expand_shift, ANY_RANK},
    {OP_POW, TENSORFLOW, expand_pow, ANY_RANK},
    {OP_ATAN2, ONNX, AS(ATAN2)},
    {OP_SQUARED_DIFFERENCE, ONNX, AS("Mul(d=Sub(a, b), d)")},
    {OP_DIV_NO_NAN, ONNX, AS("Where(Equal(b, 0), 0, Div(a, b))")},
    {OP_MUL_NO_NAN, ONNX, AS("Where(Equal(b, 0), 0, Mul(a, b))")},
    {OP_XDIVY, ONNX, AS("Where(Equal(a, 0), 0, Div(a, b))")},
    {OP_XLOGY, ONNX, AS("Where(Equal(a, 0), 0, Mul(a, Log(b)))")},
    {OP_XLOG1PY, ONNX, AS("Where(Equal(a, 0), 0, Mul(a, Log1p(b)))")},
    {OP_EQUAL, ONNX, expand_equality, ANY_RANK},
    {OP_NOT_EQUAL, ONNX, AS("Not(Equal(a, b))")},
    {OP_XOR, TENSORFLOW, AS("NotEqual(a, b)")},
    {OP_MAX, TENSORFLOW, expand_variadic, ANY_RANK},
    {OP_MIN, TENSORFLOW, expand_variadic, ANY_RANK},
    {OP_ADD_N, BOTH, expand_variadic, ALWAYS, ANY_RANK},
    {OP_MEAN_N, TENSORFLOW, expand_variadic, ANY_RANK},
    {OP_SELECT, ONNX, expand_select},
    {OP_WHERE, ONNX, expand_where, ALWAYS, ANY_RANK},
    {OP_CAST_LIKE, BOTH, expand_cast_like, ANY_RANK},
    {OP_ZEROS_LIKE, ONNX, expand_filled_like, ANY_RANK},
    {OP_ONES_LIKE, ONNX, expand_filled_like, ANY_RANK},
    {OP_CHECK_FINITE, ONNX, expand_pass_through, ANY_RANK},
    {OP_CHECK_SHAPE, ONNX, expand_pass_through, ANY_RANK},
    {OP_DROPOUT, TENSORFLOW, expand_dropout, ANY_RANK},
    {OP_RANDOM_UNIFORM, BOTH, expand_random, ALWAYS},
    {OP_RANDOM_NORMAL, BOTH, expand_random, ALWAYS},
    {OP_MULTINOMIAL, BOTH, expand_random, ALWAYS},

    {OP_QUANTIZE, TENSORFLOW, expand_quantize},
    {OP_DEQUANTIZE, TENSORFLOW, expand_dequantize},
    {OP_DYNAMIC_QUANTIZE, TENSORFLOW, expand_dynamic_quantize},
    {OP_QUANTIZED_CONV, TENSORFLOW, expand_quantized_product},
    {OP_QUANTIZED_MAT_MUL, TENSORFLOW, expand_quantized_product},
    {OP_FAKE_QUANT, ONNX, expand_fake_quant},
    {OP_FAKE_QUANT_CHANNELS, ONNX, expand_fake_quant},

    {OP_REDUCE_SUM, TENSORFLOW, expand_reduction, ALWAYS},
    {OP_REDUCE_MEAN, TENSORFLOW, expand_reduction, ALWAYS},
    {OP_REDUCE_PROD, TENSORFLOW, expand_reduction, ALWAYS},
    {OP_REDUCE_MAX, TENSORFLOW, expand_reduction, ALWAYS},
    {OP_REDUCE_MIN, TENSORFLOW, expand_reduction, ALWAYS},
    {OP_REDUCE_L1, TENSORFLOW, expand_reduction},
    {OP_REDUCE_L2, TENSORFLOW, expand_reduction, ALWAYS},
    {OP_REDUCE_SUM_SQUARE, TENSORFLOW, expand_reduction},
    {OP_REDUCE_LOG_SUM, TENSORFLOW, expand_reduction},
    {OP_REDUCE_LOG_SUM_EXP, TENSORFLOW, expand_reduction},
    {OP_REDUCE_ALL, BOTH, expand_reduction},
    {OP_REDUCE_ANY, BOTH, expand_reduction},
    {OP_ARG_MAX, BOTH, expand_arg_extreme},
    {OP_ARG_MIN, BOTH, expand_arg_extreme},
    {OP_TOP_K, BOTH, expand_top_k, ALWAYS},

    {OP_MAT_MUL, TENSORFLOW, expand_mat_mul, ALWAYS},
    {OP_MAT_MUL, ONNX, expand_mat_mul},
    {OP_GEMM, TENSORFLOW, expand_gemm},
    {OP_EINSUM, TENSORFLOW, expand_einsum, ALWAYS, ANY_RANK},
    {OP_ATTENTION, TENSORFLOW, expand_attention},
    {OP_ROTARY_EMBEDDING, TENSORFLOW, expand_rotary_embedding},
    {OP_RNN, TENSORFLOW, expand_recurrent},
    {OP_GRU, TENSORFLOW, expand_recurrent},
    {OP_LSTM, TENSORFLOW, expand_recurrent},

    {OP_TRANSPOSE, BOTH, expand_transpose},
    {OP_RESHAPE, TENSORFLOW, expand_reshape, ANY_RANK},
    {OP_RESHAPE, ONNX, reshape_to_onnx, ALWAYS, ANY_RANK},
    {OP_FLATTEN, TENSORFLOW, expand_flatten},
    {OP_SQUEEZE, TENSORFLOW, expand_squeeze},
    {OP_UNSQUEEZE, TENSORFLOW, expand_unsqueeze},
    {OP_EXPAND, TENSORFLOW, expand_broadcast, ANY_RANK},
    {OP_CONCAT, TENSORFLOW, expand_concat, ALWAYS, ANY_RANK},
    {OP_STACK, ONNX, expand_stack, ANY_RANK},
    {OP_SPLIT, BOTH, expand_split},
    {OP_UNSTACK, ONNX, expand_unstack},
    {OP_SHAPE, BOTH, expand_shape, ANY_RANK},
    {OP_SHAPE_N, ONNX, expand_shape, ANY_RANK},
    {OP_SIZE, ONNX, expand_size, ANY_RANK},
    {OP_RANK, ONNX, expand_rank, ANY_RANK},
    {OP_FILL, ONNX, expand_fill},
    {OP_RANGE, TENSORFLOW, expand_range, ALWAYS},
    {OP_BROADCAST_SHAPES, ONNX, expand_broadcast_shapes},
    {OP_DIM_MAP, ONNX, expand_perm_follower},
    {OP_VEC_PERMUTE, ONNX, expand_perm_follower},
    {OP_INVERT_PERMUTATION, ONNX, expand_invert_permutation},

    {OP_SLICE, TENSORFLOW, expand_slice},
    {OP_CROP, ONNX, expand_crop},
    {OP_STRIDED_SLICE, ONNX, expand_strided_slice},
    {OP_STRIDED_SLICE_GRAD, ONNX, expand_slice_assignment},
    {OP_STRIDED_SLICE_UPDATE, ONNX, expand_slice_assignment},
    {OP_REVERSE, ONNX, expand_reverse},
    {OP_ROLL, ONNX, expand_roll},
    {OP_PAD, BOTH, expand_pad, ALWAYS},
    {OP_CENTER_CROP_PAD, TENSORFLOW, expand_center_crop_pad},
    {OP_REVERSE_SEQUENCE, ONNX, expand_reverse_sequence, ALWAYS},

    {OP_GATHER, BOTH, expand_gather, ALWAYS, ANY_RANK},
    {OP_GATHER_ND, TENSORFLOW, expand_gather_nd, ALWAYS},
    {OP_GATHER_ELEMENTS, TENSORFLOW, expand_by_elements},
    {OP_SCATTER_ELEMENTS, TENSORFLOW, expand_by_elements},
    {OP_SCATTER_ND, BOTH, expand_scatter_nd, ALWAYS},
    {OP_SCATTER_INTO_ZEROS, ONNX, expand_scatter_into_zeros},
    {OP_SEGMENT_SUM, ONNX, expand_segment_sum},
    {OP_ONE_HOT, BOTH, expand_one_hot},
    {OP_NON_ZERO, BOTH, expand_non_zero},
    {OP_COMPRESS, TENSORFLOW, expand_compress},
    {OP_TRILU, TENSORFLOW, expand_band},
    {OP_EYE_LIKE, TENSORFLOW, expand_band},
    {OP_BAND_PART, ONNX, expand_band},

    {OP_RELU_GRAD, BOTH, AS("Mul(dy, Where(Greater(x, 0), 1, 0))")},
    {OP_RELU6_GRAD, BOTH, AS("Mul(dy, Where(And(Greater(x, 0), Less(x, 6)), 1, 0))")},
    {OP_LEAKY_RELU_GRAD, BOTH, AS("Where(Greater(x, 0), dy, Mul(dy, alpha))")},
    {OP_SOFTPLUS_GRAD, BOTH, AS("Mul(dy, Sigmoid(x))")},
    {OP_SOFTSIGN_GRAD, BOTH, AS("Div(dy, Square(Add(Abs(x), 1)))")},
    {OP_ELU_GRAD, BOTH, AS("Where(Less(y, 0), Mul(dy, Add(y, 1)), dy)")},
    {OP_SELU_GRAD, BOTH, AS("Mul(dy, Where(Less(y, 0), Add(y, 1.7580993408473768), 1.0507009873554805))")},
    {OP_TANH_GRAD, BOTH, AS("Mul(dy, Sub(1, Mul(y, y)))")},
    {OP_SIGMOID_GRAD, BOTH, AS("Mul(Mul(dy, y), Sub(1, y))")},
    {OP_SQRT_GRAD, BOTH, AS("Xdivy(dy, Mul(y, 2))")},
    {OP_RSQRT_GRAD, BOTH, AS("MulNoNan(Mul(Mul(y, y), Mul(y, -0.5)), dy)")},
    {OP_RECIPROCAL_GRAD, BOTH, AS("MulNoNan(Neg(Mul(y, y)), dy)")},
    {OP_CONV_FILTER_GRAD, BOTH, expand_conv_filter_grad, ALWAYS},
    {OP_MAX_POOL_GRAD, BOTH, expand_max_pool_grad, ALWAYS},
    {OP_MAX_POOL_GRAD_GRAD, BOTH, expand_max_pool_grad, ALWAYS},
    {OP_AVG_POOL_GRAD, BOTH, expand_avg_pool_grad, ALWAYS},
    {OP_BIAS_ADD_GRAD, ONNX, expand_bias_add_grad},
    {OP_BATCH_NORM_GRAD, BOTH, expand_batch_norm_grad, ALWAYS},
    {OP_MIRROR_PAD_GRAD, ONNX, expand_mirror_pad_grad},
    {OP_NLL_LOSS, TENSORFLOW, expand_class_loss},
    {OP_CROSS_ENTROPY_LOSS, TENSORFLOW, expand_class_loss},
    {OP_CROSS_ENTROPY_WITH_GRAD, ONNX, expand_cross_entropy_with_grad},

    {OP_IF, BOTH, expand_if, ALWAYS, ANY_RANK},
    {OP_CASE, ONNX, expand_case, ANY_RANK},
    {OP_WHILE, ONNX, expand_while, ANY_RANK},
    {OP_LOOP, TENSORFLOW, expand_loop, ANY_RANK},
    {OP_SCAN, TENSORFLOW, expand_scan},
};
/* clang-format on */

const Expansion *find_expansion(Op op, Format format)
{
    for (int i = 0; i < COUNT_OF(expansions); i++)
        if (expansions[i].op == op && expansions[i].formats >> format & 1)
            return &expansions[i];
    return NULL;
}

static bool is_among(Op op, const Op *ops)
{
    while (*ops != OP_OPAQUE && *ops != op)
        ops++;
    return *ops != OP_OPAQUE;
}

#define IS_AMONG(op, ...) is_among(op, (const Op[]){__VA_ARGS__, OP_OPAQUE})

bool op_converts(Op op, Format format)
{
    if (format == FORMAT_TENSORFLOW)
        return find_expansion(op, format) || (tensorflow_op_name(op, 0) && op != OP_SEQUENCE_LENGTH) ||
               IS_AMONG(op, OP_SEQUENCE_OF, OP_SEQUENCE_INSERT, OP_SPLIT_TO_SEQUENCE, OP_SEQUENCE_AT,
                        OP_CONCAT_SEQUENCE);
    return find_expansion(op, format) || onnx_op_name(op, 0) || op_is(op, BRANCHES) || is_list_op(op) ||
           IS_AMONG(op, OP_INPUT, OP_CONST, OP_CALL, OP_LOOP_COND, OP_NO_OP, OP_ASSERT, OP_VARIABLE,
                    OP_VAR_HANDLE, OP_READ_VARIABLE, OP_GATHER_VARIABLE);
}

static const char *onnx_runtime_obstacle(const Node *node, DType dtype)
{
    bool only_carries = IS_AMONG(node->op, OP_INPUT, OP_CONST, OP_IDENTITY, OP_CAST);
    if (dtype_is_complex(dtype))
        return "ONNX does not compute with complex numbers";
    if (node->op == OP_TOP_K && dtype_is_integer(dtype) && dtype != DT_I32 && dtype != DT_I64)
        return "ONNX Runtime sorts no such integers";
    if (dtype == DT_U16 && IS_AMONG(node->op, OP_SHIFT_LEFT, OP_SHIFT_RIGHT))
        return "ONNX Runtime does not shift u16";
    if (dtype == DT_BF16 && !only_carries)
        return "ONNX Runtime does not compute in bf16";
    if (dtype == DT_F64 && IS_AMONG(node->op, OP_CONV, OP_CONV_TRANSPOSE, OP_AVG_POOL, OP_LRN, OP_RESIZE,
                                    OP_ERF, OP_ELU, OP_SELU, OP_SOFTPLUS, OP_SOFTSIGN, OP_TAN, OP_ASIN,
                                    OP_ACOS, OP_ATAN, OP_SINH, OP_COSH, OP_ASINH, OP_ACOSH, OP_ATANH))
        return "ONNX Runtime does not compute it in f64";
    return NULL;
}

const char *runtime_obstacle(const Node *node)
{
    if (!op_converts(node->op, node->graph->model->format))
        return NULL;
    if (node->graph->model->format == FORMAT_ONNX && (op_is(node->op, BRANCHES) || node->op == OP_LOOP_COND))
        return "the graph's branches and loops do not nest, or it has effects";
    if (node->graph->model->format == FORMAT_ONNX && is_list_op(node->op))
        return "a list grows, or has items of unknown rank";
    EACH (result, node->results) {
        DType dtype = dtype_of(*result);
        if (dtype == DT_RESOURCE || (node->op == OP_VARIABLE))
            return "a variable is assigned to, or has no value";
        if (dtype_size(dtype) == 0 && dtype != DT_UNKNOWN)
            return "only tensors of numbers are converted";
        const char *obstacle =
            node->graph->model->format == FORMAT_ONNX ? onnx_runtime_obstacle(node, dtype) : NULL;
        if (obstacle)
            return obstacle;
    }
    return NULL;
}
