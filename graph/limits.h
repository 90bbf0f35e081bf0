/* How large a model may be. docs/limits.md lists these with the other limits. */
#ifndef GRAPH_LIMITS_H
#define GRAPH_LIMITS_H

enum {
    MAX_NODES = 4000000, /* in a text, or with their tensors and declarations in a protobuf's graph */
    MAX_MESSAGES = 16 * MAX_NODES /* in a whole protobuf, where each takes far more memory than file */
};

#endif
