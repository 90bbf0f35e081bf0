#include "executor/guess.h"
#include "support/testing.h"

static void assert_guesses(const char *text, const char *input, int guess, const char *expected)
{
    Type type = guess_type(model_find(parse_model(text), input), NULL, &guesses[guess]);
    assert_string_equal(type_text(&type).chars, expected);
}

TEST(a_waveform_is_long)
{
    assert_guesses("x = Input : f32[N,T]; u = Unsqueeze(x, [1]); y = Conv(u, f32[4,1,10]{1})", "x", 0,
                   "f32[2,4096]");
    assert_guesses("x = Input : f32[N,8,T]; y = Conv(x, f32[4,8,3]{1})", "x", 0, "f32[2,8,32]");
}

TEST(a_mask_may_cover_the_cache_too)
{
    const char *text =
        "ids = Input : i64[N,S]; attention_mask = Input : i64[N,T]; return ids, attention_mask";
    assert_guesses(text, "attention_mask", 0, "i64[2,32]");
    assert_guesses(text, "ids", 1, "i64[1,16]");
    assert_guesses(text, "attention_mask", 1, "i64[1,32]");
}

RUN_TESTS(cmocka_unit_test(a_waveform_is_long), cmocka_unit_test(a_mask_may_cover_the_cache_too))
