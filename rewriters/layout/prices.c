#include "rewriters/layout/prices.h"

#include "graph/host_op.h"
#include "graph/lineage.h"
#include "graph/names.h"
#include "rewriters/layout/strategy.h"

#include <math.h>
#include <string.h>

/* For a file that timed no transpose: about what one core takes. */
static const double least_fixed = 1e-6, assumed_per_byte = 0.25e-9;

/* Least squares of the relative error, so that small transposes count as much as large ones. */
typedef struct {
    double weight, x, y, xx, xy;
} Fit;

static void fit_add(Fit *fit, const Timing *timing)
{
    double x = (double)type_bytes(&timing->result), y = timing->median / (double)timing->runs;
    if (x <= 0 || y <= 0)
        return;
    double weight = 1 / (y * y);
    *fit = (Fit){fit->weight + weight, fit->x + weight * x, fit->y + weight * y, fit->xx + weight * x * x,
                 fit->xy + weight * x * y};
}

static void fit_line(Prices *prices, Fit fit)
{
    double spread = fit.weight * fit.xx - fit.x * fit.x;
    bool sizes_differ = spread > 1e-3 * fit.weight * fit.xx;
    prices->per_byte = sizes_differ ? (fit.weight * fit.xy - fit.x * fit.y) / spread : 0;
    prices->fixed = prices->per_byte > 0 ? (fit.y - prices->per_byte * fit.x) / fit.weight : 0;
    if (prices->fixed <= 0)
        prices->per_byte = fit.weight > 0 ? fit.xy / fit.xx : assumed_per_byte;
    prices->fixed = fmax(prices->fixed, least_fixed);
}

/* The latest that is of the node itself, or NULL. */
static const Timing *own_timing(const Prices *prices, const Node *node)
{
    const NodeTimings *found = timings_of(prices->timings, node, prices->arena);
    for (int i = found ? found->own.count : 0; i-- > 0;)
        if (!found->own.at[i].is_of_fusion)
            return &found->own.at[i];
    return NULL;
}

/* The passes dissolve the model's own transposes, so their times are noted with the nodes that they read. */
Prices *prices_new(const Timings *timings, const Model *model, Arena *arena)
{
    Prices *prices = arena_copy(arena, &(Prices){timings, {.nodes.arena = arena}, arena}, sizeof(Prices));
    Fit fit = {0};
    EACH (timing, timings->transposes)
        fit_add(&fit, timing);
    while (model->made_from)
        model = model->made_from;
    Nodes transposes = model_transposes(model, arena);
    EACH (node, transposes) {
        const Timing *timing = own_timing(prices, *node);
        const Value *source = node_operand(*node, 0);
        if (timing && !*timing->op) /* only the model tells that it is a transpose */
            fit_add(&fit, timing);
        if (!timing || !source->producer || source->port > 0 ||
            (*timing->op && strcmp(timing->op, "Transpose") != 0))
            continue;
        NodeTimings *entry = NEW(arena, NodeTimings);
        PUSH(arena, entry->transposes, *timing);
        table_put(&prices->written.nodes, node_path(source->producer, arena), entry);
    }
    fit_line(prices, fit);
    return prices;
}

static const Timing *measured_transpose(const Timings *timings, const Value *value, Arena *arena)
{
    const NodeTimings *producer = value->port == 0 ? timings_of(timings, value->producer, arena) : NULL;
    return producer && producer->transposes.count ? &producer->transposes.at[producer->transposes.count - 1]
                                                  : NULL;
}

double transpose_nanoseconds(const Prices *prices, const Value *value, double bytes, double turns)
{
    const NodeTimings *producer = timings_of(prices->timings, value->producer, prices->arena);
    const Timing *measured = measured_transpose(prices->timings, value, prices->arena);
    measured = measured ? measured : measured_transpose(&prices->written, value, prices->arena);
    if (measured)
        return 1e9 * fmax(measured->median, least_fixed);
    const Timing *own = value->port == 0 ? own_timing(prices, value->producer) : NULL;
    if (own && type_bytes(&own->result) > 0)
        bytes = (double)type_bytes(&own->result);
    if (producer && producer->own.count > 0)
        turns = (double)producer->own.at[0].runs;
    return 1e9 * turns * (prices->fixed + prices->per_byte * bytes);
}

