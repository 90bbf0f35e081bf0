#include "support/onnx_text.h"
#include "support/scratch_files.h"

#include "formats/parameters/parameters.h"

/* What nnabla 1.39 saves for the parameters of sample(). */
#define FROM_NNABLA                                                                                          \
    "\xc2\x0c\x1a\x0a\x03\x7a\x2f\x57\xa2\x01\x04\x0a\x02\x02\x01\xa2\x06\x08\x00\x00\xc0\x3f\x00\x00\x00"   \
    "\xc0\xa8\x06\x01\xc2\x0c\x15\x0a\x06\x61\x2f\x6d\x65\x61\x6e\xa2\x01\x03\x0a\x01\x01\xa2\x06\x04\x00"   \
    "\x00\x80\x3e\xc2\x0c\x10\x0a\x01\x73\xa2\x01\x00\xa2\x06\x04\x00\x00\x40\x40\xa8\x06\x01"

static void free_set(void *set)
{
    gopt_parameters_free(set);
}

static Parameters *kept(Parameters *set)
{
    arena_defer(test_arena(), free_set, set);
    return set;
}

static Parameters *sample(void)
{
    Parameters *set;
    assert_ok(gopt_parameters_new(&set, &err));
    assert_ok(gopt_parameters_set(set, "z/W", &(gopt_tensor){{GOPT_F32, 1, {0}}}, 0, &err));
    assert_ok(
        gopt_parameters_set(set, "a/mean", &(gopt_tensor){{GOPT_F64, 1, {1}}, &(double){0.25}}, 0, &err));
    assert_ok(gopt_parameters_set(set, "s", &(gopt_tensor){{GOPT_I32}, &(int32_t){3}}, 1, &err));
    assert_ok(
        gopt_parameters_set(set, "z/W", &(gopt_tensor){{GOPT_F32, 2, {2, 1}}, (float[]){1.5F, -2}}, 1, &err));
    return kept(set);
}

/* A star marks those that need a gradient. */
static void assert_holds(const Parameters *set, const char *expected)
{
    Text text = {.arena = test_arena()};
    text_append(&text, "", 0);
    for (size_t i = 0; i < gopt_parameters_count(set); i++) {
        const gopt_parameter *parameter = gopt_parameters_at(set, i);
        assert_ptr_equal(parameter->value.data, set->all.at[i]->tensor.data);
        text_printf(&text, "%s%s%s %s", i ? "; " : "", parameter->name, parameter->need_grad ? "*" : "",
                    tensor_print(&set->all.at[i]->tensor, test_arena()));
    }
    assert_null(gopt_parameters_at(set, gopt_parameters_count(set)));
    assert_string_equal(text.chars, expected);
}

static void assert_model_holds(const Model *model, const char *expected)
{
    Parameters *set;
    assert_ok(gopt_model_parameters(&set, model, &err));
    assert_holds(kept(set), expected);
}

TEST(files_are_those_of_nnabla_to_the_byte)
{
    const char *path = scratch_path("ours.protobuf");
    assert_ok(gopt_parameters_save(sample(), path, &err));
    assert_bytes_equal(file_content(path), BYTES(FROM_NNABLA));
    Parameters *set;
    assert_ok(gopt_parameters_load(&set, scratch_file("theirs.protobuf", BYTES(FROM_NNABLA)), &err));
    assert_holds(kept(set), "z/W* f32[2,1]{1.5,-2}; a/mean f32[1]{0.25}; s* f32[]{3}");
}

static void assert_unreadable(Bytes content, Status status, const char *part)
{
    Parameters *set;
    assert_fails(gopt_parameters_load(&set, scratch_file("bad.protobuf", content), &err), status, part);
    assert_null(set);
}

