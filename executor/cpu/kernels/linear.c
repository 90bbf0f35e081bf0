/* MatMul, Gemm and FusedMatMul. */
#include "executor/cpu/kernels/product.h"

#include <omp.h>

/* Which of an operand's matrices the result's matrix number `index` comes from. */
static int64_t broadcast_index(const Type *operand, const Type *y, int64_t index)
{
    int64_t own = 0, stride = 1;
    for (int back = 3; back <= operand->rank; index /= y->dims[y->rank - back++]) {
        int64_t size = operand->dims[operand->rank - back];
        own += size > 1 ? index % size * stride : 0;
        stride *= size;
    }
    return own;
}

/* The rows of a product are read where they lie, so a transposed left operand is copied first. */
static void transpose_matrices(float *to, const float *from, int64_t count, int64_t rows, int64_t depth)
{
    Type given = TYPE_OF(DT_F32, count / (rows * depth), depth, rows),
         wanted = TYPE_OF(DT_F32, given.dims[0], rows, depth);
    copy_floats(to, view_whole(&wanted), from, view_permuted(&given, (Perm){3, {0, 2, 1}}));
}

static Status multiply_by_one(Cpu *cpu, Call *call, const Product *first, const Matrix *b)
{
    Product product = *first;
    float *packed;
    bool stale;
    TRY(packed_weights(cpu, call, FORM_PANELS, packed_count(b), &packed, &stale));
    if (stale)
        pack_on_every_thread(packed, b);
    product.packed = packed;
    product.grid[0].size = tensor_count(call->out[0]) / b->columns;
    ON_EVERY_THREAD(product_run(&product, omp_get_thread_num(), omp_get_num_threads()));
    return GOPT_OK;
}

/* Each thread takes whole matrices, or parts of them if there are too few, and packs for itself. */
static Status multiply_stacks(Cpu *cpu, Call *call, const Product *first, const Matrix *first_b)
{
    const Type *y = &call->out[0]->type;
    int64_t rows = first->grid[0].size, count = type_count(y) / (rows * first->columns);
    int threads = omp_get_max_threads(), parts = (int)divide_up(threads, count);
    TRY(space_reserve(&cpu->changing_weights, threads * packed_count(first_b) * sizeof(float), call->err));
    SHARED_LOOP(task, count * parts, {
        int64_t index = task / parts;
        Product product = *first;
        Matrix b = *first_b;
        float *packed = (float *)cpu->changing_weights.data + omp_get_thread_num() * packed_count(&b);
        b.data += broadcast_index(&call->in[1]->type, y, index) * b.rows * b.columns;
        pack_matrix(packed, &b);
        product.a += broadcast_index(&call->in[0]->type, y, index) * rows * b.rows;
        product.packed = packed;
        product.y_offset = index * rows * b.columns;
        product_run(&product, (int)(task % parts), parts);
    });
    return GOPT_OK;
}

static Status multiply(Cpu *cpu, Call *call, Finish finish)
{
    const Tensor *a = call->in[0], *b = call->in[1];
    bool transpose_a = attr_int(call->node, "transpose_a"), transpose_b = attr_int(call->node, "transpose_b");
    const Dim *a_sizes = &a->type.dims[a->type.rank - 2], *b_sizes = &b->type.dims[b->type.rank - 2];
    int64_t rows = a_sizes[transpose_a], depth = a_sizes[!transpose_a], columns = b_sizes[!transpose_b];
    Matrix right = {b->data, 1, depth, columns, 0, transpose_b ? 1 : columns, transpose_b ? depth : 1};
    Product product = product_of_matrices(rows, depth, columns);
    product.a = a->data;
    product.y = call->out[0]->data;
    product.finish = finish;
    if (transpose_a) {
        TRY(space_reserve(&cpu->workspace, tensor_bytes(a), call->err));
        transpose_matrices(cpu->workspace.data, a->data, tensor_count(a), rows, depth);
        product.a = cpu->workspace.data;
    }
    return (tensor_count(b) == depth * columns ? multiply_by_one : multiply_stacks)(cpu, call, &product,
                                                                                    &right);
}

static void scale(const Tensor *x, float factor, Tensor *y)
{
    combine_floats(OP_MUL, x, &(Tensor){TYPE_SCALAR(DT_F32), &factor}, y);
}

static Status gemm(Cpu *cpu, Call *call)
{
    const Tensor *c = call_operand(call, 2);
    Tensor *y = call->out[0];
    float alpha = (float)attr_float(call->node, "alpha"), beta = (float)attr_float(call->node, "beta");
    Finish finish = FINISH_NOTHING;
    bool is_bias = c && alpha == 1 && beta == 1 && c->type.rank == 1 && c->type.dims[0] == y->type.dims[1];
    finish.bias = is_bias ? c->data : NULL;
    TRY(multiply(cpu, call, finish));
    if (alpha != 1)
        scale(y, alpha, y);
    if (!c || beta == 0 || is_bias)
        return GOPT_OK;
    Tensor scaled = *c;
    if (beta != 1) {
        TRY(space_reserve(&cpu->workspace, tensor_bytes(c), call->err));
        scaled.data = cpu->workspace.data;
        scale(c, beta, &scaled);
    }
    combine_floats(OP_ADD, y, &scaled, y);
    return GOPT_OK;
}

/* A residual may have made the result larger than the product. */
static int64_t product_count(const Call *call)
{
    const Type *a = &call->in[0]->type, *b = &call->in[1]->type;
    int64_t count = a->dims[a->rank - 2 + !!attr_int(call->node, "transpose_a")] *
                    b->dims[b->rank - 1 - !!attr_int(call->node, "transpose_b")];
    for (int back = 3; back <= a->rank || back <= b->rank; back++)
        count *= larger(back <= a->rank ? a->dims[a->rank - back] : 1,
                        back <= b->rank ? b->dims[b->rank - back] : 1);
    return count;
}

Status cpu_mat_mul(Cpu *cpu, Call *call)
{
    if (call->in[0]->type.rank < 2 || call->in[1]->type.rank < 2)
        return DECLINED;
    if (call->node->op == OP_GEMM)
        return gemm(cpu, call);
    Finish finish;
    TRY(finish_of(&finish, call, product_count(call)));
    return multiply(cpu, call, finish);
}
