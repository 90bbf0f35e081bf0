/* A GraphDef to and from the IR, one node for one node. docs/tensorflow.md describes the mapping. */
#ifndef FORMATS_TENSORFLOW_GRAPHDEF_H
#define FORMATS_TENSORFLOW_GRAPHDEF_H

#include "formats/tensorflow/graph.pb-c.h"
#include "graph/ir.h"

typedef struct {
    /* The container may call any function by name, as a SavedModel's object graph does. An edited body then
     * keeps its function's name only if it keeps the interface. */
    bool functions_called_from_outside;

    /* The container's definitions of the ops in use, which tell the order of an unknown op's results. */
    Tf__OpDef *const *op_defs;
    size_t op_def_count;
} ImportOptions;

/* Fills an empty model, which the caller then settles. The outputs are the results of the nodes that nothing
 * reads. `def` must live as long as the model. Sets model->main->record, and leaves model->record to the
 * container. `options` may be NULL. */
Status graphdef_import(Model *model, const Tf__GraphDef *def, const ImportOptions *options, Error *err);

/* For a settled model. The message lives in `scratch`, and shares what is unchanged with the model's records.
 */
Status graphdef_export(Tf__GraphDef **out, const Model *model, Arena *scratch, Error *err);

bool tensorflow_can_write(const Node *node, Arena *scratch);

/* The nearest name that TensorFlow accepts for a node. */
const char *tensorflow_node_name(const char *name, Arena *arena);

/* TensorFlow's names for an op; NULL past the last. */
const char *tensorflow_op_name(Op op, int index);

/* Element types and shapes. A reference type counts as its base type. */
DType dtype_from_tensorflow(Tf__DataType type);
Tf__DataType dtype_to_tensorflow(DType dtype);                        /* DT_INVALID where it cannot be told */
Type type_from_shape(DType dtype, const Tf__TensorShapeProto *shape); /* NULL is a scalar's shape */
Tf__TensorShapeProto *shape_of_type(const Type *type, Arena *arena);

#endif
