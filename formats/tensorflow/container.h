/* The files and folders that hold a GraphDef. */
#ifndef FORMATS_TENSORFLOW_CONTAINER_H
#define FORMATS_TENSORFLOW_CONTAINER_H

#include "formats/sniff.h"
#include "graph/ir.h"

/* Fills an empty model from the file at `path`. */
Status container_read(Model *model, FileType type, Bytes file, const char *path, Error *err);
Status container_write(const Model *model, FileType type, const char *path, Arena *scratch, Error *err);

#endif
