/* TensorFlow's checkpoints: PREFIX.index, and the tensors' bytes in PREFIX.data-00000-of-0000N and on. */
#ifndef FORMATS_TENSORFLOW_CHECKPOINT_CHECKPOINT_H
#define FORMATS_TENSORFLOW_CHECKPOINT_CHECKPOINT_H

#include "formats/tensorflow/checkpoint/index.h"
#include "formats/tensorflow/saved_model.pb-c.h"
#include "graph/ir.h"

typedef struct {
    const char *path;
    const char *suffix; /* what follows the prefix */
    Bytes bytes;
} CheckpointFile;

typedef struct {
    Arena *arena;
    const Crc *crc;
    Index index;
    LIST(CheckpointFile) files; /* the index, then the shards */
} Checkpoint;

/* Gives NULL if there is no PREFIX.index. Errors name the file. */
Status checkpoint_open(Checkpoint **out, const char *prefix, Arena *arena, Error *err);

/* `slice` is "" for the whole tensor, or its sizes and a part of each axis, as in "6 3 2,4:-". Gives NULL for
 * a tensor that is absent or not made of numbers. The tensor may lie in the mapped file. */
Status checkpoint_tensor(const Tensor **out, const Checkpoint *checkpoint, const char *key, const char *slice,
                         Error *err);

/* restore.c. Gives each variable of the main graph, as `initial`, what the saver's restore op would assign to
 * it. Without a saver, a variable's key is its name. */
Status checkpoint_restore(const Checkpoint *checkpoint, const Tf__MetaGraphDef *meta, Model *model,
                          Arena *scratch, Error *err);

#endif
