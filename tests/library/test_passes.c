/* A host's own passes, and how they and its ops reach the files. */
#include "support/graphdefs.h"
#include "support/hosting.h"

#include "formats/onnx/records.h"

#define VISITOR(name)                                                                                        \
    static gopt_status name(                                                                                 \
        void *context __attribute__((unused)), gopt_rewriter *rewriter __attribute__((unused)),              \
        const gopt_node *node __attribute__((unused)), gopt_error *err __attribute__((unused)))

static const gopt_optimize_options *only(gopt_visitor *visit, const void *context)
{
    gopt_registry *registry = new_registry();
    assert_ok(gopt_registry_add_pass(
        registry, &(gopt_pass){sizeof(gopt_pass), "own", NULL, visit, (void *)context}, &err));
    return arena_copy(test_arena(), OPTIONS("own", .registry = registry), sizeof(gopt_optimize_options));
}

/* The context is the op that Relu becomes, and its clauses. */
VISITOR(respell_relu)
{
    const char *const *spelling = context;
    const gopt_value *x = gopt_node_operand(node, 0);
    if (gopt_node_is(node, "Relu"))
        gopt_rewriter_replace(rewriter, 0, gopt_rewriter_op(rewriter, spelling[0], spelling[1], &x, 1));
    return GOPT_OK;
}

#define RESPELL(op, clauses) only(respell_relu, (const char *[]){op, clauses})

TEST(a_replacement_keeps_names_devices_and_waits_in_bodies_too)
{
    const Model *model = parse_model("x = Input : f32[3]; NoOp() @first; y = Relu(x) on gpu after [first]\n"
                                     "z = Call(y) { p = Input; q = Relu(p); return q }; return y, z");
    assert_prints(optimized_and_verified(model, RESPELL("LeakyRelu", "alpha=0.0")),
                  "x = Input : f32[3]; NoOp() @first; y = LeakyRelu(x) alpha=0.0 on gpu after [first]\n"
                  "z = Call(y) {\np = Input\nq = LeakyRelu(p) alpha=0.0\nreturn q\n}; return y, z");
}

VISITOR(split_and_join_after_neg)
{
    const gopt_value *axis = gopt_rewriter_constant(rewriter, &(gopt_tensor){{GOPT_I64}, &(int64_t){0}}),
                     *parts[3];
    if (!gopt_node_is(node, "Neg"))
        return GOPT_OK;
    gopt_rewriter_node(rewriter, "Split", NULL, (const gopt_value *[]){gopt_node_result(node, 0), axis}, 2,
                       parts, 2);
    assert_int_equal(gopt_value_type(parts[1]).sizes[0], 2);
    parts[2] = axis;
    gopt_rewriter_replace(rewriter, 0, gopt_rewriter_op(rewriter, "Concat", NULL, parts, 3));
    return GOPT_OK;
}

TEST(new_nodes_may_read_what_they_replace)
{
    Model *result = optimized_and_verified(parse_model("x = Input : f32[4]; y = Neg(x)"),
                                           only(split_and_join_after_neg, NULL));
    assert_true(gopt_node_is(gopt_value_producer(gopt_model_find(result, "y")), "Concat"));
}

TEST(a_pass_runs_as_often_as_it_is_named)
{
    gopt_optimize_options options = *only(split_and_join_after_neg, NULL);
    options.passes = "own,own";
    const Model *result = optimized_only(parse_model("x = Input : f32[4]; y = Neg(x)"), &options);
    int splits = 0;
    EACH_NODE (node, result->main)
        splits += gopt_node_is(node, "Split");
    assert_int_equal(splits, 2);
}

VISITOR(soften)
{
    if (gopt_node_is(node, "LeakyRelu"))
        gopt_rewriter_set_attributes(rewriter, "alpha=0.5");
    return GOPT_OK;
}

VISITOR(refuse)
{
    *err = (gopt_error){"not today"};
    return GOPT_UNSUPPORTED;
}

VISITOR(edit_after_replacing)
{
    if (gopt_node_is(node, "Relu")) {
        gopt_rewriter_replace(rewriter, 0, gopt_node_operand(node, 0));
        gopt_rewriter_set_attributes(rewriter, "");
    }
    return GOPT_OK;
}

TEST(a_faulty_pass_is_named_and_leaves_no_mark)
{
    const char *text = "x = Input : f32[30]; y = Relu(x); z = LeakyRelu(x); return y, z";
    const Model *model = parse_model(text);
    gopt_optimization *result;
    gopt_verification *verdict;
    assert_fails(gopt_optimize(&result, model, only(refuse, NULL), &err), GOPT_UNSUPPORTED,
                 "pass 'own': node 'x' (Input): not today");
    assert_fails(gopt_optimize(&result, model, RESPELL("Rellu", NULL), &err), GOPT_MISMATCH,
                 "pass 'own': node 'y' (Relu): there is no op 'Rellu'");
    assert_fails(gopt_optimize(&result, model, RESPELL("Neg", "beta=1"), &err), GOPT_MISMATCH,
                 "no attribute 'beta'");
    assert_fails(gopt_optimize(&result, model, RESPELL("Shape", NULL), &err), GOPT_MISMATCH,
                 "cannot be replaced by i64[1]");
    assert_fails(gopt_optimize(&result, model, RESPELL("Add", NULL), &err), GOPT_MISMATCH,
                 "pass 'own' left a broken graph");
    assert_fails(gopt_optimize(&result, model, only(edit_after_replacing, NULL), &err), GOPT_MISMATCH,
                 "is gone");
    assert_fails(
        gopt_verify(&verdict, model, optimized_only(model, only(soften, NULL)), NULL, NULL, NULL, &err),
        GOPT_MISMATCH, "after pass 'own'");
    assert_prints(model, text);
}

