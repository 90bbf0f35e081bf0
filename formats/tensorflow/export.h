/* What the parts of the exporter share: spell.c writes one node, export.c a graph, export_function.c the
 * library. */
#ifndef FORMATS_TENSORFLOW_EXPORT_H
#define FORMATS_TENSORFLOW_EXPORT_H

#include "formats/tensorflow/spelling.h"

/* A node on its way out: all but its name, its device and the names of its inputs. */
typedef struct {
    Tf__NodeDef *def;
    const Spelling *spelling; /* NULL for an op that the table lacks */
    LIST(struct DraftInput {
        const Value *value;
        const Tensor *constant; /* if set, a new Const with this tensor stands in for `value` */
    })
    inputs;
    const Tf__FunctionDef *callee; /* of a direct call */
} Draft;

typedef struct {
    Arena *arena;
    Error *err;
    LIST(Tf__FunctionDef *) functions;
    Table entries;  /* by name, for each function of the library */
    Table variants; /* by stem, the versions written so far */
    Table taken;
} Library;

/* A graph's nodes, written. */
typedef struct {
    LIST(Tf__NodeDef *) nodes;
    const char **names;   /* by node */
    const char **outputs; /* of a body, as a function refers to them */
} Written;

/* spell.c */
const NodeRecord *tf_record(const Node *node); /* NULL if it has none of ours */
Status tf_spell(Draft *draft, const Node *node, Arena *arena, Error *err);
/* Makes a list of shapes true again, if the types no longer bear it out. */
void tf_renew_shapes(AttrMap map, const char *name, Value *const *values, int count, Arena *arena);

/* export.c */
Status tf_write_graph(Written *written, const Graph *graph, Library *library);

/* export_function.c */
/* Removes the functions that have lost their last caller since `old`. Both have a library. */
void tf_drop_orphans(Tf__GraphDef *def, const Tf__GraphDef *old, Arena *arena);
void tf_open_library(Library *library, const Model *model, const GraphRecord *record);
Status tf_write_bodies(Draft *draft, const Node *node, Library *library);

#endif
