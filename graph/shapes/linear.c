/* Rules for matrix products and attention. */
#include "graph/shapes/layers.h"

typedef struct {
    Type batch;
    Dim rows, columns;
} Matrices;

/* A vector is one row of the left operand, or one column of the right. */
static Matrices matrices_in(const Inference *inference, int slot)
{
    const Type *type = operand_type(inference, slot);
    if (type->rank == RANK_UNKNOWN)
        return (Matrices){*type, DIM_UNKNOWN, DIM_UNKNOWN};
    if (type->rank == 1)
        return (Matrices){TYPE_SCALAR(type->dtype), slot ? type->dims[0] : 1, slot ? 1 : type->dims[0]};
    bool swapped = attr_int(inference->node, slot ? "transpose_b" : "transpose_a");
    const Dim *last = &type->dims[type->rank - 2];
    return (Matrices){type_shaped(type->dtype, type->rank - 2, type->dims), last[swapped], last[!swapped]};
}

static Status match_factors(Inference *inference, Matrices *product)
{
    DType dtype;
    TRY(match_dtypes(inference, "N", &dtype));
    TRY(match_least_rank(inference, 0, 1));
    TRY(match_least_rank(inference, 1, 1));
    Matrices a = matrices_in(inference, 0), b = matrices_in(inference, 1);
    if (dims_differ(a.columns, b.rows))
        return MISFIT(inference, "cannot multiply %s by %s", type_text(operand_type(inference, 0)).chars,
                      type_text(operand_type(inference, 1)).chars);
    *product = (Matrices){a.batch, a.rows, b.columns};
    product->batch.dtype = dtype;
    return broadcast_with(inference, &product->batch, &b.batch);
}

