/* The table of ONNX's ops. A row holds from its `first` opset to its `last`; the first row that fits wins. */
#include "formats/onnx/onnx.h"
#include "formats/onnx/spelling.h"

#include <float.h>

/* clang-format off */
#define LINKS(...) (const Link[]){__VA_ARGS__, {0}}
#define WORDS(...) (const char *const[]){__VA_ARGS__, NULL}

/* Each takes the file's name, the IR's name, and the default. */
#define INT(name, target, ...) {LINK_INT, DEFAULTED, name, target, __VA_ARGS__}
#define FLOAT(name, target, ...) {LINK_FLOAT, DEFAULTED, name, target, __VA_ARGS__}
#define WORD(name, target, ...) {LINK_WORD, DEFAULTED, name, target, .words = __VA_ARGS__}
#define MAYBE(kind, ...) {LINK_##kind, OPTIONAL, __VA_ARGS__}
#define MUST(kind, ...) {LINK_##kind, REQUIRED, __VA_ARGS__}

#define ALWAYS(target, value) INT(NULL, target, value)
#define ALWAYS_WORD(target, word) WORD(NULL, target, WORDS(word))
#define ONLY(name, value) INT(name, NULL, value, .only = true)
#define KEPT(kind, name) MAYBE(kind, name, NULL)
#define FREE(target) MAYBE(INT, NULL, target)

#define AXIS(value) INT("axis", "axis", value)
#define ALPHA(value) FLOAT("alpha", "alpha", value)
#define EPSILON FLOAT("epsilon", "epsilon", 1e-5F)
#define KEEP_DIMS INT("keepdims", "keep_dims", 1)
#define LIST_OF(name) MAYBE(INTS, name, name)
#define CASTING KEPT(INT, "saturate"), KEPT(WORD, "round_mode")
#define SEEDED MAYBE(SEED, "seed", "seed")

#define PADDING FREE("spatial"), LIST_OF("pads"), \
    WORD("auto_pad", "padding", WORDS("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"), \
         .meanings = WORDS("explicit", "same_upper", "same_lower", "explicit"))
#define FILTER PADDING, LIST_OF("strides"), LIST_OF("dilations"), INT("group", "groups", 1), \
    {LINK_INTS, DERIVED, "kernel_shape"}
#define POOL(dilated_since, ceiled_since) PADDING, \
    MUST(WINDOW, "kernel_shape", "window"), MAYBE(WINDOW, "strides", "steps"), \
    MAYBE(INTS, "dilations", "dilations", .since = (dilated_since)), \
    INT("ceil_mode", "ceil_mode", 0, .since = (ceiled_since))
#define RECURRENT MAYBE(INT, "hidden_size", "hidden_size"), INT("layout", "batch_first", 0, .since = 14), \
    WORD("direction", "direction", WORDS("forward", "reverse", "bidirectional")), \
    MAYBE(WORDS, "activations", "activations"), MAYBE(FLOATS, "activation_alpha", "activation_alpha"), \
    MAYBE(FLOATS, "activation_beta", "activation_beta"), MAYBE(FLOAT, "clip", "clip")
#define RESIZE WORD("mode", "mode", WORDS("nearest", "linear", "cubic")), \
    WORD("coordinate_transformation_mode", "coordinates", \
         WORDS("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", \
               "tf_half_pixel_for_nn", "tf_crop_and_resize")), \
    WORD("nearest_mode", "rounding", WORDS("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")), \
    FLOAT("cubic_coeff_a", "cubic_a", -0.75), INT("exclude_outside", "exclude_outside", 0), \
    FLOAT("extrapolation_value", "extrapolation", 0), INT("antialias", "antialias", 0, .since = 18), \
    WORD("keep_aspect_ratio_policy", "aspect", WORDS("stretch", "not_larger", "not_smaller"), .since = 18), \
    MAYBE(INTS, "axes", "axes", .since = 18)
#define UPSAMPLE WORD("mode", "mode", WORDS("nearest", "linear")), \
    ALWAYS_WORD("coordinates", "asymmetric"), ALWAYS_WORD("rounding", "floor")
