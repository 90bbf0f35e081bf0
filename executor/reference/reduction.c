/* Reductions and running totals. */
#include "graph/shapes/reduction.h"

#include "executor/reference/lanes.h"

#include <math.h>

typedef enum { SUM, SUM_OF_MAGNITUDES, SUM_OF_SQUARES, LOG_OF_EXPS, PRODUCT, LARGEST, SMALLEST } Total;

enum {
    ON_BOOLS = 1 << DOMAIN_BOOL,
    ON_NUMBERS = 1 << DOMAIN_FLOAT | 1 << DOMAIN_SIGNED | 1 << DOMAIN_UNSIGNED,
};

typedef struct {
    Total total;
    unsigned domains;
    double (*finish)(double total); /* with one, integers are reduced as floats too */
} Reduction;

static double as_it_is(double total)
{
    return total;
}

static const Reduction reductions[OP_COUNT] = {
    [OP_REDUCE_SUM] = {SUM, ON_NUMBERS},
    [OP_REDUCE_MEAN] = {SUM, ON_NUMBERS},
    [OP_REDUCE_PROD] = {PRODUCT, ON_NUMBERS},
    [OP_REDUCE_MAX] = {LARGEST, ON_NUMBERS | ON_BOOLS},
    [OP_REDUCE_MIN] = {SMALLEST, ON_NUMBERS | ON_BOOLS},
    [OP_REDUCE_ALL] = {SMALLEST, ON_BOOLS},
    [OP_REDUCE_ANY] = {LARGEST, ON_BOOLS},
    [OP_REDUCE_L1] = {SUM_OF_MAGNITUDES, ON_NUMBERS},
    [OP_REDUCE_L2] = {SUM_OF_SQUARES, ON_NUMBERS, sqrt},
    [OP_REDUCE_SUM_SQUARE] = {SUM_OF_SQUARES, ON_NUMBERS},
    [OP_REDUCE_LOG_SUM] = {SUM, ON_NUMBERS, log},
    [OP_REDUCE_LOG_SUM_EXP] = {LOG_OF_EXPS, ON_NUMBERS, as_it_is},
    [OP_CUM_SUM] = {SUM, ON_NUMBERS},
    [OP_CUM_PROD] = {PRODUCT, ON_NUMBERS},
};

static Status choose_domain(Call *call, Domain *domain)
{
    const Reduction *reduction = &reductions[call->node->op];
    DType dtype = call->in[0]->type.dtype;
    *domain = reduction->finish ? DOMAIN_FLOAT : dtype_domain(dtype);
    return reduction->domains >> dtype_domain(dtype) & 1 ? GOPT_OK : refuse_dtype(call, dtype);
}

static Lane total_of_nothing(Total total, Domain domain, DType dtype)
{
    if (domain == DOMAIN_FLOAT) {
        bool from_below = total == LARGEST || total == LOG_OF_EXPS;
        return (Lane){.real = from_below ? -INFINITY : total == SMALLEST ? INFINITY : total == PRODUCT};
    }
    uint64_t highest = UINT64_MAX >> (64 - 8 * dtype_size(dtype) + (domain == DOMAIN_SIGNED));
    if (total == LARGEST)
        return (Lane){.bits = domain == DOMAIN_SIGNED ? ~highest : 0};
    return (Lane){.bits = total == SMALLEST ? highest : total == PRODUCT};
}

static inline double add_float(Total total, double sum, double x)
{
    switch (total) {
    case SUM: return sum + x;
    case SUM_OF_MAGNITUDES: return sum + fabs(x);
    case SUM_OF_SQUARES: return sum + x * x;
    case LOG_OF_EXPS: /* equal infinities have no difference */
        return sum == x ? x + M_LN2 : fmax(sum, x) + log1p(exp(-fabs(sum - x)));
    case PRODUCT: return sum * x;
    case LARGEST: return x > sum || isnan(x) ? x : sum;
    default: return x < sum || isnan(x) ? x : sum;
    }
}

