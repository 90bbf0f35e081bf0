#include "differential/expectation.h"

#include "executor/reference/reference.h"
#include "graph/cost.h"
#include "graph/random.h"

#include <math.h>

enum { BLURRED_RUNS = 24, MARGIN = 4 };

static bool has_open_size_beside_zero(const Node *node, const Tensor *const *in)
{
    if (node->op != OP_RESHAPE || !in[0] || !in[1] || tensor_count(in[0]) > 0 ||
        node_operand(node, 1)->fact.constant)
        return false;
    bool is_open = false, has_zero = false;
    for (int64_t i = 0; i < tensor_count(in[1]); i++) {
        is_open |= tensor_int(in[1], i) == -1;
        has_zero |= tensor_int(in[1], i) == 0;
    }
    return is_open && has_zero;
}

static Status check_types(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                          Error *err)
{
    (void)context;
    if (has_open_size_beside_zero(node, in))
        return FAIL(err, GOPT_UNSUPPORTED, "inference takes a computed size beside a -1 not to be 0");
    EACH (result, node->results) {
        const Tensor *tensor = out[(*result)->port];
        const Type *claims[] = {&(*result)->fact.type, (*result)->declared};
        for (int i = 0; tensor && i < COUNT_OF(claims) && claims[i]; i++)
            if (!types_compatible(claims[i], &tensor->type))
                return FAIL(err, GOPT_MISMATCH, "%s was %s, but %s computed", type_text(claims[i]).chars,
                            i ? "declared" : "inferred", type_text(&tensor->type).chars);
    }
    return GOPT_OK;
}

const Observer type_checker = {.ended = check_types};

Status expectation_make(Expectation *expectation, const RandomGraph *graph, Error *err)
{
    Session *session;
    *expectation = (Expectation){graph, NEW_ARRAY(graph->arena, const Tensor *, graph->outputs.count),
                                 .tolerance = 1e-5};
    TRY(session_open_in(&session, graph->arena, graph->model, &plain_session, err));
    TRY(random_graph_run(session, graph, graph->model, &type_checker, err));
    for (int i = 0; i < graph->outputs.count; i++)
        expectation->outputs[i] = session_output(session, i);
    return GOPT_OK;
}

static double largest_finite(const Tensor *tensor)
{
    double largest = 0;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        largest = isfinite(tensor_float(tensor, i)) ? fmax(largest, fabs(tensor_float(tensor, i))) : largest;
    return largest;
}

/* Of the blurred run in hand. */
static struct {
    uint64_t state;
    bool flushes; /* instead, what is smaller than the error becomes 0, as if it had underflowed */
} blur;

/* An op that only moves elements is exact in any runtime. */
static bool computes(const Call *call)
{
    const Node *node = call->node;
    const Type **types = NEW_ARRAY(call->scratch, const Type *, node->operands.count + node->results.count);
    for (int slot = 0; slot < node->operands.count; slot++)
        types[slot] = call->in[slot] ? &call->in[slot]->type : NULL;
    for (int port = 0; port < node->results.count; port++)
        types[node->operands.count + port] = &call->out[port]->type;
    return node_flops(node, types, types + node->operands.count) > 0;
}

/* The reference kernel, and then an error of a few units in the last place of the result and of the operands.
 */
static Status run_blurred(void *state, Call *call, bool *taken)
{
    (void)state;
    *taken = true;
    call->borrow = NULL;
    TRY(reference_kernel(call->node->op)(call));
    if (!computes(call))
        return GOPT_OK;
    double operands = 0;
    for (int slot = 0; slot < call->node->operands.count; slot++)
        if (call->in[slot] && dtype_is_float(call->in[slot]->type.dtype))
            operands = fmax(operands, fmin(largest_finite(call->in[slot]), 1e3));
    for (int port = 0; port < call->node->results.count; port++) {
        Tensor result = tensor_real_parts(call->out[port]);
        double unit = result.type.dtype == DT_F16 ? 0x1p-10 : 0x1p-21;
        for (int64_t i = 0; dtype_is_float(result.type.dtype) && i < tensor_count(&result); i++) {
            double y = tensor_float(&result, i), error = unit * (fabs(y) + operands);
            if (isfinite(y))
                tensor_set_float(&result, i,
                                 !blur.flushes     ? y + error * random_signed(&blur.state)
                                 : fabs(y) < error ? 0
                                                   : y);
        }
    }
    return GOPT_OK;
}

