/* The forms that differ between the formats. Each conversion is verified from the file that it writes. */
#include "support/cleaning.h"
#include "support/converting.h"
#include "support/fusing.h"

#include "graph/public_type.h"

/* `ops` are those of the result, or NULL. */
static void check(const char *from, const char *to, const char *text, const char *ops)
{
    const Model *result;
    Error err;
    gopt_optimize_options options = {.destination = to};
    if (convert_model(&result, model_from_file(text, from), options, test_arena(), &err) != GOPT_OK)
        fail_msg("%s\nin: %s", err.message, text);
    if (ops)
        assert_string_equal(outline(result->main), ops);
}

#define TO_TENSORFLOW(ops, ...) check("from.onnx", "to.pb", TEXT(__VA_ARGS__), ops)
#define TO_ONNX(ops, ...) check("from.pb", "to.onnx", TEXT(__VA_ARGS__), ops)
#define EACH_FORM(form, ...)                                                                                 \
    for (const char *const *form = (const char *const[]){__VA_ARGS__, NULL}; *form; form++)

#define IMAGE "x = Input : f32[2,4,7,6]; "
#define LAST_IMAGE "x = Input : f32[2,7,6,4]; "

TEST(padding_is_same_where_that_is_exact)
{
    TO_TENSORFLOW("Transpose Transpose Conv Transpose Identity",
                  IMAGE "w = Input : f32[5,4,3,3]; y = Conv(x, w) pads=[1,1,1,1]");
    TO_TENSORFLOW("Transpose Transpose Pad Conv Transpose Identity",
                  IMAGE "w = Input : f32[5,4,3,3]; y = Conv(x, w) pads=[1,1,1,1] strides=[2,2]");
}

TEST(convolutions)
{
    EACH_FORM (form, "6,2,3,2]; y = Conv(x, w) groups=2", "8,1,3,3]; y = Conv(x, w) groups=4 strides=[2,1]",
               "4,1,3,3]; y = Conv(x, w) groups=4 dilations=[2,2] pads=[2,2,2,2]",
               "4,3,3,3]; y = ConvTranspose(x, w) strides=[2,2] pads=[1,1,1,1] output_padding=[1,1]",
               "4,3,2,3]; y = ConvTranspose(x, w) groups=2 strides=[2,3] dilations=[2,1] pads=[0,1,2,0]")
        TO_TENSORFLOW(NULL, IMAGE "w = Input : f32[%s", *form);
    TO_TENSORFLOW(NULL, "x = Input : f32[N,3,L]; w = Input : f32[2,3,1]; y = Conv(x, w) pads=[2,1]");
    TO_ONNX(
        NULL, LAST_IMAGE
        "w = Input : f32[3,3,4,2]; y = Conv(x, w) layout=nhwc filter=hwcm strides=[2,2] padding=same_upper");
}

TEST(pools)
{
    EACH_FORM (op, "MaxPool", "AvgPool")
        EACH_FORM (form, "pads=[1,1,1,1]", "ceil_mode=1", "pads=[0,1,1,0] ceil_mode=1", "dilations=[2,1]")
            TO_TENSORFLOW(NULL, IMAGE "y = %s(x, [1,1,3,3], [1,1,2,2]) %s", *op, *form);
    TO_TENSORFLOW(NULL,
                  IMAGE "y = AvgPool(x, [1,1,3,3], [1,1,2,2]) pads=[1,1,1,1] count_padding=1 ceil_mode=1");
    TO_ONNX(NULL, LAST_IMAGE
            "y = ExtractPatches(x, [1,3,2,1], [1,2,1,1]) layout=nhwc padding=same_upper dilations=[1,2]");
    TO_ONNX(NULL, "x = Input : f32[1,3,4,5,2]; y = ExtractPatches(x, [1,2,3,2,1], [1,1,1,2,1]) layout=nhwc");
}

