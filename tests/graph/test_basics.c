/* Arenas, symbols and element types. */
#include "support/testing.h"

#include <math.h>

typedef struct {
    Arena *arena;
    char log[8];
    int length;
} Diary;

static void log_char(Diary *diary, char c)
{
    diary->log[diary->length++] = c;
}

static void release_first(void *diary)
{
    log_char(diary, '1');
}

static void release_second(void *diary)
{
    log_char(diary, '2');
}

static Status ask_too_much(void *context)
{
    Diary *diary = context;
    Arena *child = arena_child(diary->arena);
    arena_defer(child, release_first, diary);
    arena_defer(child, release_second, diary);
    arena_alloc(child, SIZE_MAX / 2, 4);
    log_char(diary, '!');
    return GOPT_OK;
}

static Status fail_twice(void *context)
{
    Diary *diary = context;
    assert_fails(arena_try(diary->arena, ask_too_much, diary, &err), GOPT_NO_MEMORY, "out of memory");
    log_char(diary, 'i');
    arena_alloc(diary->arena, SIZE_MAX, 1);
    log_char(diary, '!');
    return GOPT_OK;
}

TEST(lack_of_memory_unwinds_to_the_innermost_try)
{
    Diary diary = {arena_new()};
    assert_fails(arena_try(diary.arena, fail_twice, &diary, &err), GOPT_NO_MEMORY, "out of memory");
    assert_string_equal(arena_printf(diary.arena, "%s", diary.log), "i");
    arena_free(diary.arena);
    assert_string_equal(diary.log, "i21");
}

TEST(cleared_memory_comes_back_zeroed_and_aligned)
{
    Arena *arena = arena_child(test_arena());
    for (int round = 0; round < 2; round++, arena_clear(arena)) {
        for (size_t size = 1; size < 300000; size *= 3) {
            char *bytes = arena_alloc(arena, size, 1);
            assert_int_equal((uintptr_t)bytes % 16, 0);
            assert_int_equal(bytes[0] | bytes[size - 1], 0);
            bytes[0] = bytes[size - 1] = 1;
        }
    }
}

TEST(products_of_symbols_are_canonical)
{
    Symbols symbols;
    symbols_init(&symbols, test_arena());
    Dim h = dim_named(&symbols, "H"), w = dim_named(&symbols, "W"), area = dim_multiply(&symbols, h, w);
    assert_true(dims_equal(h, dim_named(&symbols, "H")));
    assert_false(dims_equal(h, w) || dims_differ(h, w) || dims_equal(DIM_UNKNOWN, DIM_UNKNOWN));
    assert_false(dims_equal(dim_fresh(&symbols), dim_fresh(&symbols)));
    assert_true(dims_equal(area, dim_multiply(&symbols, w, h)));

    Dim volume = dim_product(&symbols, (Dim[]){2, w, 3, h}, 4);
    assert_true(dims_equal(volume, dim_multiply(&symbols, 6, area)));
    assert_int_equal(dim_divide_exactly(&symbols, volume, area), 6);
    assert_int_equal(dim_divide_exactly(&symbols, area, w), h);
    assert_int_equal(dim_divide_exactly(&symbols, volume, 4), DIM_UNKNOWN);
    assert_int_equal(dim_divide_exactly(&symbols, h, w), DIM_UNKNOWN);
    assert_int_equal(dim_multiply(&symbols, h, 1), h);
    assert_int_equal(dim_multiply(&symbols, h, 0), 0);
}

TEST(sizes_do_not_overflow)
{
    assert_int_equal(dim_add(INT64_MAX, 1), DIM_UNKNOWN);
    assert_int_equal(dim_multiply(NULL, INT64_C(1) << 32, INT64_C(1) << 32), DIM_UNKNOWN);
    assert_int_equal(dim_divide_exactly(NULL, 6, 0), DIM_UNKNOWN);
    assert_int_equal(dim_divide_exactly(NULL, INT64_MIN, -1), DIM_UNKNOWN);
    Type huge = TYPE_OF(DT_F32, INT64_C(1) << 40, INT64_C(1) << 40);
    assert_int_equal(type_count(&huge), -1);
}

static uint16_t bits_of(DType dtype, double value)
{
    uint16_t bits;
    tensor_set_float(&(Tensor){TYPE_SCALAR(dtype), &bits}, 0, value);
    return bits;
}

TEST(short_floats_round_to_nearest_even)
{
    static const struct {
        DType dtype;
        double value;
        uint16_t bits;
    } cases[] = {
        {DT_F16, 1, 0x3c00},
        {DT_F16, -0.0, 0x8000},
        {DT_F16, 1 + 0x1p-11, 0x3c00},
        {DT_F16, 1 + 0x3p-11, 0x3c02},
        {DT_F16, 1 + 0x1p-11 + 0x1p-40, 0x3c01}, /* rounding through f32 would lose the last term */
        {DT_F16, 65519, 0x7bff},
        {DT_F16, 65520, 0x7c00},
        {DT_F16, 0x1p-25, 0},
        {DT_F16, 0x3p-25, 2},
        {DT_F16, 0x1p-14 - 0x1p-26, 0x0400},
        {DT_BF16, 1 + 0x1p-8, 0x3f80},
        {DT_BF16, 1 + 0x3p-8, 0x3f82},
        {DT_BF16, 1 + 0x1p-8 + 0x1p-40, 0x3f81},
        {DT_BF16, -1e39, 0xff80},
        {DT_BF16, 0x1p-133, 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(bits_of(cases[i].dtype, cases[i].value), cases[i].bits);
}

TEST(every_short_float_survives_a_double)
{
    for (DType dtype = DT_F16; dtype <= DT_BF16; dtype++) {
        unsigned infinity = dtype == DT_F16 ? 0x7c00 : 0x7f80;
        for (unsigned bits = 0; bits <= 0xffff; bits++) {
            double value = tensor_float(&(Tensor){TYPE_SCALAR(dtype), &(uint16_t){bits}}, 0);
            if ((bits & 0x7fff) > infinity)
                assert_true(isnan(value) && (bits_of(dtype, value) & 0x7fff) > infinity);
            else
                assert_int_equal(bits_of(dtype, value), bits);
        }
    }
}

TEST(a_transpose_moves_whole_tiles_and_their_remainders)
{
    Tensor *tensor = tensor_new(test_arena(), TYPE_OF(DT_I32, 2, 37, 11));
    for (int i = 0; i < tensor_count(tensor); i++)
        tensor_set_int(tensor, i, i);
    const Tensor *permuted = tensor_permuted(test_arena(), tensor, (Perm){3, {2, 0, 1}});
    for (int i = 0; i < tensor_count(tensor); i++)
        assert_int_equal(tensor_int(permuted, i), i % (2 * 37) * 11 + i / (2 * 37));
}

RUN_TESTS(cmocka_unit_test(a_transpose_moves_whole_tiles_and_their_remainders),
          cmocka_unit_test(lack_of_memory_unwinds_to_the_innermost_try),
          cmocka_unit_test(cleared_memory_comes_back_zeroed_and_aligned),
          cmocka_unit_test(products_of_symbols_are_canonical), cmocka_unit_test(sizes_do_not_overflow),
          cmocka_unit_test(short_floats_round_to_nearest_even),
          cmocka_unit_test(every_short_float_survives_a_double))
