/* Makes a loop of each line of pointwise_formulas.def, and holds what is too long for a line. */
#include "executor/reference/pointwise_formulas.h"

#include <float.h>
#include <math.h>

#define LARGER(a, b) ((a) > (b) || isnan((double)(a)) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) || isnan((double)(a)) ? (a) : (b))
#define DIVISOR(b) ((b) + note_zero_divisor(batch, (b) == 0))

static bool note_zero_divisor(Batch *batch, bool is_zero)
{
    batch->divided_by_zero |= is_zero;
    return is_zero;
}

static int64_t negate(int64_t a)
{
    return (int64_t)(0 - (uint64_t)a);
}

static int64_t quotient(int64_t a, int64_t b)
{
    return b == -1 ? negate(a) : a / b;
}

static int64_t rest(int64_t a, int64_t b)
{
    return b == -1 ? 0 : a % b;
}

static int64_t modulo(int64_t a, int64_t b)
{
    int64_t r = rest(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

static double float_modulo(double a, double b)
{
    double r = fmod(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1)
            result *= base;
    return result;
}

static uint64_t shift_distance(const Batch *batch, uint64_t wanted)
{
    uint64_t width = 8 * dtype_size(batch->dtype);
    if (!dtype_is_unsigned(batch->dtype) && (int64_t)wanted < 0)
        return 0;
    return batch->attributes[0] && wanted >= width ? width - 1 : wanted;
}

static uint64_t shift_left(uint64_t bits, uint64_t distance)
{
    return distance < 64 ? bits << distance : 0;
}

static uint64_t shift_right(uint64_t bits, uint64_t distance)
{
    return distance < 64 ? bits >> distance : 0;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

static double clip_to_unit(double x)
{
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double log_gamma(double x)
{
    int sign; /* lgamma() would put it in a global */
    return lgamma_r(x, &sign);
}

/* 1 + d1 / (1 + d2 / (1 + ...)) with the terms of DLMF 8.17.22, by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    enum { MAX_TERMS = 10000 };
    const double tiny = 1e-300;
    double value = 1, upper = 1, lower = INFINITY;
    for (int n = 1; n <= MAX_TERMS; n++) {
        int m = n / 2;
        double term = (n % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + n - 1) * (a + n));
        upper = 1 + term / upper;
        lower = 1 + term / lower;
        upper = fabs(upper) < tiny ? tiny : upper;
        lower = fabs(lower) < tiny ? tiny : lower;
        value *= upper / lower;
        if (!(fabs(upper / lower - 1) > DBL_EPSILON))
            break;
    }
    return value;
}

static double incomplete_beta(double a, double b, double x)
{
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1))
        return NAN;
    if (x == 0 || x == 1)
        return x;
    double front = exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b));
    if (x < (a + 1) / (a + b + 2)) /* where the fraction converges quickly */
        return front / (a * beta_fraction(a, b, x));
    return 1 - front / (b * beta_fraction(b, a, 1 - x));
}

#define LOOP(name, T, member, formula)                                                                       \
    static void name(Batch *batch, int64_t count)                                                            \
    {                                                                                                        \
        double p = batch->attributes[0], q = batch->attributes[1];                                           \
        for (int64_t i = 0; i < count; i++) {                                                                \
            T a = batch->operands[0][i].member, b = batch->operands[1][i].member,                            \
              c = batch->operands[2][i].member;                                                              \
            (void)a, (void)b, (void)c, (void)p, (void)q;                                                     \
            batch->operands[0][i].member = (formula);                                                        \
        }                                                                                                    \
    }

#define FLOATS(op, formula) LOOP(floats_##op, double, real, formula)
#define VIA_FLOATS FLOATS
#define SIGNED(op, formula) LOOP(signed_##op, int64_t, integer, formula)
#define SIGNED_BITS(op, formula) LOOP(signed_##op, uint64_t, bits, formula)
#define UNSIGNED(op, formula) LOOP(unsigned_##op, uint64_t, bits, formula)
#define BOOLS(op, formula) LOOP(bools_##op, bool, bits, formula)
#include "executor/reference/pointwise_formulas.def"

static Formula *const formulas[OP_COUNT][DOMAIN_COUNT] = {
#define FLOATS(op, formula) [OP_##op][DOMAIN_FLOAT] = floats_##op,
#define VIA_FLOATS(op, formula) [OP_##op] = {NULL, floats_##op, floats_##op, floats_##op},
#define SIGNED(op, formula) [OP_##op][DOMAIN_SIGNED] = signed_##op,
#define SIGNED_BITS(op, formula) [OP_##op][DOMAIN_SIGNED] = signed_##op,
#define UNSIGNED(op, formula) [OP_##op][DOMAIN_UNSIGNED] = unsigned_##op,
#define BOOLS(op, formula) [OP_##op][DOMAIN_BOOL] = bools_##op,
#include "executor/reference/pointwise_formulas.def"
};

Formula *pointwise_formula(Op op, Domain domain)
{
    return formulas[op][domain];
}
