/* The seeded values are those of TensorFlow 2.19 on a CPU. */
#include "support/testing.h"

#include "executor/reference/reference.h"

/* What a node whose operands are constants draws in its `run`th run, counted from 1. */
static Tensor *draw(const Node *node, int run)
{
    const Tensor *in[6] = {NULL};
    for (int slot = 0; slot < node->operands.count; slot++)
        in[slot] = node_operand(node, slot) ? node_operand(node, slot)->fact.constant : NULL;
    Tensor *y = tensor_new(test_arena(), node_result(node, 0)->fact.type);
    void *memo = NULL;
    for (int i = 0; i < run; i++)
        assert_ok(reference_kernel(node->op)(&(Call){node, in, &y, test_arena(), test_arena(), &memo, &err}));
    return y;
}

static Tensor *draw_text(const char *text, int run)
{
    return draw(parse_model(text)->main->last, run);
}

static void assert_draws(const char *node, int run, const char *expected)
{
    Tensor *y = draw_text(arena_printf(test_arena(), "y = %s seed=7 seed2=11", node), run);
    assert_string_equal(tensor_print(y, test_arena()), tensor_print(parse_tensor(expected), test_arena()));
}

TEST(uniform_numbers_match_bit_for_bit)
{
    assert_draws("RandomUniform([3])", 1, "f32[3]{0.023186326, 0.0994875431, 0.569126487}");
    assert_draws("RandomUniform([5])", 2,
                 "f32[5]{0.854879975, 0.7912637, 0.649561405, 0.77961421, 0.32397151}");
    assert_draws("RandomUniform([3]) to=f16", 1, "f16[3]{0.942382812, 0.001953125, 0.284179688}");
    assert_draws("RandomUniform([3]) to=bf16", 1, "bf16[3]{0.5390625, 0.015625, 0.2734375}");
    assert_draws("RandomUniform([3]) to=f64", 1,
                 "f64[3]{0.18549088593476926, 0.5530126627240854, 0.7265846678559842}");
    assert_draws("RandomInteger([5], _, i32[]{-5}, i32[]{1000})", 1, "i32[5]{903, 579, 802, 412, 717}");
    assert_draws("RandomInteger([5], _, -5, 1000)", 1, "i64[5]{812, 694, 424, 736, 587}");
}

TEST(normal_numbers_match_bit_for_bit)
{
    assert_draws("RandomNormal([5])", 1,
                 "f32[5]{1.60560369, 2.22495437, -0.536034465, -0.916499913, 1.21825969}");
    assert_draws("RandomNormal([5])", 2,
                 "f32[5]{-0.541273713, 0.143565908, -0.912897944, 0.171852127, -0.0762782171}");
    assert_draws("RandomNormal([3]) to=f16", 1, "f16[3]{1.60546875, 2.22460938, -0.536132812}");
    assert_draws("RandomNormal([3]) to=f64", 1,
                 "f64[3]{-0.6001800723429587, -1.7347284922719202, 0.32132962754436545}");
    assert_draws("TruncatedNormal([5])", 1,
                 "f32[5]{1.60560369, -0.536034465, -0.916499913, 1.21825969, 1.05315435}");
    assert_draws("TruncatedNormal([5]) to=bf16", 1,
                 "bf16[5]{1.609375, -0.53515625, -0.91796875, 1.21875, 1.0546875}");
    assert_draws("TruncatedNormal([3]) to=f64", 1,
                 "f64[3]{-0.6001800723429587, -1.7347284922719202, 0.27635541899213933}");
}

TEST(stateless_forms_depend_on_their_key_alone)
{
    const char *uniform = "f32[3]{0.413599491, 0.620097876, 0.153096795}";
    assert_draws("RandomUniform([3], i32[2]{-1, 2})", 2, uniform);
    assert_computes("k, c, a = RandomKey([-1,2])",
                    "u64[1]{17920545180917238815}; u64[2]{0, 139143306436182141}; i32[]{1}");
    assert_computes("k, c = RandomKey([-1,2]); y = RandomUniform([3], k, c, 3)", uniform);
    /* The first block for a key and counter of zeros, as Philox's authors publish it. */
    assert_draws("RandomInteger([4], u64[1]{0}, _, _, u64[2]{0}) to=u32", 1,
                 "u32[4]{1713891541, 3781805453, 3159862348, 2600524760}");
    assert_draws("RandomInteger([6], u64[1]{1}, i32[]{0}, i32[]{100}, u64[2]{18446744073709551615, 2})", 1,
                 "i32[6]{98, 5, 37, 86, 27, 62}");
}

TEST(attributes_move_and_shape_the_draws)
{
    assert_computes("y = RandomUniform([2]) seed=7 seed2=11 low=10 high=20", "f32[2]{10.231863, 10.994875}");
    assert_computes("y = RandomNormal(f16[2]{0}) like=1 seed=7 seed2=11 mean=1 scale=2",
                    "f16[2]{4.211, 5.45}");
    assert_infers("x = Input : i32[N,3]; y = RandomNormal(x) like=1 to=f64", "f64[N,3]");
}

