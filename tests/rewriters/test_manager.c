/* The registry, the pass manager, and the public calls around them. */
#include "support/testing.h"

#include "rewriters/pass.h"

#define CHAIN(op) "x = Input : f32[N]; y = " op "(x); return y"

static Status negate(PassRun *run)
{
    Node *node = model_find(run->model, "y")->producer;
    node->op = OP_NEG;
    node_mark_edited(node);
    return GOPT_OK;
}

static Status grow(PassRun *run)
{
    node_new(run->model->main, OP_NO_OP, "", 0);
    return GOPT_OK;
}

static Status give_up(PassRun *run)
{
    grow(run);
    run->findings->optimal = true;
    return FAIL(run->err, GOPT_UNSUPPORTED, "too hard");
}

static Status tangle(PassRun *run)
{
    Node *last = run->model->main->last;
    node_set_operand(last, 0, node_result(last, 0));
    return GOPT_OK;
}

static Status scribble(PassRun *run)
{
    attr_set_int(run->model->main->last, "axis", 1);
    return GOPT_OK;
}

static Status exhaust(PassRun *run)
{
    grow(run);
    arena_alloc(run->scratch, SIZE_MAX, 2);
    return GOPT_OK;
}

static Registry test_registry(void)
{
    static const Pass passes[] = {{"negate", negate}, {"give-up", give_up},   {"grow", grow},
                                  {"tangle", tangle}, {"scribble", scribble}, {"exhaust", exhaust}};
    Registry registry = {test_arena(), .default_pipeline = "negate,grow"};
    for (int i = 0; i < COUNT_OF(passes); i++)
        assert_ok(registry_add(&registry, passes[i], &err));
    return registry;
}

static Pipeline run_passes(const char *passes, Status status, const char *message)
{
    Registry registry = test_registry();
    Pipeline pipeline;
    const Model *model = parse_model(CHAIN("Relu"));
    assert_fails(pipeline_run(&pipeline, &registry, model, &(gopt_optimize_options){.passes = passes}, &err),
                 status, message);
    assert_prints(model, CHAIN("Relu"));
    return pipeline;
}

TEST(passes_run_in_order_and_are_recorded)
{
    Pipeline pipeline = run_passes(NULL, GOPT_OK, "");
    assert_prints(pipeline.model, "x = Input : f32[N]; y = Neg(x); NoOp(); return y");
    assert_int_equal(pipeline.records.count, 2);
    assert_string_equal(pipeline.records.at[1]->name, "grow");
    assert_int_equal(pipeline.records.at[1]->nodes_before, 2);
    assert_int_equal(pipeline.records.at[1]->nodes_after, 3);

    assert_int_equal(run_passes("grow, negate, grow", GOPT_OK, "").records.at[2]->nodes_after, 4);
    assert_prints(run_passes("none", GOPT_OK, "").model, CHAIN("Relu"));
}

TEST(a_failed_pass_is_named_and_leaves_no_mark)
{
    static const struct {
        const char *passes;
        Status status;
        const char *message;
    } cases[] = {
        {"negate,give-up,grow", GOPT_UNSUPPORTED, "pass 'give-up': too hard"},
        {"negate,exhaust", GOPT_NO_MEMORY, "pass 'exhaust': out of memory"},
        {"negate,tangle", GOPT_MISMATCH,
         "pass 'tangle' left a broken graph: node 'y' (Neg) is part of a cycle"},
        {"negate,scribble", GOPT_MISMATCH,
         "pass 'scribble' left a broken graph: node 'y' (Neg): its op has no attribute"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Pipeline pipeline = run_passes(cases[i].passes, cases[i].status, cases[i].message);
        assert_prints(pipeline.model, CHAIN("Neg"));
        assert_int_equal(pipeline.records.count, 1);
        assert_false(pipeline.findings.optimal);
    }
}

TEST(names_are_checked_before_anything_runs)
{
    assert_int_equal(
        run_passes("negate,fuse", GOPT_USAGE, "no pass 'fuse'; choose from negate, give-up").records.count,
        0);
    run_passes("negate,", GOPT_USAGE, "no pass ''");
    Registry registry = test_registry();
    assert_fails(registry_add(&registry, (Pass){"grow", grow}, &err), GOPT_USAGE, "'grow'");
    assert_fails(registry_add(&registry, (Pass){"none", grow}, &err), GOPT_USAGE, "'none'");
    assert_fails(registry_add(&registry, (Pass){"a,b", grow}, &err), GOPT_USAGE, "'a,b'");
}

TEST(options_carry_their_size)
{
    const Model *model = parse_model(CHAIN("Relu"));
    gopt_optimization *result;
    struct {
        gopt_optimize_options known;
        int64_t newer;
    } options = {0};
    assert_fails(gopt_optimize(&result, model, &options.known, &err), GOPT_USAGE, "size");
    assert_null(result);
    options.known.size = sizeof options;
    assert_ok(gopt_optimize(&result, model, &options.known, &err));
    gopt_optimization_free(result);
    options.newer = 1;
    assert_fails(gopt_optimize(&result, model, &options.known, &err), GOPT_UNSUPPORTED, "later release");
}

TEST(examples_specialize_only_when_frozen)
{
    gopt_inputs *inputs;
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_shape(inputs, "x", (int64_t[]){5}, 1, &err));
    for (int freeze = 0; freeze < 2; freeze++) {
        gopt_optimize_options options = {sizeof options, .inputs = inputs, .freeze_shapes = freeze};
        gopt_optimization *result;
        assert_ok(gopt_optimize(&result, parse_model(CHAIN("Relu")), &options, &err));
        assert_prints(result->model, freeze ? "x = Input : f32[5]; y = Relu(x); return y" : CHAIN("Relu"));
        gopt_optimization_free(result);
    }
    gopt_inputs_free(inputs);
}

