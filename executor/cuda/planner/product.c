/* MatMul, FusedMatMul and Gemm. */
#include "executor/cuda/planner/planner.h"

/* The sizes in front of the matrices that both operands broadcast to, and then those of one matrix. */
static Type stack_of(const Type *a, const Type *b, Dim rows, Dim columns)
{
    Type stack = a->rank > b->rank ? *a : *b;
    for (int back = 3; back <= a->rank && back <= b->rank; back++)
        stack.dims[stack.rank - back] =
            a->dims[a->rank - back] > 1 ? a->dims[a->rank - back] : b->dims[b->rank - back];
    stack.dims[stack.rank - 2] = rows;
    stack.dims[stack.rank - 1] = columns;
    return stack;
}

/* cuBLAS takes one matrix for all, or one for each. So an operand that broadcasts in part is written out. */
static int32_t stride_in_stack(Planner *planner, Array *operand, const Type *other)
{
    const Dim *matrix = &operand->type.dims[operand->type.rank - 2];
    int64_t stride = matrix[0] * matrix[1], count = type_count(&operand->type);
    Type whole = stack_of(&operand->type, other, matrix[0], matrix[1]);
    if (count > stride && count < type_count(&whole)) {
        Array repeated = temporary_array(planner, ELEMENT_F32, whole);
        add_copy(planner, repeated, view_whole(&whole), *operand, view_broadcast(&operand->type, &whole));
        *operand = repeated;
    }
    return count > stride ? (int32_t)stride : 0;
}

static void finish_gemm(Planner *planner)
{
    Array y = result_array(planner, 0), c = operand_array(planner, 2);
    double alpha = attr_float(planner->node, "alpha"),
           beta = is_present(c) ? attr_float(planner->node, "beta") : 0;
    Formula formula = {planner};
    int value = formula_with(&formula, formula_constant(&formula, alpha), STEP_MUL, y);
    if (beta != 0)
        formula_apply(&formula, STEP_ADD, value,
                      formula_with(&formula, formula_constant(&formula, beta), STEP_MUL, c));
    if (alpha != 1 || beta != 0)
        add_formula(&formula, y);
}

void plan_product(Planner *planner)
{
    const Node *node = planner->node;
    Array a = operand_array(planner, 0), b = operand_array(planner, 1), y = result_array(planner, 0);
    if (a.type.rank < 2 || b.type.rank < 2)
        return;
    bool transpose_a = attr_int(node, "transpose_a"), transpose_b = attr_int(node, "transpose_b");
    Dim rows = a.type.dims[a.type.rank - 2 + transpose_a], depth = a.type.dims[a.type.rank - 1 - transpose_a],
        columns = b.type.dims[b.type.rank - 1 - transpose_b];
    Type type = stack_of(&a.type, &b.type, rows, columns);
    /* A residual may make the result larger than the product. */
    Array made = type_count(&type) == type_count(&y.type) ? y : temporary_array(planner, ELEMENT_F32, type);

    Work work = blank_work(WORK_PRODUCT);
    MatrixProduct *product = &work.product;
    *product = (MatrixProduct){planner->options->precision,
                               type_count(&type) / (rows * columns),
                               rows,
                               depth,
                               columns,
                               transpose_a,
                               transpose_b};
    product->a_stride = stride_in_stack(planner, &a, &b.type);
    product->b_stride = stride_in_stack(planner, &b, &a.type);
    if (product->b_stride == 0 && !transpose_a) { /* one tall matrix is faster than a stack */
        product->rows *= product->count;
        product->count = 1;
        product->a_stride = 0;
    }
    add_command(planner, &work, made, a, b);
    if (node->op == OP_GEMM)
        finish_gemm(planner);
    else
        add_epilogue(planner, made, operand_array(planner, BIAS_SLOT));
}
