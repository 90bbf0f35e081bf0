/* Measured costs: to optimize by, and to compare. docs/measured-layouts.md and docs/regressions.md say how.
 */
#ifndef GRAPHOPT_COSTS_H
#define GRAPHOPT_COSTS_H

#include "graphopt/profile.h"

GOPT_API gopt_status gopt_costs_new(gopt_costs **out, gopt_error *err);
GOPT_API void gopt_costs_free(gopt_costs *costs);

/* A cost graph, TensorFlow's RunMetadata or ONNX Runtime's profile. What comes later outranks what came
 * earlier.
 */
GOPT_API gopt_status gopt_costs_add_file(gopt_costs *costs, const char *path, gopt_error *err);

/* Optimizes the model with these options for each of the two layouts, and profiles both results in turns. It
 * adds nothing if the target has only one layout for convolutions, or the model has none. */
GOPT_API gopt_status gopt_costs_add_trials(gopt_costs *costs, const gopt_model *model,
                                           const gopt_optimize_options *options, const gopt_run_options *run,
                                           gopt_error *err);

typedef enum gopt_change {
    GOPT_CHANGE_NONE = 0,
    GOPT_CHANGE_SLOWER = 1,
    GOPT_CHANGE_FASTER = 2,
    GOPT_CHANGE_ADDED = 3,
    GOPT_CHANGE_REMOVED = 4,
    GOPT_CHANGE_ALTERED = 5 /* it has another op, layout or amount of work, but no other time beyond doubt */
} gopt_change;

/* Of a node, or of a whole run. Nodes that are fused on one side only count as one, named after the slowest.
 */
typedef struct gopt_difference {
    const char *name, *op;
    gopt_change change;
    double old_seconds, new_seconds; /* medians, as measured; 0 where it is absent */
    double old_flops, new_flops;     /* 0 if unknown */
    double ratio;                    /* new over old, with the drift taken out; 0 unless it is in both */
    double noise;                    /* the share by which the ratio could be off */
    size_t origin_count;
    const char *const *origins; /* the nodes from before the passes whose work it does */
} gopt_difference;

typedef struct gopt_diff {
    int regressed; /* the run or a node is slower beyond both the threshold and the noise */
    double drift;  /* the machine took so many times as long for the same work */
    const gopt_difference *run;
    size_t node_count, note_count;
    const gopt_difference *const *nodes; /* those that changed, the largest change in time first */
    const char *const *notes;            /* what was done about drift, and what limits the comparison */
} gopt_diff;

/* The files are any that gopt_costs_add_file() takes, or what `graphopt bench --json` printed. `threshold` is
 * a share: 0.05 is 5%. */
GOPT_API gopt_status gopt_diff_files(gopt_diff **out, const char *old_path, const char *new_path,
                                     double threshold, gopt_error *err);
/* From the profile's original to its model. */
GOPT_API gopt_status gopt_diff_profile(gopt_diff **out, const gopt_profile *profile, double threshold,
                                       gopt_error *err);
GOPT_API void gopt_diff_free(gopt_diff *diff);

#endif
