#include "support/onnx_text.h"
#include "support/scratch_files.h"

#include "graphopt/model.h"

#include <stdlib.h>

#define CONTAINERS SOURCE_DIR "/tests/data/containers/"

/* The caller's bytes are gone before the model is used. */
static Model *from_bytes_of(const char *path)
{
    Bytes file = file_content(path);
    void *copy = memcpy(malloc(file.size), file.data, file.size);
    Model *model;
    assert_ok(gopt_model_load_memory(&model, copy, file.size, &err));
    free(memset(copy, 0xff, file.size));
    return keep_model(model);
}

static void assert_saves_as(const Model *model, const char *extension, const char *path)
{
    gopt_buffer *buffer;
    assert_ok(gopt_model_save_memory(&buffer, model, extension, &err));
    assert_bytes_equal((Bytes){buffer->data, buffer->size}, file_content(path));
    gopt_buffer_free(buffer);
}

TEST(memory_holds_what_a_file_would)
{
    static const char *const extensions[] = {".onnx", ".pb", ".pbtxt", ".meta", ".gopt"};
    Model *model = parse_model("x = Input() : f32[2,3]; y = Relu(x)");
    for (int i = 0; i < COUNT_OF(extensions); i++) {
        const char *path = scratch_path(arena_printf(test_arena(), "m%s", extensions[i]));
        assert_ok(gopt_model_save(model, path, &err));
        assert_saves_as(model, extensions[i], path);
        assert_saves_as(onnx_load(path), NULL, path);
        assert_saves_as(from_bytes_of(path), NULL, path);
    }
}

TEST(weights_are_copied)
{
    const char *path = SOURCE_DIR "/examples/residual.onnx";
    assert_ok(gopt_model_save(onnx_load(path), scratch_path("residual.onnx"), &err));
    assert_saves_as(from_bytes_of(path), NULL, scratch_path("residual.onnx"));
}

TEST(external_data_goes_into_memory_but_is_not_read_from_there)
{
    scratch_file("w.bin", BYTES("\0\0\x80\x3f"));
    const char *path = onnx_file("outer.onnx", MODEL(8, 13,
                                                     "initializers { name: 'w' element: 1 dims: 1 location: 1"
                                                     "  external { key: 'location' value: 'w.bin' } }"
                                                     "outputs { name: 'w' }"));
    Model *model;
    gopt_buffer *buffer;
    Bytes file = file_content(path);
    assert_fails(gopt_model_load_memory(&model, file.data, file.size, &err), GOPT_USAGE, "from its path");
    assert_ok(gopt_model_save_memory(&buffer, onnx_load(path), NULL, &err));
    assert_ok(gopt_model_load_memory(&model, buffer->data, buffer->size, &err));
    gopt_buffer_free(buffer);
    assert_true(tensor_float(model_find(keep_model(model), "w")->fact.constant, 0) == 1);
}

TEST(what_does_not_fit_is_refused)
{
    Model *model;
    gopt_buffer *buffer;
    Bytes graph = file_content(CONTAINERS "saved_model/saved_model.pb");
    assert_fails(gopt_model_load_memory(&model, graph.data, graph.size, &err), GOPT_USAGE, "is a folder");
    assert_fails(gopt_model_load_memory(&model, NULL, 0, &err), GOPT_INVALID, "<memory>: the file is empty");
    model = onnx_load(CONTAINERS "saved_model");
    assert_fails(gopt_model_save_memory(&buffer, model, NULL, &err), GOPT_UNSUPPORTED, "several files");
    assert_fails(gopt_model_save_memory(&buffer, model, "pb", &err), GOPT_USAGE, "unknown extension 'pb'");
    assert_null(buffer);
}

RUN_TESTS(cmocka_unit_test(memory_holds_what_a_file_would), cmocka_unit_test(weights_are_copied),
          cmocka_unit_test(external_data_goes_into_memory_but_is_not_read_from_there),
          cmocka_unit_test(what_does_not_fit_is_refused))