Status shape_mat_mul(Inference *inference)
{
    Matrices product;
    TRY(match_factors(inference, &product));
    Type y = product.batch;
    if (y.rank != RANK_UNKNOWN && operand_type(inference, 0)->rank > 1)
        y.dims[y.rank++] = product.rows;
    if (y.rank != RANK_UNKNOWN && operand_type(inference, 1)->rank > 1)
        y.dims[y.rank++] = product.columns;
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_gemm(Inference *inference)
{
    for (int slot = 0; slot < 2; slot++)
        TRY(MATCH(inference, slot, &(Dim){DIM_UNKNOWN}, &(Dim){DIM_UNKNOWN}));
    Matrices product;
    TRY(match_factors(inference, &product));
    Type y = TYPE_OF(product.batch.dtype, product.rows, product.columns);
    TRY(match_broadcast(inference, 2, &y));
    set_result(inference, 0, y);
    return GOPT_OK;
}

/* An operand is [batch, heads, length, width], or [batch, length, heads * width] with an attribute for the
 * heads. */
static Status match_heads(Inference *inference, int slot, const char *attribute, Dim *batch, Dim *heads,
                          Dim *length, Dim *width)
{
    int rank = operand_type(inference, slot)->rank;
    if (rank == RANK_UNKNOWN)
        return GOPT_OK;
    if (rank != 3)
        return MATCH(inference, slot, batch, heads, length, width);

    *heads = attr_int(inference->node, attribute);
    if (*heads < 1)
        return MISFIT(inference, "operands of rank 3 need a positive %s", attribute);
    Dim hidden = DIM_UNKNOWN;
    TRY(MATCH(inference, slot, batch, length, &hidden));
    Dim each = dim_divide_exactly(inference->symbols, hidden, *heads);
    if ((dim_is_number(hidden) && each < 1) || dims_differ(each, *width))
        return MISFIT(inference, "operand %d does not split into %lld heads of the right width", slot,
                      (long long)*heads);
    *width = dim_best(*width, each);
    return GOPT_OK;
}

/* The mask may stop short of the last keys. */
static Status match_mask(Inference *inference, Type scores)
{
    const Fact *mask = operand_fact(inference, 3);
    if (!mask)
        return GOPT_OK;
    TRY(match_least_rank(inference, 3, 1));
    Dim covered = mask->type.rank > 0 ? mask->type.dims[mask->type.rank - 1] : DIM_UNKNOWN;
    if (dims_differ(covered, scores.dims[3]) && covered < scores.dims[3])
        scores.dims[3] = covered;
    return match_broadcast(inference, 3, &scores);
}

Status shape_attention(Inference *inference)
{
    DType dtype, value_dtype = operand_type(inference, 2)->dtype;
    TRY(match_dtypes(inference, "FFf-Ffi", &dtype));
    if (!operand_fact(inference, 4) != !operand_fact(inference, 5))
        return MISFIT(inference, "past keys and past values must come together");
    int64_t stage = attr_int(inference->node, "qk_matmul_output_mode");
    if (stage < 0 || stage > 3)
        return MISFIT(inference, "unknown qk_matmul_output_mode %lld", (long long)stage);

    Dim batch = DIM_UNKNOWN, heads = DIM_UNKNOWN, kv_heads = DIM_UNKNOWN, queries = DIM_UNKNOWN,
        keys = DIM_UNKNOWN;
    Dim width = DIM_UNKNOWN, value_width = DIM_UNKNOWN, past = operand_fact(inference, 4) ? DIM_UNKNOWN : 0;
    int rank = operand_type(inference, 0)->rank;
    for (int slot = 1; slot < 3; slot++)
        TRY(match_shape(inference, slot, (Type[]){type_ranked(dtype, rank)}));
    TRY(match_heads(inference, 0, "q_num_heads", &batch, &heads, &queries, &width));
    TRY(match_heads(inference, 1, "kv_num_heads", &batch, &kv_heads, &keys, &width));
    TRY(match_heads(inference, 2, "kv_num_heads", &batch, &kv_heads, &keys, &value_width));
    TRY(MATCH(inference, 4, &batch, &kv_heads, &past, &width));
    TRY(MATCH(inference, 5, &batch, &kv_heads, &past, &value_width));
    TRY(MATCH(inference, 6, &batch));
    if (kv_heads == 0 || (dim_is_number(heads) && dim_is_number(kv_heads) && heads % kv_heads))
        return MISFIT(inference, "the query heads do not split among %lld key heads", (long long)kv_heads);

    keys = past == 0 ? keys : dim_add(past, keys);
    Type scores = TYPE_OF(dtype, batch, heads, queries, keys);
    TRY(match_mask(inference, scores));
    if (!inference->symbols && type_count(&scores) < 0)
        return MISFIT(inference, "its scores would be %s, which is too large", type_text(&scores).chars);
    Type y = rank == 3 ? TYPE_OF(dtype, batch, queries, dim_multiply(inference->symbols, heads, value_width))
                       : TYPE_OF(dtype, batch, heads, queries, value_width);
    set_result(inference, 0, rank == RANK_UNKNOWN ? type_unranked(dtype) : y);
    set_result(inference, 1, TYPE_OF(dtype, batch, kv_heads, keys, width));
    set_result(inference, 2, TYPE_OF(value_dtype, batch, kv_heads, keys, value_width));
    set_result(inference, 3, scores);
    return GOPT_OK;
}

Status shape_rotary_embedding(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    Dim batch = DIM_UNKNOWN, heads = DIM_UNKNOWN, length = DIM_UNKNOWN, width = DIM_UNKNOWN,
        rows = DIM_UNKNOWN;
    TRY(match_dtypes(inference, "FFFi", &y.dtype));
    TRY(match_heads(inference, 0, "num_heads", &batch, &heads, &length, &width));

    Dim rotated = attr_int(inference->node, "rotary_embedding_dim");
    if (rotated < 0 || (dim_is_number(width) && rotated > width))
        return MISFIT(inference, "cannot rotate %lld elements of each head", (long long)rotated);
    rotated = rotated ? rotated : width;
    if (dim_is_number(rotated) && rotated % 2)
        return MISFIT(inference, "%lld elements do not rotate in pairs", (long long)rotated);
    Dim pairs = dim_is_number(rotated) ? rotated / 2 : DIM_UNKNOWN;
    for (int slot = 1; slot < 3; slot++)
        TRY(operand_fact(inference, 3) ? MATCH(inference, slot, &rows, &pairs)
                                       : MATCH(inference, slot, &batch, &length, &pairs));
    TRY(match_broadcast(inference, 3, (Type[]){TYPE_OF(DT_I64, batch, length)}));
    set_result(inference, 0, y);
    return GOPT_OK;
}
