/* One comparison of two models, on one back end. */
#ifndef VERIFIER_TRIAL_H
#define VERIFIER_TRIAL_H

#include "executor/backends/backends.h"
#include "graphopt/verify.h"

typedef struct {
    const Model *original, *optimized;
    const gopt_inputs *inputs;
    RunOptions options;
    bool looks_inside; /* at every tensor: slow, but it names the first that differs, and sees through ties */
    const Model *unwritten; /* what `optimized` was read back from, or NULL */
    bool may_fix_sizes;     /* `optimized` may take fewer shapes, which a note then says */
} TrialPlan;

typedef struct {
    gopt_verification public; /* but for its lists */
    LIST(const char *) notes;
    LIST(const gopt_tensor_error *) outputs, nodes;
} Verdict;

/* GOPT_MISMATCH if they differ. That nothing could be compared is a verdict, not a failure. */
Status trial_run(Verdict *verdict, const TrialPlan *plan, Arena *arena, Error *err);

#endif
