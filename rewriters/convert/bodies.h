/* Building the bodies of branches and loops. */
#ifndef REWRITERS_CONVERT_BODIES_H
#define REWRITERS_CONVERT_BODIES_H

#include "rewriters/convert/expansions.h"

typedef LIST(Value *) Values;

typedef struct {
    Rewriter rewriter; /* builds inside it */
    Values inputs, outputs;
} Body;

/* It has an input with the type of each of `like`. */
Body body_open(const Rewriter *outer, Values like);
void body_add_input(Body *body, const Value *like);
Graph *body_close(Body *body);

/* TensorFlow's While, for as long as the turn is below the limit and the condition holds. Those three are the
 * first states, and `step` passes the limit on. */
enum { TURN, LIMIT, GOES_ON, COUNTERS };
Values counted_states(Rewriter *rewriter, Value *limit, Value *goes_on); /* either may be NULL */
void count_turn(Body *step, Value *goes_on);                             /* gives its first outputs */
Node *emit_counted_loop(Rewriter *rewriter, Values states, Body *step);

/* A copy of the body for each turn, if the root is a Loop of a few known ones. */
Verdict unroll_loop(Rewriter *rewriter);

#endif
