/* Merging and filtering lists. */
#include "executor/reference/lanes.h"

#include <stdlib.h>
#include <string.h>

Status ref_stitch(Call *call)
{
    Tensor *y = call->out[0];
    if (tensor_count(y) == 0)
        return GOPT_OK;
    size_t row = tensor_bytes(y) / y->type.dims[0];
    memset(y->data, 0, tensor_bytes(y));
    for (int slot = 0, parts = call->node->operands.count / 2; slot < parts; slot++)
        for (int64_t i = 0, count = tensor_count(call->in[slot]); i < count; i++)
            memcpy((char *)y->data + tensor_int(call->in[slot], i) * row,
                   (const char *)call->in[slot + parts]->data + i * row, row);
    return GOPT_OK;
}

static int compare_ints(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

Status ref_except(Call *call)
{
    const Tensor *x = call->in[0];
    if (!dtype_is_integer(x->type.dtype))
        return refuse_dtype(call, x->type.dtype);
    int64_t *values = load_ints(call, x), *unwanted = load_ints(call, call->in[1]);
    int64_t *positions = NEW_ARRAY(call->scratch, int64_t, tensor_count(x)), kept = 0;
    qsort(unwanted, tensor_count(call->in[1]), sizeof *unwanted, compare_ints);
    for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
        if (!bsearch(&values[i], unwanted, tensor_count(call->in[1]), sizeof *unwanted, compare_ints)) {
            values[kept] = values[i];
            positions[kept++] = i;
        }
    }
    for (int port = 0; port < call->node->results.count; port++) {
        TRY(call_allocate(call, port, TYPE_OF(call->out[port]->type.dtype, kept)));
        store_ints(call->out[port], port ? positions : values);
    }
    return GOPT_OK;
}
