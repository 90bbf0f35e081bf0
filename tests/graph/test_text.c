#include "support/testing.h"

#include <string.h>

/* The text must be in the printer's own style. */
static void assert_round_trips(const char *text)
{
    assert_string_equal(model_print(parse_model(text), test_arena(), PRINT_BARE), text);
}

TEST(every_clause_round_trips)
{
    assert_round_trips("x = Input : f32[N,?,4,3]\n"
                       "any = Input : f16[*]\n"
                       "w = Const(f32[1,1,3,1]{0.1,-2.5,1e-20})\n"
                       "y = Conv(x, w, _) layout=nhwc filter=hwio strides=[1,2] @conv on \"/CPU:0\" pinned\n"
                       "a, b = Split(y, 2) after [w, conv]\n"
                       "NoOp() @done after [a]\n"
                       "o = Opaque(b, 1.5, true, [0,1]) kind=my.Op : i32[2]\n"
                       "return o, any after [done]\n");
}

TEST(odd_names_are_quoted)
{
    assert_round_trips("\"a b\" = Input : f32[\"batch size\"]\n"
                       "\"return\" = Relu(\"a b\")\n"
                       "\"0\" = Relu(\"return\")\n"
                       "\"_\" = Relu(\"0\")\n"
                       "\"q\\\"\\\\\\x0a#;\" = Relu(\"_\")\n"
                       "return \"q\\\"\\\\\\x0a#;\"\n");
    assert_non_null(model_find(parse_model("\"q\\\"\\\\\\x0a#;\" = Input"), "q\"\\\n#;"));
}

TEST(bodies_round_trip)
{
    assert_round_trips("c = Input : bool[]\n"
                       "x = Input : f32[2]\n"
                       "r = If(c, x) captures 1 {\n"
                       "    p = Input\n"
                       "    q = Relu(p)\n"
                       "    return q\n"
                       "} {\n"
                       "    p = Input\n"
                       "    return p\n"
                       "}\n"
                       "return r\n");
}

TEST(numbers_keep_every_bit)
{
    static const char *const tensors[] = {"f32[5]{0.1, -0.0, inf, 1e-45, 3.4028235e+38}",
                                          "f64[2]{0.30000000000000004, -inf}",
                                          "i64[2]{-9223372036854775808, 9223372036854775807}",
                                          "u64[1]{18446744073709551615}",
                                          "bf16[2]{1.0078125, 3e38}",
                                          "c64[1]{1.5, -2}",
                                          "bool[2]{true, false}",
                                          "f32[0,3]{}",
                                          "f32[50]{random 3}"};
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        const Tensor *tensor = parse_tensor(tensors[i]);
        assert_true(tensors_identical(parse_tensor(tensor_print(tensor, test_arena())), tensor));
    }
    assert_int_equal(tensor_int(parse_tensor("i8[2,2]{-7}"), 3), -7);
}

TEST(a_file_from_windows_reads_the_same)
{
    Model *model = parse_model("\xef\xbb\xbfgraphopt 1 opset 17\r\n# a comment\r\n\r\n"
                               "x = Input : f32[N] # another\r\ny = Relu(x)\r\nreturn y\r\n");
    assert_string_equal(
        model_print(model, test_arena(), PRINT_HEADER | PRINT_TYPES),
        "graphopt 1 opset 17\nx = Input : f32[N]  # f32[N]\ny = Relu(x)  # f32[N]\nreturn y\n");
}

TEST(errors_name_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"x = Input\ny = Rleu(x)", "line 2: there is no op 'Rleu'"},
        {"y = Relu(z)\nx = Input", "line 1: 'z' is not defined"},
        {"x = Input\nx = Input", "line 2: 'x' is defined twice"},
        {"x = Input; y = Relu(x) alpha=1", "Relu has no attribute 'alpha'"},
        {"x = Input; y = Relu(x", "expected ')' at the end of the text"},
        {"\"x = Input", "a string is not closed"},
        {"x = Input : f33[2]", "there is no type 'f33'"},
        {"x = Input : f32[-2]", "a size is negative"},
        {"x = Input : f32[1,1,1,1,1,1,1,1,1,1,1,1,1]", "more than 12 axes"},
        {"x = Const(f32[3]{1, 2})", "too few elements"},
        {"x = Const(f32[1]{1, 2})", "too many elements"},
        {"x = Const(f32[65536,65536]{1})", "at most 2 GiB"},
        {"x = Const(99999999999999999999)", "more than 64 bits"},
        {"x = Input; return x; y = Relu(x)", "more after the end"},
        {"x = Input; y = Call(x) { p = Input; return x }", "'x' is not defined"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_refuses(cases[i][0], GOPT_INVALID, cases[i][1]);
    assert_refuses("graphopt 2\nx = Input", GOPT_UNSUPPORTED, "version 2");
}

TEST(nesting_is_bounded)
{
    Text text = {.arena = test_arena()};
    for (int i = 0; i <= MAX_NESTING; i++)
        text_printf(&text, "Call() {");
    assert_refuses(text.chars, GOPT_INVALID, "nest more than 64 deep");
}

TEST(a_nul_does_not_end_the_file)
{
    static const char text[] = "x = Input\n\0y = Relu(x)";
    assert_fails(model_parse(keep_model(model_new(FORMAT_TEXT)), text, sizeof text - 1, &err), GOPT_INVALID,
                 "more after the end");
}

RUN_TESTS(cmocka_unit_test(every_clause_round_trips), cmocka_unit_test(odd_names_are_quoted),
          cmocka_unit_test(bodies_round_trip), cmocka_unit_test(numbers_keep_every_bit),
          cmocka_unit_test(a_file_from_windows_reads_the_same),
          cmocka_unit_test(errors_name_the_line_and_the_cause), cmocka_unit_test(nesting_is_bounded),
          cmocka_unit_test(a_nul_does_not_end_the_file))