#define GRID WORD("padding_mode", "padding", WORDS("zeros", "border", "reflection")), INT("align_corners", "align_corners", 0)
#define ROI WORD("mode", "kind", WORDS("avg", "max"), .meanings = WORDS("average", "max")), \
    INT("output_height", "height", 1), INT("output_width", "width", 1), INT("sampling_ratio", "samples", 0), \
    FLOAT("spatial_scale", "scale", 1)
#define QUANTIZATION INT("axis", "axis", 1, .since = 13), INT("block_size", "block", 0, .since = 21)
#define GEMM INT("transA", "transpose_a", 0), INT("transB", "transpose_b", 0), ALPHA(1), \
    FLOAT("beta", "beta", 1)
#define SCATTERING WORD("reduction", "reduction", WORDS("none", "add", "mul", "max", "min"), .since = 16)
#define LOSS WORD("reduction", "reduction", WORDS("mean", "sum", "none")), \
    MAYBE(INT, "ignore_index", "ignore")
#define PAD_MODE WORD("mode", "mode", WORDS("constant", "reflect", "edge", "wrap"))
#define RUNNING INT("exclusive", "exclusive", 0), INT("reverse", "reverse", 0)
#define EXTREME AXIS(0), KEEP_DIMS, INT("select_last_index", "last", 0, .since = 12)
#define STATISTICS FREE("spatial"), EPSILON, FLOAT("momentum", "momentum", 0.9F)
#define REQUANTIZED "x x_scale x_zero w w_scale w_zero y_scale y_zero"
#define TAPER INT("periodic", "periodic", 1), {LINK_DTYPE, DEFAULTED, "output_datatype", "to", 1}
#define FOURIER INT("inverse", "inverse", 0), INT("onesided", "one_sided", 0)
#define UNIFORM SEEDED, FLOAT("low", "low", 0), FLOAT("high", "high", 1)
#define NORMAL SEEDED, FLOAT("mean", "mean", 0), FLOAT("scale", "scale", 1)
#define DRAWN MUST(INTS, "shape", "shape"), {LINK_DTYPE, DEFAULTED, "dtype", "to", 1}
#define DRAWN_LIKE ALWAYS("like", 1), MAYBE(DTYPE, "dtype", "to")

/* Ops whose axes were an attribute and are an input from some opset on. */
#define REDUCTION(type, op, input_since) \
    {type, op, 1, LINKS(LIST_OF("axes"), KEEP_DIMS, ALWAYS("empty_is_all", 1)), .last = (input_since) - 1, \
     .hooks = {NULL, write_reduction}}, \
    {type, op, input_since, \
     LINKS(KEEP_DIMS, {LINK_NEGATED, DEFAULTED, "noop_with_empty_axes", "empty_is_all"}), \
     "x axes:ints", .hooks = {read_reduction, write_reduction}}
#define SOFTMAX(type, op) \
    {type, op, 1, LINKS(AXIS(1), ALWAYS("trailing", 1)), .last = 12, .hooks = {NULL, write_softmax}}, \
    {type, op, 13, LINKS(AXIS(-1)), .hooks = {NULL, write_softmax}}

