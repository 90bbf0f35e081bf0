#include "support/scratch_files.h"

#include "graphopt/graphopt.h"

#include <math.h>

static void free_builder(void *builder)
{
    gopt_builder_free(builder);
}

static gopt_builder *new_builder(uint64_t seed)
{
    gopt_builder *b;
    assert_ok(gopt_builder_new(&b, &(gopt_builder_options){sizeof(gopt_builder_options), seed, "net"}, &err));
    arena_defer(test_arena(), free_builder, b);
    return b;
}

static Model *finish(gopt_builder *b)
{
    Model *model;
    assert_ok(gopt_builder_finish(&model, b, &err));
    assert_ok(model_check(keep_model(model), test_arena(), &err));
    return model;
}

static gopt_value *scaled(gopt_builder *b, const char *scope, gopt_value *x)
{
    gopt_builder_enter(b, scope);
    x = GOPT_OP(b, "Mul", NULL, x, gopt_builder_parameter(b, "w", (int64_t[]){2}, 1, GOPT_INIT_CONSTANT, 3));
    gopt_builder_leave(b);
    return x;
}

TEST(scopes_nest_and_parameters_are_shared_by_their_full_name)
{
    gopt_builder *b = new_builder(0);
    gopt_builder_enter(b, "outer");
    gopt_value *x = scaled(b, "a", scaled(b, "a", gopt_builder_input(b, "x", "f32[N,2]")));
    gopt_builder_leave(b);
    gopt_builder_output(b, "y", scaled(b, "a", x));
    assert_prints(finish(b), "x = Input : f32[N,2]\n"
                             "outer/a/w = Const(f32[2]{3})\n"
                             "outer/a/Mul = Mul(x, outer/a/w)\n"
                             "outer/a/Mul_1 = Mul(outer/a/Mul, outer/a/w)\n"
                             "a/w = Const(f32[2]{3})\n"
                             "a/Mul = Mul(outer/a/Mul_1, a/w)\n"
                             "y = Identity(a/Mul)\n"
                             "return y\n");
}

TEST(nodes_take_absent_operands_several_results_bodies_and_control_edges)
{
    gopt_builder *b = new_builder(0);
    gopt_value *x = gopt_builder_constant(b, "x", "f32[4]", (float[]){-1, 2, 3, 9}, 4 * sizeof(float)),
               *halves[2];
    x = GOPT_OP(b, "Clip", "@clipped", x, NULL, gopt_builder_literal(b, "5.0"));
    gopt_builder_node(b, "Split", "after [clipped]", (gopt_value *[]){x, gopt_builder_literal(b, "0")}, 2,
                      halves, 2);
    assert_int_equal(gopt_value_type(halves[1]).sizes[0], 2);
    gopt_value *yes = gopt_builder_literal(b, "true");
    gopt_builder_node(b, "Assert", NULL, &yes, 1, NULL, 0);
    x = GOPT_OP(b, "If", "{ p = Input; q = Neg(p) }\r\n{ p = Input }", yes, halves[1]);
    assert_int_equal(gopt_value_type(x).rank, 1);
    gopt_builder_output(b, "y", x);

    Model *model = finish(b);
    assert_int_equal(model->main->sink->controls.count, 1);
    assert_int_equal(model_find(model, "Split")->producer->controls.count, 1);
    gopt_results *results;
    assert_ok(gopt_run(&results, model, NULL, NULL, &err));
    assert_memory_equal(results->outputs[0]->data, ((float[]){-3, -5}), 2 * sizeof(float));
    gopt_results_free(results);
}

TEST(a_model_outlives_its_builder_which_may_go_on)
{
    gopt_builder *b;
    assert_ok(gopt_builder_new(&b, NULL, &err));
    gopt_value *x = gopt_builder_input(b, "x", "f32[N]");
    assert_int_equal(gopt_value_type(x).sizes[0], -1);
    Model *model;
    assert_fails(gopt_builder_finish(&model, b, &err), GOPT_USAGE, "no output");
    gopt_builder_output(b, "y", GOPT_OP(b, "Neg", "@y", x));
    Model *first = finish(b);
    gopt_builder_output(b, "z", GOPT_OP(b, "Abs", "@z", x));
    Model *second = finish(b);
    gopt_builder_free(b);
    assert_prints(first, "x = Input : f32[N]\ny = Neg(x)\nreturn y\n");
    assert_prints(second, "x = Input : f32[N]\ny = Neg(x)\nz = Abs(x)\nreturn y, z\n");
}

/* `mistake` may use the builder `b` and its input `x`. */
#define assert_mistake(mistake, part)                                                                        \
    do {                                                                                                     \
        gopt_builder *b = new_builder(0);                                                                    \
        gopt_value *x = gopt_builder_input(b, "x", "f32[2,3]");                                              \
        Model *model;                                                                                        \
        gopt_builder_enter(b, "s");                                                                          \
        (void)(mistake);                                                                                     \
        assert_null(GOPT_OP(b, "Nonsense", NULL, x));                                                        \
        assert_fails(gopt_builder_finish(&model, b, &err), GOPT_USAGE, part);                                \
        assert_null(model);                                                                                  \
    } while (0)

