/* Models and tensors to and from files. */
#ifndef FORMATS_FORMATS_H
#define FORMATS_FORMATS_H

#include "formats/file.h"
#include "graph/ir.h"

/* Tells the format from the content. The model comes back settled. Its outputs are those that the file names,
 * or for a GraphDef the results of the nodes that nothing reads. Catches its own lack of memory. */
Status model_read(Model **out, const char *path, Error *err);
Status model_read_memory(Model **out, Bytes bytes, Error *err); /* of a copy; its path is `in_memory` */

/* The extension picks the format. Nothing at `path` changes unless all went well, and `path` may be the file
 * that the model was read from. Catches its own lack of memory. */
Status model_write(const Model *model, const char *path, Error *err);

/* What model_write() would say of this format and this place, without writing anything. */
Status model_can_write(const Model *model, const char *path, Error *err);

/* What a file with that extension would hold; with NULL, one of the kind that the model was read from. */
Status model_write_memory(Bytes *out, const Model *model, const char *extension, Arena *arena, Error *err);

/* Gives the nodes of those ops the attributes of their records, which is no edit, and settles the model. */
Status model_take_host_ops(Model *model, const Table *ops, Error *err);

/* Writes the model as for `path`, but to a temporary folder, and reads that. `*out` is NULL for the text
 * form. */
Status model_read_back(Model **out, const Model *model, const char *path, Arena *scratch, Error *err);

/* What model_write() would make of a model in its `own` format there; that again if the path is no good. */
Format format_for_path(const char *path, Format own);

/* Whether the model's format has a spelling for a node that has no record. */
bool node_can_write(const Node *node, Arena *scratch);

#endif
