#include "support/hosting.h"

static void free_registry(void *registry)
{
    gopt_registry_free(registry);
}

gopt_registry *new_registry(void)
{
    gopt_registry *registry;
    assert_ok(gopt_registry_new(&registry, &err));
    arena_defer(test_arena(), free_registry, registry);
    return registry;
}

Model *bound_to(const Model *model, gopt_op op)
{
    gopt_registry *registry;
    Model *bound;
    op.size = sizeof op;
    assert_ok(gopt_registry_new(&registry, &err));
    assert_ok(gopt_registry_add_op(registry, &op, &err));
    assert_ok(gopt_model_bind(&bound, model, registry, &err));
    gopt_registry_free(registry);
    return keep_model(bound);
}

Model *optimized_only(const Model *model, const gopt_optimize_options *options)
{
    gopt_optimization *optimization;
    assert_ok(gopt_optimize(&optimization, model, options, &err));
    Model *result = model_retain(optimization->model, test_arena());
    gopt_optimization_free(optimization);
    return result;
}

Model *optimized_and_verified(const Model *model, const gopt_optimize_options *options)
{
    Model *result = optimized_only(model, options);
    gopt_verification *verdict;
    assert_ok(gopt_verify(&verdict, model, result, NULL, NULL, NULL, &err));
    assert_int_equal(verdict->coverage, GOPT_COVERED_FULLY);
    gopt_verification_free(verdict);
    return result;
}