/* By where the result had its channels; or else as the model had it before the passes. */
static bool was_channels_last(const Timing *timing, const Node *node, Arena *arena)
{
    if (timing->layout)
        return timing->layout == TAKES_NHWC;
    const Type *now = &node_result(node, 0)->fact.type, *then = &timing->result;
    if (now->rank == then->rank && now->rank > 2) {
        Dim channels = now->dims[node_is_channels_last(node) ? now->rank - 1 : 1];
        if ((then->dims[1] == channels) != (then->dims[then->rank - 1] == channels))
            return then->dims[1] != channels;
    }
    Nodes ancestors = node_ancestors(node, arena);
    return node_is_channels_last(ancestors.count && op_is(ancestors.at[0]->op, BY_LAYOUT) ? ancestors.at[0]
                                                                                          : node);
}

/* What is fused into a convolution must not be charged with the convolution's time. */
static bool is_about(const Timing *timing, const Node *node)
{
    return !*timing->op || (strstr(timing->op, "Conv") != NULL) == op_is(node->op, CONVOLVES);
}

/* Only so much counts as the medians and the fastest runs agree on. */
bool layout_saving(const Prices *prices, const Node *node, double *saving)
{
    const NodeTimings *found = prices && op_is(node->op, BY_LAYOUT) && node->results.count > 0
                                   ? timings_of(prices->timings, node, prices->arena)
                                   : NULL;
    const Timing *sides[2] = {NULL, NULL};
    for (int i = 0; found && i < found->own.count; i++)
        if (is_about(&found->own.at[i], node))
            sides[was_channels_last(&found->own.at[i], node, prices->arena)] = &found->own.at[i];
    if (!sides[0] || !sides[1])
        return false;
    double usual = sides[0]->median - sides[1]->median, at_best = sides[0]->minimum - sides[1]->minimum;
    *saving = usual * at_best <= 0 ? 0 : 1e9 * copysign(fmin(fabs(usual), fabs(at_best)), usual);
    return true;
}

/* To the solver, the charge is one more net: between the site and an end that is fixed in the faster layout.
 * Unlike a toll, that also starts proposals and counts in the proof.
 */
static void add_charge(Problem *problem, Site *site, double saving)
{
    const End *own = site->ends.at[0];
    bool must_flip = (saving > 0) != (node_layout(site->map.node) == TAKES_NHWC);
    Net *net = NEW(problem->arena, Net);
    End *ends = NEW_ARRAY(problem->arena, End, 2);
    *net = (Net){.root = own->net->root,
                 .ends = ends,
                 .id = problem->nets.count,
                 .rank = own->net->rank,
                 .weight = (int64_t)fmin(fabs(saving), LARGEST_WEIGHT)};
    ends[0] = ends[1] = *own;
    ends[0].net = ends[1].net = net;
    ends[0].next = &ends[1];
    ends[1].next = NULL;
    ends[1].site = NULL;
    ends[1].layout = layout_in_order(own, site->map.options[must_flip]);
    PUSH(problem->arena, site->ends, &ends[0]);
    PUSH(problem->arena, problem->nets, net);
    problem->end_count += 2;
}

/* What was measured outranks what the target says. */
static double site_saving(const Problem *problem, const Site *site)
{
    const Node *node = site->map.node;
    const OpTerms *terms = node_layout(node) ? target_terms(problem->target, node) : NULL;
    double saving = 0;
    if (layout_saving(problem->prices, node, &saving) || !terms)
        return saving;
    const End *result = site->ends.at[0];
    for (int i = site->ends.count; i-- > 0;)
        result = site->ends.at[i]->is_result ? site->ends.at[i] : result;
    return terms->saving * (double)result->net->weight;
}

bool choose_by_prices(Problem *problem, bool probably_done)
{
    int real_nets = problem->nets.count;
    for (int i = 0; (problem->prices || problem->target->terms.count) && i < problem->sites.count; i++) {
        Site *site = problem->sites.at[i];
        double saving = site->map.option_count > 1 && site->ends.count > 0 ? site_saving(problem, site) : 0;
        if (fabs(saving) >= 1)
            add_charge(problem, site, saving);
    }
    bool is_optimal = choose_by_cuts(problem, probably_done);
    for (; problem->nets.count > real_nets; problem->nets.count--)
        problem->nets.at[problem->nets.count - 1]->ends->site->ends.count--;
    return is_optimal;
}