TEST(multinomial_matches_tensorflow)
{
    const char *node = "Multinomial(f32[2,3]{0, 1, 2, 1, -inf, 1}, _, 5)";
    assert_draws(node, 1, "i64[2,5]{1, 2, 2, 2, 1, 2, 0, 0, 0, 0}");
    assert_draws(node, 2, "i64[2,5]{2, 2, 1, 2, 2, 2, 0, 0, 0, 0}");
    assert_draws("Multinomial(f32[2,3]{0, 1, 2, 1, -inf, 1}, [3,4], 5)", 1,
                 "i64[2,5]{2, 2, 1, 2, 2, 2, 0, 0, 2, 0}");
}

TEST(multinomial_never_draws_a_class_at_the_lowest_float)
{
    assert_computes(
        "place = CumSum(i32[1,1024]{1}, 1); last = Equal(place, i32[]{1024})\n"
        "logits = Where(last, 0.0, f32[]{-3.4028235e38}); drawn = Multinomial(logits, _, 100000)\n"
        "low = ReduceMin(drawn); high = ReduceMax(drawn); return low, high",
        "i64[]{1023}; i64[]{1023}");
}

TEST(an_unseeded_stream_goes_by_the_label)
{
    Tensor *first = draw_text("y = RandomUniform([4])", 1);
    assert_true(tensors_identical(first, draw_text("x = Neg(1); y = RandomUniform([4])", 1)));
    assert_false(tensors_identical(first, draw_text("z = RandomUniform([4])", 1)));
    assert_false(tensors_identical(first, draw_text("y = RandomUniform([4])", 2)));
}

TEST(nameless_twins_differ)
{
    Graph *graph = parse_model("a = RandomUniform([4]); b = RandomUniform([4]); return a, b")->main;
    EACH_NODE (node, graph)
        node->name = node_result(node, 0)->name = "";
    assert_false(tensors_identical(draw(graph->first, 1), draw(graph->last, 1)));
}

/* The share of ones is within 0.01, which is seven standard deviations. */
static void assert_quarter_is_true(const char *nodes)
{
    assert_computes(arena_printf(test_arena(),
                                 "%s; f = Cast(b) to=f32; share = ReduceMean(f); off = Sub(share, 0.25)\n"
                                 "size = Abs(off); y = Less(size, 0.01)",
                                 nodes),
                    "bool[]{true}");
}

TEST(bernoulli_follows_its_probabilities)
{
    assert_computes("y = Bernoulli(f32[2]{0, 1}) to=bool", "bool[2]{false, true}");
    assert_quarter_is_true("b = Bernoulli(f32[100000]{0.25})");
}

TEST(dropout_draws_only_in_training)
{
    assert_computes("y, m = Dropout(f32[2]{1, 2}, 0.9)", "f32[2]{1, 2}; bool[2]{true, true}");
    assert_quarter_is_true("d, b = Dropout(f32[100000]{1}, 0.75, true) seed=3");
    assert_computes(
        "d, m = Dropout(f32[100]{1}, 0.75, true); e = Where(m, 4.0, 0.0); q = Equal(d, e); y = ReduceAll(q)",
        "bool[]{true}");
}

TEST(bad_operands_are_refused)
{
    assert_refuses("y = RandomUniform([2,-1])", GOPT_INVALID, "negative size");
    assert_refuses("y = RandomUniform([2], [1])", GOPT_INVALID, "the seed must be two numbers");
    assert_refuses("y = RandomUniform([2], u64[1]{1}, u64[2]{0}, 2)", GOPT_UNSUPPORTED, "algorithm 2");
    assert_refuses("y = RandomUniform([2], u64[1]{1}, u64[1]{0})", GOPT_UNSUPPORTED, "counter is too short");
    assert_refuses("y = RandomInteger([2], _, 3, 3)", GOPT_INVALID, "is empty");
    assert_refuses("y = Multinomial(f32[2,0]{}, _, 1)", GOPT_INVALID, "a column for each class");
    assert_refuses("y = Dropout(1.0, 1.0, true)", GOPT_INVALID, "the ratio is 1");
}

RUN_TESTS(cmocka_unit_test(uniform_numbers_match_bit_for_bit),
          cmocka_unit_test(normal_numbers_match_bit_for_bit),
          cmocka_unit_test(stateless_forms_depend_on_their_key_alone),
          cmocka_unit_test(attributes_move_and_shape_the_draws),
          cmocka_unit_test(multinomial_matches_tensorflow),
          cmocka_unit_test(multinomial_never_draws_a_class_at_the_lowest_float),
          cmocka_unit_test(an_unseeded_stream_goes_by_the_label), cmocka_unit_test(nameless_twins_differ),
          cmocka_unit_test(bernoulli_follows_its_probabilities),
          cmocka_unit_test(dropout_draws_only_in_training), cmocka_unit_test(bad_operands_are_refused))
