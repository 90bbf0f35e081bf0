/* Rules for the normalizations and the losses. */
#include "graph/shapes/movement.h"

/* The image in operand 0, with what `spatial` and the per-channel vectors from `first` up to `end` add to it.
 * A vector is a batch of one channel. */
static Status match_image(Inference *inference, int first, int end, Type *image, Dim *channels)
{
    const Node *node = inference->node;
    int64_t spatial = attr_int(node, "spatial");
    if (spatial < 0 || spatial > MAX_RANK - 2)
        return MISFIT(inference, "there cannot be %lld spatial axes", (long long)spatial);
    *image = type_ranked(image->dtype, spatial ? (int)spatial + 2 : RANK_UNKNOWN);
    TRY(match_shape(inference, 0, image));
    TRY(match_least_rank(inference, 0, node->op == OP_BATCH_NORM || node->op == OP_BATCH_NORM_GRAD ? 1 : 2));

    *channels = image->rank == 1 ? 1 : DIM_UNKNOWN;
    Dim *size = image->rank >= 2 ? &image->dims[channel_axis_of(node, image->rank)] : channels;
    for (int slot = first; slot < end; slot++)
        TRY(MATCH(inference, slot, size));
    *channels = *size;
    return GOPT_OK;
}

static Status keep_image(Inference *inference, const char *kinds, Dim *channels)
{
    Type y;
    TRY(match_dtypes(inference, kinds, &y.dtype));
    int end = inference->node->op == OP_GROUP_NORM ? 1 : inference->node->operands.count;
    TRY(match_image(inference, 1, end, &y, channels));
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_bias_add(Inference *inference)
{
    return keep_image(inference, "N", &(Dim){0});
}

Status shape_bias_add_grad(Inference *inference)
{
    Type dy;
    Dim channels;
    TRY(match_dtypes(inference, "N", &dy.dtype));
    TRY(match_image(inference, 0, 0, &dy, &channels));
    set_result(inference, 0, TYPE_OF(dy.dtype, channels));
    return GOPT_OK;
}

Status shape_batch_norm(Inference *inference)
{
    const Node *node = inference->node;
    Type y;
    Dim channels;
    TRY(match_dtypes(inference, "Ff", &y.dtype));
    bool reads_old = !attr_int(node, "training") || attr_float(node, "momentum") != 0;
    TRY(match_image(inference, 1, reads_old ? 5 : 3, &y, &channels));
    set_result(inference, 0, y);
    for (int port = 1; port <= 4; port++)
        set_result(inference, port, TYPE_OF(operand_type(inference, 3)->dtype, channels));
    set_result(inference, 5, TYPE_SCALAR(DT_F32));
    return GOPT_OK;
}

Status shape_batch_norm_grad(Inference *inference)
{
    Type dx;
    Dim channels;
    TRY(match_dtypes(inference, "FFfff-", &dx.dtype));
    TRY(match_image(inference, 2, 5, &dx, &channels));
    TRY(match_shape(inference, 1, &dx));
    set_result(inference, 0, dx);
    for (int port = 1; port < inference->node->results.count; port++)
        set_result(inference, port, TYPE_OF(operand_type(inference, 2)->dtype, port <= 2 ? channels : 0));
    return GOPT_OK;
}

Status shape_instance_norm(Inference *inference)
{
    return keep_image(inference, "Ff", &(Dim){0});
}

Status shape_group_norm(Inference *inference)
{
    Dim channels, entries = DIM_UNKNOWN, groups = attr_int(inference->node, "groups");
    TRY(keep_image(inference, "Ff", &channels));
    if (groups < 1 || (dim_is_number(channels) && channels % groups))
        return MISFIT(inference, "the channels do not split into %lld groups", (long long)groups);
    TRY(MATCH(inference, 1, &entries));
    TRY(MATCH(inference, 2, &entries));
    if (dims_differ(entries, channels) && dims_differ(entries, groups))
        return MISFIT(inference, "%lld scales fit neither the channels nor the groups", (long long)entries);
    return GOPT_OK;
}

Status shape_lrn(Inference *inference)
{
    if (attr_int(inference->node, "size") < 1)
        return MISFIT(inference, "size must be positive");
    return keep_image(inference, "F", &(Dim){0});
}

Status shape_layer_norm(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    int axis;
    TRY(match_dtypes(inference, "Fif", &y.dtype));
    TRY(operand_axis(inference, 1, y.rank, &axis));
    TRY(match_broadcast(inference, 2, &y));
    TRY(match_broadcast(inference, 3, &y));
    if (inference->node->op == OP_RMS_NORM)
        y.dtype = operand_type(inference, 2)->dtype;
    set_result(inference, 0, y);

    Type statistic = type_ranked(DT_F32, y.rank);
    for (int i = 0; axis >= 0 && i < y.rank; i++)
        statistic.dims[i] = i < axis ? y.dims[i] : 1;
    set_result(inference, 1, statistic);
    set_result(inference, 2, statistic);
    return GOPT_OK;
}

Status shape_softmax(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    TRY(match_dtypes(inference, "Fi", &y.dtype));
    TRY(operand_axis(inference, 1, y.rank, &(int){0}));
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_lp_normalize(Inference *inference)
{
    if (!(attr_float(inference->node, "p") > 0))
        return MISFIT(inference, "p must be positive");
    return shape_softmax(inference);
}

Status shape_mean_variance_norm(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    Entries axes;
    TRY(match_dtypes(inference, "Fi", &y.dtype));
    TRY(operand_axis_list(inference, 1, y.rank, &axes));
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_class_loss(Inference *inference)
{
    Type scores = *operand_type(inference, 0);
    TRY(match_dtypes(inference, "FiF", &scores.dtype));
    TRY(match_least_rank(inference, 0, 2));
    TRY(match_word(inference, "reduction", "none sum mean"));

    bool ranked = scores.rank != RANK_UNKNOWN;
    Type losses = type_ranked(scores.dtype, ranked ? scores.rank - 1 : RANK_UNKNOWN);
    for (int i = 0; i < losses.rank; i++)
        losses.dims[i] = scores.dims[i ? i + 1 : 0];
    TRY(match_shape(inference, 1, &losses));
    TRY(MATCH(inference, 2, ranked ? &scores.dims[1] : &(Dim){DIM_UNKNOWN}));
    set_result(inference, 0,
               attr_is(inference->node, "reduction", "none") ? losses : TYPE_SCALAR(scores.dtype));
    set_result(inference, 1, scores);
    return GOPT_OK;
}

Status shape_cross_entropy_with_grad(Inference *inference)
{
    const Type *labels = operand_type(inference, 1);
    Type scores = *operand_type(inference, 0);
    TRY(match_dtypes(inference, "Fn", &scores.dtype));
    if (!dtype_is_integer(labels->dtype))
        TRY(broadcast_with(inference, &scores,
                           labels->dtype == DT_UNKNOWN ? &(Type){.rank = RANK_UNKNOWN} : labels));
    if (scores.rank == RANK_UNKNOWN)
        scores = type_ranked(scores.dtype, 2);
    if (scores.rank != 2)
        return MISFIT(inference, "the scores are %s, not a matrix", type_text(&scores).chars);
    if (dtype_is_integer(labels->dtype))
        TRY(MATCH(inference, 1, &scores.dims[0]));
    set_result(inference, 0, TYPE_OF(scores.dtype, scores.dims[0]));
    set_result(inference, 1, scores);
    return GOPT_OK;
}
