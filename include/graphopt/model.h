/* Models: loading, looking at and saving them. */
#ifndef GRAPHOPT_MODEL_H
#define GRAPHOPT_MODEL_H

#include "graphopt/inputs.h"

typedef struct gopt_model gopt_model;

GOPT_API const char *gopt_version(void);

/* The format is told from the content. Weights stay in the file, which must not be changed in place
 * meanwhile. */
GOPT_API gopt_status gopt_model_load(gopt_model **out, const char *path, gopt_error *err);
/* The bytes are copied. They must be the whole model: no SavedModel, and no ONNX with external data. */
GOPT_API gopt_status gopt_model_load_memory(gopt_model **out, const void *data, size_t size, gopt_error *err);
GOPT_API void gopt_model_free(gopt_model *model);

/* The same model with these tensors as its outputs. In TensorFlow, `x` means `x:0`. */
GOPT_API gopt_status gopt_model_fetch(gopt_model **out, const gopt_model *model, const char *const *names,
                                      size_t count, gopt_error *err);

/* The extension picks the format; gopt_optimize() converts a model for another one. A failure leaves what was
 * at `path` as it was. */
GOPT_API gopt_status gopt_model_save(const gopt_model *model, const char *path, gopt_error *err);
/* Fails as gopt_model_save() would for that format or place, and writes nothing. */
GOPT_API gopt_status gopt_model_can_save(const gopt_model *model, const char *path, gopt_error *err);

typedef struct gopt_buffer {
    const void *data;
    size_t size;
} gopt_buffer;

/* What a file with that extension, such as ".onnx", would hold; with NULL, one of the kind that the model
 * came in. Weights that lay in external data are inside it. */
GOPT_API gopt_status gopt_model_save_memory(gopt_buffer **out, const gopt_model *model, const char *extension,
                                            gopt_error *err);
GOPT_API void gopt_buffer_free(gopt_buffer *buffer);

typedef struct gopt_port {
    const char *name;
    const char *type; /* "f32[N,224,224,3]": `?` is an unknown size, `[*]` an unknown rank */
} gopt_port;

typedef struct gopt_op_count {
    const char *op;
    int64_t count;
    int opaque; /* graphopt does not know it, and leaves it as it is */
} gopt_op_count;

typedef struct gopt_summary {
    const char *format; /* "onnx", "tensorflow" or "text" */
    int opset;          /* ONNX's; otherwise 0 */
    int64_t nodes;      /* constants and the nodes in bodies too */
    int64_t weight_bytes;

    /* Of the nodes that the outputs need. A transpose counts if it reorders data that depends on an input;
     * one that moves only axes of size 1 does not. Those of unknown size add no bytes. */
    int64_t transposes, transpose_bytes, unsized_transposes;
    int64_t nchw_convolutions, nhwc_convolutions;

    size_t input_count, output_count, op_count;
    const gopt_port *const *inputs, *const *outputs;
    const gopt_op_count *const *ops; /* the most frequent first */
} gopt_summary;

/* `inputs` may be NULL. */
GOPT_API gopt_status gopt_summarize(gopt_summary **out, const gopt_model *model, const gopt_inputs *inputs,
                                    gopt_error *err);
GOPT_API void gopt_summary_free(gopt_summary *summary);

/* The summary's `transposes` alone; -1 without memory. */
GOPT_API int64_t gopt_count_transposes(const gopt_model *model);

/* What a name that gopt_model_fetch() or gopt_inputs take is called in the saved model; NULL if there is
 * none. It is the name itself, unless the model was converted, or that is a signature's key and `path` is no
 * SavedModel. */
GOPT_API const char *gopt_model_saved_name(const gopt_model *model, const char *name, const char *path);

#endif
