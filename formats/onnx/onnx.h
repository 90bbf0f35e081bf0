/* ONNX models to and from the IR. docs/onnx.md says what is understood and what is kept. */
#ifndef FORMATS_ONNX_ONNX_H
#define FORMATS_ONNX_ONNX_H

#include "formats/file.h"
#include "graph/ir.h"

/* The default is for a model that did not come from ONNX: recent, yet loaded by the runtimes in use. */
enum { DEFAULT_OPSET = 21, NEWEST_OPSET = 29 };

/* Fills an empty model whose `path` is set, and which the caller then settles. `file` must outlive the model.
 */
Status onnx_read(Model *model, Bytes file, Error *err);

/* External data goes to one file beside `path`. */
Status onnx_write(const Model *model, const char *path, Arena *scratch, Error *err);
Status onnx_pack(Bytes *out, const Model *model, Arena *arena, Error *err); /* with all data inside */

bool onnx_can_write(const Node *node, Arena *scratch); /* without its record, in the model's opset */

/* True for an opaque node of the standard domain, which can only be written in the opset that it came in. */
bool onnx_is_bound_to_opset(const Node *node);

/* The ONNX op types that are read as `op`, one for each `index`; NULL past the last. */
const char *onnx_op_name(Op op, int index);

#endif
