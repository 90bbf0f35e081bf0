/* The op set. graph/ops.def describes each op once. */
#ifndef GRAPH_OP_H
#define GRAPH_OP_H

#include <stdbool.h>

typedef enum {
#define OP(id, ...) OP_##id,
#include "graph/ops.def"
    OP_COUNT
} Op;

typedef enum {
    PURE = 0,
    STATEFUL = 1 << 0,  /* has an effect, or may give another result for the same operands */
    RANDOM = 1 << 1,    /* the order of its elements is the order of its draws */
    BY_LAYOUT = 1 << 2, /* layout-sensitive: its `layout` attribute says where the channels are */
    CONVOLVES = 1 << 3, /* what `--layout` speaks of */
    BRANCHES = 1 << 4,  /* may leave a result dead, or cross into another loop frame */
    NESTS = 1 << 5      /* has bodies */
} OpFlag;

typedef struct {
    const char *name;
    const char *signature;
    const char *attributes;
    unsigned flags;
} OpInfo;

const OpInfo *op_info(Op op);
bool op_named(const char *name, Op *op);
bool op_is(Op op, unsigned flags); /* has any of them */

static inline bool op_is_switch(Op op)
{
    return op == OP_SWITCH || op == OP_SWITCH_N;
}

bool op_has_attribute(Op op, const char *name);
/* The text of its default, which ends at a space; NULL if the op has no such attribute. */
const char *op_attribute_default(Op op, const char *name);

/* A signature, parsed. */
typedef struct {
    int count;
    struct Port {
        const char *name; /* not terminated */
        int length;
        bool optional, repeated;
    } at[12];
} Ports;

Ports op_operands(Op op);
Ports op_results(Op op);
bool port_is(const struct Port *port, const char *name);

#endif
