/* The files and folders that hold a GraphDef. docs/formats.md says what is kept. */
#ifndef FORMATS_TENSORFLOW_CONTAINER_H
#define FORMATS_TENSORFLOW_CONTAINER_H

#include "formats/sniff.h"
#include "formats/tensorflow/checkpoint/checkpoint.h"

#define SAVED_MODEL_FILE "saved_model.pb"
#define SAVED_MODEL_TEXT_FILE "saved_model.pbtxt"
#define SAVED_MODEL_CHECKPOINT "variables/variables"

/* A TensorFlow model's record. */
typedef struct {
    FileType type;
    const Tf__SavedModel *saved_model; /* or NULL */
    const Tf__MetaGraphDef *meta;      /* the one that was imported; NULL for a bare GraphDef */
    const Checkpoint *checkpoint;      /* or NULL */
    const char *folder;      /* that holds the file, resolved; NULL for a bare GraphDef, or in memory */
    bool has_meta_extension; /* people also keep a MetaGraphDef in a .pb or .pbtxt file */
    bool owns_folder;        /* the folder was named, so all that is in it belongs to the model */
} Container;

/* container_read.c. Fills an empty model from `file`, which is at `path`. */
Status container_read(Model *model, FileType type, Bytes file, const char *path, Error *err);

/* container_write.c. `type` is what the path's extension asks for. */
Status container_can_write(const Model *model, FileType type, const char *path, Arena *scratch, Error *err);
Status container_write(const Model *model, FileType type, const char *path, Arena *scratch, Error *err);
Status container_pack(Bytes *out, const Model *model, FileType type, Arena *arena, Error *err);

#endif
