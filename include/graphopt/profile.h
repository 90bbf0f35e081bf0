/* Timing a model, node by node or as a whole. docs/profiling.md describes the method and the files. */
#ifndef GRAPHOPT_PROFILE_H
#define GRAPHOPT_PROFILE_H

#include "graphopt/verify.h"

/* What these point to must outlive the profile. */
typedef struct gopt_profile_options {
    size_t size;
    int iterations;             /* 0: up to about two seconds' worth */
    int times_only;             /* neither measure the machine's peaks nor load the analysis module */
    const gopt_model *original; /* is timed too, in turns with the model */
    const gopt_optimization *optimization; /* for the trace and the report */
    const gopt_verification *verification; /* for the report */
} gopt_profile_options;

typedef struct gopt_op_time {
    const char *op;
    int64_t nodes;
    double seconds;
} gopt_op_time;

/* Times are medians over warm runs. */
typedef struct gopt_profile {
    int iterations;
    double seconds, original_seconds; /* of a whole run; the second is 0 without an original */
    int64_t peak_live_bytes;          /* of tensors other than constants */
    double critical_seconds;          /* the longest chain of nodes; 0 without the analysis module */
    double parallelism;               /* the time of all nodes over that */
    size_t op_count;
    const gopt_op_time *const *ops; /* the slowest first */
    int64_t dropped_records;        /* of the GPU's work, by CUPTI; node times are then too low */
} gopt_profile;

/* Inputs that are not given are made up. For a model whose interface gopt_optimize() changed, `inputs` are
 * those of the original. */
GOPT_API gopt_status gopt_profile_model(gopt_profile **out, const gopt_model *model,
                                        const gopt_inputs *inputs, const gopt_run_options *run,
                                        const gopt_profile_options *options, gopt_error *err);
GOPT_API void gopt_profile_free(gopt_profile *profile);

typedef enum gopt_profile_file {
    GOPT_FILE_TRACE = 0,
    GOPT_FILE_COST_GRAPH = 1, /* .pb, .pbtxt or .json */
    GOPT_FILE_GRAPH = 2,      /* .dot, .gv or .graphml; needs the analysis module */
    GOPT_FILE_REPORT = 3,     /* .html or .htm */
    GOPT_FILE_METRICS = 4
} gopt_profile_file;

/* With `profile` NULL, it only checks that it could write that file there. */
GOPT_API gopt_status gopt_profile_save(const gopt_profile *profile, gopt_profile_file file, const char *path,
                                       gopt_error *err);

/* Of whole runs, in seconds on the wall clock unless it says otherwise. */
typedef struct gopt_timing {
    int iterations, threads;
    double first; /* the first run, which also prepares the kernels; it counts in nothing below */
    double minimum, lower_quartile, median, upper_quartile, maximum;
    double processor_median; /* of all the process's threads together */
    int64_t peak_bytes;      /* the most memory that the whole process has had resident so far */
} gopt_timing;

/* Warms the model up, and then runs it `iterations` times; with 0, for about a second. `inputs` are as for
 * gopt_profile_model(). */
GOPT_API gopt_status gopt_time_model(gopt_timing **out, const gopt_model *model, const gopt_inputs *inputs,
                                     const gopt_run_options *options, int iterations, gopt_error *err);
GOPT_API void gopt_timing_free(gopt_timing *timing);

#endif
