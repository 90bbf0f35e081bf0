/* What is past a limit is refused with its cause, and what never ends is given up. */
#include "support/scratch_files.h"

#include "graph/limits.h"
#include "graphopt/graphopt.h"

#include <unistd.h>

enum { MEBIBYTE = 1 << 20 };

static void assert_unreadable(const char *path, const char *part)
{
    Model *model;
    assert_fails(gopt_model_load(&model, path, &err), GOPT_INVALID, part);
}

TEST(a_file_past_two_gibibytes_is_not_read)
{
    const char *path = scratch_copy("huge.onnx", SOURCE_DIR "/examples/residual.onnx");
    assert_int_equal(truncate(path, INT64_C(3) << 30), 0);
    assert_unreadable(path, "past protobuf's limit of 2 GiB");
}

TEST(too_many_nodes_are_counted_before_any_is_made)
{
    static const char first[] = "\n\x09\n\1a\x12\4NoOp";
    size_t size = sizeof first - 1 + (size_t)2 * MAX_NODES;
    uint8_t *wire = memcpy(NEW_ARRAY(test_arena(), uint8_t, size), first, sizeof first - 1);
    for (size_t at = sizeof first - 1; at < size; at += 2)
        wire[at] = '\n';
    assert_unreadable(scratch_file("many.pb", (Bytes){wire, size}), "more than 4000000 nodes");
}

/* The parser would stop at the first line, which is wrong. */
static void assert_counted_first(const char *name, const char *first, const char *node)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, "%s", first);
    for (int i = 0; i <= MAX_NODES; i++)
        text_append(&text, node, strlen(node));
    assert_unreadable(scratch_file(name, (Bytes){(const uint8_t *)text.chars, text.length}),
                      "more than 4000000 nodes");
}

TEST(the_nodes_of_a_text_are_counted_before_it_is_parsed)
{
    assert_counted_first("many.gopt", "graphopt 1\nx = NoSuchOp\n", "y=Input\n");
    assert_counted_first("many.pbtxt", "node { name: 1 }\n", "node {}\n");
}

TEST(a_text_past_eight_gibibytes_is_not_read)
{
    const char *head = arena_printf(test_arena(), "graphopt 1%8000s", "");
    const char *path = scratch_file("huge.gopt", (Bytes){(const uint8_t *)head, strlen(head)});
    assert_int_equal(truncate(path, INT64_C(9) << 30), 0);
    assert_unreadable(path, "past the limit of 8 GiB");
}

TEST(the_tensors_of_a_text_have_one_limit_together)
{
    assert_refuses("a = Const(u8[8]{0}); b = Const(u8[2147483641]{0})", GOPT_INVALID, "2 GiB together");
}

static Status run_within(int64_t limit, const char *backend, const char *text, const gopt_inputs *inputs,
                         Error *err)
{
    gopt_results *results;
    gopt_run_options options = {sizeof options, backend, 1, .memory_limit = limit};
    TRY(gopt_run(&results, parse_model(text), inputs, &options, err));
    gopt_results_free(results);
    return GOPT_OK;
}

TEST(the_memory_limit_counts_what_is_alive_at_once)
{
    const char *chain = "a = Expand(1.0, [512,512]); b = Softmax(a, 0); c = Softmax(b, 0); d = Softmax(c, 0)";
    const char *three = "a = Expand(1.0, [512,512]); b = Sin(a); c = Cos(a); return a, b, c";
    const char *vast = "a = Expand(1.0, [1000000,1000000,100])";
    static const char *const backends[] = {"reference", "cpu"};
    for (int i = 0; i < COUNT_OF(backends); i++) {
        assert_ok(run_within(5 * MEBIBYTE / 2, backends[i], chain, NULL, &err));
        assert_fails(
            run_within(5 * MEBIBYTE / 2, backends[i], three, NULL, &err), GOPT_NO_MEMORY,
            "(Cos): f32[512,512] does not fit in the memory limit of 2621440 bytes: it needs 1048576");
        assert_fails(run_within(0, backends[i], vast, NULL, &err), GOPT_NO_MEMORY, "node 'a' (Expand)");
    }
    assert_fails(run_within(-1, NULL, chain, NULL, &err), GOPT_USAGE, "negative");
}

