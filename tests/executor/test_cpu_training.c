/* The cpu back end's kernels for a training step, against the reference kernels. */
#include "support/cpu_cases.h"

#define MOMENTS(channels) "#[" #channels "], #[" #channels "], f32[" #channels "]{0.5}"
#define STATISTICS(channels) "#[" #channels "], " MOMENTS(channels)

static const char *const normalizations[] = {
    "y = BatchNorm(#[2,2,5], " STATISTICS(2) ") training=1",
    "y, a, b = BatchNorm(#[3,2,47,49], " STATISTICS(2) ") training=1 momentum=0.9",
    "y, a, b, c, d, e = BatchNorm(#[3,9,11,115], " STATISTICS(115) ") layout=nhwc training=1 unbiased=1",
    "y, a, b = BatchNorm(#[7,3], #[3], #[3], f32[0]{}, f32[0]{}) training=1",
    "x = Add(#[300,5], 1000.0); y, a, b = BatchNorm(x, " STATISTICS(5) ") training=1; return a, b",
    "dx, ds, db = BatchNormGrad(#[3,2,47,49], #[3,2,47,49], " MOMENTS(2) ") training=1",
    "dx, ds, db = BatchNormGrad(#[3,9,11,115], #[3,9,11,115], " MOMENTS(115) ") layout=nhwc training=1",
    "dx, ds, db, a, b = BatchNormGrad(#[2,3,3,5], #[2,3,3,5], " MOMENTS(5) ") layout=nhwc",
    "y = BiasAddGrad(#[2,5,7,19])",
    "y = BiasAddGrad(#[2,5,7,19]) layout=nchw",
};

#define UNPOOLED(x, window, dy, clauses)                                                                     \
    "x = Round(" x "); y = MaxPool(x, " window ") " clauses "; dx = MaxPoolGrad(x, " window ", y, " dy       \
    ") " clauses

/* Rounding makes equal maxima. */
static const char *const pools[] = {
    UNPOOLED("#[3,7,6,19]", "[1,3,2,1], [1,2,2,1]", "#[3,4,3,19]", "layout=nhwc padding=same_upper"),
    UNPOOLED("#[2,3,7,6]", "[1,1,3,3], [1,1,1,2]", "#[2,3,7,3]", "pads=[1,1,1,1]"),
    UNPOOLED("f32[1,4,2]{nan,1, 2,nan, nan,nan, nan,-inf}", "[1,2,1], [1,1,1]", "#[1,3,2]", "layout=nhwc"),
    "dx = AvgPoolGrad(#[3,4,3,19], [1,3,2,1], [1,2,2,1], [3,7,6,19]) layout=nhwc padding=same_upper",
    "dx = AvgPoolGrad(#[2,3,2,2,3], [1,1,2,2,2], [1,1,2,2,1], [2,3,5,4,4])",
};

static const char *const masks[] = {
    "y = Greater(#[3,701], 0.0)",
    "y = Less(#[300], #[300])",
    "x = Round(#[300]); y = Equal(x, 0.0)",
    "a = Less(#[300], 0.0); b = Less(#[300], 0.0); y = And(a, b)",
    "c = Less(#[70001], 0.0); y = Where(c, #[70001], 0.0)",
    "y = Where(false, 1.0, #[300])",
    "c = Less(#[300], 0.0); y = Cast(c) to=f32",
    "y = Fill([3,7], 1.5)",
};

static const char *const pointwise[] = {
    "y = ReluGrad(#[37], #[37])",
    "x = Mul(#[37], 9.0); y = Relu6Grad(#[37], x)",
    "y = LeakyReluGrad(#[37], #[37]) alpha=0.3",
    "y = EluGrad(#[37], #[37])",
    "y = TanhGrad(#[37], #[37])",
    "y = SigmoidGrad(#[37], #[37])",
};

static const char *const declined[] = {
    "y = Greater(#[3,1], #[4])",
    "y = Greater([1,2], 1)",
    "y = Fill([3], 1)",
    "y = Dropout(#[5], 0.5, false)",
};

TEST(fast_kernels_agree_with_the_reference)
{
    CHECK_CASES(normalizations, true);
    CHECK_CASES(pools, true);
    CHECK_CASES(masks, true);
    CHECK_CASES(pointwise, true);
}

TEST(other_forms_are_left_to_the_reference)
{
    CHECK_CASES(declined, false);
}

TEST(dropout_draws_the_masks_of_the_reference)
{
    const char *text = with_random_tensors("y, mask = Dropout(#[70001], 0.3, true) seed=7");
    for (int isa = 0; force_next_isa(&isa);) {
        Runner fast = open_on_cpu(text, 3), plain = runner_open(text, (SessionOptions){&reference_backend});
        for (int run = 0; run < 2; run++)
            assert_agrees(&fast, &plain, "");
        assert_true(cpu_took_last_node());
    }
}

RUN_TESTS(cmocka_unit_test(fast_kernels_agree_with_the_reference),
          cmocka_unit_test(other_forms_are_left_to_the_reference),
          cmocka_unit_test(dropout_draws_the_masks_of_the_reference))
