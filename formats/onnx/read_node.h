/* What one NodeProto means. */
#ifndef FORMATS_ONNX_READ_NODE_H
#define FORMATS_ONNX_READ_NODE_H

#include "formats/onnx/records.h"

/* Gives `node`, which has its record and results, its op, attributes and operands, but not its bodies.
 * `inputs` are the record's, NULL where absent. False, with the node untouched, unless the record is
 * understood exactly. */
bool node_interpret(Node *node, Value *const *inputs, int opset);

/* The tensor of a Constant node; NULL if the record is none, or holds what the IR cannot. */
Status constant_of_record(const Tensor **out, const Onnx__Node *record, Arena *arena, Error *err);

#endif
