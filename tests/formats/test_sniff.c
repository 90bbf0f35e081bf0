#include "formats/formats.h"
#include "formats/sniff.h"
#include "support/scratch_files.h"

#define NODE "\x0a\x09\x0a\1x\x12\4NoOp"
#define META_GRAPH "\x0a\x07\x22\5serve\x12\x0b" NODE

static void assert_sniffs(Bytes file, FileKind kind, bool is_text)
{
    FileType type;
    assert_ok(file_sniff(&type, file, "misleading.h5", &err));
    assert_int_equal(type.kind, kind);
    assert_int_equal(type.is_text, is_text);
}

static void assert_explains(const char *name, Bytes file, const char *part)
{
    Model *model;
    const char *path = scratch_file(name, file);
    assert_fails(model_read(&model, path, &err), GOPT_INVALID, part);
    assert_fails(model_read(&model, path, &err), GOPT_INVALID, name);
    assert_null(model);
}

TEST(the_content_tells_the_format)
{
    assert_sniffs(BYTES("\x08\x08\x12\7pytorch\x3a\2\x0a\0"), FILE_ONNX, false);
    assert_sniffs(BYTES("\x08\x01\x12\5caffe\x3a\2\x0a\0"), FILE_ONNX, false);
    assert_sniffs(BYTES("\x12\5caffe\x3a\2\x0a\0"), FILE_ONNX, false);
    assert_sniffs(BYTES(NODE), FILE_GRAPH_DEF, false);
    assert_sniffs(BYTES("\x22\2\x08\x1b" NODE), FILE_GRAPH_DEF, false);
    assert_sniffs(BYTES(META_GRAPH), FILE_META_GRAPH, false);
    assert_sniffs(BYTES("\x0a\4\x0a\2v1\x12\x0b" NODE), FILE_META_GRAPH, false);
    assert_sniffs(BYTES("\x12\x0b" NODE), FILE_META_GRAPH, false);
    assert_sniffs(BYTES("\x08\x01\x12\x16" META_GRAPH), FILE_SAVED_MODEL, false);
    assert_sniffs(BYTES("\x12\x16" META_GRAPH), FILE_SAVED_MODEL, false);
    assert_sniffs(BYTES(BYTE_ORDER_MARK "# by hand\r\n\r\nnode{"), FILE_GRAPH_DEF, true);
    assert_sniffs(BYTES("meta_info_def {"), FILE_META_GRAPH, true);
    assert_sniffs(BYTES("saved_model_schema_version: 1"), FILE_SAVED_MODEL, true);
    assert_sniffs(BYTES("graphopt 1\n"), FILE_TEXT_FORM, true);
}

TEST(foreign_files_are_named)
{
    assert_explains("a.pb", BYTES(""), "empty");
    assert_explains("a.pb", BYTES("\x1c\0\0\0TFL3\x14\0"), "TensorFlow Lite");
    assert_explains("a.pb", BYTES("\x89HDF\r\n\x1a\n\0"), "model.export(");
    assert_explains("a.pb", BYTES("PK\3\4 config.json model.weights.h5"), "Keras");
    assert_explains("a.onnx", BYTES("PK\3\4 archive/data.pkl"), "torch.onnx.export");
    assert_explains("a.onnx", BYTES("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9"), "PyTorch checkpoint");
    assert_explains("a.onnx", BYTES("\x08\x01\0\0\0\0\0\0{\"w\":"), "safetensors");
    assert_explains("a.onnx", BYTES("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
    assert_explains("a.onnx", BYTES("\n<!DOCTYPE html>"), "web page");
    assert_explains("a.onnx", BYTES("\x1f\x8b\x08\0"), "gzip");
    assert_explains("a.pbtxt", BYTES("\xff\xfen\0o\0"), "UTF-16");
    assert_explains("a.pbtxt", BYTES("item {\n id: 1 }"), "label map");
    assert_explains("input_0.pb", BYTES("\x08\x03\x10\x01\x4a\0"), "ONNX tensor");
    assert_explains("a.index", file_content(SOURCE_DIR "/tests/data/containers/saver/model.index"),
                    "checkpoint");
    assert_explains("a.data-00000-of-00001", BYTES("\x08\x03\x80\x3f\0\0"), "checkpoint");
    assert_explains("fingerprint.pb", BYTES("\x08\x7f\x10\x01"), "give the folder");
    assert_explains("a.onnx", BYTES("hello"), "not an ONNX or TensorFlow model");
}

TEST(a_model_cut_anywhere_in_a_field_is_called_truncated)
{
    const Bytes files[] = {BYTES(NODE), BYTES("\x08\x01\x12\x16" META_GRAPH),
                           BYTES("\x08\x08\x3a\4\x12\2ab")};
    for (int i = 0; i < COUNT_OF(files); i++)
        for (size_t size = 3; size < files[i].size; size++)
            assert_explains("cut", (Bytes){files[i].data, size}, "truncated");
}

TEST(a_folder_must_hold_a_saved_model)
{
    Model *model;
    scratch_file("folder/model.onnx", BYTES(""));
    assert_fails(model_read(&model, scratch_path("folder"), &err), GOPT_INVALID, "without a saved_model.pb");
}

TEST(the_extension_picks_the_output)
{
    Model *model;
    assert_ok(model_read(&model, scratch_file("graph", BYTES(NODE)), &err));
    keep_model(model);
    assert_ok(model_can_write(model, scratch_path("out.PBTXT"), &err));
    assert_false(path_exists(scratch_path("out.PBTXT")));
    assert_fails(model_can_write(model, scratch_path("out.h5"), &err), GOPT_USAGE, "unknown extension");
    assert_fails(model_can_write(model, scratch_path("out.onnx"), &err), GOPT_UNSUPPORTED,
                 "converted to ONNX");
    assert_fails(model_can_write(model, scratch_path("no/out.pb"), &err), GOPT_INVALID, "cannot write");
    assert_fails(model_can_write(model, scratch_path("no/out"), &err), GOPT_INVALID, "cannot write");
}

TEST(the_text_form_is_a_format)
{
    Model *model;
    const char *text = "x = Input : f32[2]; y = Relu(x); return y";
    assert_ok(model_write(parse_model(text), scratch_path("relu.gopt"), &err));
    assert_ok(model_read(&model, scratch_path("relu.gopt"), &err));
    assert_prints(keep_model(model), text);
}

RUN_TESTS(cmocka_unit_test(the_content_tells_the_format), cmocka_unit_test(foreign_files_are_named),
          cmocka_unit_test(a_model_cut_anywhere_in_a_field_is_called_truncated),
          cmocka_unit_test(a_folder_must_hold_a_saved_model),
          cmocka_unit_test(the_extension_picks_the_output), cmocka_unit_test(the_text_form_is_a_format))
