#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/graph.pb-c.h"
#include "support/scratch_files.h"

#include <math.h>

#define GRAPH (&tf__graph_def__descriptor)
#define TENSOR (&tf__tensor_proto__descriptor)
#define VALUE (&tf__attr_value__descriptor)

typedef const ProtobufCMessageDescriptor *Schema;

static void *unpack(Schema schema, Bytes wire)
{
    ProtobufCMessage *message;
    assert_ok(message_unpack(&message, schema, wire, test_arena(), &err));
    return message;
}

static void *parse(Schema schema, const char *text)
{
    ProtobufCMessage *message;
    assert_ok(message_parse(&message, schema, bytes_of_text(text), test_arena(), &err));
    return message;
}

static void assert_bad_wire(Schema schema, Bytes wire, const char *part)
{
    ProtobufCMessage *message;
    assert_fails(message_unpack(&message, schema, wire, test_arena(), &err), GOPT_INVALID, part);
}

static void assert_bad_text(Schema schema, const char *text, const char *part)
{
    ProtobufCMessage *message;
    assert_fails(message_parse(&message, schema, bytes_of_text(text), test_arena(), &err), GOPT_INVALID,
                 part);
}

static void assert_parses(Schema schema, const char *text, Bytes wire)
{
    assert_bytes_equal(message_pack(parse(schema, text), test_arena()), wire);
}

TEST(large_bytes_stay_in_the_wire)
{
    Bytes wire = BYTES("\x42\x36\x22\x11seventeen letters\x42\x0f just 15 bytes.\x42\x10sixteen letters!");
    const Tf__AttrValue *value = unpack(VALUE, wire);
    assert_ptr_equal(value->tensor->tensor_content.data, wire.data + 4);
    assert_int_equal(value->tensor->tensor_content.len, 17);
    assert_ptr_equal(value->tensor->string_val[1].data, wire.data + 40);
    assert_bytes_equal(message_pack(&value->base, test_arena()), wire);
}

TEST(numbers_may_be_packed_or_not)
{
    const Tf__TensorProto *tensor = unpack(TENSOR, BYTES("\x38\x01\x3a\x03\x02\xac\x02"));
    assert_int_equal(tensor->n_int_val, 3);
    assert_memory_equal(tensor->int_val, ((int32_t[]){1, 2, 300}), 12);
}

TEST(unknown_fields_survive_in_binary_and_stop_text)
{
    Bytes wire = BYTES("\x0a\x06\x0a\x01x\xf8\x06\x2a");
    const char *path = scratch_path("unknown.pb");
    assert_ok(message_save(unpack(GRAPH, wire), false, path, "", test_arena(), &err));
    assert_fails(message_save(unpack(GRAPH, wire), true, path, "", test_arena(), &err), GOPT_UNSUPPORTED,
                 "field 111 of a NodeDef");
    assert_bytes_equal(file_content(path), wire);
}

TEST(a_bad_wire_is_refused_with_its_offset)
{
    assert_bad_wire(GRAPH, BYTES("\x18\x01\x0a\x09\x0a\x01x"),
                    "truncated: the field at byte 2 has 3 of its 9 bytes");
    assert_bad_wire(GRAPH, BYTES("\x18\x01\x0a"), "truncated: it ends within a field, at byte 3");
    assert_bad_wire(GRAPH, BYTES("\x0a\x03\x0a\x09x"), "damaged at byte 2: 'NodeDef'");
    assert_bad_wire(GRAPH, BYTES("\x0a\x04\x0a\x02x\0"), "damaged at byte 2: 'name' has a NUL");
    assert_bad_wire(GRAPH, BYTES("\x22\0\x22\0"), "damaged at byte 2: 'versions' occurs twice");
    assert_bad_wire(GRAPH, BYTES("\x08\x01"), "'node' has the wrong type");
    assert_bad_wire(GRAPH, BYTES("\x18\x01\0\0"), "damaged at byte 2");
    assert_bad_wire(TENSOR, BYTES("\x2a\x03xyz"), "'float_val' ends within a number");
    assert_bad_wire(TENSOR, BYTES("\x3a\x01\x80"), "'int_val' ends within a number");
}

TEST(nesting_is_bounded)
{
    enum { LEVELS = 5000, STEP = 3 };
    uint8_t *wire = NEW_ARRAY(test_arena(), uint8_t, LEVELS * STEP);
    Text text = {.arena = test_arena()};
    for (int level = 0; level < LEVELS; level++) {
        int rest = (LEVELS - 1 - level) * STEP;
        memcpy(wire + level * STEP, (uint8_t[]){0x12, 0x80 | (rest & 0x7f), rest >> 7}, STEP);
        text_printf(&text, "args {");
    }
    assert_bad_wire(&tf__full_type_def__descriptor, (Bytes){wire, LEVELS * STEP}, "nest more than 256");
    assert_bad_text(&tf__full_type_def__descriptor, text.chars, "nest more than 256");
}

TEST(every_spelling_gives_the_same_message)
{
    static const char *const spellings[] = {
        "node { name: \"ab\" input: \"c\" input: \"d\" } node {}",
        BYTE_ORDER_MARK "# a comment {\r\nnode {\r\n name: \"ab\" # \"\r\n input: ['c', 'd']\r\n}\r\nnode {}",
        "node: <name:'a' # between\n \"b\"; input: [], input: 'c', input: '\\x64'>,node<>",
        "# old line ends\rnode [{name: '\\141\\u0062' input: 'c' input: 'd'}, {}]",
    };
    for (int i = 0; i < COUNT_OF(spellings); i++)
        assert_parses(GRAPH, spellings[i], BYTES("\x0a\x0a\x0a\2ab\x1a\1c\x1a\1d\x0a\0"));
}