static const Spelling spellings[] = {
    /* Convolution, pooling and resampling */
    {"Conv", OP_CONV, 1, LINKS(FILTER), .hooks = {read_convolution, write_convolution}},
    {"ConvTranspose", OP_CONV_TRANSPOSE, 1,
     LINKS(FILTER, LIST_OF("output_padding"), MAYBE(INTS, "output_shape", "output_size")), "x w bias",
     .hooks = {read_convolution, write_convolution}},
    {"MaxPool", OP_MAX_POOL, 1, LINKS(POOL(10, 10), INT("storage_order", "column_major", 0, .since = 8)),
     .hooks = {read_pool, write_pool}},
    {"AveragePool", OP_AVG_POOL, 1,
     LINKS(POOL(19, 10), INT("count_include_pad", "count_padding", 0, .since = 7)),
     .hooks = {read_pool, write_pool}},
    {"LpPool", OP_LP_POOL, 2, LINKS(POOL(18, 18), INT("p", "p", 2)), .hooks = {read_pool, write_pool}},
    {"MaxUnpool", OP_MAX_UNPOOL, 9,
     LINKS(FREE("spatial"), LIST_OF("pads"), MUST(WINDOW, "kernel_shape", "window"),
           MAYBE(WINDOW, "strides", "steps")),
     "x indices:i64 output_shape:ints", .hooks = {read_pool, write_pool}},
    {"GlobalAveragePool", OP_GLOBAL_POOL, 1},
    {"GlobalMaxPool", OP_GLOBAL_POOL, 1, LINKS(ALWAYS_WORD("kind", "max"))},
    {"GlobalLpPool", OP_GLOBAL_POOL, 2, LINKS(ALWAYS_WORD("kind", "lp"), INT("p", "p", 2))},
    {"AffineGrid", OP_AFFINE_GRID, 20, LINKS(INT("align_corners", "align_corners", 0)),
     "theta image_shape:ints"},
    {"Upsample", OP_RESIZE, 7, LINKS(UPSAMPLE, MUST(FLOATS, "scales", "scales")), "x", .last = 8},
    {"Upsample", OP_RESIZE, 9, LINKS(UPSAMPLE), "x scales", .last = 9},
    {"Resize", OP_RESIZE, 10, LINKS(UPSAMPLE), "x scales", .last = 10,
     .hooks = {check_old_resize, check_old_resize}},
    {"Resize", OP_RESIZE, 11, LINKS(RESIZE), "x region scales sizes:ints", .hooks = {NULL, write_resize}},
    {"GridSample", OP_GRID_SAMPLE, 16,
     LINKS(GRID, WORD("mode", "mode", WORDS("bilinear", "nearest", "bicubic"), .meanings = WORDS("linear", "nearest", "cubic"))),
     .last = 19},
    {"GridSample", OP_GRID_SAMPLE, 20, LINKS(GRID, WORD("mode", "mode", WORDS("linear", "nearest", "cubic")))},
    {"RoiAlign", OP_ROI_ALIGN, 10, LINKS(ROI, ALWAYS("output_half_pixel", 1)), "x boxes images:i64", .last = 15},
    {"RoiAlign", OP_ROI_ALIGN, 16,
     LINKS(ROI, {LINK_CHOICE, DEFAULTED, "coordinate_transformation_mode", "output_half_pixel",
                 .words = WORDS("half_pixel", "output_half_pixel")}),
     "x boxes images:i64"},

    /* Normalization and losses */
    {"BatchNormalization", OP_BATCH_NORM, 6,
     LINKS(STATISTICS, ONLY("spatial", 1), MUST(INT, "is_test", NULL, 1, .only = true)), .last = 6,
     .results = 1},
    {"BatchNormalization", OP_BATCH_NORM, 7, LINKS(STATISTICS, ONLY("spatial", 1)), .last = 13, .results = 1},
    {"BatchNormalization", OP_BATCH_NORM, 14, LINKS(STATISTICS, INT("training_mode", "training", 0)),
     .results = 3},
    {"InstanceNormalization", OP_INSTANCE_NORM, 1, LINKS(EPSILON)},
    {"GroupNormalization", OP_GROUP_NORM, 18,
     LINKS(EPSILON, MUST(INT, "num_groups", "groups"), ONLY("stash_type", 1))},
    {"LRN", OP_LRN, 1,
     LINKS(FREE("spatial"), MUST(INT, "size", "size"), ALPHA(1e-4F), FLOAT("beta", "beta", 0.75),
           FLOAT("bias", "bias", 1)),
     .hooks = {read_lrn, write_lrn}},
    {"LayerNormalization", OP_LAYER_NORM, 17, LINKS(AXIS(-1), EPSILON, ONLY("stash_type", 1))},
    {"RMSNormalization", OP_RMS_NORM, 23, LINKS(AXIS(-1), EPSILON, ONLY("stash_type", 1))},
    {"LpNormalization", OP_LP_NORMALIZE, 1, LINKS(AXIS(-1), INT("p", "p", 2))},
    {"MeanVarianceNormalization", OP_MEAN_VARIANCE_NORM, 9, LINKS(LIST_OF("axes")),
     .hooks = {read_mean_variance_norm}},
    SOFTMAX("Softmax", OP_SOFTMAX),
    SOFTMAX("LogSoftmax", OP_LOG_SOFTMAX),
    SOFTMAX("Hardmax", OP_HARDMAX),
    {"NegativeLogLikelihoodLoss", OP_NLL_LOSS, 12, LINKS(LOSS)},
    {"SoftmaxCrossEntropyLoss", OP_CROSS_ENTROPY_LOSS, 12, LINKS(LOSS)},

    /* Matrix products */
    {"MatMul", OP_MAT_MUL, 1},
    {"Gemm", OP_GEMM, 1, LINKS(GEMM, KEPT(INT, "broadcast")), .last = 6, .hooks = {NULL, write_gemm}},
    {"Gemm", OP_GEMM, 7, LINKS(GEMM), .hooks = {NULL, write_gemm}},
    {"Einsum", OP_EINSUM, 12, LINKS(MUST(WORD, "equation", "equation"))},
    {"RNN", OP_RNN, 7, LINKS(RECURRENT), "x w r bias lengths:i32 h"},
    {"GRU", OP_GRU, 7, LINKS(RECURRENT, INT("linear_before_reset", "linear_before_reset", 0)),
     "x w r bias lengths:i32 h"},
    {"LSTM", OP_LSTM, 7, LINKS(RECURRENT, INT("input_forget", "input_forget", 0)),
     "x w r bias lengths:i32 h c peepholes"},
    {"Attention", OP_ATTENTION, 23,
     LINKS(INT("is_causal", "is_causal", 0), MAYBE(INT, "q_num_heads", "q_num_heads"),
           MAYBE(INT, "kv_num_heads", "kv_num_heads"),
           INT("qk_matmul_output_mode", "qk_matmul_output_mode", 0),
           MAYBE(FLOAT, "scale", "scale"), FLOAT("softcap", "softcap", 0), KEPT(INT, "softmax_precision"))},
    {"RotaryEmbedding", OP_ROTARY_EMBEDDING, 23,
     LINKS(INT("interleaved", "interleaved", 0), MAYBE(INT, "num_heads", "num_heads"),
           INT("rotary_embedding_dim", "rotary_embedding_dim", 0)), "x cos sin positions:i64"},

    /* Movement */
    {"Identity", OP_IDENTITY, 1, LINKS(FREE("blocks_gradient")), .results = 1},
    {"Transpose", OP_TRANSPOSE, 1, LINKS(LIST_OF("perm"))},
    {"Reshape", OP_RESHAPE, 5, LINKS({LINK_NEGATED, DEFAULTED, "allowzero", "zero_copies", .since = 14}),
     "x shape:ints", .hooks = {NULL, write_reshape}},
    {"Flatten", OP_FLATTEN, 1, LINKS(AXIS(1))},
    {"Squeeze", OP_SQUEEZE, 1, LINKS(LIST_OF("axes")), .last = 12},
    {"Squeeze", OP_SQUEEZE, 13, NULL, "x axes:ints"},
    {"Unsqueeze", OP_UNSQUEEZE, 1, LINKS(MUST(INTS, "axes", "axes")), .last = 12},
    {"Unsqueeze", OP_UNSQUEEZE, 13, NULL, "x axes:ints"},
    {"Expand", OP_EXPAND, 8, NULL, "x shape:ints"},
    {"Tile", OP_TILE, 6, NULL, "x repeats:ints"},
    {"Concat", OP_CONCAT, 4, LINKS(MUST(INT, "axis", "axis"))},
    {"Split", OP_SPLIT, 2, LINKS(AXIS(0), MAYBE(INTS, "split", "sizes")), .last = 12,
     .hooks = {NULL, write_split}},
    {"Split", OP_SPLIT, 13, LINKS(AXIS(0), {LINK_INT, DERIVED, "num_outputs", .since = 18}), "x sizes:ints",
     .hooks = {read_split, write_split}},
    {"ReverseSequence", OP_REVERSE_SEQUENCE, 10,
     LINKS(INT("batch_axis", "batch_axis", 1), INT("time_axis", "time_axis", 0)), "x lengths:ints"},
    {"Pad", OP_PAD, 2, LINKS(PAD_MODE, MUST(INTS, "pads", "pads"), MAYBE(FLOAT, "value", "value")), "x",
     .last = 10, .hooks = {NULL, write_pad}},
    {"Pad", OP_PAD, 11, LINKS(PAD_MODE), "x pads:ints value", .last = 17, .hooks = {NULL, write_pad}},
    {"Pad", OP_PAD, 18, LINKS(PAD_MODE), "x pads:ints value axes:ints", .hooks = {NULL, write_pad}},
    {"CenterCropPad", OP_CENTER_CROP_PAD, 18, LINKS(LIST_OF("axes")), "x shape:ints"},
    {"Slice", OP_SLICE, 1,
     LINKS(MUST(INTS, "starts", "starts"), MUST(INTS, "ends", "ends"), LIST_OF("axes")), "x",
     .last = 9},
    {"Slice", OP_SLICE, 10, NULL, "x starts:ints ends:ints axes:ints steps:ints"},
    {"DepthToSpace", OP_DEPTH_TO_SPACE, 1,
     LINKS(MUST(INT, "blocksize", "block"),
           {LINK_CHOICE, DEFAULTED, "mode", "depth_first", .words = WORDS("DCR", "CRD"), .since = 11})},
    {"SpaceToDepth", OP_SPACE_TO_DEPTH, 1,
     LINKS(MUST(INT, "blocksize", "block"), WORD("mode", NULL, WORDS("DCR")))},
    {"Shape", OP_SHAPE, 1,
     LINKS(INT("start", "start", 0, .since = 15), MAYBE(INT, "end", "end", .since = 15))},
    {"Size", OP_SIZE, 1},
    {"ConstantOfShape", OP_FILL, 9, LINKS(MAYBE(SCALAR, "value", "value")), "shape:ints",
     .hooks = {read_fill}},
    {"Range", OP_RANGE, 11, LINKS(ONLY("stash_type", 1), FREE("fine_count")), .hooks = {read_range}},

    /* Indexing */
    {"Gather", OP_GATHER, 1, LINKS(AXIS(0)), "x indices:index"},
    {"GatherElements", OP_GATHER_ELEMENTS, 11, LINKS(AXIS(0)), "x indices:index"},
    {"GatherND", OP_GATHER_ND, 11, LINKS(INT("batch_dims", "batch_dims", 0, .since = 12)), "x indices:i64"},
    {"Scatter", OP_SCATTER_ELEMENTS, 9, LINKS(AXIS(0)), "x indices:index updates", .last = 10},
    {"ScatterElements", OP_SCATTER_ELEMENTS, 11, LINKS(AXIS(0), SCATTERING), "x indices:index updates"},
    {"ScatterND", OP_SCATTER_ND, 11, LINKS(SCATTERING), "x indices:i64 updates"},
    {"TensorScatter", OP_TENSOR_SCATTER, 24,
     LINKS(AXIS(-2), WORD("mode", "mode", WORDS("linear", "circular"))),
     "x update starts:ints"},
    {"OneHot", OP_ONE_HOT, 9, LINKS(AXIS(-1)), "indices depth values"},
    {"NonZero", OP_NON_ZERO, 9},
    {"Compress", OP_COMPRESS, 9, LINKS(MAYBE(INT, "axis", "axis"))},
    {"Trilu", OP_TRILU, 14, LINKS(INT("upper", "upper", 1)), "x diagonal:i64"},
    {"EyeLike", OP_EYE_LIKE, 9, LINKS(INT("k", "diagonal", 0), MAYBE(DTYPE, "dtype", "to"))},
    {"Col2Im", OP_COL2IM, 18, LINKS(LIST_OF("pads"), LIST_OF("strides"), LIST_OF("dilations")),
     "x image:ints block:ints"},
    {"NonMaxSuppression", OP_NON_MAX_SUPPRESSION, 10, LINKS(INT("center_point_box", "centered", 0)),
     "boxes scores limit:i64 overlap threshold"},

    /* Reductions */
    REDUCTION("ReduceSum", OP_REDUCE_SUM, 13),
    REDUCTION("ReduceMean", OP_REDUCE_MEAN, 18),
    REDUCTION("ReduceProd", OP_REDUCE_PROD, 18),
    REDUCTION("ReduceMax", OP_REDUCE_MAX, 18),
    REDUCTION("ReduceMin", OP_REDUCE_MIN, 18),
    REDUCTION("ReduceL1", OP_REDUCE_L1, 18),
    REDUCTION("ReduceL2", OP_REDUCE_L2, 18),
    REDUCTION("ReduceSumSquare", OP_REDUCE_SUM_SQUARE, 18),
    REDUCTION("ReduceLogSum", OP_REDUCE_LOG_SUM, 18),
    REDUCTION("ReduceLogSumExp", OP_REDUCE_LOG_SUM_EXP, 18),
    {"ArgMax", OP_ARG_MAX, 1, LINKS(EXTREME)},
    {"ArgMin", OP_ARG_MIN, 1, LINKS(EXTREME)},
    {"CumSum", OP_CUM_SUM, 11, LINKS(RUNNING), "x axis:index"},
    {"CumProd", OP_CUM_PROD, 26, LINKS(RUNNING), "x axis:index"},
    {"TopK", OP_TOP_K, 1, LINKS(AXIS(-1), FREE("trailing"), MUST(INT, "k", "k")), .last = 9},
    {"TopK", OP_TOP_K, 10,
     LINKS(AXIS(-1), FREE("trailing"), INT("largest", "largest", 1, .since = 11), KEPT(INT, "sorted")),
     "x k:ints"},
    {"Unique", OP_UNIQUE, 11, LINKS(MAYBE(INT, "axis", "axis"), INT("sorted", "sorted", 1))},

    /* Pointwise. Before opset 7 an op broadcasts by attributes, which no link names. */
    {"Abs", OP_ABS, 1}, {"Neg", OP_NEG, 1}, {"Sign", OP_SIGN, 9}, {"Floor", OP_FLOOR, 1},
    {"Ceil", OP_CEIL, 1}, {"Round", OP_ROUND, 11}, {"Reciprocal", OP_RECIPROCAL, 1}, {"Sqrt", OP_SQRT, 1},
    {"Exp", OP_EXP, 1}, {"Expm1", OP_EXPM1, 29}, {"Log", OP_LOG, 1}, {"Log1p", OP_LOG1P, 29},
    {"Sin", OP_SIN, 7}, {"Cos", OP_COS, 7}, {"Tan", OP_TAN, 7}, {"Erf", OP_ERF, 9},
    {"Asin", OP_ASIN, 7}, {"Acos", OP_ACOS, 7}, {"Atan", OP_ATAN, 7},
    {"Sinh", OP_SINH, 9}, {"Cosh", OP_COSH, 9}, {"Tanh", OP_TANH, 1},
    {"Asinh", OP_ASINH, 9}, {"Acosh", OP_ACOSH, 9}, {"Atanh", OP_ATANH, 9},
    {"Relu", OP_RELU, 1}, {"Sigmoid", OP_SIGMOID, 1}, {"Softplus", OP_SOFTPLUS, 1},
    {"Softsign", OP_SOFTSIGN, 1}, {"Mish", OP_MISH, 18}, {"HardSwish", OP_HARD_SWISH, 14},
    {"PRelu", OP_PRELU, 7},
    {"Add", OP_ADD, 1}, {"Sub", OP_SUB, 1}, {"Mul", OP_MUL, 1}, {"Div", OP_DIV, 1}, {"Pow", OP_POW, 1},
    {"Max", OP_MAX, 1}, {"Min", OP_MIN, 1}, {"Sum", OP_ADD_N, 1}, {"Mean", OP_MEAN_N, 1},
    {"Equal", OP_EQUAL, 1}, {"Less", OP_LESS, 1}, {"Greater", OP_GREATER, 1},
    {"LessOrEqual", OP_LESS_EQUAL, 12}, {"GreaterOrEqual", OP_GREATER_EQUAL, 12},
    {"Not", OP_NOT, 1}, {"And", OP_AND, 1}, {"Or", OP_OR, 1}, {"Xor", OP_XOR, 1}, {"Where", OP_WHERE, 9},
    {"BitwiseNot", OP_BIT_NOT, 18}, {"BitwiseAnd", OP_BIT_AND, 18}, {"BitwiseOr", OP_BIT_OR, 18},
    {"BitwiseXor", OP_BIT_XOR, 18}, {"IsNaN", OP_IS_NAN, 9},
    {"IsInf", OP_IS_INF, 10,
     LINKS(INT("detect_positive", "positive", 1), INT("detect_negative", "negative", 1))},
    {"Mod", OP_MOD, 10, LINKS(ONLY("fmod", 0))},
    {"Mod", OP_REM, 10, LINKS(MUST(INT, "fmod", NULL, 1, .only = true))},
    {"BitShift", OP_SHIFT_LEFT, 11, LINKS(MUST(WORD, "direction", NULL, .words = WORDS("LEFT")))},
    {"BitShift", OP_SHIFT_RIGHT, 11, LINKS(MUST(WORD, "direction", NULL, .words = WORDS("RIGHT")))},
    {"LeakyRelu", OP_LEAKY_RELU, 1, LINKS(ALPHA(0.01F))},
    {"Elu", OP_ELU, 1, LINKS(ALPHA(1))},
    {"Celu", OP_CELU, 12, LINKS(ALPHA(1))},
    {"Selu", OP_SELU, 6, LINKS(ALPHA(1.6732632F), FLOAT("gamma", "gamma", 1.050701F))},
    {"ThresholdedRelu", OP_THRESHOLDED_RELU, 10, LINKS(ALPHA(1))},
    {"HardSigmoid", OP_HARD_SIGMOID, 1, LINKS(ALPHA(0.2F), FLOAT("beta", "beta", 0.5))},
    {"Swish", OP_SWISH, 24, LINKS(ALPHA(1))},
    {"Gelu", OP_GELU, 20,
     LINKS({LINK_CHOICE, DEFAULTED, "approximate", "approximate", .words = WORDS("none", "tanh")})},
    {"Shrink", OP_SHRINK, 9, LINKS(FLOAT("bias", "bias", 0), FLOAT("lambd", "lambda", 0.5))},
    {"Clip", OP_CLIP, 6, LINKS(FLOAT("min", "low", -FLT_MAX), FLOAT("max", "high", FLT_MAX)), .last = 10},
    {"Clip", OP_CLIP, 11},
    {"Cast", OP_CAST, 6, LINKS(MUST(DTYPE, "to", "to"), CASTING)},
    {"CastLike", OP_CAST_LIKE, 15, LINKS(CASTING)},
    {"QuantizeLinear", OP_QUANTIZE, 10,
     LINKS(QUANTIZATION, {LINK_DTYPE, DEFAULTED, "output_dtype", "to", .since = 21}, KEPT(INT, "saturate"),
           ONLY("precision", 0))},
    {"DequantizeLinear", OP_DEQUANTIZE, 10,
     LINKS(QUANTIZATION, {LINK_DTYPE, DEFAULTED, "output_dtype", "to", .since = 23})},
    {"DynamicQuantizeLinear", OP_DYNAMIC_QUANTIZE, 11},

    /* Quantized products */
    {"ConvInteger", OP_QUANTIZED_CONV, 10, LINKS(FILTER), "x w x_zero w_zero",
     .hooks = {read_convolution, write_convolution}},
    {"QLinearConv", OP_QUANTIZED_CONV, 10, LINKS(FILTER), REQUANTIZED " bias",
     .hooks = {read_convolution, write_convolution}},
    {"MatMulInteger", OP_QUANTIZED_MAT_MUL, 10, NULL, "x w x_zero w_zero"},
    {"QLinearMatMul", OP_QUANTIZED_MAT_MUL, 10, NULL, REQUANTIZED},

    /* Spectra */
    {"HannWindow", OP_COSINE_WINDOW, 17, LINKS(TAPER), "size:index"},
    {"HammingWindow", OP_COSINE_WINDOW, 17, LINKS(TAPER, ALWAYS_WORD("kind", "hamming")), "size:index",
     .last = 28},
    {"BlackmanWindow", OP_COSINE_WINDOW, 17, LINKS(TAPER, ALWAYS_WORD("kind", "blackman")), "size:index"},
    {"DFT", OP_DFT, 17, LINKS(AXIS(1), FOURIER), "x length:index", .last = 19},
    {"DFT", OP_DFT, 20, LINKS(FOURIER), "x length:index axis:i64", .hooks = {read_dft}},
    {"STFT", OP_STFT, 17, LINKS(INT("onesided", "one_sided", 1)), "x step:i64 window length:i64"},

    /* Random numbers */
    {"RandomUniform", OP_RANDOM_UNIFORM, 1, LINKS(UNIFORM, DRAWN), ""},
    {"RandomUniformLike", OP_RANDOM_UNIFORM, 1, LINKS(UNIFORM, DRAWN_LIKE), "shape"},
    {"RandomNormal", OP_RANDOM_NORMAL, 1, LINKS(NORMAL, DRAWN), ""},
    {"RandomNormalLike", OP_RANDOM_NORMAL, 1, LINKS(NORMAL, DRAWN_LIKE), "shape"},
    {"Bernoulli", OP_BERNOULLI, 15, LINKS(SEEDED, MAYBE(DTYPE, "dtype", "to"))},
    {"Multinomial", OP_MULTINOMIAL, 7,
     LINKS(SEEDED, INT("sample_size", "samples", 1), {LINK_DTYPE, DEFAULTED, "dtype", "to", 6}), "logits"},
    {"Dropout", OP_DROPOUT, 7, LINKS(KEPT(FLOAT, "ratio")), "x", .last = 11},
    {"Dropout", OP_DROPOUT, 12, LINKS(MAYBE(INT, "seed", "seed"))},

    /* Control flow and sequences */
    {"If", OP_IF, 1, LINKS(MUST(BODY, "then_branch", NULL, 0), MUST(BODY, "else_branch", NULL, 1)),
     "condition"},
    {"Loop", OP_LOOP, 1, LINKS(MUST(BODY, "body", NULL, 0)), "turns:i64 condition x"},
    {"Scan", OP_SCAN, 9,
     LINKS(MUST(BODY, "body", NULL, 0), MUST(INT, "num_scan_inputs", "scanned"),
           MAYBE(INTS, "scan_input_axes", "input_axes"),
           MAYBE(INTS, "scan_input_directions", "input_reversed"),
           MAYBE(INTS, "scan_output_axes", "output_axes"),
           MAYBE(INTS, "scan_output_directions", "output_reversed"))},
    {"SequenceEmpty", OP_SEQUENCE_OF, 11, LINKS(KEPT(INT, "dtype")), ""},
    {"SequenceConstruct", OP_SEQUENCE_OF, 11},
    {"SequenceInsert", OP_SEQUENCE_INSERT, 11, NULL, "sequence x position:index"},
    {"SequenceErase", OP_SEQUENCE_ERASE, 11, NULL, "sequence position:index"},
    {"SequenceAt", OP_SEQUENCE_AT, 11, NULL, "sequence position:index"},
    {"SequenceLength", OP_SEQUENCE_LENGTH, 11},
    {"SplitToSequence", OP_SPLIT_TO_SEQUENCE, 11, LINKS(AXIS(0), KEEP_DIMS), "x sizes:index"},
    {"ConcatFromSequence", OP_CONCAT_SEQUENCE, 11,
     LINKS(MUST(INT, "axis", "axis"), INT("new_axis", "new_axis", 0))},
};
/* clang-format on */

const Spelling *spelling_at(int index)
{
    return index < COUNT_OF(spellings) ? &spellings[index] : NULL;
}

bool spelling_holds(const Spelling *spelling, int opset)
{
    return opset >= spelling->first && (!spelling->last || opset <= spelling->last);
}

const char *onnx_op_name(Op op, int index)
{
    const char *previous = NULL; /* the rows of one type and op are neighbours */
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        if (spellings[i].op != op || same_text(spellings[i].type, previous))
            continue;
        previous = spellings[i].type;
        if (index-- == 0)
            return previous;
    }
    return NULL;
}
