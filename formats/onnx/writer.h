/* What the parts of the ONNX writer share. */
#ifndef FORMATS_ONNX_WRITER_H
#define FORMATS_ONNX_WRITER_H

#include "formats/onnx/records.h"
#include "formats/pool.h"

typedef struct {
    Bytes content; /* packed under the name of its original */
    Onnx__Function *function;
} Variant;

typedef struct {
    const Model *model;
    const Onnx__Model *source; /* an empty one if the model did not come from ONNX */
    int opset;
    int64_t ir_version;
    LIST(Variant) variants; /* the functions made of edited bodies */
    Table function_names;
    LIST(const char *) domains; /* of the host's ops that a pass added */
    Arena *arena;
    Error *err;
} Writer;

/* A graph or a function that is being written. */
typedef struct Sheet {
    Writer *writer;
    const Graph *graph;
    struct Sheet *outer; /* NULL for the main graph and for functions */
    Table *taken;        /* every name under the outermost sheet */
    Table values;        /* by name */
    Table node_names;
    const char **names; /* by value id */
    bool *written;      /* by node id */
    Pool constants;
    bool has_initializers; /* or else constants are nodes */
    LIST(Onnx__Node *) nodes;
    LIST(Onnx__Tensor *) initializers;
    LIST(Onnx__Sparse *) sparse;
} Sheet;

typedef LIST(char *) Names;

/* sheet.c */
void sheet_start(Sheet *sheet, Writer *writer, const Graph *graph, Sheet *outer);
int sheet_own_inputs(const Sheet *sheet); /* how many come before the captures */
void sheet_name_values(Sheet *sheet);
char *sheet_fresh_name(Sheet *sheet, const char *stem);
char *sheet_name_of(Sheet *sheet, const Value *value,
                    const char *stem);  /* writes a literal out; "" for NULL */
Names sheet_output_names(Sheet *sheet); /* adds a copy where one is needed */
void sheet_add_node(Sheet *sheet, Onnx__Node *record);
Onnx__Node *sheet_add_simple(Sheet *sheet, const char *type, Names inputs, char *output);
void sheet_add_tensor(Sheet *sheet, Onnx__Tensor *tensor, const char *name);

/* write.c */
Status write_nodes(Sheet *sheet);
Status write_body(Sheet *outer, const Graph *body, Onnx__Graph **out);

/* write_node.c */
Status write_node(Sheet *sheet, const Node *node);
void write_constant(Sheet *sheet, const Node *node); /* unless it is written already */

/* write_function.c. Points `call` at a function that is made of the node's body. */
Status write_variant(Writer *writer, const Node *node, Onnx__Node *call);
void write_functions(Writer *writer, Onnx__Model *model);

/* write_type.c. `old` is what the file said of the value, or NULL; it is kept as far as it is sure to hold.
 */
Onnx__Value *describe_value(Writer *writer, const char *name, const Type *type, const Onnx__Value *old,
                            bool may_be_stale);

static inline bool is_raised(const Model *model, const Onnx__Model *source)
{
    int read_in = imported_opset(source->imports, source->n_imports);
    return read_in && model->opset > read_in;
}

#endif
