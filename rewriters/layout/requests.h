/* What the user asks of single tensors: pins, and other layouts for the model's inputs and outputs. */
#ifndef REWRITERS_LAYOUT_REQUESTS_H
#define REWRITERS_LAYOUT_REQUESTS_H

#include "rewriters/layout/problem.h"
#include "rewriters/pass.h"

typedef struct {
    struct Granted {
        Site *site;
        gopt_tensor_role role;
        int index; /* of the input or output */
    } * at;
    int count, capacity;
} Grants;

/* Before the problem is built: frees the pinned nodes that are yet to get the layout that was asked for. */
Status release_pins(const PassRun *run);

/* Before the orders are chosen: adds and restricts sites. */
Status grant_requests(Grants *grants, Problem *problem, const PassRun *run);

/* After expand(): notes what became of the interface, and pins what must not move again. */
void finish_requests(const Grants *grants, Model *model);

#endif
