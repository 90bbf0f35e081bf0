/* RNN, GRU and LSTM. The values are ONNX Runtime's. */
#include "support/testing.h"

#define STEPS "f32[3,2,1]{-0.5, 1.25, 0.25, -0.75, 1, 0}"
#define STATE "f32[1,2,2]{-0.25, 0.625, 0.125, -0.375}"
#define GRU_W "f32[1,6,1]{-0.5, 1.25, 0.25, -0.75, 1, 0}"
#define GRU_R "f32[1,6,2]{-0.5, 0.25, 1, -1, -0.25, 0.5, 1.25, -0.75, 0, 0.75, -1.25, -0.5}"
#define LSTM_W "f32[2,4,1]{-0.5, 1.25, 0.25, -0.75, 1, 0, -1, 0.75}"
#define LSTM_R "f32[2,4,1]{-0.5, 0.25, 1, -1, -0.25, 0.5, 1.25, -0.75}"
#define GRU_BIAS "f32[1,12]{-0.5, 1.25, 0.25, -0.75, 1, 0, -1, 0.75, -0.25, -1.25, 0.5, -0.5}"

TEST(rnn_runs_in_either_direction)
{
    assert_computes("y, h = RNN(f32[3,1,1]{1, 2, 4}, f32[1,1,1]{1}, f32[1,1,1]{1}) activations=Relu",
                    "f32[3,1,1,1]{1, 3, 7}; f32[1,1,1]{7}");
    assert_computes("y, h = RNN(f32[3,1,1]{1, 2, 4}, f32[1,1,1]{1}, f32[1,1,1]{1}, _, i32[1]{2}) "
                    "activations=Relu direction=reverse",
                    "f32[3,1,1,1]{3, 2, 0}; f32[1,1,1]{3}");
    assert_computes("y, h = RNN(f32[3,1,1]{1, 2, 4}, f32[1,1,1]{1}, f32[1,1,1]{1}) activations=Affine "
                    "activation_alpha=f32[1]{2} activation_beta=f32[1]{1} clip=6",
                    "f32[3,1,1,1]{3, 11, 13}; f32[1,1,1]{13}");
    assert_computes("y, h = RNN(f32[2,2,1]{1, 2, 4, 8}, f32[2,1,1]{1}, f32[2,1,1]{1}) "
                    "activations=\"Relu,Relu\" direction=bidirectional batch_first=1",
                    "f32[2,2,2,1]{1, 3, 3, 2, 4, 12, 12, 8}; f32[2,2,1]{3, 3, 12, 12}");
}

TEST(gru_resets_before_or_after)
{
    assert_computes(
        "y, h = GRU(" STEPS ", " GRU_W ", " GRU_R ", " GRU_BIAS ", _, " STATE ")",
        "f32[3,1,2,2]{0.494731, 0.261987, 0.911192, -0.377344, 0.881123, 0.193072, 0.601797, -0.402714, "
        "0.978271, 0.174086, 0.851386, -0.413811}; f32[1,2,2]{0.978271, 0.174086, 0.851386, -0.413811}");
    assert_computes(
        "y, h = GRU(" STEPS ", " GRU_W ", " GRU_R ", " GRU_BIAS ", _, " STATE ") linear_before_reset=1",
        "f32[3,1,2,2]{0.4964, 0.373435, 0.903006, -0.369258, 0.868113, 0.329185, 0.410564, -0.390604, "
        "0.973929, 0.317002, 0.741657, -0.379}; f32[1,2,2]{0.973929, 0.317002, 0.741657, -0.379}");
}

TEST(lstm_takes_lengths_peepholes_and_activations)
{
    assert_computes("y, h, c = LSTM(" STEPS ", " LSTM_W ", " LSTM_R
                    ", _, i32[2]{2, 3}, f32[2,2,1]{-0.25, 0.625, 0.125, -0.375}, f32[2,2,1]{-0.25, 0.625, "
                    "0.125, -0.375}, f32[2,3]{-0.5, 1.25, 0.25, -0.75, 1, 0}) direction=bidirectional",
                    "f32[3,2,2,1]{0.0984548, 0.228765, -0.0346457, 0.327168, 0.0109815, 0.114134, 0.0590572, "
                    "-0.0694234, 0, 0.0646023, 0, 0.0082775}; f32[2,2,1]{0.0109815, 0.0646023, -0.0346457, "
                    "0.327168}; f32[2,2,1]{0.0186419, 0.119254, -0.0708723, 0.573642}");
    assert_computes("y, h, c = LSTM(" STEPS ", " LSTM_W ", " LSTM_R
                    ") direction=bidirectional input_forget=1 "
                    "activations=\"HardSigmoid,LeakyRelu,Softsign,Softplus,Elu,ScaledTanh\" "
                    "activation_alpha=f32[4]{0.25, 0.5, 2, 1.5} activation_beta=f32[2]{0.5, 0.75}",
                    "f32[3,2,2,1]{0.059879, -0.123594, -0.222925, 0.848703, 0.0311621, 0.0675676, -0.123257, "
                    "-0.254313, -0.0802877, 0.0710009, 0.653324, 0}; f32[2,2,1]{-0.0802877, 0.0710009, "
                    "-0.222925, 0.848703}; f32[2,2,1]{-0.10936, 0.16389, -0.304131, 1.93432}");
}

TEST(keeps_symbols)
{
    assert_infers("x = Input : f32[T,N,1]; y, h = GRU(x, " GRU_W ", " GRU_R ")", "f32[T,1,N,2], f32[1,N,2]");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = GRU(" STEPS ", " GRU_W ", " GRU_R ") hidden_size=3", GOPT_INVALID, "operand 2");
    assert_refuses("y = GRU(" STEPS ", " GRU_W ", " GRU_R ", f32[1,6]{0})", GOPT_INVALID, "operand 3");
    assert_refuses("y = GRU(" STEPS ", " GRU_W ", " GRU_R ", _, i32[2]{1, 4})", GOPT_INVALID, "no length 4");
    assert_refuses("y = GRU(" STEPS ", " GRU_W ", " GRU_R ") activations=Relu", GOPT_INVALID, "too few");
}

RUN_TESTS(cmocka_unit_test(rnn_runs_in_either_direction), cmocka_unit_test(gru_resets_before_or_after),
          cmocka_unit_test(lstm_takes_lengths_peepholes_and_activations), cmocka_unit_test(keeps_symbols),
          cmocka_unit_test(refuses_what_does_not_fit))
