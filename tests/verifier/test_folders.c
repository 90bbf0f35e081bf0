/* Test folders in ONNX's layout. */
#include "support/scratch_files.h"

#include "formats/formats.h"
#include "formats/onnx/records.h"
#include "graphopt/verify.h"

/* A file of a data set, and the name and value of its tensor. */
typedef struct {
    const char *file, *name, *tensor;
} Sample;

#define X                                                                                                    \
    {                                                                                                        \
        "0/input_0", "", "f32[2]{1, 2}"                                                                      \
    }
#define Y                                                                                                    \
    {                                                                                                        \
        "0/output_0", "", "f32[2]{3, 8}"                                                                     \
    }

static Status verify_samples(const Sample *samples, size_t *compared, Error *err)
{
    static int folders;
    Arena *arena = test_arena();
    const char *folder = arena_printf(arena, "folder%d", folders++);
    const Model *model =
        parse_model("x = Input : f32[2]; w = Const(f32[2]{3, 4}); y = Mul(x, w); z = Mul(x, x); return y, z");
    TRY(model_write(model, scratch_file(path_join(folder, "model.onnx", arena), BYTES("")), err));
    for (const Sample *sample = samples; sample->file; sample++) {
        Bytes content = BYTES("\xff");
        if (sample->tensor) {
            Onnx__Tensor *record = record_of_tensor(parse_tensor(sample->tensor), NULL, arena);
            record->name = (char *)sample->name;
            content = message_pack(&record->base, arena);
        }
        scratch_file(arena_printf(arena, "%s/test_data_set_%s.pb", folder, sample->file), content);
    }
    gopt_verification *verification;
    TRY(gopt_verify_folder(&verification, scratch_path(folder), NULL, err));
    *compared = verification->tensors_compared;
    gopt_verification_free(verification);
    return GOPT_OK;
}

#define VERIFY(...) verify_samples((Sample[]){__VA_ARGS__, {0}}, &compared, &err)

TEST(outputs_and_the_gradients_of_their_sum_are_compared)
{
    size_t compared = 0;
    assert_ok(VERIFY(X, Y, {"0/gradient_0", "w", "f32[2]{1, 2}"}, {"0/gradient_1", "x", "f32[2]{5, 8}"},
                     {"1/input_0", "x", "f32[2]{0, -1}"}, {"1/output_0", "z", "f32[2]{0, 1}"},
                     {"1/gradient_0", "x", "f32[2]{3, 2}"}));
    assert_int_equal(compared, 5);
}

TEST(a_difference_names_its_file)
{
    size_t compared;
    assert_fails(VERIFY(X, {"0/output_0", "", "f32[2]{3, 8.1}"}), GOPT_MISMATCH, "output_0.pb: 'y'");
    assert_fails(VERIFY(X, Y, {"0/gradient_0", "x", "f32[2]{3, 4}"}), GOPT_MISMATCH,
                 "gradient_0.pb: 'gradients/x'");
    assert_fails(VERIFY(X, Y, {"0/gradient_0", "w", "f32[2]{0, 0}"}), GOPT_MISMATCH, "gradient_0.pb");
    assert_fails(VERIFY(X, Y, {"0/gradient_0", "w", "f32[1,2]{1, 2}"}), GOPT_MISMATCH, "gradient_0.pb");
}

TEST(a_broken_folder_is_invalid)
{
    size_t compared;
    assert_fails(VERIFY({0}), GOPT_INVALID, "it has no test_data_set_0");
    assert_fails(VERIFY(X), GOPT_INVALID, "it has no output_0.pb");
    assert_fails(VERIFY(Y), GOPT_INVALID, "'x'");
    assert_fails(VERIFY(X, {"0/output_0"}), GOPT_INVALID, "output_0.pb");
    assert_fails(VERIFY({"0/input_0", "", "f32[3]{1}"}, Y), GOPT_INVALID, "input_0.pb");
    assert_fails(VERIFY(X, Y, {"0/gradient_0", "v", "f32[]{1}"}), GOPT_INVALID, "no tensor 'v'");
    assert_fails(VERIFY(X, Y, {"0/gradient_1", "w", "f32[2]{1, 2}"}), GOPT_INVALID, "gradient_0.pb");
}

RUN_TESTS(cmocka_unit_test(outputs_and_the_gradients_of_their_sum_are_compared),
          cmocka_unit_test(a_difference_names_its_file), cmocka_unit_test(a_broken_folder_is_invalid))
