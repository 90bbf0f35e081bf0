/* Attention and rotary embeddings. The values are those of ONNX's reference implementation. */
#include "support/testing.h"

#define QUERIES "f32[1,2,2,2]{-0.5, 1.25, 0.25, -0.75, 1, 0, -1, 0.75}"
#define KEYS "f32[1,1,3,2]{-0.5, 0.25, 1, -1, -0.25, 0.5}"
#define VALUES "f32[1,1,3,1]{1, 10, 100}"

TEST(shares_heads_and_masks_keys)
{
    assert_computes("y = Attention(" QUERIES ", " KEYS ", " VALUES ")",
                    "f32[1,2,2,1]{50.125, 26.5097, 29.3644, 46.1134}");
    assert_computes("y = Attention(" QUERIES ", " KEYS ", " VALUES ") is_causal=1 scale=2",
                    "f32[1,2,2,1]{1, 9.39208, 1, 1.0682}");
    assert_computes("y = Attention(" QUERIES ", " KEYS ", " VALUES ", bool[2,2]{true, false, true, true})",
                    "f32[1,2,2,1]{1, 7.45017, 1, 2.3627}");
    assert_computes("y = Attention(" QUERIES ", " KEYS ", " VALUES ", _, _, _, [2])",
                    "f32[1,2,2,1]{2.46809, 7.45017, 7.68535, 2.3627}");
}

TEST(splits_heads_and_extends_the_past)
{
    assert_computes(
        "y, k, v, s = Attention(f32[1,1,4]{-0.5, 1.25, 0.25, -0.75}, f32[1,1,2]{1, -1}, "
        "f32[1,1,1]{-5}, f32[1,4]{0, 1, -1, 0.5}, " KEYS ", " VALUES
        ") q_num_heads=2 kv_num_heads=1 is_causal=1 qk_matmul_output_mode=2",
        "f32[1,1,2]{20.5593, 6.66886}; f32[1,1,4,2]{-0.5, 0.25, 1, -1, -0.25, 0.5, 1, -1}; "
        "f32[1,1,4,1]{1, 10, 100, -5}; "
        "f32[1,2,1,4]{0.397748, -0.237437, -0.46967, -0.737437, -0.220971, 1.70711, -1.30936, 1.20711}");
}

TEST(a_softcap_leaves_masked_keys_out)
{
    assert_computes("y = Attention(" QUERIES ", " KEYS ", " VALUES ") is_causal=1 softcap=0.5",
                    "f32[1,2,2,1]{1, 6.91678, 1, 3.66138}");
    assert_refuses("y, k, v, s = Attention(" QUERIES ", " KEYS ", " VALUES
                   ") softcap=0.5 qk_matmul_output_mode=2",
                   GOPT_UNSUPPORTED, "disagree");
}

TEST(rotates_pairs)
{
    assert_computes("y = RotaryEmbedding(f32[1,1,1,4]{1, 2, 3, 4}, f32[1,1,2]{0, 1}, f32[1,1,2]{1, 0})",
                    "f32[1,1,1,4]{-3, 2, 1, 4}");
    assert_computes(
        "y = RotaryEmbedding(f32[1,1,1,4]{1, 2, 3, 4}, f32[1,1,2]{0, 1}, f32[1,1,2]{1, 0}) interleaved=1",
        "f32[1,1,1,4]{-2, 1, 3, 4}");
    assert_computes("y = RotaryEmbedding(f32[1,1,6]{1, 2, 3, 4, 5, 6}, f32[2,1]{1, 0}, f32[2,1]{0, 1}, "
                    "i64[1,1]{1}) num_heads=2 rotary_embedding_dim=2",
                    "f32[1,1,6]{-2, 1, 3, -5, 4, 6}");
}

TEST(keeps_symbols)
{
    assert_infers("x = Input : f32[N,T,8]; y, k = Attention(x, x, x) q_num_heads=2 kv_num_heads=2",
                  "f32[N,T,8], f32[N,2,T,4]");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = Attention(" KEYS ", " QUERIES ", " QUERIES ")", GOPT_INVALID, "do not split");
    assert_refuses("y = Attention(" QUERIES ", " KEYS ", " VALUES ", f32[2,4]{0})", GOPT_INVALID,
                   "broadcast");
    assert_refuses("y = Attention(" QUERIES ", " KEYS ", " VALUES ", _, " KEYS ")", GOPT_INVALID, "together");
    assert_refuses("y = Attention(f32[1,1,4]{1}, f32[1,1,4]{1}, f32[1,1,4]{1})", GOPT_INVALID, "q_num_heads");
    assert_refuses("y = RotaryEmbedding(" QUERIES ", f32[2,1]{1}, f32[2,1]{0}, i64[1,2]{0, 2})", GOPT_INVALID,
                   "position 2");
}

RUN_TESTS(cmocka_unit_test(shares_heads_and_masks_keys), cmocka_unit_test(splits_heads_and_extends_the_past),
          cmocka_unit_test(a_softcap_leaves_masked_keys_out), cmocka_unit_test(rotates_pairs),
          cmocka_unit_test(keeps_symbols), cmocka_unit_test(refuses_what_does_not_fit))
