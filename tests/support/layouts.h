/* Running the layout pass alone. */
#ifndef TESTS_SUPPORT_LAYOUTS_H
#define TESTS_SUPPORT_LAYOUTS_H

#include "support/testing.h"

#include "graphopt/optimize.h"
#include "rewriters/layout/problem.h"

/* The result lives as long as `arena`. */
Status run_layout(gopt_optimization **out, const Model *model, gopt_optimize_options options, Arena *arena,
                  Error *err);

/* Runs it, and verifies the result against the model. */
const gopt_optimization *laid_out(const Model *model, gopt_optimize_options options);

/* A graph's outputs as formulas, such as "Conv.nchw(Transpose(x, [0,3,1,2]), f32[2,3,1,1])". They show
 * integer constants, the types of others, layouts, integer attributes that are not 0, and bodies. */
const char *formulas(const Graph *graph);

#define assert_becomes(text, expected)                                                                       \
    assert_string_equal(formulas(laid_out(parse_model(text), (gopt_optimize_options){0})->model->main),      \
                        expected)

/* What the pass has to solve, for the model's own target. */
Problem *layout_problem(const Model *model, gopt_layout layout, Arena *arena);
bool cost_is_a_guess(const Problem *problem); /* some transpose has an unknown size */

#endif
