#include "verifier/compare.h"

#include "graph/census.h"

#include <inttypes.h>
#include <math.h>

/* Room for another order of summation through a deep network, and no more. */
static const double tolerances[DT_COUNT] = {
    [DT_F16] = 1e-2, [DT_BF16] = 5e-2, [DT_F32] = 2e-4, [DT_F64] = 1e-9};

static Status compare_integers(const Tensor *expected, const Tensor *actual, Error *err)
{
    int64_t count = tensor_count(expected), different = 0;
    for (int64_t i = 0; i < count; i++)
        different += tensor_int(expected, i) != tensor_int(actual, i);
    return different
               ? FAIL(err, GOPT_MISMATCH, "%" PRId64 " of %" PRId64 " elements differ", different, count)
               : GOPT_OK;
}

static Status compare_floats(const Tensor *expected, const Tensor *actual, DType coarsest, double *largest,
                             Error *err)
{
    double scale = 0, worst = 0;
    for (int64_t i = 0, count = tensor_count(expected); i < count; i++) {
        double want = tensor_float(expected, i), got = tensor_float(actual, i);
        if (isfinite(want) && isfinite(got)) {
            scale = fmax(scale, fabs(want));
            worst = fmax(worst, fabs(got - want));
        } else if (want != got && !(isnan(want) && isnan(got))) {
            return FAIL(err, GOPT_MISMATCH, "element %" PRId64 " is %g instead of %g", i, got, want);
        }
    }
    if (worst > fmax(tolerances[expected->type.dtype], tolerances[coarsest]) * scale)
        return FAIL(err, GOPT_MISMATCH, "it is off by %.3g at a scale of %.3g", worst, scale);
    *largest = worst > 0 ? fmax(*largest, worst / scale) : *largest;
    return GOPT_OK;
}

Status compare_tensors(const Tensor *expected, const Tensor *actual, DType coarsest, double *largest,
                       Error *err)
{
    if (!types_identical(&expected->type, &actual->type))
        return FAIL(err, GOPT_MISMATCH, "it is %s instead of %s", type_text(&actual->type).chars,
                    type_text(&expected->type).chars);
    Tensor want = tensor_real_parts(expected), got = tensor_real_parts(actual);
    return dtype_is_float(want.type.dtype) ? compare_floats(&want, &got, coarsest, largest, err)
                                           : compare_integers(&want, &got, err);
}

DType coarser_float(DType a, DType b)
{
    return tolerances[b] > tolerances[a] ? b : a;
}

DType coarsest_float(const Model *model, Arena *scratch)
{
    DType coarsest = DT_F64;
    Nodes nodes = model_needed_nodes(model, scratch);
    EACH (node, nodes) {
        bool only_holds = (*node)->op == OP_CONST || (*node)->op == OP_INPUT || (*node)->op == OP_IDENTITY;
        EACH (result, (*node)->results)
            if (!only_holds)
                coarsest = coarser_float(coarsest, (*result)->fact.type.dtype);
    }
    return coarsest;
}

bool has_finite_element(const Tensor *tensor)
{
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        if (isfinite(tensor_float(tensor, i)))
            return true;
    return false;
}
