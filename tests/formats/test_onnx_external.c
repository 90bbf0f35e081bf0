#include "support/onnx_text.h"

#include "formats/file.h"

#include <stdio.h>
#include <unistd.h>

enum { COUNT = 300, OFFSET = 3 };

/* The weights are 0, 1, 2 and so on, from an odd offset. */
static void write_weights(const char *name)
{
    Text bytes = {.arena = test_arena()};
    text_append(&bytes, "pad", OFFSET);
    for (int i = 0; i < COUNT; i++)
        text_append(&bytes, &(float){(float)i}, sizeof(float));
    const char *path = scratch_path(name);
    assert_ok(folder_make(path_folder(path, test_arena()), test_arena(), &err));
    assert_ok(file_write(path, (Bytes){(uint8_t *)bytes.chars, bytes.length}, test_arena(), &err));
}

static const char *write_model(const char *name, const char *location, const char *offset)
{
    return onnx_file(name, arena_printf(test_arena(),
                                        MODEL(8, 13,
                                              "initializers { name: 'w' element: 1 dims: 300 location: 1"
                                              "  external { key: 'location' value: '%s' }"
                                              "  external { key: 'offset' value: '%s' } }"
                                              "outputs { name: 'w' }"),
                                        location, offset));
}

static void assert_has_weights(const char *path)
{
    const Tensor *weights = model_find(onnx_load(path), "w")->fact.constant;
    for (int i = 0; i < COUNT; i++)
        assert_true(tensor_float(weights, i) == i);
}

static void assert_refused(const char *location, const char *offset, const char *part)
{
    Model *model;
    assert_fails(model_read(&model, write_model("in/bad.onnx", location, offset), &err), GOPT_INVALID, part);
}

TEST(external_data_is_written_beside_the_new_model)
{
    write_weights("a/weights/w.bin");
    const Model *model = onnx_load(write_model("a/m.onnx", "weights/w.bin", "3"));
    assert_ok(model_write(model, scratch_path("out.onnx"), &err));
    assert_int_equal(remove(scratch_path("a/weights/w.bin")), 0);
    assert_true(path_exists(scratch_path("out.onnx.data")));
    assert_has_weights(scratch_path("out.onnx"));
}

TEST(a_model_may_replace_itself_and_its_data)
{
    write_weights("b/m.onnx.data");
    const char *path = write_model("b/m.onnx", "m.onnx.data", "3");
    assert_ok(model_write(onnx_load(path), path, &err));
    assert_has_weights(path);
    assert_false(path_exists(scratch_path("b/m.onnx.1.data")));
}

TEST(the_data_of_the_source_is_not_replaced_for_another_model)
{
    write_weights("c/out.onnx.data");
    const char *path = write_model("c/m.onnx", "out.onnx.data", "3");
    assert_ok(model_write(onnx_load(path), scratch_path("c/out.onnx"), &err));
    assert_has_weights(path);
    assert_has_weights(scratch_path("c/out.onnx"));
}

TEST(data_outside_the_folder_or_the_file_is_refused)
{
    write_weights("outside.bin");
    write_weights("in/w.bin");
    assert_int_equal(symlink("../outside.bin", scratch_path("in/link.bin")), 0);
    assert_refused("../outside.bin", "3", "outside the model's folder");
    assert_refused(scratch_path("outside.bin"), "3", "outside the model's folder");
    assert_refused("link.bin", "3", "outside the model's folder");
    assert_refused("missing.bin", "3", "missing.bin: cannot read the external data");
    assert_refused("w.bin", "4", "runs past the end");
    assert_refused("w.bin", "99999999999999999999999", "runs past the end");
    assert_refused("w.bin", "-1", "no number of bytes");
}

TEST(a_cache_of_linked_blobs_works)
{
    write_weights("cache/blobs/22");
    write_model("cache/blobs/11", "model.onnx_data", "3");
    assert_ok(folder_make(scratch_path("cache/snapshot"), test_arena(), &err));
    assert_int_equal(symlink("../blobs/11", scratch_path("cache/snapshot/model.onnx")), 0);
    assert_int_equal(symlink("../blobs/22", scratch_path("cache/snapshot/model.onnx_data")), 0);
    assert_has_weights(scratch_path("cache/snapshot/model.onnx"));
}

RUN_TESTS(cmocka_unit_test(external_data_is_written_beside_the_new_model),
          cmocka_unit_test(a_model_may_replace_itself_and_its_data),
          cmocka_unit_test(the_data_of_the_source_is_not_replaced_for_another_model),
          cmocka_unit_test(data_outside_the_folder_or_the_file_is_refused),
          cmocka_unit_test(a_cache_of_linked_blobs_works))
