/* From the example inputs that a user gave to the tensors that a run needs. */
#ifndef EXECUTOR_INPUTS_H
#define EXECUTOR_INPUTS_H

#include "executor/guess.h"
#include "executor/session.h"
#include "graphopt/inputs.h"

typedef struct {
    LIST(Feed) all;
    int given; /* the first so many came from the user; the rest are made up */
} Feeds;

/* Checks the given inputs, which may be NULL, against the model. With `guess`, makes up the others that its
 * outputs need. If the passes changed an input's layout, what is given for it is in the layout that it had.
 * What it makes up must fit in `memory_limit`, which is as in SessionOptions. */
Status inputs_bind(Feeds *feeds, const gopt_inputs *inputs, const Model *model, const Guess *guess,
                   int64_t memory_limit, Arena *arena, Error *err);

/* Gives every value its `example_bytes`, or with `freeze` gives the inputs the examples' shapes. It is for
 * the model's own arena_try(). */
Status inputs_apply(const gopt_inputs *inputs, Model *model, bool freeze, Error *err);

int input_index(const Node *input);

#endif
