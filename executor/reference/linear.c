/* Matrix products. */
#include "executor/reference/layers.h"

/* A stack of matrices, with the operand's transposition done. */
typedef struct {
    const Tensor *tensor;
    Type batch;
    int64_t rows, columns;
} Stack;

static Stack stack_of(Call *call, int slot)
{
    const Tensor *tensor = call->in[slot];
    int rank = tensor->type.rank;
    if (rank == 1)
        return (Stack){tensor, TYPE_SCALAR(DT_F64), slot ? tensor->type.dims[0] : 1,
                       slot ? 1 : tensor->type.dims[0]};
    if (attr_int(call->node, slot ? "transpose_b" : "transpose_a"))
        tensor = tensor_permuted(call->scratch, tensor, perm_swapping(rank, rank - 2, rank - 1));
    const Dim *dims = tensor->type.dims;
    return (Stack){tensor, type_shaped(DT_F64, rank - 2, dims), dims[rank - 2], dims[rank - 1]};
}

/* Each row of the result is a row of `a` times a matrix of `b`. */
typedef struct {
    Stack a, b;
    int64_t rows;
    const int64_t *a_row, *b_matrix;
} Product;

static Product product_of(Call *call)
{
    Product product = {stack_of(call, 0), stack_of(call, 1)};
    Type a = product.a.batch, b = product.b.batch;
    Type rows = type_shaped(DT_F64, a.rank > b.rank ? a.rank : b.rank, call->out[0]->type.dims);
    rows.dims[rows.rank++] = a.dims[a.rank++] = product.b.columns ? product.a.rows : 0;
    b.dims[b.rank++] = 1;
    product.rows = type_count(&rows);
    product.a_row = broadcast_offsets(call, &a, &rows);
    product.b_matrix = broadcast_offsets(call, &b, &rows);
    return product;
}

static double *multiply_floats(Call *call)
{
    Product product = product_of(call);
    int64_t depth = product.b.rows, columns = product.b.columns;
    const double *a = load_floats(call, product.a.tensor), *b = load_floats(call, product.b.tensor);
    double *y = zero_floats(call, product.rows * columns);
    for (int64_t i = 0; i < product.rows; i++)
        for (int64_t k = 0; k < depth; k++)
            add_scaled(y + i * columns, a[product.a_row[i] * depth + k],
                       b + (product.b_matrix[i] * depth + k) * columns, columns);
    return y;
}

static int64_t *multiply_ints(Call *call)
{
    Product product = product_of(call);
    int64_t depth = product.b.rows, columns = product.b.columns;
    const int64_t *a = load_ints(call, product.a.tensor), *b = load_ints(call, product.b.tensor);
    uint64_t *y = NEW_ARRAY(call->scratch, uint64_t, product.rows * columns);
    for (int64_t i = 0; i < product.rows; i++)
        for (int64_t k = 0; k < depth; k++)
            for (int64_t j = 0; j < columns; j++)
                y[i * columns + j] += (uint64_t)a[product.a_row[i] * depth + k] *
                                      (uint64_t)b[(product.b_matrix[i] * depth + k) * columns + j];
    return (int64_t *)y;
}

Status ref_mat_mul(Call *call)
{
    if (dtype_is_integer(call->out[0]->type.dtype))
        store_ints(call->out[0], multiply_ints(call));
    else
        store_floats(call->out[0], multiply_floats(call));
    return GOPT_OK;
}

/* The factors are floats, so integers too are computed in double. */
Status ref_gemm(Call *call)
{
    int64_t count = tensor_count(call->out[0]);
    double alpha = attr_float(call->node, "alpha"), beta = attr_float(call->node, "beta");
    double *y = multiply_floats(call);
    for (int64_t i = 0; i < count; i++)
        y[i] *= alpha;
    if (call_operand(call, 2) && beta != 0)
        add_scaled(y, beta, load_broadcast(call, call->in[2], &call->out[0]->type), count);
    store_floats(call->out[0], y);
    return GOPT_OK;
}