TEST(a_mean_of_nothing_but_padding)
{
    TO_TENSORFLOW(NULL, IMAGE "y = AvgPool(x, [1,1,2,1], [1,1,1,1]) pads=[1,1,1,1]");
}

TEST(a_maximum_of_nothing_but_padding)
{
    TO_TENSORFLOW(NULL, IMAGE "r = Relu(x); y = MaxPool(r, [1,1,1,2], [1,1,1,1]) pads=[1,1,0,0]");
}

TEST(a_pad_repeats_only_what_it_has_not_cropped)
{
    EACH_FORM (mode, "wrap", "reflect", "symmetric", "edge")
        check("from.gopt", "to.onnx", TEXT(IMAGE "y = Pad(x, [-3,5], _, [1]) mode=%s", *mode), NULL);
}

TEST(a_pad_may_crop_its_own_padding)
{
    TO_TENSORFLOW(NULL, IMAGE "y = Pad(x, [0,3,0,0, 0,-5,0,0], 2.0)");
    TO_TENSORFLOW(NULL, "x = Input : f32[N,3]; y = Pad(x, [9,0, -6,0], 2.0)");
    TO_TENSORFLOW(NULL, "x = Input : f32[0,3]; y = Pad(x, [-1,0, 1,0]) mode=wrap");
    TO_TENSORFLOW(NULL, "x = Input : f32[2]; k = Input : i64[2]; p = Add(k, [5,-4]); y = Pad(x, p, 2.0)");
}

TEST(close_elements_keep_their_digits_when_normalized)
{
    TO_TENSORFLOW(NULL, "x = Input : f32[50,3]; a = Add(x, 30000.0); y = MeanVarianceNorm(a, [1])");
}

TEST(a_nan_is_quantized_to_the_lowest_level)
{
    TO_TENSORFLOW(NULL, IMAGE "n = Sqrt(x); y = Quantize(n, 0.25, i8[]{3}, 1)");
    TO_TENSORFLOW(NULL, IMAGE "n = Sqrt(x); y, scale, zero = DynamicQuantize(n)");
}

TEST(a_gradient_that_is_nan_stays_so)
{
    EACH_FORM (op, "ReluGrad", "Relu6Grad")
        TO_ONNX(NULL, IMAGE "n = Sqrt(x); y = %s(n, x)", *op);
}

TEST(pytorchs_lone_sample_is_the_first_pixel)
{
    TO_TENSORFLOW(NULL, "x = Input : f32[2,4,4,W]; y = Resize(x, _, _, [2,4,1,5]) mode=linear "
                        "coordinates=pytorch_half_pixel");
}

TEST(a_first_axis_of_unknown_size_may_be_resized)
{
    TO_TENSORFLOW(NULL,
                  "x = Input : f32[1,N,3,2]; t = Transpose(x, [1,0,2,3]); y = Resize(t, _, f32[4]{1,1,2,2})");
    const Model *result,
        *model = model_from_file("x = Input : f32[N,2,3,2]; y = Resize(x, _, f32[4]{2,1,2,1})", "a.onnx");
    assert_fails(
        convert_model(&result, model, (gopt_optimize_options){.destination = "b.pb"}, test_arena(), &err),
        GOPT_UNSUPPORTED, "a size is unknown");
}

TEST(fed_sizes_that_change_the_channels_stop_the_run)
{
    const Model *result,
        *model = model_from_file(
            "x = Input : f32[N,2,3,3]; s = Input : i64[4]; y = Resize(x, _, _, s) mode=linear", "a.onnx");
    for (int64_t channels = 2; channels <= 3; channels++) {
        gopt_inputs *inputs = NULL;
        gopt_tensor sizes =
            tensor_to_public(tensor_int_vector(test_arena(), DT_I64, 4, (int64_t[]){2, channels, 5, 4}));
        assert_ok(gopt_inputs_new(&inputs, &err));
        assert_ok(gopt_inputs_add_tensor(inputs, "s", &sizes, &err));
        gopt_optimize_options options = {.inputs = inputs, .destination = "b.pb"};
        assert_fails(convert_model(&result, model, options, test_arena(), &err),
                     channels == 2 ? GOPT_OK : GOPT_MISMATCH,
                     channels == 2 ? "" : "keeps_batch_and_channels");
        gopt_inputs_free(inputs);
    }
}

