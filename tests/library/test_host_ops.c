/* Ops and targets that a host describes. */
#include "support/hosting.h"

#include "graph/target.h"

#include <string.h>

#define WRAPPED(lines)                                                                                       \
    "x = Input : f32[2,3,4,5]; t = Transpose(x, [0,2,3,1]); " lines "; y = Transpose(u, [0,3,1,2])"

static int64_t stride_of(const gopt_type *type, int64_t axis)
{
    int64_t stride = 1;
    for (int later = (int)(axis + type->rank) % type->rank + 1; later < type->rank; later++)
        stride *= type->sizes[later];
    return stride;
}

/* Scales along the axis that either attribute names, so that a wrong one changes the result. */
static gopt_status scale(void *context, const gopt_node *node, const gopt_tensor *operands,
                         const gopt_type *types, void *const *results, gopt_error *err)
{
    (void)context, (void)err;
    int64_t axis = gopt_node_string(node, "format") ? (gopt_node_layout(node) == GOPT_LAYOUT_NHWC ? -1 : 1)
                                                    : gopt_node_int(node, "axis");
    const float *x = operands[0].data, *factors = operands[1].data;
    for (int64_t i = 0; i < gopt_type_count(types); i++)
        ((float *)results[0])[i] = x[i] * factors[i / stride_of(types, axis) % operands[1].type.sizes[0]];
    return GOPT_OK;
}

/* Subtracts with broadcasting. */
static gopt_status subtract(void *context, const gopt_node *node, const gopt_tensor *operands,
                            const gopt_type *types, void *const *results, gopt_error *err)
{
    (void)context, (void)node, (void)err;
    for (int64_t i = 0; i < gopt_type_count(types); i++) {
        int64_t at[2] = {0, 0};
        for (int side = 0; side < 2; side++)
            for (int axis = -operands[side].type.rank; axis < 0; axis++)
                at[side] += i / stride_of(types, axis) % types->sizes[types->rank + axis] %
                            operands[side].type.sizes[operands[side].type.rank + axis] *
                            stride_of(&operands[side].type, axis);
        ((float *)results[0])[i] =
            ((const float *)operands[0].data)[at[0]] - ((const float *)operands[1].data)[at[1]];
    }
    return GOPT_OK;
}

static int64_t transposes_left(const char *text, gopt_op op, const gopt_target *target)
{
    op.name = "Own";
    return gopt_count_transposes(
        optimized_and_verified(bound_to(parse_model(text), op), OPTIONS(.target = target)));
}

TEST(transposes_pass_through_an_op_with_an_axis_rule)
{
    const char *text = WRAPPED("u = Opaque(t, f32[3]{1, 2, 3}) kind=Own");
    assert_int_equal(gopt_count_transposes(optimized_only(parse_model(text), NULL)), 2);
    assert_int_equal(transposes_left(text, (gopt_op){.axes = "*->*", .kernel = subtract}, NULL), 0);
}

TEST(an_axis_attribute_follows)
{
    gopt_op op = {.axes = "*,_->*", .axis_attribute = "axis", .kernel = scale};
    assert_int_equal(transposes_left(WRAPPED("u = Opaque(t, f32[3]{1, 2, 3}) kind=Own axis=-1"), op, NULL),
                     0);
    assert_int_equal(transposes_left(WRAPPED("u = Opaque(t, f32[2]{1, 2}) kind=Own"), op, NULL), 2);
}

TEST(a_kernel_exposes_a_wrong_rule)
{
    gopt_op op = {0, "Own", "*,_->*", .kernel = scale};
    const Model *model = bound_to(parse_model(WRAPPED("u = Opaque(t, f32[3]{1, 2, 3}) kind=Own axis=3")), op);
    gopt_verification *verdict;
    assert_fails(gopt_verify(&verdict, model, optimized_only(model, NULL), NULL, NULL, NULL, &err),
                 GOPT_MISMATCH, "after pass 'layout'");
}