static gopt_value *vector(gopt_builder *b, int64_t size)
{
    return gopt_builder_parameter(b, "w", &size, 1, GOPT_INIT_UNIFORM, 1);
}

TEST(the_first_mistake_is_reported_with_its_place)
{
    assert_mistake(GOPT_OP(b, "Frobnicate", NULL, x), "net: s/Frobnicate: there is no op");
    assert_mistake(GOPT_OP(b, "Relu", "alpha=1", x), "Relu has no attribute 'alpha'");
    assert_mistake(GOPT_OP(b, "Relu", "}", x), "expected a name");
    assert_mistake(GOPT_OP(b, "Relu", "after [nobody]", x), "'nobody' is not defined");
    assert_mistake(GOPT_OP(b, "Add", NULL, x), "do not fit");
    assert_mistake(GOPT_OP(b, "Add", NULL, x, NULL), "operand 'b' is missing");
    assert_mistake(GOPT_OP(b, "Add", NULL, x, vector(b, 2)),
                   "node 's/Add' (Add): f32[2,3] and f32[2] do not");
    assert_mistake(GOPT_OP(b, "If", NULL, x), "no body");
    assert_mistake(GOPT_OP(b, "Input", NULL, x), "functions of their own");
    assert_mistake(GOPT_OP(b, "Neg", NULL, vector(new_builder(0), 2)), "'w' comes from another builder");
    assert_mistake(vector(b, 2) && vector(b, 3), "'s/w' is f32[2], and cannot be shared as f32[3]");
    assert_mistake(vector(b, -1), "cannot be");
    assert_mistake(gopt_builder_input(b, "x", "f32[1]"), "'x' is taken");
    assert_mistake(gopt_builder_input(b, "", "f32[1]"), "a name is missing");
    assert_mistake(gopt_builder_input(b, "z", "float"), "needs a type");
    assert_mistake(gopt_builder_literal(b, "[1,"), "the literal '[1,'");
    assert_mistake(gopt_builder_constant(b, "c", "f32[2]", "abc", 3), "3 bytes do not make f32[2]");
    assert_mistake(gopt_builder_output(b, "y", NULL), "output 'y' is NULL");
    assert_mistake((gopt_builder_leave(b), gopt_builder_leave(b)), "had not been entered");
}

/* As f32[50,30,4,4], after a parameter called `earlier`. */
static const Tensor *drawn(gopt_initializer initializer, uint64_t seed, const char *earlier, const char *name)
{
    gopt_builder *b = new_builder(seed);
    const int64_t sizes[] = {50, 30, 4, 4};
    gopt_builder_parameter(b, earlier, sizes, 4, initializer, 0.5);
    gopt_builder_output(b, name, gopt_builder_parameter(b, name, sizes, 4, initializer, 0.5));
    return model_find(finish(b), name)->fact.constant;
}

static void assert_spread(gopt_initializer initializer, double limit, double deviation)
{
    const Tensor *tensor = drawn(initializer, 1, "v", "w");
    double count = (double)tensor_count(tensor), largest = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i < tensor_count(tensor); i++) {
        double x = tensor_float(tensor, i);
        largest = fmax(largest, fabs(x));
        sum += x;
        squares += x * x;
    }
    assert_true(largest <= limit && largest > 0.99 * limit);
    assert_true(fabs(sum / count) < 0.03 * deviation);
    assert_true(fabs(sqrt(squares / count) / deviation - 1) < 0.02);
}

TEST(initializers_have_their_distributions)
{
    double glorot = 0.5 * sqrt(6.0 / (50 * 16 + 30 * 16));
    assert_spread(GOPT_INIT_UNIFORM, 0.5, 0.5 / sqrt(3));
    assert_spread(GOPT_INIT_GLOROT, glorot, glorot / sqrt(3));
    assert_spread(GOPT_INIT_TRUNCATED_NORMAL, 1, 0.5 * 0.8796); /* what truncation leaves of the deviation */
}

TEST(first_values_follow_from_the_seed_and_the_name_alone)
{
    const Tensor *w = drawn(GOPT_INIT_GLOROT, 1, "v", "w");
    assert_true(tensors_identical(w, drawn(GOPT_INIT_GLOROT, 1, "w", "w")));
    assert_false(tensors_identical(w, drawn(GOPT_INIT_GLOROT, 2, "v", "w")));
    assert_false(tensors_identical(w, drawn(GOPT_INIT_GLOROT, 1, "v", "u")));
}

RUN_TESTS(cmocka_unit_test(scopes_nest_and_parameters_are_shared_by_their_full_name),
          cmocka_unit_test(nodes_take_absent_operands_several_results_bodies_and_control_edges),
          cmocka_unit_test(a_model_outlives_its_builder_which_may_go_on),
          cmocka_unit_test(the_first_mistake_is_reported_with_its_place),
          cmocka_unit_test(initializers_have_their_distributions),
          cmocka_unit_test(first_values_follow_from_the_seed_and_the_name_alone))
