/* GraphDefs in protobuf's text format, and a short form of them to compare. */
#ifndef TESTS_SUPPORT_GRAPHDEFS_H
#define TESTS_SUPPORT_GRAPHDEFS_H

#include "support/testing.h"

#include "formats/tensorflow/graphdef.h"

#define NAMED(name, op, rest) "{ name: '" name "' op: '" op "' " rest " } "
#define NODE(name, op, rest) "node " NAMED(name, op, rest)
#define STEP(name, op, rest) "node_def " NAMED(name, op, rest) /* in a function */
#define IN(name) "input: '" name "' "
#define ATTR(key, value) "attr { key: '" key "' value { " value " } } "
#define TYPE(key, type) ATTR(key, "type: DT_" #type)
#define WORD(key, word) ATTR(key, "s: '" word "'")
#define INTS(key, list) ATTR(key, "list { i: [" list "] }")
#define DIM(size) "dim { size: " #size " } "
#define T_FLOAT TYPE("T", FLOAT)
#define FED(name, dims) NODE(name, "Placeholder", TYPE("dtype", FLOAT) ATTR("shape", "shape { " dims " }"))
#define CONSTANT(name, type, rest)                                                                           \
    NODE(name, "Const", TYPE("dtype", type) ATTR("value", "tensor { dtype: DT_" #type " " rest " }"))

Status import_graphdef(Model **out, const char *text, const ImportOptions *options,
                       Error *err); /* and settles */
Model *graphdef_model(const char *text);
Node *node_called(const Graph *graph, const char *name);

/* Settles and exports. */
const Tf__GraphDef *exported(Model *model);

/* "name = Op(input, input) key=value ...", with the keys sorted. */
const char *node_def_text(const Tf__NodeDef *def);
/* A line for each node, then for each function its signature and its nodes. */
const char *graphdef_text(const Tf__GraphDef *def);

#endif