static inline uint64_t add_integer(Total total, bool is_signed, uint64_t sum, uint64_t x)
{
    switch (total) {
    case SUM: return sum + x;
    case SUM_OF_MAGNITUDES: return is_signed && (int64_t)x < 0 ? sum - x : sum + x;
    case SUM_OF_SQUARES: return sum + x * x;
    case PRODUCT: return sum * x;
    default: return (is_signed ? (int64_t)x > (int64_t)sum : x > sum) == (total == LARGEST) ? x : sum;
    }
}

static inline Lane add_lane(Total total, Domain domain, Lane sum, Lane x)
{
    if (domain == DOMAIN_FLOAT)
        return (Lane){.real = add_float(total, sum.real, x.real)};
    return (Lane){.bits = add_integer(total, domain == DOMAIN_SIGNED, sum.bits, x.bits)};
}

/* Of integers it rounds toward zero. Of nothing it is NaN, or 0. */
static Lane mean(Domain domain, Lane sum, int64_t count)
{
    if (domain == DOMAIN_FLOAT)
        return (Lane){.real = sum.real / (double)count};
    if (count == 0)
        return sum;
    return domain == DOMAIN_SIGNED ? (Lane){.integer = sum.integer / count}
                                   : (Lane){.bits = sum.bits / count};
}

Status ref_reduce(Call *call)
{
    Domain domain;
    TRY(choose_domain(call, &domain));
    Reduction reduction = reductions[call->node->op];
    const Tensor *x = call->in[0], *axes = call_operand(call, 1);
    Type kept = reduced_in_place(call->node, &x->type, axes ? &(Fact){axes->type, axes} : NULL);

    int64_t results = tensor_count(call->out[0]), elements = tensor_count(x);
    Lane *sums = NEW_ARRAY(call->scratch, Lane, results);
    Lane nothing = total_of_nothing(reduction.total, domain, x->type.dtype);
    if (call->node->op == OP_REDUCE_MEAN && domain == DOMAIN_FLOAT)
        nothing.real =
            -0.0; /* so that the mean of one element is that element, as the cleanup pass takes it to be */
    for (int64_t i = 0; i < results; i++)
        sums[i] = nothing;

    Cursor cursor = cursor_over(&kept, &x->type);
    Lane lanes[LANES];
    int64_t places[LANES];
    EACH_BATCH (first, count, elements) {
        read_lanes(lanes, domain, x, first, 1, count);
        cursor_offsets(&cursor, places, count);
        for (int64_t i = 0; i < count; i++)
            sums[places[i]] = add_lane(reduction.total, domain, sums[places[i]], lanes[i]);
    }

    for (int64_t i = 0; i < results; i++) {
        if (reduction.finish)
            sums[i].real = reduction.finish(sums[i].real);
        else if (call->node->op == OP_REDUCE_MEAN)
            sums[i] = mean(domain, sums[i], elements / results);
    }
    write_lanes(sums, domain, call->out[0], 0, 1, results);
    return GOPT_OK;
}

Status ref_cumulate(Call *call)
{
    Domain domain;
    TRY(choose_domain(call, &domain));
    const Tensor *x = call->in[0];
    if (tensor_count(x) == 0)
        return GOPT_OK;
    Total total = reductions[call->node->op].total;
    bool exclusive = attr_int(call->node, "exclusive"), reverse = attr_int(call->node, "reverse");
    int axis = call_axis(call, 1, x->type.rank);
    Fold fold = fold_axes(&x->type, axis, axis + 1);
    int64_t stride = reverse ? -fold.inner : fold.inner;

    Lane lanes[LANES];
    for (int64_t line = 0; line < fold.outer * fold.inner; line++) {
        int64_t start = line_start(fold, line) + (reverse ? (fold.size - 1) * fold.inner : 0);
        Lane sum = total_of_nothing(total, domain, x->type.dtype);
        EACH_BATCH (first, count, fold.size) {
            read_lanes(lanes, domain, x, start + first * stride, stride, count);
            for (int64_t i = 0; i < count; i++) {
                Lane before = sum;
                sum = add_lane(total, domain, sum, lanes[i]);
                lanes[i] = exclusive ? before : sum;
            }
            write_lanes(lanes, domain, call->out[0], start + first * stride, stride, count);
        }
    }
    return GOPT_OK;
}