TEST(without_a_kernel_a_moved_op_is_neither_right_nor_wrong)
{
    gopt_op op = {0, "Own", "*->*"};
    const Model *model = bound_to(parse_model(WRAPPED("u = Opaque(t) kind=Own")), op);
    Model *saved = parse_model("x = Input : f32[2,3,4,5]; y = Opaque(x) kind=Own @u");
    saved->path = "saved.gopt";
    const Model *results[] = {optimized_only(model, NULL), bound_to(saved, op)};
    for (int i = 0; i < COUNT_OF(results); i++) {
        gopt_verification *verdict;
        assert_ok(gopt_verify(&verdict, model, results[i], NULL, NULL, NULL, &err));
        assert_int_equal(verdict->coverage, GOPT_COVERED_NONE);
        gopt_verification_free(verdict);
    }
}

TEST(a_capital_keeps_its_place)
{
    gopt_op op = {.axes = "nhwC,C->nhwC", .kernel = scale};
    assert_int_equal(transposes_left(WRAPPED("u = Opaque(t, f32[3]{1, 2, 3}) kind=Own axis=3"), op, NULL), 2);
    assert_int_equal(
        transposes_left("x = Input : f32[2,3,4,5]; t = Transpose(x, [0,2,1,3])\n"
                        "u = Opaque(t, f32[5]{random 1}) kind=Own axis=3; y = Transpose(u, [0,2,1,3])",
                        op, NULL),
        0);
}

static void free_target(void *target)
{
    gopt_target_free(target);
}

static gopt_target *target_with(const gopt_target *base, const char *op, double nchw, double nhwc)
{
    gopt_target *target;
    assert_ok(gopt_target_new(&target, "the test's", base, &err));
    assert_ok(gopt_target_set_layout_costs(target, op, nchw, nhwc, &err));
    arena_defer(test_arena(), free_target, target);
    return target;
}

TEST(a_layout_attribute_takes_what_the_target_allows)
{
    const char *text = WRAPPED("u = Opaque(t, f32[3]{1, 2, 3}) kind=Own format=NHWC");
    gopt_op op = {.axes = "*,_->*", .layout_attribute = "format", .kernel = scale};
    assert_int_equal(transposes_left(text, op, NULL), 0);
    assert_int_equal(transposes_left(text, op, target_with(NULL, "Own", GOPT_NEVER, 0)), 2);
    assert_int_equal(transposes_left(text, op, target_with(NULL, "Own", 3, 0)), 2);
    assert_int_equal(transposes_left(text, op, target_with(NULL, "Own", 1, 0)), 0);
}

static gopt_status keep_first_row(void *context, const gopt_node *node, const gopt_type *operands,
                                  gopt_type *results, gopt_error *err)
{
    (void)context, (void)node;
    *err = (gopt_error){"it needs rows"};
    results[0].sizes[0] = 1;
    results[0].dtype = GOPT_I32;
    return operands[0].sizes[0] == 0 ? GOPT_INVALID : GOPT_OK;
}

static Status describe(gopt_op op, const char *text, Error *err)
{
    gopt_registry *registry = new_registry();
    Model *bound;
    op.size = sizeof op;
    op.name = "Own";
    TRY(gopt_registry_add_op(registry, &op, err));
    TRY(gopt_model_bind(&bound, parse_model(text), registry, err));
    keep_model(bound);
    return GOPT_OK;
}

TEST(types_come_from_the_rule_and_then_the_function)
{
    const Model *model = parse_model("x = Input : f32[7,N,3]; y = Opaque(x) kind=Own");
    assert_contains(model_print(bound_to(model, (gopt_op){0, "Own", "abc->bc"}), test_arena(), PRINT_TYPES),
                    "# f32[N,3]");
    gopt_op op = {0, "Own", "abc->ac", .shape = keep_first_row};
    assert_contains(model_print(bound_to(model, op), test_arena(), PRINT_TYPES), "# i32[1,3]");
    assert_fails(describe(op, "x = Input : f32[0,2,3]; y = Opaque(x) kind=Own", &err), GOPT_INVALID,
                 "node 'y' (Own): it needs rows");
    assert_fails(describe((gopt_op){.axes = "ab,b->ab"},
                          "x = Input : f32[2,3]; y = Opaque(x, f32[2]{1}) kind=Own", &err),
                 GOPT_INVALID, "does not fit");
}