TEST(the_summary_counts_transposes_that_move_varying_data)
{
    gopt_summary *summary;
    assert_ok(
        gopt_summarize(&summary,
                       parse_model("x = Input : f32[1,2,3]; n = Input : f32[N,2]; w = Const(f32[2,3]{1})\n"
                                   "moves = Transpose(x, [0,2,1]); unit = Transpose(x, [1,0,2]); fixed = "
                                   "Transpose(w); unread = Transpose(x)\n"
                                   "unsized = Transpose(n); return moves, unit, fixed, unsized"),
                       NULL, &err));
    assert_int_equal(summary->nodes, 8);
    assert_int_equal(summary->transposes, 2);
    assert_int_equal(summary->transpose_bytes, 24);
    assert_int_equal(summary->unsized_transposes, 1);
    assert_string_equal(summary->ops[0]->op, "Transpose");
    assert_string_equal(summary->outputs[3]->type, "f32[2,N]");
    gopt_summary_free(summary);
}

TEST(the_summary_counts_each_variable_once_as_weights)
{
    gopt_summary *summary;
    assert_ok(gopt_summarize(
        &summary,
        parse_model("w = Const(f32[2]{1}); unset = Variable() key=u\n"
                    "a = Variable() key=v initial=f32[3]{1}; b = Variable() key=v initial=f32[3]{1}"),
        NULL, &err));
    assert_int_equal(summary->weight_bytes, 20);
    gopt_summary_free(summary);
}

TEST(the_summary_of_a_saved_model_shows_its_signature)
{
    Model *model;
    gopt_summary *summary;
    assert_ok(gopt_model_load(&model, SOURCE_DIR "/tests/data/containers/saved_model", &err));
    assert_ok(gopt_summarize(&summary, keep_model(model), NULL, &err));
    assert_int_equal(summary->input_count, 1);
    assert_string_equal(summary->inputs[0]->name, "x");
    gopt_summary_free(summary);
}

TEST(a_body_that_no_output_needs_stays_as_it_is)
{
    Model *model = parse_model(
        "x = Input : f32[2]; saved = Call(x) { p = Input; q = Identity(p); r = Neg(q); return r }\n"
        "y = Relu(x); return y");
    model_find(model, "saved")->producer->pinned = true;
    Registry registry = {test_arena()};
    Pipeline pipeline;
    assert_ok(register_builtin_passes(&registry, &err));
    assert_ok(pipeline_run(&pipeline, &registry, model, &(gopt_optimize_options){0}, &err));
    const Graph *body = model_find(pipeline.model, "saved")->producer->bodies.at[0];
    assert_int_equal(node_operand(node_operand(body->sink, 0)->producer, 0)->producer->op, OP_IDENTITY);
}

RUN_TESTS(cmocka_unit_test(a_body_that_no_output_needs_stays_as_it_is),
          cmocka_unit_test(passes_run_in_order_and_are_recorded),
          cmocka_unit_test(a_failed_pass_is_named_and_leaves_no_mark),
          cmocka_unit_test(names_are_checked_before_anything_runs),
          cmocka_unit_test(options_carry_their_size), cmocka_unit_test(examples_specialize_only_when_frozen),
          cmocka_unit_test(the_summary_counts_transposes_that_move_varying_data),
          cmocka_unit_test(the_summary_counts_each_variable_once_as_weights),
          cmocka_unit_test(the_summary_of_a_saved_model_shows_its_signature))
