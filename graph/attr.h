/* A node's attributes. The op's row lists their names and defaults, and the getters fall back on those. */
#ifndef GRAPH_ATTR_H
#define GRAPH_ATTR_H

#include "graph/tensor.h"

typedef struct gopt_node Node;

typedef struct {
    const int64_t *at;
    int count;
} Ints;

typedef enum { ATTR_INT, ATTR_FLOAT, ATTR_STRING, ATTR_INTS, ATTR_TENSOR } AttrKind;

typedef struct {
    const char *name;
    AttrKind kind;
    union {
        int64_t integer;
        double real;
        const char *string;
        Ints ints;
        const Tensor *tensor; /* lists of floats too */
    };
} Attr;

const Attr *attr_find(const Node *node, const char *name); /* NULL unless it is set */
int64_t attr_int(const Node *node, const char *name);
double attr_float(const Node *node, const char *name);
const char *attr_string(const Node *node, const char *name); /* "" unless set: for a default, see attr_is() */
bool attr_is(const Node *node, const char *name, const char *word);
DType attr_dtype(const Node *node, const char *name);
Ints attr_ints(const Node *node, const char *name);
const Tensor *attr_tensor(const Node *node, const char *name);
bool attrs_equal(const Attr *a, const Attr *b); /* in their values; `b` may be NULL */

/* Names, strings and tensors are borrowed; lists are copied. */
void attr_set(Node *node, Attr attr);
void attr_set_int(Node *node, const char *name, int64_t value);
void attr_set_float(Node *node, const char *name, double value);
void attr_set_string(Node *node, const char *name, const char *value);
void attr_set_ints(Node *node, const char *name, int count, const int64_t *values);
void attr_set_tensor(Node *node, const char *name, const Tensor *value);

bool node_is_channels_last(const Node *node); /* for an op that is BY_LAYOUT */

#endif
