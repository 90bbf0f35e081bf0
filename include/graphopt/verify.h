/* Checking that an optimized model computes what its original does. */
#ifndef GRAPHOPT_VERIFY_H
#define GRAPHOPT_VERIFY_H

#include "graphopt/run.h"

typedef enum gopt_coverage {
    GOPT_COVERED_NONE = 0,   /* nothing could be compared, or what was proves nothing */
    GOPT_COVERED_PARTLY = 1, /* the notes say what was left out */
    GOPT_COVERED_FULLY = 2
} gopt_coverage;

typedef struct gopt_tensor_error {
    const char *name;
    double error; /* as a share of the tensor's largest magnitude */
} gopt_tensor_error;

typedef struct gopt_verification {
    gopt_coverage coverage;
    size_t tensors_compared;
    double largest_error; /* as a share of its tensor's largest magnitude */
    size_t note_count;
    const char *const *notes;
    size_t output_count; /* of those that were compared */
    const gopt_tensor_error *const *outputs;
    size_t node_count;                     /* 0 unless asked for */
    const gopt_tensor_error *const *nodes; /* of the optimized model, whose results the original has too */
} gopt_verification;

typedef struct gopt_verify_options {
    size_t size;
    const char *destination; /* `optimized` is written as for this path, read back and run; nothing stays */
    int node_by_node;        /* takes a run of its own, and the memory of every tensor */
} gopt_verify_options;

/* Runs both as written on the same inputs; those not given are seeded random ones. GOPT_MISMATCH if they
 * differ. */
GOPT_API gopt_status gopt_verify(gopt_verification **out, const gopt_model *original,
                                 const gopt_model *optimized, const gopt_inputs *inputs,
                                 const gopt_run_options *run, const gopt_verify_options *options,
                                 gopt_error *err);

/* Checks a test folder in ONNX's layout: model.onnx, as it is written and after optimization for the back
 * end, must give each test_data_set_N its output_N.pb and gradient_N.pb files. GOPT_MISMATCH if it does not.
 */
GOPT_API gopt_status gopt_verify_folder(gopt_verification **out, const char *folder,
                                        const gopt_run_options *options, gopt_error *err);
GOPT_API void gopt_verification_free(gopt_verification *verification);

/* Runs the model with these options, and again in fp32. Gives the largest error of a float output, as a share
 * of that output's largest magnitude. Inputs that are not given are made up. */
GOPT_API gopt_status gopt_precision_error(double *error, const gopt_model *model, const gopt_inputs *inputs,
                                          const gopt_run_options *options, gopt_error *err);

#endif