TEST(wrong_descriptions_are_refused)
{
    const char *rules[] = {"",      "ab",   "ab->ba", "aa->a",           "*,a->*",
                           "a,->a", "_->*", "a->a;",  "abcdefghijklm->a"};
    for (int i = 0; i < COUNT_OF(rules); i++)
        assert_fails(describe((gopt_op){.axes = rules[i]}, "x = Input", &err), GOPT_USAGE, "is no axis rule");
    assert_ok(describe((gopt_op){.axes = "ab, bc -> ac"}, "x = Input", &err));
    assert_fails(describe((gopt_op){.kernel = scale}, "x = Input", &err), GOPT_USAGE, "needs an axis rule");

    gopt_target *target = target_with(NULL, NULL, 0, 0);
    assert_fails(gopt_target_set_layout_costs(target, "Conv", GOPT_NEVER, GOPT_NEVER, &err), GOPT_USAGE,
                 "at most one");
    assert_fails(gopt_target_set_layout_costs(target, "Relu", 1, 2, &err), GOPT_USAGE, "no layout");
    assert_fails(gopt_target_remove_op(target, "Rellu", &err), GOPT_USAGE, "no op 'Rellu'");
}

static int64_t nhwc_convolutions(const gopt_target *target, gopt_strategy strategy)
{
    const Model *model = parse_model("x = Input : f32[1,4,6,6]; w = Const(f32[4,4,1,1]{random 1})\n"
                                     "a = Conv(x, w); b = Tanh(a); c = Conv(b, w)");
    gopt_summary *summary;
    assert_ok(gopt_summarize(&summary,
                             optimized_and_verified(model, OPTIONS(.strategy = strategy, .target = target)),
                             NULL, &err));
    int64_t count = summary->nhwc_convolutions;
    assert_int_equal(summary->transposes, count);
    gopt_summary_free(summary);
    return count;
}

TEST(a_layout_is_taken_where_it_saves_more_than_its_transposes_cost)
{
    const gopt_target *onnx = target_of_format(FORMAT_ONNX), *only = target_with(onnx, NULL, GOPT_NEVER, 1);
    assert_int_equal(nhwc_convolutions(only, GOPT_STRATEGY_OPTIMAL), 2);
    assert_int_equal(nhwc_convolutions(only, GOPT_STRATEGY_GREEDY), 2);
    assert_int_equal(nhwc_convolutions(target_with(only, "Conv", 1, GOPT_NEVER), GOPT_STRATEGY_OPTIMAL), 0);
    assert_int_equal(nhwc_convolutions(target_with(onnx, "Conv", 2.1, 1), GOPT_STRATEGY_OPTIMAL), 2);
    assert_int_equal(nhwc_convolutions(target_with(onnx, "Conv", 1.9, 1), GOPT_STRATEGY_OPTIMAL), 0);
}

TEST(an_op_that_the_target_lacks_is_not_made)
{
    const Model *model = parse_model("x = Input : f32[4]; s = Sigmoid(x); y = Mul(x, s)");
    gopt_target *target = target_with(NULL, NULL, 0, 0);
    assert_true(gopt_node_is(optimized_only(model, OPTIONS(.target = target))->main->last, "Swish"));
    assert_ok(gopt_target_remove_op(target, "Swish", &err));
    assert_true(gopt_node_is(optimized_only(model, OPTIONS(.target = target))->main->last, "Mul"));
}

RUN_TESTS(cmocka_unit_test(transposes_pass_through_an_op_with_an_axis_rule),
          cmocka_unit_test(an_axis_attribute_follows), cmocka_unit_test(a_capital_keeps_its_place),
          cmocka_unit_test(a_kernel_exposes_a_wrong_rule),
          cmocka_unit_test(without_a_kernel_a_moved_op_is_neither_right_nor_wrong),
          cmocka_unit_test(a_layout_attribute_takes_what_the_target_allows),
          cmocka_unit_test(types_come_from_the_rule_and_then_the_function),
          cmocka_unit_test(wrong_descriptions_are_refused),
          cmocka_unit_test(a_layout_is_taken_where_it_saves_more_than_its_transposes_cost),
          cmocka_unit_test(an_op_that_the_target_lacks_is_not_made))
