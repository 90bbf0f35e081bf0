/* The public functions that describe a host's own target. */
#include "graph/handle.h"
#include "graph/target.h"
#include "graphopt/target.h"

#include <math.h>

const Target *gopt_model_target(const Model *model)
{
    return target_of_format(model->format);
}

static Status add_terms(void *object, Arena *arena, const void *request, Error *err)
{
    (void)err;
    Target *target = object;
    OpTerms terms = *(const OpTerms *)request;
    terms.op = terms.op ? arena_printf(arena, "%s", terms.op) : NULL;
    PUSH(arena, target->terms, terms);
    return GOPT_OK;
}

static Status copy_target(void *object, Arena *arena, const void *request, Error *err)
{
    const Target *base = request;
    Target *target = object;
    *target = *base;
    target->name = arena_printf(arena, "%s", base->name);
    target->terms = (__typeof__(target->terms)){0};
    EACH (terms, base->terms)
        TRY(add_terms(target, arena, terms, err));
    return GOPT_OK;
}

Status gopt_target_new(Target **out, const char *name, const Target *base, Error *err)
{
    Target named = *(base ? base : target_of_format(FORMAT_TEXT));
    named.name = name ? name : "the host's target";
    return handle_make(out, sizeof **out, copy_target, &named, err);
}

void gopt_target_free(Target *target)
{
    handle_free(target);
}

static bool is_cost(double cost)
{
    return cost == GOPT_NEVER || (cost >= 0 && isfinite(cost));
}

Status gopt_target_set_layout_costs(Target *target, const char *op, double nchw, double nhwc, Error *err)
{
    Layouts layouts = (nchw >= 0 ? TAKES_NCHW : 0) | (nhwc >= 0 ? TAKES_NHWC : 0);
    OpTerms terms = {op, layouts, layouts == TAKES_BOTH ? nchw - nhwc : 0};
    if (!is_cost(nchw) || !is_cost(nhwc) || !layouts)
        return FAIL(err, GOPT_USAGE, "an op's costs are numbers from 0 on, and at most one is GOPT_NEVER");
    Op known;
    if (op && op_named(op, &known) && !op_is(known, BY_LAYOUT))
        return FAIL(err, GOPT_USAGE, "%s has no layout, and so no cost for one", op);
    TRY(handle_extend(target, add_terms, &terms, err));
    if (!op) {
        target->preferred = terms.saving > 0 ? TAKES_NHWC : terms.saving < 0 ? TAKES_NCHW : 0;
        target->on_cpu = NULL;
    }
    return GOPT_OK;
}

Status gopt_target_remove_op(Target *target, const char *op, Error *err)
{
    if (!op || !op_named(op, &(Op){0}))
        return FAIL(err, GOPT_USAGE, "there is no op '%s' to remove", op ? op : "");
    return handle_extend(target, add_terms, &(OpTerms){op}, err);
}
