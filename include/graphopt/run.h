/* Running a model as it is written. */
#ifndef GRAPHOPT_RUN_H
#define GRAPHOPT_RUN_H

#include "graphopt/optimize.h"

typedef struct gopt_run_options {
    size_t size;
    const char *backend; /* "cpu", the default, "cuda" or "reference" */
    int threads;         /* 0: one for each core */
    /* Of the factors of convolutions and matrix products: "fp32", the default, "bf16", or on cuda "tf32" or
     * "fp16". */
    const char *precision;
    int no_memory_plan; /* every tensor gets fresh memory; the results are the same to the bit */

    void *context; /* of the callbacks */
    gopt_progress *progress;
    gopt_log *log;
    gopt_cancel *cancel;
    /* Told of each node that the cuda back end leaves to the CPU, each time that it opens a model. */
    void (*left_to_cpu)(void *context, const char *op);

    /* In bytes, for the tensors that a run holds at once; 0: what the machine or container has. A tensor that
     * would pass it is not made, and the call fails with GOPT_NO_MEMORY. */
    int64_t memory_limit;
} gopt_run_options;

/* To optimize a model for a back end and a precision; NULL is the default of either. The target is never
 * freed. */
GOPT_API gopt_status gopt_backend_target(const gopt_target **target, const char *backend,
                                         const char *precision, gopt_error *err);

typedef struct gopt_output {
    const char *name, *type;
    const void *data; /* dense and row-major; NULL unless it is numbers */
    size_t bytes;
    double minimum, maximum, mean;
} gopt_output;

typedef struct gopt_results {
    size_t output_count;
    const gopt_output *const *outputs;
} gopt_results;

GOPT_API gopt_status gopt_run(gopt_results **out, const gopt_model *model, const gopt_inputs *inputs,
                              const gopt_run_options *options, gopt_error *err);
/* Writes output_0.npy, output_1.npy... and makes the folder if need be. */
GOPT_API gopt_status gopt_results_save(const gopt_results *results, const char *folder, gopt_error *err);
GOPT_API void gopt_results_free(gopt_results *results);

#endif
