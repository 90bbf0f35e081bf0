#include "support/documents.h"

#include "formats/npy.h"
#include "graphopt/debug.h"

static const gopt_run_options on_reference = {sizeof on_reference, .backend = "reference"};

static Status dump(const char *text, const char *folder, const char *pattern, Error *err)
{
    return gopt_dump_tensors(parse_model(text), scratch_path(folder), &pattern, pattern != NULL, NULL,
                             &on_reference, err);
}

static void assert_holds(const char *file, const char *expected)
{
    Tensor *tensor;
    assert_ok(npy_read(&tensor, test_arena(), scratch_path(file), &err));
    assert_tensors_close(tensor, parse_tensor(expected), 0);
}

TEST(names_never_leave_the_folder_or_collide)
{
    Model *model =
        parse_model("w = Const(f32[2]{1, 2}); a = Neg(w); b = Mul(a, a); c = Neg(b); d = Neg(c); e = Neg(d)\n"
                    "f = Neg(e); g = Neg(f); y = Neg(g)");
    const char *names[] = {"w",  "../up",     "/etc/x", "_ETC_x",
                           "..", "-rf\n\xff", "index",  arena_printf(test_arena(), "%0300d/z", 0),
                           "y"};
    EACH_NODE (node, model->main)
        node_result(node, 0)->name = names[node->id];
    assert_ok(gopt_dump_tensors(model, scratch_path("odd/inner"), NULL, 0, NULL, &on_reference, &err));
    assert_string_equal(folder_text(scratch_path("odd")), "inner");
    assert_string_equal(
        folder_text(scratch_path("odd/inner")),
        arena_printf(
            test_arena(),
            "%0158d_z.npy _ETC_x_1.npy __.npy ___up.npy _etc_x.npy _rf__.npy index.json index.npy y.npy", 0));
    assert_holds("odd/inner/_ETC_x_1.npy", "f32[2]{-1, -4}");
    assert_string_equal(text_at(parse_json(file_text(scratch_path("odd/inner/index.json"))), "tensors.0"),
                        "{\"file\":\"___up.npy\",\"name\":\"../"
                        "up\",\"node\":\"a\",\"op\":\"Neg\",\"type\":\"f32[2]\",\"turn\":0}");
}

TEST(patterns_choose_tensors_and_loops_give_every_turn)
{
    static const char loop[] = "w = Const(f32[1]{3}); y = Loop(3, _, w) { i = Input; c = Input; s = Input\n"
                               "twice = Add(s, s); return c, twice }";
    assert_ok(dump(loop, "loop", "*/tw*", &err));
    assert_string_equal(folder_text(scratch_path("loop")),
                        "index.json y_0_twice.1.npy y_0_twice.2.npy y_0_twice.npy");
    assert_holds("loop/y_0_twice.2.npy", "f32[1]{24}");
    assert_ok(dump(loop, "constant", "w", &err));
    assert_holds("constant/w.npy", "f32[1]{3}");
    assert_fails(dump(loop, "none", "thrice", &err), GOPT_USAGE, "no tensor or node like 'thrice'");
    assert_false(path_exists(scratch_path("none")));
}

static void assert_finds(const char *text, Status status, const char *part)
{
    assert_fails(gopt_check_finite(parse_model(text), NULL, &on_reference, &err), status, part);
}

TEST(the_first_nan_is_traced_to_its_node)
{
    assert_finds("x = Const(f32[3]{1, -1, -4}); a = Mul(x, 2.0); r = Sqrt(a); y = Log(r)", GOPT_MISMATCH,
                 "node 'r' (Sqrt) makes the first NaN, at element 1 of f32[3] (2 in all)");
    assert_finds("x = Const(f32[1]{0}); l = Log(x); y = Sub(l, l)", GOPT_MISMATCH,
                 "(1 in all); the first infinity came from node 'l' (Log)");
    assert_finds("x = Const(f16[1]{-1}); y = Call(x) { p = Input; r = Sqrt(p); return r }", GOPT_MISMATCH,
                 "node 'r' (Sqrt) inside node 'y' (Call) makes");
    assert_finds("x = Const(f32[1]{0}); l = Log(x); y = Neg(l)", GOPT_MISMATCH,
                 "output 'y' is not finite; the first infinity came from node 'l'");
    assert_finds("x = Const(f32[1]{0}); l = Log(x); y = Exp(l)", GOPT_OK, "");
}

RUN_TESTS(cmocka_unit_test(names_never_leave_the_folder_or_collide),
          cmocka_unit_test(patterns_choose_tensors_and_loops_give_every_turn),
          cmocka_unit_test(the_first_nan_is_traced_to_its_node))
