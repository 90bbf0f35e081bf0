#include "support/graphdefs.h"

#include "graphopt/hosted.h"
#include "graphopt/optimize.h"

#include <string.h>

#define ARGUMENT                                                                                             \
    NODE("x", "_Arg",                                                                                        \
         T_FLOAT ATTR("index", "i: 0") ATTR("_output_shapes", "list { shape { " DIM(2) DIM(3) " } }"))
#define ORDER CONSTANT("order", INT32, "tensor_shape { " DIM(2) " } int_val: [1, 0]")
#define TURNED(name, input) NODE(name, "Transpose", IN(input) IN("order") T_FLOAT "device: '/CPU:0'")
#define SANDWICH                                                                                             \
    ARGUMENT ORDER TURNED("a", "x") NODE("b", "Exp", IN("a") T_FLOAT "device: '/CPU:0'") TURNED("c", "b")

static Model *hosted(const char *text, const gopt_hosted_options *options)
{
    Model *model;
    assert_ok(gopt_model_hosted(&model, graphdef_model(text), options, &err));
    return keep_model(model);
}

static const char *optimized_preserving(const char *text, const char *name)
{
    gopt_hosted_options options = {.size = sizeof options, .preserved = &name, .preserved_count = 1};
    gopt_optimization *result;
    Model *copy;
    assert_ok(gopt_optimize(&result, hosted(text, &options), NULL, &err));
    assert_ok(model_clone(&copy, result->model, &err));
    gopt_optimization_free(result);
    const Tf__GraphDef *def = exported(keep_model(copy));
    Text ops = {.arena = test_arena()};
    for (size_t i = 0; i < def->n_node; i++)
        text_printf(&ops, "%s%s ", def->node[i]->op, def->node[i]->device);
    return ops.chars;
}

TEST(no_pass_sees_through_a_preserved_node)
{
    static const char all[] = "_Arg Const Transpose/CPU:0 Exp/CPU:0 Transpose/CPU:0 ";
    assert_string_equal(optimized_preserving(SANDWICH, "order"), all);
    assert_string_equal(optimized_preserving(SANDWICH, "a"), all);
    assert_string_equal(optimized_preserving(SANDWICH, "b"), all);
}

TEST(an_output_keeps_only_its_name_and_device)
{
    assert_string_equal(optimized_preserving(SANDWICH, "c"), "_Arg Exp/CPU:0 Identity/CPU:0 ");
    assert_string_equal(optimized_preserving(SANDWICH NODE("r", "_Retval", IN("c") T_FLOAT), "r"),
                        "_Arg Exp/CPU:0 _Retval ");
}

static void tell_shape(void *context, const char *node, int port, gopt_type *type)
{
    if (strcmp(node, context) == 0 && port == 0)
        *type = (gopt_type){.rank = 4, .sizes = {-2, -2, GOPT_UNKNOWN, 5}};
}

TEST(the_host_tells_the_shapes_of_opaque_nodes)
{
    gopt_hosted_options options = {.size = sizeof options, .shapes = tell_shape, .context = "fused"};
    const Model *model = hosted(
        ARGUMENT NODE("fused", "_FusedConv2D", IN("x")) NODE("y", "Exp", IN("fused") T_FLOAT), &options);
    const Dim *dims = model_find(model, "y")->fact.type.dims;
    assert_true(dims_equal(dims[0], dims[1]) && !dims_equal(dims[0], dims[2]) && dims[3] == 5);
    assert_string_equal(type_text(&model_find(model, "x")->fact.type).chars, "f32[2,3]");
}

TEST(a_call_of_a_bare_signature_is_opaque)
{
    const Model *model =
        graphdef_model(NODE("call", "StatefulPartitionedCall",
                            ATTR("f", "func { name: 'f' }") ATTR("Tin", "list {}")
                                ATTR("Tout", "list {}")) "library { function { signature { name: 'f' } } }");
    assert_int_equal(node_called(model->main, "call")->op, OP_OPAQUE);
}

RUN_TESTS(cmocka_unit_test(no_pass_sees_through_a_preserved_node),
          cmocka_unit_test(an_output_keeps_only_its_name_and_device),
          cmocka_unit_test(the_host_tells_the_shapes_of_opaque_nodes),
          cmocka_unit_test(a_call_of_a_bare_signature_is_opaque))
