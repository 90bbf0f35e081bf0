/* Finding where NaNs and infinities begin. An infinity alone may be meant, as in the mask before a softmax.
 */
#include "graph/handle.h"
#include "graphopt/debug.h"
#include "profiler/watch.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    int64_t nans, infinities, first_nan;
} Flaws;

static Flaws flaws_of(const Tensor *tensor)
{
    Flaws flaws = {0};
    Tensor parts = tensor ? tensor_real_parts(tensor) : (Tensor){0};
    for (int64_t i = dtype_is_float(parts.type.dtype) ? tensor_count(&parts) : 0; i-- > 0;) {
        double value = tensor_float(&parts, i);
        flaws.infinities += isinf(value) != 0;
        flaws.nans += isnan(value) != 0;
        flaws.first_nan = isnan(value) ? i : flaws.first_nan;
    }
    return flaws;
}

typedef struct {
    char chars[sizeof(NodeText) + 400];
} Place;

static Place place_of(const Node *node)
{
    Place place;
    const Node *owner = node->graph->owner;
    (void)snprintf(place.chars, sizeof place.chars, "%s%s%s", node_text(node).chars, owner ? " inside " : "",
                   owner ? node_text(owner).chars : "");
    return place;
}

typedef struct {
    const Node *infinite; /* the first with an infinity in a result */
} Search;

static Status check_node(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                         Error *err)
{
    (void)in;
    Search *search = context;
    for (int port = 0; port < node->results.count; port++) {
        Flaws flaws = flaws_of(out[port]);
        const Node *infinite = search->infinite;
        if (flaws.nans > 0)
            return FAIL(
                err, GOPT_MISMATCH,
                "%s %s the first NaN, at element %" PRId64 " of %s (%" PRId64 " in all)%s%s",
                place_of(node).chars, node->op == OP_CONST || node->op == OP_INPUT ? "holds" : "makes",
                flaws.first_nan, type_text(&out[port]->type).chars, flaws.nans,
                infinite ? "; the first infinity came from " : "", infinite ? place_of(infinite).chars : "");
        if (flaws.infinities > 0 && !infinite)
            search->infinite = node;
    }
    return GOPT_OK;
}

static Status check(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const Watch *watch = context;
    const Graph *graph = watch->model->main;
    Search search = {0};
    Session *session;
    Status status = watch_run(&session, watch, &(Observer){NULL, check_node, &search}, arena, err);
    for (int i = 0; status == GOPT_OK && search.infinite && i < graph->output_names.count; i++)
        if (flaws_of(session_output(session, i)).infinities > 0)
            status = FAIL(err, GOPT_MISMATCH, "output '%s' is not finite; the first infinity came from %s",
                          graph->output_names.at[i], place_of(search.infinite).chars);
    return status == GOPT_MISMATCH ? FAIL_IN(err, status, "%s", watch->model->path) : status;
}

Status gopt_check_finite(const Model *model, const gopt_inputs *inputs, const gopt_run_options *options,
                         Error *err)
{
    return with_arena(check, &(Watch){model, inputs, options}, err);
}
