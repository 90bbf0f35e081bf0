/* The public session, on the caller's memory. */
#include "support/testing.h"

#include "graphopt/graphopt.h"

#include <string.h>

static const gopt_type pair = {GOPT_F32, 1, {2}};

static void close_session(void *session)
{
    gopt_session_free(session);
}

static gopt_session *session_for(const char *text)
{
    gopt_session *session;
    assert_ok(gopt_session_new(&session, parse_model(text), NULL, &err));
    arena_defer(test_arena(), close_session, session);
    return session;
}

static void assert_pair(const void *data, float first, float second)
{
    assert_memory_equal(data, ((float[]){first, second}), 2 * sizeof(float));
}

TEST(each_run_reads_the_callers_memory_and_leaves_it_alone)
{
    gopt_session *session = session_for("x = Input() : f32[N]; y = Relu(x)");
    float x[] = {-1, 2};
    assert_ok(gopt_session_set_input(session, "x", &(gopt_tensor){pair, x}, &err));
    assert_null(gopt_session_output(session, 0));
    for (int turn = 1; turn < 4; turn++) {
        x[1] = (float)turn;
        assert_ok(gopt_session_run(session, &err));
        assert_pair(gopt_session_output(session, 0)->data, 0, x[1]);
        assert_pair(x, -1, (float)turn);
    }
    assert_int_equal(gopt_type_bytes(&gopt_session_output(session, 0)->type), sizeof x);
    assert_null(gopt_session_output(session, 1));
}

TEST(outputs_may_land_on_inputs)
{
    gopt_session *session = session_for("a = Input() : f32[2]; b = Input() : f32[2]\n"
                                        "sum = Add(a, b); old = Identity(a); return sum, old");
    float a[] = {1, 2}, b[] = {0, 1};
    assert_ok(gopt_session_set_input(session, "a", &(gopt_tensor){pair, a}, &err));
    assert_ok(gopt_session_set_input(session, "b", &(gopt_tensor){pair, b}, &err));
    assert_ok(gopt_session_set_output(session, "sum", a, sizeof a, &err));
    assert_ok(gopt_session_set_output(session, "old", b, sizeof b, &err));
    for (int turn = 0; turn < 4; turn++)
        assert_ok(gopt_session_run(session, &err));
    assert_pair(a, 5, 13);
    assert_pair(b, 3, 8);
    assert_ptr_equal(gopt_session_output(session, 0)->data, a);
}

TEST(an_output_can_be_the_next_input)
{
    gopt_session *session = session_for("x = Input() : f32[2]; t = Neg(x); y = Sub(x, t)");
    char misaligned[1 + sizeof(float[2])];
    memcpy(misaligned + 1, (float[]){1, 3}, sizeof(float[2]));
    assert_ok(gopt_session_set_input(session, "x", &(gopt_tensor){pair, misaligned + 1}, &err));
    for (int turn = 0; turn < 3; turn++) {
        assert_ok(gopt_session_run(session, &err));
        assert_ok(gopt_session_set_input(session, "x", gopt_session_output(session, 0), &err));
    }
    assert_pair(gopt_session_output(session, 0)->data, 8, 24);
}

TEST(a_variable_keeps_its_own_copy_of_an_input)
{
    gopt_session *session = session_for("x = Input() : f32[2]; v = VarHandle() key=v initial=f32[2]{0, 0}\n"
                                        "old = ReadVariable(v); y = Neg(old); Assign(v, x) @set after [y]\n"
                                        "z = Identity(y) after [set]");
    float x[] = {1, 2};
    assert_ok(gopt_session_set_input(session, "x", &(gopt_tensor){pair, x}, &err));
    assert_ok(gopt_session_run(session, &err));
    x[0] = x[1] = 9;
    assert_ok(gopt_session_run(session, &err));
    assert_pair(gopt_session_output(session, 0)->data, -1, -2);
}

TEST(mistakes_are_named_and_harm_nothing)
{
    gopt_session *session = session_for("x = Input() : f32[2]; y = Neg(x)");
    float x[] = {1, 2}, y = 7;
    assert_fails(gopt_session_run(session, &err), GOPT_USAGE, "'x' takes f32[2], but was given nothing");
    assert_fails(gopt_session_set_input(session, "y", &(gopt_tensor){pair, x}, &err), GOPT_USAGE,
                 "no input 'y'");
    assert_fails(gopt_session_set_input(session, "x", &(gopt_tensor){{GOPT_I32, 1, {2}}, x}, &err),
                 GOPT_USAGE, "was given i32[2]");
    assert_fails(gopt_session_set_input(session, "x", &(gopt_tensor){{GOPT_F32, 1, {GOPT_UNKNOWN}}, x}, &err),
                 GOPT_USAGE, "known shape");
    assert_fails(gopt_session_set_input(session, "x", &(gopt_tensor){pair}, &err), GOPT_USAGE, "no data");
    assert_fails(gopt_session_set_output(session, "x", &y, sizeof y, &err), GOPT_USAGE, "no output 'x'");

    assert_ok(gopt_session_set_input(session, "x", &(gopt_tensor){pair, x}, &err));
    assert_ok(gopt_session_set_output(session, "y", &y, sizeof y, &err));
    assert_fails(gopt_session_run(session, &err), GOPT_USAGE, "does not fit the 4 bytes");
    assert_true(y == 7 && !gopt_session_output(session, 0));
    assert_ok(gopt_session_set_output(session, "y", NULL, 0, &err));
    assert_ok(gopt_session_run(session, &err));
    assert_pair(gopt_session_output(session, 0)->data, -1, -2);
}

TEST(examples_may_come_from_memory)
{
    gopt_inputs *inputs;
    gopt_results *results;
    float x[] = {1, 2};
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_tensor(inputs, "x", &(gopt_tensor){pair, x}, &err));
    x[0] = 5;
    assert_ok(gopt_run(&results, parse_model("x = Input() : f32[2]; y = Neg(x)"), inputs, NULL, &err));
    assert_pair(results->outputs[0]->data, -1, -2);
    gopt_results_free(results);
    gopt_inputs_free(inputs);
}

RUN_TESTS(cmocka_unit_test(each_run_reads_the_callers_memory_and_leaves_it_alone),
          cmocka_unit_test(outputs_may_land_on_inputs), cmocka_unit_test(an_output_can_be_the_next_input),
          cmocka_unit_test(a_variable_keeps_its_own_copy_of_an_input),
          cmocka_unit_test(mistakes_are_named_and_harm_nothing),
          cmocka_unit_test(examples_may_come_from_memory))