TEST(passes_join_the_pipeline_by_their_phase)
{
    gopt_registry *registry = new_registry();
    const gopt_pass passes[] = {{sizeof *passes, "z", NULL, soften, NULL, GOPT_PHASE_LAST},
                                {sizeof *passes, "a", NULL, soften},
                                {sizeof *passes, "never", NULL, soften, NULL, GOPT_PHASE_ON_REQUEST},
                                {sizeof *passes, "b", NULL, soften}};
    for (int i = 0; i < COUNT_OF(passes); i++)
        assert_ok(gopt_registry_add_pass(registry, &passes[i], &err));
    assert_fails(gopt_registry_add_pass(registry, passes, &err), GOPT_USAGE, "taken");
    assert_fails(gopt_registry_add_pass(registry, &(gopt_pass){sizeof *passes, "a b", NULL, soften}, &err),
                 GOPT_USAGE, "needs a name");
    assert_contains(gopt_registry_pipeline(registry), "cleanup,a,b,recognize");
    assert_string_equal(strrchr(gopt_registry_pipeline(registry), ','), ",z");

    gopt_optimization *result;
    assert_ok(gopt_registry_add_op(registry, &(gopt_op){sizeof(gopt_op), "Own"}, &err));
    assert_fails(gopt_optimize(&result, parse_model("x = Input"), OPTIONS(.registry = registry), &err),
                 GOPT_USAGE, "gopt_model_bind");
}

static const gopt_op own = {0, "com.example.Own", "*->*", "axis"};

static const gopt_node *own_node_once_saved(const Model *model)
{
    Model *saved;
    assert_ok(gopt_model_save(model, scratch_path("saved.onnx"), &err));
    assert_ok(gopt_model_load(&saved, scratch_path("saved.onnx"), &err));
    const gopt_node *node = bound_to(keep_model(saved), own)->main->first;
    while (!gopt_node_is(node, own.name))
        node = node->next;
    return node;
}

TEST(onnx_files_get_new_nodes_and_moved_axes)
{
    Model *model =
        parse_model("graphopt 1 opset 17\nx = Input : f32[2,3,4]; t = Transpose(x, [2,0,1]); u = Relu(t)\n"
                    "y = Transpose(u, [1,2,0])");
    model = optimized_only(bound_to(model, own),
                           RESPELL(own.name, "axis=0 kind=soft gains=f32[2]{1, 2} rate=0.5"));
    const gopt_node *node = own_node_once_saved(model);
    assert_string_equal(((const Onnx__Node *)node->record)->domain, "com.example");
    assert_int_equal(gopt_node_int(node, "axis"), 0);

    node = own_node_once_saved(optimized_only(node->graph->model, NULL));
    assert_int_equal(gopt_count_transposes(node->graph->model), 0);
    assert_int_equal(gopt_node_int(node, "axis"), 2);
    assert_string_equal(gopt_node_string(node, "kind"), "soft");
    assert_true(gopt_node_float(node, "rate") == 0.5 && gopt_node_tensor(node, "gains").type.sizes[0] == 2);
}

#define PERM(name, values) CONSTANT(name, INT32, "tensor_shape { " DIM(4) "} int_val: [" values "]")
#define TRANSPOSE(name, x, perm) NODE(name, "Transpose", IN(x) IN(perm) T_FLOAT TYPE("Tperm", INT32))

TEST(graphdefs_get_new_nodes_and_moved_layouts)
{
    Model *model = graphdef_model(
        FED("x", DIM(2) DIM(3) DIM(4) DIM(5)) PERM("p", "0,2,3,1") PERM("q", "0,3,1,2")
            TRANSPOSE("t", "x", "p")
                NODE("u", "Own",
                     IN("t") "device: '/GPU:0' " T_FLOAT WORD("data_format", "NHWC") ATTR("fast", "b: true")
                         ATTR("_output_shapes", "list { shape { " DIM(2) DIM(4) DIM(5) DIM(3) "} }"))
                    TRANSPOSE("v", "u", "q") NODE("y", "Relu", IN("v") T_FLOAT));
    model = optimized_only(bound_to(model, (gopt_op){0, "Own", "*->*", NULL, "data_format"}), NULL);
    const char *text = graphdef_text(exported(optimized_only(model, RESPELL("Own", "T=f32 fast=false"))));
    assert_contains(text, "Own(x) on /GPU:0 T=f32 _output_shapes={[2,3,4,5]} data_format=NCHW fast=1");
    assert_contains(text, "y = Own(u) T=f32 fast=0");
}

RUN_TESTS(cmocka_unit_test(a_replacement_keeps_names_devices_and_waits_in_bodies_too),
          cmocka_unit_test(new_nodes_may_read_what_they_replace),
          cmocka_unit_test(a_pass_runs_as_often_as_it_is_named),
          cmocka_unit_test(a_faulty_pass_is_named_and_leaves_no_mark),
          cmocka_unit_test(passes_join_the_pipeline_by_their_phase),
          cmocka_unit_test(onnx_files_get_new_nodes_and_moved_axes),
          cmocka_unit_test(graphdefs_get_new_nodes_and_moved_layouts))
