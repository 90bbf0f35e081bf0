/* A plug-in whose pass makes a cycle. With OTHER_VERSION it claims to be of another release. */
#include <graphopt/registry.h>

#ifdef OTHER_VERSION
#undef GOPT_PLUGIN_VERSION
#define GOPT_PLUGIN_VERSION OTHER_VERSION
#endif

static gopt_status tie_a_knot(void *context, gopt_rewriter *rewriter, const gopt_node *node, gopt_error *err)
{
    (void)context, (void)err;
    if (gopt_node_is(node, "Div"))
        gopt_rewriter_set_operand(rewriter, 0, gopt_node_result(node, 0));
    return GOPT_OK;
}

GOPT_PLUGIN(registry, err)
{
    gopt_op op = {sizeof op, "com.example.Softsign", "*->*"};
    gopt_status status = gopt_registry_add_op(registry, &op, err);
    return status ? status
                  : gopt_registry_add_pass(registry,
                                           &(gopt_pass){sizeof(gopt_pass), "knot", NULL, tie_a_knot}, err);
}
