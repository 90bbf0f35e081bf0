/* What a caller sees of a conversion: names, layouts, refusals, and the check of the written file. */
#include "formats/folder.h"
#include "formats/formats.h"
#include "graph/census.h"
#include "graphopt/verify.h"
#include "support/converting.h"
#include "support/fusing.h"

#define NETWORK                                                                                              \
    "\"/in:0\" = Input : f32[N,2,5,5]; w = Const(f32[3,2,1,1]{1,2,3,4,5,6}); c = Conv(\"/in:0\", w); "       \
    "\"my out\" = Relu(c); my_out = Tanh(c); return \"my out\", my_out"

static const Model *converted(const Model *model, gopt_optimize_options options)
{
    const Model *result;
    assert_ok(convert_model(&result, model, options, test_arena(), &err));
    return result;
}

static int transposes_in(const Model *model)
{
    return model_transposes(model, test_arena()).count;
}

TEST(names_become_legal_and_legal_ones_stay)
{
    const Model *result =
        converted(model_from_file(NETWORK, "a.onnx"), (gopt_optimize_options){.destination = "served"});
    assert_string_equal(gopt_model_saved_name(result, "/in:0", "served"), "in_0");
    assert_string_equal(gopt_model_saved_name(result, "my_out", "served"), "my_out");
    assert_string_equal(gopt_model_saved_name(result, "my out", "served"), "my_out_1");

    Model *served;
    assert_ok(model_write(result, scratch_path("served"), &err));
    assert_ok(model_read(&served, scratch_path("served"), &err));
    const Type *input = &model_find(keep_model(served), "serving_default/in_0")->fact.type;
    assert_false(dim_is_number(input->dims[0]));
    assert_int_equal(input->dims[1], 2);
}

TEST(the_interface_takes_the_layout_that_is_asked_for)
{
    const Model *model = model_from_file(NETWORK, "a.onnx");
    gopt_layout_request requests[] = {{GOPT_ROLE_INPUT, GOPT_LAYOUT_NHWC, "/in:0"},
                                      {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_BEST}};
    for (size_t count = 0; count <= 2; count++) {
        gopt_optimize_options options = {.requests = requests, .request_count = count, .destination = "b.pb"};
        assert_int_equal(transposes_in(converted(model, options)), 2 - count);
    }
}

TEST(a_gru_that_feeds_two_convolutions_needs_at_most_one_transpose)
{
    const Model *model = model_from_file(
        "x = Input : f32[2,5,3]; w = Const(f32[1,12,3]{0.25}); r = Const(f32[1,12,4]{0.125}); t = "
        "Transpose(x, [1,0,2]); "
        "g = GRU(t, w, r) linear_before_reset=1; s = Squeeze(g, [1]); h = Transpose(s, [1,0,2]); "
        "u = Const(f32[6,5,3]{0.5}); v = Const(f32[7,5,1]{0.75}); a = Conv(h, u) pads=[1,1]; b = Conv(h, v); "
        "return a, b",
        "a.onnx");
    gopt_layout_request last = {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NHWC};
    gopt_optimize_options options = {.requests = &last, .request_count = 1, .destination = "b.pb"};
    assert_in_range(transposes_in(converted(model, options)), 0, 1);
}

TEST(all_refusals_come_at_once)
{
    const Model *result,
        *model = model_from_file(
            "x = Input : f32[3]; a = Betainc(x, x, x); b = Betainc(a, x, x); c = Complex(a, b); y = Real(c)",
            "a.pb");
    assert_fails(
        convert_model(&result, model, (gopt_optimize_options){.destination = "b.onnx"}, test_arena(), &err),
        GOPT_UNSUPPORTED,
        "Betainc at 'a', 'b' (there is no such op); Complex at 'c' (there is no such op); Real at 'y'");
}

TEST(enlarging_an_empty_image_is_refused)
{
    static const char *const forms[] = {"GridSample(x, w)",
                                        "ConvTranspose(x, w) groups=2 strides=[2,2] output_padding=[1,0]"};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        const char *text = arena_printf(
            test_arena(), "x = Input : f32[2,2,0,3]; w = Input : f32[2,2,2,2]; y = %s", forms[i]);
        const Model *result, *model = model_from_file(text, "a.onnx");
        assert_fails(
            convert_model(&result, model, (gopt_optimize_options){.destination = "b.pb"}, test_arena(), &err),
            GOPT_UNSUPPORTED, "empty");
    }
}

TEST(a_text_of_an_old_opset_gets_the_oldest_that_converts)
{
    const Model *model = parse_model("graphopt 1 opset 9; x = Input : f32[2,3,4]; y = Softmax(x, 1)");
    assert_int_equal(converted(model, (gopt_optimize_options){.destination = "b.onnx"})->opset, 13);
}

TEST(the_opset_can_be_chosen)
{
    const Model *result, *model = model_from_file("x = Input : f32[3]; y = Relu6(x)", "a.pb");
    assert_int_equal(converted(model, (gopt_optimize_options){.opset = 13, .destination = "b.onnx"})->opset,
                     13);
    assert_fails(convert_model(&result, model, (gopt_optimize_options){.opset = 12, .destination = "b.onnx"},
                               test_arena(), &err),
                 GOPT_UNSUPPORTED, "opsets 13 to");
}

/* An edit that is not marked stays in memory, since the writer goes by the node's record. */
TEST(a_fault_of_the_writer_is_found_and_leaves_nothing_behind)
{
    Model *model = (Model *)model_from_file("x = Input : f32[8]; y = Relu(x)", "a.onnx");
    model->main->last->op = OP_TANH;
    gopt_verification *verification;
    gopt_verify_options how = {sizeof how, scratch_path("b.onnx")};
    FolderEntries before, after;
    assert_ok(folder_list(&before, scratch_path(""), test_arena(), &err));
    assert_fails(gopt_verify(&verification, model, model, NULL, NULL, &how, &err), GOPT_MISMATCH,
                 "b.onnx: the results differ once the file is written");
    assert_ok(folder_list(&after, scratch_path(""), test_arena(), &err));
    assert_int_equal(after.count, before.count);
}

TEST(errors_are_listed_node_by_node)
{
    const Model *model = model_from_file("x = Input : f32[64]; \"/a\" = Mish(x); y = Neg(\"/a\")", "a.onnx");
    gopt_verification *verification;
    gopt_verify_options how = {sizeof how, .node_by_node = 1};
    assert_ok(gopt_verify(&verification, model,
                          converted(model, (gopt_optimize_options){.destination = "b.pb"}), NULL, NULL, &how,
                          &err));
    assert_int_equal(verification->node_count, 2);
    assert_string_equal(verification->nodes[0]->name, "a");
    assert_true(verification->nodes[0]->error < 1e-6);
    gopt_verification_free(verification);
}

RUN_TESTS(cmocka_unit_test(names_become_legal_and_legal_ones_stay),
          cmocka_unit_test(the_interface_takes_the_layout_that_is_asked_for),
          cmocka_unit_test(a_gru_that_feeds_two_convolutions_needs_at_most_one_transpose),
          cmocka_unit_test(all_refusals_come_at_once), cmocka_unit_test(enlarging_an_empty_image_is_refused),
          cmocka_unit_test(a_text_of_an_old_opset_gets_the_oldest_that_converts),
          cmocka_unit_test(the_opset_can_be_chosen),
          cmocka_unit_test(a_fault_of_the_writer_is_found_and_leaves_nothing_behind),
          cmocka_unit_test(errors_are_listed_node_by_node))
