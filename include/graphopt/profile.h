/* Timing a model, node by node or as a whole. */
#ifndef GRAPHOPT_PROFILE_H
#define GRAPHOPT_PROFILE_H

#include "graphopt/run.h"

typedef struct gopt_profile gopt_profile;

/* Runs the model once to warm up and once for the record. Inputs that are not given are made up. For a model
 * whose interface gopt_optimize() changed, `inputs` are those of the original. */
GOPT_API gopt_status gopt_profile_model(gopt_profile **out, const gopt_model *model,
                                        const gopt_inputs *inputs, const gopt_run_options *options,
                                        gopt_error *err);
GOPT_API void gopt_profile_free(gopt_profile *profile);
GOPT_API double gopt_profile_seconds(const gopt_profile *profile);

/* TensorFlow's CostGraphDef, as .pb or .pbtxt. With `profile` NULL, it only checks that it could write there.
 */
GOPT_API gopt_status gopt_cost_graph_save(const gopt_profile *profile, const char *path, gopt_error *err);

/* A Chrome trace with a track for each argument that is not NULL. With none, it only checks likewise. */
GOPT_API gopt_status gopt_trace_save(const gopt_optimization *passes, const gopt_profile *original,
                                     const gopt_profile *optimized, const char *path, gopt_error *err);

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