TEST(bad_files_are_refused)
{
    assert_unreadable((Bytes){(const uint8_t *)FROM_NNABLA, 40}, GOPT_INVALID, "bad.protobuf: truncated");
    assert_unreadable(BYTES(FROM_NNABLA FROM_NNABLA), GOPT_INVALID, "'z/W' occurs twice");
    assert_unreadable(BYTES("\xc2\x0c\x03\x0a\x01w"), GOPT_INVALID, "'w' is f32[], but has 0 elements");
    assert_unreadable(BYTES("\xc2\x0c\x00"), GOPT_INVALID, "parameter 0 has no name");
    assert_unreadable(file_content(SOURCE_DIR "/examples/residual.onnx"), GOPT_INVALID, "no parameters");
    assert_unreadable(BYTES("\x89HDF\r\n"), GOPT_UNSUPPORTED, "HDF5");
    assert_fails(gopt_parameters_save(sample(), scratch_path("p.h5"), &err), GOPT_UNSUPPORTED, ".protobuf");
    assert_fails(gopt_parameters_set(sample(), "w", &(gopt_tensor){{GOPT_F32}}, 0, &err), GOPT_USAGE,
                 "no data");
}

TEST(the_graph_tells_parameters_from_other_constants)
{
    assert_model_holds(
        parse_model("x = Input : f32[1,1,2,2]\n"
                    "gamma = Const(f32[1]{1}); beta = Const(f32[1]{2}); mean = Const(f32[1]{3})\n"
                    "variance = Const(f32[1]{4}); read = Identity(variance)\n"
                    "held = Const(f32[1]{5}); stop = Identity(held) blocks_gradient=1\n"
                    "half = Const(0.5); zoom = Const(f32[4]{1}); unused = Const(f32[1]{6})\n"
                    "a = BatchNorm(x, gamma, beta, mean, read); b = Resize(a, _, zoom)\n"
                    "y = AddN(b, half, stop)"),
        "gamma* f32[1]{1}; beta* f32[1]{2}; mean f32[1]{3}; variance f32[1]{4}; held* f32[1]{5}");
}

TEST(a_model_takes_parameters_by_name)
{
    Model *model = parse_model("z/W = Const(f16[2]{0}); y = Neg(z/W)"), *changed;
    assert_ok(gopt_model_with_parameters(&changed, model, sample(), &err));
    assert_prints(keep_model(changed), "z/W = Const(f16[2]{1.5,-2})\ny = Neg(z/W)\nreturn y\n");
    assert_model_holds(model, "z/W* f32[2]{0}");
    assert_fails(gopt_model_with_parameters(&changed, parse_model("z/W = Const(f32[3]{0})"), sample(), &err),
                 GOPT_USAGE, "'z/W' is f32[2,1], but the model's is f32[3]");
    assert_fails(gopt_model_with_parameters(&changed, parse_model("w = Const(f32[2]{0})"), sample(), &err),
                 GOPT_USAGE, "'w' is not there");
}

TEST(an_onnx_initializer_is_a_parameter_even_if_it_can_be_fed)
{
    Model *model = onnx_model(
              MODEL(8, 17,
                    "inputs " F32("z/W", SIZE(2)) "initializers { name: 'z/W' element: 1 dims: 2 floats: [7, "
                                                  "8] }" NODE("'c'", "Constant", "",
                                                              "attributes { name: 'value' kind: 4 tensor { "
                                                              "element: 1 dims: 2 floats: [1, 2] } }")
                                                      NODE("'y'", "Add", "'z/W', 'c'",
                                                           "") "outputs " F32("y", SIZE(2)))),
          *changed;
    assert_model_holds(model, "z/W* f32[2]{7,8}");
    assert_ok(gopt_model_with_parameters(&changed, model, sample(), &err));
    assert_ok(gopt_model_save(keep_model(changed), scratch_path("changed.onnx"), &err));
    assert_model_holds(onnx_load(scratch_path("changed.onnx")), "z/W* f32[2]{1.5,-2}");
}

RUN_TESTS(cmocka_unit_test(files_are_those_of_nnabla_to_the_byte), cmocka_unit_test(bad_files_are_refused),
          cmocka_unit_test(the_graph_tells_parameters_from_other_constants),
          cmocka_unit_test(a_model_takes_parameters_by_name),
          cmocka_unit_test(an_onnx_initializer_is_a_parameter_even_if_it_can_be_fed))