TEST(parses_escapes)
{
    assert_parses(VALUE, "s: '\\a\\b\\f\\n\\r\\t\\v\\\\\\?\\'\\\"#'", BYTES("\x12\x0c\a\b\f\n\r\t\v\\?'\"#"));
    assert_parses(VALUE, "s: '\\0\\08\\3771\\xfg'", BYTES("\x12\x07\0\0008\3771\x0fg"));
    assert_parses(VALUE, "s: '\\u00e9\\ud83d\\ude00\\U0001F600'",
                  BYTES("\x12\x0a\xc3\xa9\xf0\x9f\x98\x80\xf0\x9f\x98\x80"));
}

TEST(parses_numbers)
{
    const Tf__TensorProto *tensor =
        parse(TENSOR, "dtype: DT_HALF int_val: [0x10, 010, - 5, -2147483648] "
                      "uint64_val: 18446744073709551615 bool_val: [t, False, 1] "
                      "float_val: [1.5f, -2e-1, .5, 3, -inf, Infinity, 3.4028235e38, nan]");
    assert_int_equal(tensor->dtype, 19);
    assert_memory_equal(tensor->int_val, ((int32_t[]){16, 8, -5, INT32_MIN}), 16);
    assert_true(tensor->uint64_val[0] == UINT64_MAX);
    assert_memory_equal(tensor->bool_val, ((protobuf_c_boolean[]){1, 0, 1}), 3 * sizeof(protobuf_c_boolean));
    assert_memory_equal(tensor->float_val,
                        ((float[]){1.5F, -0.2F, 0.5F, 3, -INFINITY, INFINITY, 0x1.fffffep127F}), 28);
    assert_true(isnan(tensor->float_val[7]));
}

TEST(bad_text_is_refused_with_its_line)
{
    assert_bad_text(GRAPH, "node {\r\n\r\n nmae: 'x' }", "line 3: 'NodeDef' has no field 'nmae'");
    assert_bad_text(GRAPH, "node {\n name: 'x'\n", "line 2: truncated");
    assert_bad_text(GRAPH, "node { name: 'x\\", "truncated");
    assert_bad_text(GRAPH, "node { na", "truncated");
    assert_bad_text(GRAPH, "node { name: 'x\n }", "line 1: the string of 'name' has no closing quote");
    assert_bad_text(GRAPH, "node { name: x }", "'name' needs a quoted string, not 'x'");
    assert_bad_text(GRAPH, "node { name: 'x' name: 'y' }", "'name' is given twice");
    assert_bad_text(GRAPH, "node { name: 'x\\0' }", "NUL");
    assert_bad_text(GRAPH, "node { > }", "needs a field's name, not '>'");
    assert_bad_text(GRAPH, "node {} }", "not '}'");
    assert_bad_text(GRAPH, "version 3", "'version' needs a ':'");
    assert_bad_text(GRAPH, "version: 2147483648", "'2147483648' is not a valid value for 'version'");
    assert_bad_text(GRAPH, "version: 1.5", "not a valid value");
    assert_bad_text(VALUE, "i: 1 f: 2", "'f' cannot be given beside 'i'");
    assert_bad_text(VALUE, "type: DT_FLAOT", "'DT_FLAOT' is not a valid value");
    assert_bad_text(VALUE, "f: 1,5 ", "'AttrValue' has no field '5'");
    assert_bad_text(VALUE, "s: '\\q'", "invalid escape");
    assert_bad_text(VALUE, "s: '\\400'", "invalid escape");
    assert_bad_text(TENSOR, "uint32_val: -1", "not a valid value");
}

TEST(prints_as_tensorflow_does)
{
    const char *text = "tensor {\n"
                       "  dtype: DT_FLOAT\n"
                       "  tensor_shape {\n"
                       "  }\n"
                       "  tensor_content: \"\\000\\n\\\"\\\\\\377a\"\n"
                       "  float_val: 0.1\n"
                       "  float_val: 1.0000001\n"
                       "  float_val: -inf\n"
                       "  double_val: 0.30000000000000004\n"
                       "  int_val: -1\n"
                       "  bool_val: true\n"
                       "  uint32_val: 4294967295\n"
                       "}\n";
    assert_ok(message_save(parse(VALUE, text), true, scratch_path("value.pbtxt"), "", test_arena(), &err));
    assert_string_equal(file_text(scratch_path("value.pbtxt")), text);
}

RUN_TESTS(cmocka_unit_test(large_bytes_stay_in_the_wire), cmocka_unit_test(numbers_may_be_packed_or_not),
          cmocka_unit_test(unknown_fields_survive_in_binary_and_stop_text),
          cmocka_unit_test(a_bad_wire_is_refused_with_its_offset), cmocka_unit_test(nesting_is_bounded),
          cmocka_unit_test(every_spelling_gives_the_same_message), cmocka_unit_test(parses_escapes),
          cmocka_unit_test(parses_numbers), cmocka_unit_test(bad_text_is_refused_with_its_line),
          cmocka_unit_test(prints_as_tensorflow_does))
