/* Shape inference over whole graphs, before a run. */
#ifndef GRAPH_INFER_H
#define GRAPH_INFER_H

#include "graph/shape.h"

Status infer_model(Model *model, Error *err);

/* Infers a body from a fact for each of its inputs. A misfit there is no error, since the body may never run.
 */
void infer_body(Graph *body, const Fact *inputs);

#endif
