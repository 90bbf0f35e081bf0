#include "support/graphdefs.h"

#define IMAGE FED("x", DIM(-1) DIM(6) DIM(5) DIM(2))

static void assert_writes(Model *model, const char *lines)
{
    assert_contains(graphdef_text(exported(model)), lines);
}

static void assert_unspellable(const char *text)
{
    Tf__GraphDef *def;
    assert_fails(graphdef_export(&def, parse_model(text), test_arena(), &err), GOPT_UNSUPPORTED, "node 'y'");
}

/* Puts a transpose to channels-first in front of the node's first operand. */
static void feed_channels_first(Node *node)
{
    Node *transpose = node_new(node->graph, OP_TRANSPOSE, "t", 1);
    node_add_operand(transpose, node_operand(node, 0));
    node_add_operand(transpose, literal_ints(node->graph, 4, (int64_t[]){0, 3, 1, 2}));
    node_set_operand(node, 0, node_result(transpose, 0));
}

TEST(lists_follow_the_layout)
{
    Model *model =
        graphdef_model(IMAGE CONSTANT("w", FLOAT, "tensor_shape {" DIM(1) DIM(1) DIM(2) DIM(3) "}")
                           NODE("y", "Conv2D",
                                IN("x") IN("w") T_FLOAT INTS("strides", "1,2,3,1") WORD("padding", "EXPLICIT")
                                    INTS("explicit_paddings", "0,0,1,2,3,4,0,0")
                                        ATTR("use_cudnn_on_gpu", "b: false") "device: '/GPU:0'"));
    Node *conv = node_called(model->main, "y");
    feed_channels_first(conv);
    attr_set_string(conv, "layout", "nchw");
    assert_writes(model,
                  "t/input_1 = Const() dtype=i32 value=i32[4]{0,3,1,2}\n"
                  "t = Transpose(x, t/input_1) T=f32 Tperm=i32\n"
                  "y = Conv2D(t, w) on /GPU:0 T=f32 data_format=NCHW explicit_paddings={0,0,0,0,1,2,3,4} "
                  "padding=EXPLICIT strides={1,1,2,3} use_cudnn_on_gpu=0\n");
}

TEST(stated_shapes_follow_an_unedited_node)
{
    Model *model = graphdef_model(IMAGE NODE(
        "y", "Relu",
        IN("x") T_FLOAT ATTR("_output_shapes", "list { shape {" DIM(-1) DIM(6) DIM(-1) DIM(2) "} }")));
    feed_channels_first(node_called(model->main, "y"));
    assert_writes(model, "y = Relu(t) T=f32 _output_shapes={[?,2,6,?]}\n");
}

TEST(a_fed_window_needs_the_second_form)
{
    Model *model = graphdef_model(IMAGE NODE("k", "Placeholder", TYPE("dtype", INT32))
                                      NODE("y", "MaxPool",
                                           IN("x") T_FLOAT INTS("ksize", "1,2,2,1") INTS("strides", "1,1,1,1")
                                               WORD("padding", "SAME") ATTR("_note", "i: 7")));
    node_set_operand(node_called(model->main, "y"), 1, model_find(model, "k"));
    assert_writes(model, "y/input_2 = Const() dtype=i32 value=i32[4]{1}\n"
                         "y = MaxPoolV2(x, k, y/input_2) T=f32 _note=7 data_format=NHWC padding=SAME\n");
}

TEST(a_literal_takes_the_type_of_its_fellows)
{
    assert_writes(
        parse_model("x = Input : f32[4]; b = Input : i32[1]; y = Crop(x, b, [2])"),
        "y/input_2 = Const() dtype=i32 value=i32[1]{2}\ny = Slice(x, b, y/input_2) Index=i32 T=f32\n");
    assert_writes(parse_model("x = Input : f32[*]; y = Reshape(x, [5000000000])"), "T=f32 Tshape=i64\n");
}

TEST(constants_get_the_shapes_that_tensorflow_wants)
{
    assert_writes(parse_model("x = Input : f32[2,2]; y = Pad(x, [1,2,3,4])"), "value=i32[2,2]{1,3,2,4}");
    assert_writes(parse_model("x = Input : f32[2,2]; y = Reverse(x, 1)"), "value=i32[1]{1}");
    assert_writes(parse_model("x = Input : f32[2,2]; y, z = Split(x, [1])"), "value=i32[]{1}");
}

TEST(the_operands_pick_among_the_names)
{
    assert_writes(parse_model("x = Input : i32[2]; y = Div(x, x)"), "y = Div(x, x) T=i32\n");
    assert_writes(parse_model("x = Input : f32[2]; y = Div(x, x)"), "y = RealDiv(x, x) T=f32\n");
    assert_writes(parse_model("x = Input : f32[3,2,2]; y = MatMul(x, x) transpose_b=1"),
                  "y = BatchMatMulV2(x, x) T=f32 adj_x=0 adj_y=1\n");
    assert_writes(parse_model("x = Input : f32[2]; n = Input : i64[]; y, z = Identity(x, n); w = Neg(z)"),
                  "y = IdentityN(x, n) T={f32,i64}\nw = Neg(y:1) T=i64\n");
}

