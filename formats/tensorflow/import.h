/* What the two halves of the importer share: import.c reads nodes, import_function.c instantiates functions.
 */
#ifndef FORMATS_TENSORFLOW_IMPORT_H
#define FORMATS_TENSORFLOW_IMPORT_H

#include "formats/tensorflow/spelling.h"

typedef struct {
    Model *model;
    const Tf__GraphDef *def;
    ImportOptions options;
    Table spellings, functions, op_defs;
    int64_t constant_room; /* bytes left for constants that the file abbreviates */
    int64_t node_room;     /* for the nodes of instantiated functions */
    int64_t result_room;
    Arena *scratch;
    Error *err;
} Importer;

/* A graph while it is read. */
typedef struct Scope {
    Importer *importer;
    Graph *graph;
    Table nodes;
    Table tensors;          /* the references with a port that are known so far */
    const BodyRecord *body; /* NULL for the main graph */
    const struct Scope *caller;
    int depth;
} Scope;

/* import.c */
Status tf_import_nodes(Scope *scope, Tf__NodeDef *const *defs, size_t count);
void tf_declare_opaques(const Scope *scope); /* once all that reads them is known */
Status tf_enter_node(Scope *scope, Node *node);
Status tf_find_node(Node **out, const Scope *scope, const char *name);
Status tf_find_tensor(Value **out, Scope *scope, const char *reference);
void tf_declare(Value *value, Type type);

/* import_function.c */
typedef LIST(BodyRecord) Callees;

void tf_resolve_placeholders(const Scope *scope, AttrMap map);
/* False if a function is missing, recursive or too large, or does not fit that many operands and results. */
bool tf_find_callees(Callees *callees, const Scope *scope, const NodeRecord *record, int operands,
                     int results);
Status tf_instantiate(const Scope *scope, Node *caller, const BodyRecord *callee);

#endif