TEST(an_empty_result_takes_no_time_however_long_its_other_axes)
{
    const char *text = "y = Conv(f32[1099511627776,2,0,3]{}, f32[2,2,1,1]{1})";
    assert_computes(text, "f32[1099511627776,2,0,3]{}");
    assert_ok(run_within(0, "reference", text, NULL, &err));
    assert_ok(run_within(0, "cpu", text, NULL, &err));
}

TEST(a_vast_example_shape_is_never_filled)
{
    const char *text = "x = Input : f32[N,M]; y = Relu(x)";
    gopt_inputs *inputs;
    gopt_optimization *optimization;
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_shape(inputs, "x", (int64_t[]){1000000, 1000000}, 2, &err));
    gopt_optimize_options options = {sizeof options, .inputs = inputs};
    assert_ok(gopt_optimize(&optimization, parse_model(text), &options, &err));
    assert_int_equal(model_find(optimization->model, "y")->example_bytes, INT64_C(4000000000000));
    assert_fails(run_within(MEBIBYTE, NULL, text, inputs, &err), GOPT_NO_MEMORY,
                 "input 'x': f32[1000000,1000000] does not fit in the memory limit");
    gopt_optimization_free(optimization);
    gopt_inputs_free(inputs);
}

static Status verify_within(int64_t limit, const char *text, const char **note, Error *err)
{
    const Model *model = parse_model(text);
    gopt_optimization *optimization;
    gopt_verification *verification;
    gopt_run_options options = {sizeof options, .threads = 1, .memory_limit = limit};
    TRY(gopt_optimize(&optimization, model, NULL, err));
    Status status = gopt_verify(&verification, model, optimization->model, NULL, &options, NULL, err);
    if (status == GOPT_OK && verification->note_count)
        *note = arena_printf(test_arena(), "%s", verification->notes[0]);
    gopt_verification_free(verification);
    gopt_optimization_free(optimization);
    return status;
}

TEST(verification_makes_up_nothing_past_the_limit)
{
    const char *note = "";
    assert_fails(verify_within(MEBIBYTE, "x = Input : f32[20000,20000]; y = Relu(x)", &note, &err),
                 GOPT_NO_MEMORY, "input 'x': f32[20000,20000] does not fit");
    assert_ok(verify_within(0, "x = Input : f32[200000,200000]; y = Relu(x)", &note, &err));
    assert_contains(note, "input 'x' is too large to make up");
}

TEST(a_loop_that_never_ends_is_optimized_and_left_unverified)
{
    const char *note = "";
    assert_ok(
        verify_within(0, "y = While(1.0) { p = Input; return true } { p = Input; q = Neg(p) }", &note, &err));
    assert_contains(note, "loops have not ended after");
}

RUN_TESTS(cmocka_unit_test(a_file_past_two_gibibytes_is_not_read),
          cmocka_unit_test(too_many_nodes_are_counted_before_any_is_made),
          cmocka_unit_test(the_nodes_of_a_text_are_counted_before_it_is_parsed),
          cmocka_unit_test(a_text_past_eight_gibibytes_is_not_read),
          cmocka_unit_test(the_tensors_of_a_text_have_one_limit_together),
          cmocka_unit_test(the_memory_limit_counts_what_is_alive_at_once),
          cmocka_unit_test(an_empty_result_takes_no_time_however_long_its_other_axes),
          cmocka_unit_test(a_vast_example_shape_is_never_filled),
          cmocka_unit_test(verification_makes_up_nothing_past_the_limit),
          cmocka_unit_test(a_loop_that_never_ends_is_optimized_and_left_unverified))