TEST(a_permutation_becomes_two_formats)
{
    assert_writes(parse_model("x = Input : i32[]; y = DimMap(x) perm=[0,2,3,1]"),
                  "dst_format=NHWC src_format=NCHW");
    assert_writes(parse_model("x = Input : i32[5]; y = VecPermute(x) perm=[4,0,2,1,3]"),
                  "dst_format=CNHDW src_format=NDHWC");
}

TEST(what_tensorflow_cannot_say_is_refused)
{
    assert_unspellable("x = Input : f32[2]; y = Mish(x)");
    assert_unspellable("x = Input : f32[2]; y = Elu(x) alpha=2");
    assert_unspellable("x = Input : f32[2]; y = Max(x, x, x)");
    assert_unspellable("x = Input : f32[2,2]; y = Softmax(x, 0)");
    assert_unspellable("x = Input : f32[2]; y = Unsqueeze(x, [0,1])");
    assert_unspellable("x = Input : f32[3]; y, z = Split(x, 0)");
    assert_unspellable("x = Input : f32[3]; y = Pad(x, [-1,0])");
    assert_unspellable("x = Input : f32[3]; y = Concat(x, 0)");
    assert_unspellable("x = Input : f32[3]; y = Einsum(x, x) equation=\"i,i\"");
    assert_unspellable("x = Input : f32[3]; y = Einsum(x, x, x) equation=\"i,i,i->i\"");
    assert_unspellable("x = Input : f32[1,2,3,3]; y = LRN(x) size=3");
    assert_unspellable("x = Input : f32[1,2,3,3]; y = AvgPool(x, [1,1,2,2], [1,1,1,1]) pads=[1,1,1,1]");
    assert_unspellable("x = Input : f32[1,1,1,1]; b = Input : f32[1]; y = Conv(x, x, b) filter=hwio");
}

TEST(a_constant_in_a_loop_waits_for_its_frame)
{
    Model *model =
        parse_model("x = Input : f32[]; e = Enter(x) frame=f; m = Merge(e, n); c = Less(m, 9.0);"
                    "l = LoopCond(c); done, more = Switch(m, l) @s; a = Add(more, 1.0); n = NextIteration(a);"
                    "z = Exit(done); y = Mul(z, 2.0)");
    assert_writes(model, "c/input_1 = Const(^m)");
    assert_writes(model, "s/frame = Identity(s:1) T=f32\na/input_1 = Const(^s/frame)");
    assert_writes(model, "y/input_1 = Const() ");
}

TEST(colocations_follow_their_targets)
{
    Model *model = graphdef_model(
        IMAGE NODE("a", "Neg", IN("x") T_FLOAT) NODE("b", "Neg", IN("x") T_FLOAT)
            NODE("y", "Neg", IN("a") T_FLOAT ATTR("_class", "list { s: ['loc:@a', 'loc:@b'] }")));
    graph_clear_outputs(model->main);
    node_called(model->main, "a")->name = "renamed";
    node_remove(node_called(model->main, "b"));
    assert_writes(model, "y = Neg(renamed) T=f32 _class={loc:@renamed}\n");
}

TEST(a_renamed_variable_stays_the_same_variable)
{
    Model *model = graphdef_model(NODE("v", "VariableV2", TYPE("dtype", FLOAT) ATTR("shape", "shape {}")));
    graph_clear_outputs(model->main);
    node_called(model->main, "v")->name = "w";
    node_mark_edited(node_called(model->main, "w"));
    assert_writes(model, "w = VariableV2() dtype=f32 shape=[] shared_name=v\n");
}

TEST(an_edited_input_states_its_new_shape)
{
    Model *model = graphdef_model(IMAGE);
    Type permuted = TYPE_OF(DT_F32, DIM_UNKNOWN, 2, 6, 5);
    model_find(model, "x")->declared = &permuted;
    node_mark_edited(node_called(model->main, "x"));
    assert_writes(model, "x = Placeholder() dtype=f32 shape=[?,2,6,5]\n");
}

RUN_TESTS(cmocka_unit_test(lists_follow_the_layout), cmocka_unit_test(stated_shapes_follow_an_unedited_node),
          cmocka_unit_test(a_fed_window_needs_the_second_form),
          cmocka_unit_test(a_literal_takes_the_type_of_its_fellows),
          cmocka_unit_test(constants_get_the_shapes_that_tensorflow_wants),
          cmocka_unit_test(the_operands_pick_among_the_names),
          cmocka_unit_test(a_permutation_becomes_two_formats),
          cmocka_unit_test(what_tensorflow_cannot_say_is_refused),
          cmocka_unit_test(a_constant_in_a_loop_waits_for_its_frame),
          cmocka_unit_test(colocations_follow_their_targets),
          cmocka_unit_test(a_renamed_variable_stays_the_same_variable),
          cmocka_unit_test(an_edited_input_states_its_new_shape))
