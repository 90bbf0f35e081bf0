/* The strategies. Each only chooses the sites' orders. */
#ifndef REWRITERS_LAYOUT_STRATEGY_H
#define REWRITERS_LAYOUT_STRATEGY_H

#include "rewriters/layout/problem.h"
#include "rewriters/pass.h"

/* greedy.c. Every layout-sensitive node takes `layout` if it may, and then whatever can follows a transpose.
 */
void choose_greedily(Problem *problem, Layouts layout);

/* optimal.c. Never raises the cost, and changes no order without lowering it. True if the result is proven
 * optimal. With `probably_done` it tries the proof first, which only saves time. */
bool choose_by_cuts(Problem *problem, bool probably_done);

/* bound.c. True if it can show that no choice of orders costs less than the present one. */
bool prove_optimal(const Problem *problem);

/* explain.c. For a model whose sites all have their own order. */
void explain_transposes(const Problem *problem, Findings *findings);

#endif