TEST(resize_coordinates)
{
    EACH_FORM (mode, "nearest", "linear", "cubic") {
        EACH_FORM (places, "half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
            TO_TENSORFLOW(NULL, IMAGE "y = Resize(x, _, _, [2,4,12,5]) mode=%s coordinates=%s", *mode,
                          *places);
        EACH_FORM (places, "", "half_pixel=1", "align_corners=1")
            TO_ONNX(NULL, LAST_IMAGE "y = ResizeImage(x, i32[2]{12,5}) layout=nhwc mode=%s %s", *mode,
                    *places);
    }
}

TEST(a_pixel_shuffle_has_its_channels_reordered_in_the_filter)
{
    TO_TENSORFLOW("Transpose Transpose Gather Conv DepthToSpace Transpose Identity", IMAGE
                  "w = Input : f32[8,4,1,1]; c = Conv(x, w); y = DepthToSpace(c) block=2 depth_first=1");
    TO_TENSORFLOW(NULL, "x = Input : f32[1,8,3,2]; y = DepthToSpace(x) block=2 depth_first=1");
}

TEST(recurrent_gates)
{
    EACH_FORM (steps, "3", "40")
        EACH_FORM (
            form,
            "w = Input : f32[1,9,4]; r = Input : f32[1,9,3]; b = Input : f32[1,18]; y, h = GRU(x, w, r, b)",
            "w = Input : f32[1,9,4]; r = Input : f32[1,9,3]; b = Input : f32[1,18]; y, h = GRU(x, w, r, b) "
            "linear_before_reset=1 direction=reverse",
            "w = Input : f32[2,12,4]; r = Input : f32[2,12,3]; b = Input : f32[2,24]; y, h, c = LSTM(x, w, "
            "r, b) direction=bidirectional")
            TO_TENSORFLOW(NULL, "x = Input : f32[%s,2,4]; %s", *steps, *form);
}

TEST(negative_steps_and_indices)
{
    TO_TENSORFLOW("StridedSlice", IMAGE "y = Slice(x, [-2,-100], [-100,5], [2,-1], [-2,1])");
    TO_TENSORFLOW("Gather", IMAGE "y = Gather(x, [-1,0,-3], 2)");
    TO_ONNX(NULL, IMAGE
            "y = StridedSlice(x, [-1,3,0], [0,0,0], [1,-2,-1]) shrink_axis_mask=1 begin_mask=4 end_mask=4");
    TO_ONNX(NULL, IMAGE "u = Input : f32[2,2,7,6]; y = StridedSliceUpdate(x, [0,3], [2,0], [1,-2], u)");
}

TEST(a_backward_slice_may_start_before_an_axis_of_unknown_size)
{
    TO_ONNX(NULL, "x = Input : f32[N,3]; y = StridedSlice(x, [-50], [-100], [-1])");
    TO_ONNX(NULL, "x = Input : f32[N,3]; y = StridedSlice(x, [-2], [-100], [-1])");
}

TEST(a_stack_is_multiplied_as_one_matrix)
{
    TO_TENSORFLOW("Reshape MatMul Reshape", IMAGE "w = Const(f32[6,3]{random 1}); y = MatMul(x, w)");
}

TEST(a_size_that_an_expansion_hides_is_not_needed_to_write_its_readers)
{
    TO_TENSORFLOW(NULL, "x = Input : f32[N,2]; c = CenterCropPad(x, [1,2]); y = Expand(c, [1,2]); z = "
                        "Expand(c, [3,1,2]); return y, z");
}

/* ONNX has no -1 beside a true 0. */
TEST(an_empty_shape_is_spelled_out)
{
    const Model *result,
        *model = model_from_file("x = Input : f32[0,3,4]; y = Reshape(x, [0,-1])", "from.pb");
    assert_ok(convert_model(&result, model,
                            (gopt_optimize_options){.passes = "none", .destination = "to.onnx"}, test_arena(),
                            &err));
    assert_contains(model_print(result, test_arena(), PRINT_BARE), "[0,12]");
}

TEST(a_range_gets_scalars)
{
    TO_TENSORFLOW("Reshape Range", "n = Input : i64[1]; y = Range(-3, n, 1)");
}

TEST(boxes)
{
    TO_TENSORFLOW(NULL, "b = Input : f32[2,9,4]; s = Input : f32[2,3,9]; y = NonMaxSuppression(b, s, [4], "
                        "f32[1]{0.1}, f32[1]{0})");
    TO_ONNX(NULL,
            "b = Input : f32[9,4]; s = Input : f32[9]; y, n = BestBoxes(b, s, i32[]{7}, 0.1, 0.0) padded=1");
}

TEST(unseeded_noise_is_still_compared)
{
    TO_TENSORFLOW(NULL, IMAGE "\"/block/noise\" = RandomNormal(x) like=1; y = Add(x, \"/block/noise\")");
    EACH_FORM (form, "RandomNormal(x) like=1 mean=2.0", "Dropout(x, 0.25, true)")
        TO_TENSORFLOW(NULL, IMAGE "y = %s", *form);
    EACH_FORM (form, "0.25, true", "0.25, t", "0.25, u", "_, true")
        TO_TENSORFLOW(NULL, IMAGE "t = Input : bool[]; u = Not(t); d, m = Dropout(x, %s); y = Where(m, d, x)",
                      *form);
}

TEST(dataflow_becomes_bodies)
{
    TO_ONNX("If{Relu}{Neg} Abs", IMAGE
            "p = Input : bool[]; f, t = Switch(x, p); a = Relu(t); b = Neg(f); m = Merge(b, a); y = Abs(m)");
}

TEST(a_decision_among_constants_stays_in_its_branch)
{
    static const char *const text = "p = Input : bool[]; x = Input : f32[2]; k = Input : i32[]; f, t = "
                                    "Switch(x, p); pivot = Identity(%s); "
                                    "c = Const(f32[2]{1, 2}) after [pivot]; a, b = SwitchN(c, k); n = "
                                    "Neg(b); inner = Merge(a, n); y = Merge(inner, %s)";
    EACH_FORM (to, "to.pb", "to.onnx") {
        check("from.gopt", *to, TEXT(text, "f", "t"), NULL);
        check("from.gopt", *to, TEXT(text, "t", "f"), NULL);
    }
}

TEST(pins_do_not_outlast_a_conversion)
{
    const Model *result, *model = parse_model("x = Input : f32[2]; n = Neg(x) pinned; y = Neg(n)");
    assert_ok(
        convert_model(&result, model, (gopt_optimize_options){.destination = "to.onnx"}, test_arena(), &err));
    assert_string_equal(outline(result->main), "Identity");
}

TEST(a_softcap_comes_before_the_mask)
{
    check("from.onnx", "to.pb",
          "graphopt 1 opset 23\n" IMAGE "y = Attention(x, x, x) is_causal=1 softcap=2.0", NULL);
}

TEST(a_sequence_is_read_from_its_source)
{
    TO_TENSORFLOW("StridedSlice", IMAGE "s = SplitToSequence(x, 2, 3); y = SequenceAt(s, -1)");
}

TEST(a_loop_that_carries_a_sequence_is_unrolled)
{
    TO_TENSORFLOW(NULL,
                  "x = Input : f32[3]; s = SequenceOf(x); "
                  "t = Loop(2, _, s, x) captures 1 { i = Input; c = Input; l = Input; v = Input; n = Neg(v); "
                  "first = Equal(i, 0); k = If(first, l, n) captures 2 { l = Input; n = Input; a = "
                  "ConcatSequence(l, 0); return a } "
                  "{ l = Input; n = Input; b = Abs(n); return b }; m = SequenceInsert(l, k); return c, m }; "
                  "y = ConcatSequence(t, 0)");
}

TEST(one_empty_list_may_start_several)
{
    const Model *result,
        *model = parse_model(
            "a = Input : f32[3]; b = Input : f32[2,4]; l = ListReserve(i32[]{-1}, i32[]{1}); p = "
            "ListSet(l, i32[]{0}, a); q = ListSet(l, i32[]{0}, b); y = ListStack(p, i32[1]{3}) to=f32; "
            "z = ListStack(q, i32[2]{2,4}) to=f32; return y, z");
    assert_ok(
        convert_model(&result, model, (gopt_optimize_options){.destination = "to.onnx"}, test_arena(), &err));
}

TEST(a_tensor_list_becomes_a_tensor)
{
    const Model *result,
        *model = parse_model(
            "x = Input : f32[3,N,2]; rows = ListOfRows(x, [-1,2]); l = ListReserve([-1,2], 3); "
            "n, r, m = While(0, rows, l) { i = Input; r = Input; l = Input; more = Less(i, 3); return more } "
            "{ i = Input; r = Input; l = Input; a = ListGet(r, [-1,2], i) to=f32; b = Tanh(a); k = Sub(2, "
            "i); "
            "m = ListSet(l, k, b); j = Add(i, 1); return j, r, m }; y = ListStack(m, [-1,2]) to=f32");
    assert_ok(
        convert_model(&result, model, (gopt_optimize_options){.destination = "to.onnx"}, test_arena(), &err));
}

RUN_TESTS(
    cmocka_unit_test(a_loop_that_carries_a_sequence_is_unrolled),
    cmocka_unit_test(one_empty_list_may_start_several), cmocka_unit_test(a_tensor_list_becomes_a_tensor),
    cmocka_unit_test(padding_is_same_where_that_is_exact), cmocka_unit_test(convolutions),
    cmocka_unit_test(pools), cmocka_unit_test(a_mean_of_nothing_but_padding),
    cmocka_unit_test(a_maximum_of_nothing_but_padding),
    cmocka_unit_test(a_pad_repeats_only_what_it_has_not_cropped),
    cmocka_unit_test(a_pad_may_crop_its_own_padding),
    cmocka_unit_test(close_elements_keep_their_digits_when_normalized),
    cmocka_unit_test(a_nan_is_quantized_to_the_lowest_level),
    cmocka_unit_test(a_gradient_that_is_nan_stays_so),
    cmocka_unit_test(pytorchs_lone_sample_is_the_first_pixel),
    cmocka_unit_test(a_first_axis_of_unknown_size_may_be_resized),
    cmocka_unit_test(fed_sizes_that_change_the_channels_stop_the_run), cmocka_unit_test(resize_coordinates),
    cmocka_unit_test(a_pixel_shuffle_has_its_channels_reordered_in_the_filter),
    cmocka_unit_test(recurrent_gates), cmocka_unit_test(negative_steps_and_indices), cmocka_unit_test(boxes),
    cmocka_unit_test(a_size_that_an_expansion_hides_is_not_needed_to_write_its_readers),
    cmocka_unit_test(an_empty_shape_is_spelled_out), cmocka_unit_test(a_range_gets_scalars),
    cmocka_unit_test(a_backward_slice_may_start_before_an_axis_of_unknown_size),
    cmocka_unit_test(a_stack_is_multiplied_as_one_matrix), cmocka_unit_test(unseeded_noise_is_still_compared),
    cmocka_unit_test(dataflow_becomes_bodies),
    cmocka_unit_test(a_decision_among_constants_stays_in_its_branch),
    cmocka_unit_test(pins_do_not_outlast_a_conversion), cmocka_unit_test(a_softcap_comes_before_the_mask),
    cmocka_unit_test(a_sequence_is_read_from_its_source))
