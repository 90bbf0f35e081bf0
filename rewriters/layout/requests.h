/* What the user asks of single tensors: pins, and other layouts for the model's inputs and outputs. */
#ifndef REWRITERS_LAYOUT_REQUESTS_H
#define REWRITERS_LAYOUT_REQUESTS_H

#include "rewriters/layout/problem.h"
#include "rewriters/pass.h"

typedef struct {
    Site *site;
    gopt_tensor_role role;
    int index; /* of the input or output */
} Grant;

typedef struct {
    const Perm
        *channels_first; /* by value of the main graph: what makes it NCHW; of rank 0 if it is no image */
    LIST(Grant) grants;
} Requests;

/* Before the problem is built: finds the images, and frees the pinned nodes that are yet to get the layout
 * that was asked for. */
Status prepare_requests(Requests *requests, const Constraints *constraints, const PassRun *run);

/* Before the orders are chosen: adds and restricts sites. */
Status grant_requests(Requests *requests, Problem *problem, const PassRun *run);

/* After expand(): notes what became of the interface, and pins what must not move again. */
void finish_requests(const Requests *requests, Model *model);

#endif
