/* A checkpoint's .index file: a table of sorted keys in LevelDB's layout. */
#ifndef FORMATS_TENSORFLOW_CHECKPOINT_INDEX_H
#define FORMATS_TENSORFLOW_CHECKPOINT_INDEX_H

#include "formats/tensorflow/checkpoint/crc.h"

typedef struct {
    Bytes key, value;
} IndexRow;

typedef LIST(IndexRow) Index;

Status index_read(Index *out, Bytes file, const Crc *crc, Arena *arena, Error *err);
const IndexRow *index_find(const Index *index, Bytes key); /* NULL if absent */

/* TensorFlow 1.0 and 1.1 compressed the table's blocks. False if `packed` is malformed. */
bool snappy_expand(Bytes *out, Bytes packed, Arena *arena);

#endif
