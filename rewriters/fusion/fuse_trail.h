/* The way from a convolution or a pool to a node nearby, across nodes that only rearrange axes. */
#ifndef REWRITERS_FUSION_FUSE_TRAIL_H
#define REWRITERS_FUSION_FUSE_TRAIL_H

#include "graph/shapes/window.h"
#include "rewriters/fusion/fuse_rules.h"

enum { LONGEST_TRAIL = 12, GONE = -1 };

/* An image's axes, whatever its layout. */
enum { BATCH, CHANNELS, FIRST_SPATIAL, IMAGE_AXES = FIRST_SPATIAL + MAX_SPATIAL };

typedef struct {
    Value *value;         /* where it has got to */
    int axis[IMAGE_AXES]; /* where the window's axes are in that value, or GONE */
    int count;
    Node *nodes[LONGEST_TRAIL]; /* that it crossed */
} Trail;

Trail trail_start(Value *image, const Window *window);

/* Crosses Transpose and Unsqueeze nodes, and gives the loose node that it then meets, or NULL. */
Node *trail_back(Trail *trail, const Rewriter *rewriter);

/* The same downstream, across Transpose and Squeeze nodes and those that treat all positions alike. */
Node *trail_on(Trail *trail, const Rewriter *rewriter);

/* Builds the nodes that trail_back() crossed anew, on the value that the trail has got to. */
Value *trail_rebuild(const Trail *trail, Rewriter *rewriter);

#endif
