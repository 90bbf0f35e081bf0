/* What a MetaGraphDef says about its graph: signatures, collections, and the names that loaders look up. */
#ifndef FORMATS_TENSORFLOW_META_GRAPH_H
#define FORMATS_TENSORFLOW_META_GRAPH_H

#include "formats/tensorflow/saved_model.pb-c.h"
#include "graph/ir.h"

#define SERVING_TAG "serve"
#define DEFAULT_SIGNATURE "serving_default"

/* Fills an empty model. Signature keys become aliases, the default signature gives the outputs, and whatever
 * is named from outside the graph is pinned. */
Status meta_graph_import(Model *model, const Tf__MetaGraphDef *meta, Arena *scratch, Error *err);

/* servable.c. Gives `meta` the tag and the signature that a server needs, where it has none. */
void meta_graph_make_servable(Tf__MetaGraphDef *meta, const Model *model, Arena *arena);

#endif
