/* Tells what a file is from its content. */
#ifndef FORMATS_SNIFF_H
#define FORMATS_SNIFF_H

#include "formats/file.h"

typedef enum { FILE_TEXT_FORM, FILE_ONNX, FILE_GRAPH_DEF, FILE_META_GRAPH, FILE_SAVED_MODEL } FileKind;

typedef struct {
    FileKind kind;
    bool is_text;
} FileType;

/* Works on a truncated file too. For one that is no model of ours, the error says what it is and what to do.
 */
Status file_sniff(FileType *out, Bytes file, const char *path, Error *err);

/* The same for a file that only stands in for a large one, as Git LFS leaves them; NULL for any other. */
const char *file_pointer_advice(Bytes file);

#endif
