/* Shape inference over whole graphs, before a run. */
#ifndef GRAPH_INFER_H
#define GRAPH_INFER_H

#include "graph/shape.h"

Status infer_model(Model *model, Error *err);

/* Infers a body from a fact for each of its inputs. A misfit there is no error, since the body may never run.
 */
void infer_body(Graph *body, const Fact *inputs);

/* Until the model is settled again, a body that is also called from outside knows of its inputs only what
 * they declare. What passes then make of it holds for every caller. */
void infer_for_any_caller(Model *model, Arena *scratch);

/* The body that an If or a Case will run, or -1 if that is unknown. */
int chosen_body(const Node *node, const Fact *fact);

#endif
