/* Tensors whose data lies in files beside the model. */
#ifndef FORMATS_ONNX_EXTERNAL_H
#define FORMATS_ONNX_EXTERNAL_H

#include "formats/onnx/records.h"

typedef LIST(const char *) Paths;

/* What an ONNX model's `record` is. */
typedef struct {
    const Onnx__Model *model; /* external tensors hold their mapped data as raw data */
    Paths data_files;
} OnnxFile;

/* Maps the data files into `arena`, and points the tensors of `model`, which was read from `path`, at them.
 */
Status external_load(OnnxFile *out, const Onnx__Model *model, Model *owner, Error *err);

/* Writes `model`, with one data file if it is too large without or if `source` had any. */
Status external_save(const Onnx__Model *model, const char *path, const Model *source, Arena *scratch,
                     Error *err);

#endif
