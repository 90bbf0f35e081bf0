/* A plug-in with one pass: x / c becomes x * (1 / c), where that is exact.
 *
 *   cc -shared -fPIC plugin.c $(pkg-config --cflags graphopt) -lm -o reciprocal.so
 *   graphopt accelerator.gopt --plugin reciprocal.so --explain
 */
#include <graphopt/registry.h>
#include <math.h>
#include <string.h>

static gopt_status visit(void *context, gopt_rewriter *rewriter, const gopt_node *node, gopt_error *err)
{
    (void)context, (void)err;
    if (!gopt_node_is(node, "Div"))
        return GOPT_OK;
    gopt_tensor constant = gopt_value_constant(gopt_node_operand(node, 1));
    if (constant.type.dtype != GOPT_F32 || gopt_type_count(&constant.type) != 1)
        return GOPT_OK;

    float divisor;
    int exponent;
    memcpy(&divisor, constant.data, sizeof divisor);
    if (fabsf(frexpf(divisor, &exponent)) != 0.5F || !isnormal(1 / divisor)) {
        gopt_rewriter_decline(rewriter, "the reciprocal of its divisor would be rounded");
        return GOPT_OK;
    }

    float factor = 1 / divisor;
    const gopt_value *operands[] = {
        gopt_node_operand(node, 0),
        gopt_rewriter_constant(rewriter, &(gopt_tensor){constant.type, &factor}),
    };
    gopt_rewriter_replace(rewriter, 0, gopt_rewriter_op(rewriter, "Mul", NULL, operands, 2));
    return GOPT_OK;
}

GOPT_PLUGIN(registry, err)
{
    gopt_pass pass = {
        .size = sizeof pass,
        .name = "reciprocal",
        .summary = "multiplies instead of dividing by a power of two",
        .visit = visit,
    };
    return gopt_registry_add_pass(registry, &pass, err);
}