static double distance(double a, double b)
{
    return a == b || (isnan(a) && isnan(b)) ? 0 : isfinite(a - b) ? fabs(a - b) : INFINITY;
}

/* An element that rounding moves by more than 1, and by half its size, is near a pole, and may be anything.
 */
static double slack_for(double exact, double blurred)
{
    double moved = distance(exact, blurred);
    return moved > 1 && moved > fabs(exact) / 2 ? INFINITY : MARGIN * moved;
}

static void measure_slack(Expectation *expectation)
{
    const RandomGraph *graph = expectation->graph;
    expectation->slack = NEW_ARRAY(graph->arena, double *, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++)
        expectation->slack[i] = NEW_ARRAY(graph->arena, double, tensor_count(expectation->outputs[i]));
    static Backend blurring;
    blurring = (Backend){"blurring", reference_backend.open, run_blurred};
    SessionOptions options = plain_session;
    options.backend = &blurring;
    Session *session = NULL;
    assert_ok(session_open_in(&session, graph->arena, graph->model, &options, &err));
    for (int run = 0; run < BLURRED_RUNS; run++) {
        blur.state = (uint64_t)run << 32;
        blur.flushes = run == 0;
        if (random_graph_run(session, graph, graph->model, NULL, &(Error){0}) != GOPT_OK)
            continue;
        for (int i = 0; i < graph->outputs.count; i++) {
            const Tensor *exact = expectation->outputs[i], *blurred = session_output(session, i);
            double *slack = expectation->slack[i];
            for (int64_t at = 0; types_identical(&exact->type, &blurred->type) && at < tensor_count(exact);
                 at++)
                slack[at] = fmax(slack[at], slack_for(tensor_float(exact, at), tensor_float(blurred, at)));
        }
    }
}

const double *expectation_slack(Expectation *expectation, int output)
{
    if (!expectation->slack)
        measure_slack(expectation);
    return expectation->slack[output];
}

static Status check_output(Expectation *expectation, int output, const Tensor *actual, Error *err)
{
    const Tensor *expected = expectation->outputs[output];
    if (!types_identical(&actual->type, &expected->type))
        return FAIL(err, GOPT_MISMATCH, "it is %s, not %s", type_text(&actual->type).chars,
                    type_text(&expected->type).chars);
    double tolerance = expectation->tolerance * largest_finite(expected);
    for (int64_t i = 0, count = tensor_count(expected); i < count; i++) {
        double got = tensor_float(actual, i), want = tensor_float(expected, i);
        if (distance(got, want) <= tolerance)
            continue;
        if (distance(got, want) > tolerance + expectation_slack(expectation, output)[i])
            return FAIL(err, GOPT_MISMATCH, "element %d is %.9g, not %.9g", (int)i, got, want);
        expectation->used_slack = true;
    }
    return GOPT_OK;
}

Status expectation_check(Expectation *expectation, const Model *model, const Session *session, Error *err)
{
    const RandomGraph *graph = expectation->graph;
    for (int i = 0; i < graph->outputs.count; i++) {
        const Tensor *actual = session_output(session, i);
        const Perm *change = model_change(model, false, i);
        if (model_find(model, graph->outputs.at[i]) != node_operand(model->main->sink, i))
            return FAIL(err, GOPT_MISMATCH, "the output '%s' lost its name", graph->outputs.at[i]);
        if (change && change->rank == actual->type.rank)
            actual = tensor_permuted(graph->arena, actual, perm_inverse(*change));
        if (check_output(expectation, i, actual, err) != GOPT_OK)
            return FAIL_IN(err, GOPT_MISMATCH, "the output '%s'", graph->outputs.at[i]);
    }
    return GOPT_OK;
}
