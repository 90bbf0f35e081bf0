/* Matrix products, stated as oneDNN's problems. */
#include "executor/cpu/kernels/finish.h"

/* A stack of matrices of `rank` axes. Those that the operand lacks have size 1. */
static DnnTensor matrices(const Type *type, int rank, bool transposed)
{
    DnnTensor tensor = {.rank = rank};
    int64_t stride = 1;
    for (int back = 1; back <= rank; back++) {
        tensor.sizes[rank - back] = back <= type->rank ? type->dims[type->rank - back] : 1;
        tensor.strides[rank - back] = stride;
        stride *= tensor.sizes[rank - back];
    }
    if (transposed) {
        int64_t rows = tensor.sizes[rank - 1], columns = tensor.sizes[rank - 2];
        bool is_vector = rows == 1 || columns == 1;
        tensor.sizes[rank - 2] = rows;
        tensor.sizes[rank - 1] = columns;
        tensor.strides[rank - 2] = is_vector ? columns : 1;
        tensor.strides[rank - 1] = is_vector ? 1 : rows;
    }
    return tensor;
}

static Status multiply(Cpu *cpu, Call *call)
{
    const Node *node = call->node;
    Type a = call->in[0]->type, b = call->in[1]->type, y = call->out[0]->type;
    bool transpose_a = attr_int(node, "transpose_a"), transpose_b = attr_int(node, "transpose_b");
    if (a.rank < 2 || b.rank < 2)
        return DECLINED;
    if (b.rank == 2 && !transpose_a) { /* one tall matrix is faster than a stack */
        a = TYPE_OF(DT_F32, dim_product(NULL, a.dims, a.rank - 1), a.dims[a.rank - 1]);
        y = TYPE_OF(DT_F32, a.dims[0], y.dims[y.rank - 1]);
    }
    DnnProblem problem = {.kind = DNN_MATMUL,
                          .constant_weights = node_operand(node, 1)->fact.constant != NULL};
    problem.tensors[DNN_SOURCE] = matrices(&a, y.rank, transpose_a);
    problem.tensors[DNN_WEIGHTS] = matrices(&b, y.rank, transpose_b);
    problem.tensors[DNN_WEIGHTS].may_reorder = problem.constant_weights;
    problem.tensors[DNN_DESTINATION] = matrices(&y, y.rank, false);
    return dnn_run(cpu->dnn, call, &problem,
                   (void *[]){call->in[0]->data, call->in[1]->data, NULL, call->out[0]->data});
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
    TRY(multiply(cpu, call));
    if (alpha != 1)
        scale(y, alpha, y);
    if (!c || beta == 0)
        return GOPT_OK;
    if (beta != 1) {
        Tensor *scaled = tensor_new(call->scratch, c->type);
        scale(c, beta, scaled);
        c = scaled;
    }
    combine_floats(OP_ADD, y, c, y);
    return GOPT_OK;
}

Status cpu_mat_mul(Cpu *cpu, Call *call)
{
    Tensor *y = call->out[0];
    Finish finish;
    if (call->node->op == OP_GEMM)
        return gemm(cpu, call);
    TRY(finish_of(&finish, call, tensor_count(y)));
    TRY(multiply(cpu, call));
    if (finish.bias)
        combine_floats(OP_ADD, y, call->in[BIAS_SLOT], y);
    finish_apart(&finish, y);
    return GOPT_OK;
}
