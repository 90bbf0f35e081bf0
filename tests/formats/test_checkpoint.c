#include "formats/tensorflow/checkpoint/checkpoint.h"
#include "support/scratch_files.h"

#define SLICED SOURCE_DIR "/tests/data/containers/sliced"

static const Checkpoint *open_checkpoint(const char *prefix)
{
    Checkpoint *checkpoint;
    assert_ok(checkpoint_open(&checkpoint, prefix, test_arena(), &err));
    return checkpoint;
}

static const Tensor *stored(const char *key, const char *slice)
{
    const Tensor *tensor;
    assert_ok(checkpoint_tensor(&tensor, open_checkpoint(SLICED "/parts"), key, slice, &err));
    return tensor;
}

/* A copy of the sliced checkpoint in which one file has other content. */
static const char *spoiled(const char *name, Bytes content)
{
    scratch_copy("spoiled", SLICED);
    scratch_file(path_join("spoiled", name, test_arena()), content);
    return scratch_path("spoiled/parts");
}

static Bytes with_bit_flipped(Bytes bytes, size_t at)
{
    uint8_t *copy = arena_copy(test_arena(), bytes.data, bytes.size);
    copy[at] ^= 1;
    return (Bytes){copy, bytes.size};
}

TEST(reads_whole_tensors_and_passes_over_others)
{
    assert_true(tensors_identical(stored("step", ""), parse_tensor("i64[]{7}")));
    assert_null(stored("text", ""));
    assert_null(stored("absent", ""));
    assert_null(open_checkpoint(SLICED "/absent"));
}

TEST(joins_and_cuts_slices)
{
    assert_true(tensors_identical(stored("tall", ""), parse_tensor("f32[3,2]{0, 1, 2, 3, 4, 5}")));
    assert_true(tensors_identical(stored("tall", "3 2 1,2:-"), parse_tensor("f32[2,2]{2, 3, 4, 5}")));
    assert_true(tensors_identical(stored("tall", "3 2 0,2:1,1"), parse_tensor("f32[2,1]{1, 3}")));
    assert_true(tensors_identical(stored("wide", "2 140 -:69,2"), parse_tensor("i8[2,2]{69, 70, 9, 10}")));

    const Tensor *tensor;
    const Checkpoint *checkpoint = open_checkpoint(SLICED "/parts");
    assert_fails(checkpoint_tensor(&tensor, checkpoint, "tall", "3 2 2,2:-", &err), GOPT_INVALID,
                 "not a slice");
    assert_fails(checkpoint_tensor(&tensor, checkpoint, "tall", "4 2 -:-", &err), GOPT_INVALID,
                 "not a slice");
}

TEST(notices_a_bad_index)
{
    Checkpoint *checkpoint;
    Bytes index = file_content(SLICED "/parts.index");
    assert_fails(
        checkpoint_open(&checkpoint, spoiled("parts.index", with_bit_flipped(index, 40)), test_arena(), &err),
        GOPT_INVALID, "parts.index: the checkpoint's index is damaged");
    assert_fails(
        checkpoint_open(&checkpoint, spoiled("parts.index", (Bytes){index.data, 200}), test_arena(), &err),
        GOPT_INVALID, "truncated");
}

TEST(notices_bad_data)
{
    const char *name = "parts.data-00000-of-00001";
    Bytes data = file_content(path_join(SLICED, name, test_arena()));
    const Tensor *tensor;
    Checkpoint *checkpoint;
    assert_fails(checkpoint_tensor(&tensor, open_checkpoint(spoiled(name, with_bit_flipped(data, 3))), "wide",
                                   "", &err),
                 GOPT_INVALID, "00001 is damaged");
    assert_fails(
        checkpoint_tensor(&tensor, open_checkpoint(spoiled(name, (Bytes){data.data, 200})), "wide", "", &err),
        GOPT_INVALID, "00001 is truncated");
    assert_fails(
        checkpoint_open(&checkpoint, spoiled(name, BYTES("version https://git-lfs")), test_arena(), &err),
        GOPT_INVALID, "Git LFS pointer");
}

TEST(expands_snappy)
{
    Bytes plain;
    /* A literal, the three kinds of copy, and a literal whose length is a byte of its own. */
    assert_true(
        snappy_expand(&plain, BYTES("\x0d\x04xy\x05\2\x06\3\0\x03\x08\0\0\0\xf0\2end"), test_arena()));
    assert_bytes_equal(plain, BYTES("xyxyxyxxyyend"));
    assert_false(snappy_expand(&plain, BYTES("\x06\x04xy\x01\3"), test_arena()));
    assert_false(snappy_expand(&plain, BYTES("\x03\x04xy\x01\2"), test_arena()));
    assert_false(snappy_expand(&plain, BYTES("\xff\xff\xff\xff\x0f\0x"), test_arena()));
}

RUN_TESTS(cmocka_unit_test(reads_whole_tensors_and_passes_over_others),
          cmocka_unit_test(joins_and_cuts_slices), cmocka_unit_test(notices_a_bad_index),
          cmocka_unit_test(notices_bad_data), cmocka_unit_test(expands_snappy))
