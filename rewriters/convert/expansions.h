/* How an op that a format lacks, or lacks in some forms, is said with other ops.
 *
 * An expansion may build any op in any form: what it builds is expanded in turn, and so is its root after
 * REWRITTEN. After NO_MATCH the root is final, though it may have been edited. The ranks of its operands are
 * known. Each is exact but for rounding, or it declines. */
#ifndef REWRITERS_CONVERT_EXPANSIONS_H
#define REWRITERS_CONVERT_EXPANSIONS_H

#include "rewriters/convert/emit.h"

#define UNKNOWN_RANK "a rank is unknown; give --shape with --freeze-shapes"
#define UNKNOWN_SIZE "a size is unknown; give --shape with --freeze-shapes"
#define FED_OPERAND "its axes or sizes are computed at run time"

typedef Verdict Expander(Rewriter *rewriter);

typedef struct {
    Op op;
    unsigned formats; /* a bit for each Format that it serves */
    Expander *apply;
    const char *formula; /* in place of `apply`; see FORMULA() */
    bool always;         /* also for a node that has a spelling, which the runtime may refuse or misread */
    bool takes_any_rank;
} Expansion;

/* expansions.c */
const Expansion *find_expansion(Op op, Format format); /* NULL if there is none */
/* Why the format's usual runtime could not run a node that the writer takes; or NULL. */
const char *runtime_obstacle(const Node *node);

/* By the file that has them. */
Expander conv_to_tensorflow, conv_to_onnx, conv_transpose_to_tensorflow,
    conv_transpose_to_onnx; /* convolutions.c */
Expander pool_to_tensorflow, pool_to_onnx, expand_lp_pool, expand_global_pool,
    expand_extract_patches;                                                                  /* pools.c */
Expander resize_to_tensorflow, resize_image_to_onnx, expand_grid_sample, expand_affine_grid; /* resizing.c */
Expander expand_depth_to_space, expand_space_to_depth, expand_space_to_batch,
    expand_batch_to_space; /* blocks.c */

Expander expand_non_max_suppression, expand_best_boxes; /* boxes.c */

/* norms.c */
Expander expand_bias_add, expand_batch_norm, expand_group_norm, expand_layer_norm, expand_lp_normalize,
    expand_mean_variance_norm, expand_lrn, expand_softmax, expand_hardmax;

/* pointwise.c */
Expander expand_clip, expand_hard_sigmoid, expand_gelu, expand_swish, expand_elu, expand_is_inf,
    expand_variadic, expand_pow, expand_floor_div, expand_mod, expand_equality, expand_select, expand_where,
    expand_cast_like, expand_filled_like, expand_pass_through, expand_dropout, expand_in_wider_type,
    expand_shift, expand_random;

/* quantization.c */
Expander expand_quantize, expand_dequantize, expand_dynamic_quantize, expand_quantized_product,
    expand_fake_quant;

/* reductions.c */
Expander expand_reduction, expand_arg_extreme, expand_top_k;

/* products.c */
Expander expand_mat_mul, expand_gemm, expand_einsum, expand_attention, expand_rotary_embedding;

/* reshapes.c */
Expander expand_transpose, expand_reshape, reshape_to_onnx, expand_flatten, expand_squeeze, expand_unsqueeze,
    expand_broadcast, expand_concat, expand_stack, expand_split, expand_unstack, expand_shape, expand_size,
    expand_rank, expand_fill, expand_range, expand_broadcast_shapes, expand_perm_follower,
    expand_invert_permutation;

/* slices.c and pads.c */
Expander expand_slice, expand_crop, expand_strided_slice, expand_slice_assignment, expand_reverse,
    expand_roll, expand_pad, expand_center_crop_pad, expand_reverse_sequence;

/* indexing.c */
Expander expand_gather, expand_gather_nd, expand_by_elements, expand_scatter_nd, expand_scatter_into_zeros,
    expand_segment_sum, expand_one_hot, expand_non_zero, expand_compress, expand_band;

/* gradients.c */
Expander expand_conv_filter_grad, expand_max_pool_grad, expand_avg_pool_grad, expand_bias_add_grad,
    expand_batch_norm_grad, expand_mirror_pad_grad, expand_class_loss, expand_cross_entropy_with_grad;

/* control.c and recurrent.c */
Expander expand_if, expand_case, expand_while, expand_loop, expand_scan, expand_recurrent;

#endif
