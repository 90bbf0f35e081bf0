#include "formats/npy.h"
#include "support/scratch_files.h"

#define HEADER(descr, order, shape) "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"

static const char *npy_file(int version, const char *header, Bytes data)
{
    Text text = {.arena = test_arena()};
    text_append(&text, "\x93NUMPY", 6);
    text_append(&text, (uint8_t[]){version, 0, strlen(header), 0, 0, 0}, version == 1 ? 4 : 6);
    text_append(&text, header, strlen(header));
    text_append(&text, data.data, data.size);
    return scratch_file("array.npy", (Bytes){(uint8_t *)text.chars, text.length});
}

static void assert_reads(const char *path, const char *expected)
{
    Tensor *tensor;
    assert_ok(npy_read(&tensor, test_arena(), path, &err));
    assert_true(tensors_identical(tensor, parse_tensor(expected)));
}

static void assert_unreadable(const char *path, const char *part)
{
    Tensor *tensor;
    assert_fails(npy_read(&tensor, test_arena(), path, &err), GOPT_INVALID, part);
}

TEST(reads_every_version_order_and_rank)
{
    assert_reads(npy_file(1, HEADER("'<i2'", "False", "(2,)"), BYTES("\1\0\xff\xff")), "i16[2]{1, -1}");
    assert_reads(npy_file(2, HEADER("'>f4'", "False", "()"), BYTES("\x3f\xc0\0\0")), "f32[]{1.5}");
    assert_reads(npy_file(3, HEADER("'|u1'", "True", "(2, 3)"), BYTES("\1\4\2\5\3\6")),
                 "u8[2,3]{1, 2, 3, 4, 5, 6}");
    assert_reads(npy_file(1, HEADER("'|b1'", "False", "(2L,)"), BYTES("\0\7")), "bool[2]{false, true}");
    assert_reads(npy_file(1, HEADER("'<f8'", "True", "(0, 3)"), BYTES("")), "f64[0,3]{}");
}

TEST(swaps_each_part_of_a_complex_number)
{
    Tensor *tensor;
    const char *path = npy_file(1, HEADER("'>c8'", "False", "()"), BYTES("\x3f\x80\0\0\x40\0\0\0"));
    assert_ok(npy_read(&tensor, test_arena(), path, &err));
    assert_memory_equal(tensor->data, ((float[]){1, 2}), 8);
}

TEST(says_what_is_wrong)
{
    assert_unreadable(scratch_file("empty.npy", BYTES("")), "empty.npy: the file is empty");
    assert_unreadable(scratch_file("a.npz", BYTES("PK\3\4")), ".npz");
    assert_unreadable(scratch_file("a.csv", BYTES("1,2,3")), "not a .npy file");
    assert_unreadable(scratch_file("cut.npy", BYTES("\x93NUMPY\1\0\x76\0{")), "truncated");
    assert_unreadable(npy_file(1, HEADER("'<f4'", "False", "(2,)"), BYTES("1234")), "f32[2] takes 8 bytes");
    assert_unreadable(npy_file(1, HEADER("'<U3'", "False", "()"), BYTES("")), "'U3'");
    assert_unreadable(npy_file(1, HEADER("[('a', '<f4')]", "False", "()"), BYTES("")), "records");
    assert_unreadable(npy_file(1, HEADER("'<f4'", "False", "(-1,)"), BYTES("")), "malformed shape");
    assert_unreadable(npy_file(1, HEADER("'<f4'", "False", "(4294967296, 4294967296)"), BYTES("")),
                      "too large");
    assert_unreadable(npy_file(4, HEADER("'<f4'", "False", "()"), BYTES("")), "version 4");
}

TEST(writes_an_aligned_header_and_widens_bf16)
{
    const char *path = scratch_path("out.npy");
    assert_ok(npy_write(parse_tensor("bf16[1]{1.5}"), path, test_arena(), &err));
    Bytes file = file_content(path);
    Bytes start = BYTES("\x93NUMPY\1\0\x76\0{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }  ");
    assert_int_equal(file.size, 132);
    assert_memory_equal(file.data, start.data, start.size);
    assert_memory_equal(file.data + 126, " \n\0\0\xc0\x3f", 6);
}

RUN_TESTS(cmocka_unit_test(reads_every_version_order_and_rank),
          cmocka_unit_test(swaps_each_part_of_a_complex_number), cmocka_unit_test(says_what_is_wrong),
          cmocka_unit_test(writes_an_aligned_header_and_widens_bf16))
