/* Einsum by its definition: each element of the result is a sum of products of one element of each operand.
 */
#include "executor/reference/layers.h"
#include "graph/shapes/einsum.h"

#include <string.h>

/* For element i of the result, term k of the sum reads this operand at kept[i] + summed[k]. */
typedef struct {
    const int64_t *kept, *summed;
    const double *floats;
    const int64_t *ints;
} Factor;

static Factor factor_of(Call *call, const Equation *equation, int slot, const Dim *summed_sizes)
{
    const Tensor *tensor = call->in[slot];
    int64_t by_axis[MAX_RANK], by_label[EINSUM_LABELS] = {0}, by_result[MAX_RANK];
    broadcast_strides(&tensor->type, tensor->type.rank, by_axis);
    for (int axis = 0; axis < tensor->type.rank; axis++)
        by_label[equation->operands[slot].label[axis]] += by_axis[axis];
    for (int axis = 0; axis < equation->result.rank; axis++)
        by_result[axis] = by_label[equation->result.label[axis]];

    bool integer = dtype_is_integer(tensor->type.dtype);
    return (Factor){
        .kept = strided_offsets(call, equation->result.rank, call->out[0]->type.dims, by_result),
        .summed = strided_offsets(call, EINSUM_LABELS, summed_sizes, by_label),
        .floats = integer ? NULL : load_floats(call, tensor),
        .ints = integer ? load_ints(call, tensor) : NULL,
    };
}

static double sum_floats(const Factor *factors, int count, int64_t element, int64_t terms)
{
    double sum = 0;
    for (int64_t k = 0; k < terms; k++) {
        double product = 1;
        for (const Factor *factor = factors; factor < factors + count; factor++)
            product *= factor->floats[factor->kept[element] + factor->summed[k]];
        sum += product;
    }
    return sum;
}

static int64_t sum_ints(const Factor *factors, int count, int64_t element, int64_t terms)
{
    uint64_t sum = 0;
    for (int64_t k = 0; k < terms; k++) {
        uint64_t product = 1;
        for (const Factor *factor = factors; factor < factors + count; factor++)
            product *= (uint64_t)factor->ints[factor->kept[element] + factor->summed[k]];
        sum += product;
    }
    return (int64_t)sum;
}

Status ref_einsum(Call *call)
{
    Tensor *y = call->out[0];
    if (!tensor_count(y))
        return GOPT_OK;
    Equation equation;
    TRY(equation_infer(replay_inference(call->scratch, call->node, call->in), &equation));
    Dim summed_sizes[EINSUM_LABELS];
    memcpy(summed_sizes, equation.size, sizeof summed_sizes);
    for (int axis = 0; axis < equation.result.rank; axis++)
        summed_sizes[equation.result.label[axis]] = 1;

    int count = call->node->operands.count;
    Factor *factors = NEW_ARRAY(call->scratch, Factor, count);
    for (int slot = 0; slot < count; slot++)
        factors[slot] = factor_of(call, &equation, slot, summed_sizes);

    int64_t terms = dim_product(NULL, summed_sizes, EINSUM_LABELS);
    for (int64_t i = 0, elements = tensor_count(y); i < elements; i++) {
        if (dtype_is_integer(y->type.dtype))
            tensor_set_int(y, i, sum_ints(factors, count, i, terms));
        else
            tensor_set_float(y, i, sum_floats(factors, count, i, terms));
    }
    return GOPT_OK;
}
