/* Passes, their registry, and the manager that runs them. */
#ifndef REWRITERS_PASS_H
#define REWRITERS_PASS_H

#include "graph/target.h"
#include "graphopt/optimize.h"

/* What passes have to tell the user. It lives in the arena of the model that the pass worked on. */
typedef struct {
    bool optimal;
    LIST(gopt_transpose_reason) reasons;
} Findings;

typedef struct {
    Model *model; /* a settled copy, the pass's own to edit; the manager settles and checks it afterwards */
    const gopt_optimize_options *options;
    const Target *target;
    Findings *findings;
    Arena *scratch; /* in the model's family */
    Error *err;
} PassRun;

typedef struct {
    const char *name;
    Status (*run)(PassRun *run);
    bool by_default; /* part of the default pipeline, in the order of registration */
} Pass;

typedef struct {
    Arena *arena;
    LIST(Pass) passes;
} Registry;

Status registry_add(Registry *registry, Pass pass, Error *err);

/* The built-in passes enter through registry_add() like any other. */
Status register_builtin_passes(Registry *registry, Error *err);

typedef struct {
    Model *model; /* after the last pass that succeeded; it lives as long as the registry's arena */
    Findings findings;
    LIST(const gopt_pass_record *) records;
} Pipeline;

/* Runs the passes that the options name. One that fails or breaks an invariant is named, and leaves no mark.
 */
Status pipeline_run(Pipeline *pipeline, const Registry *registry, const Model *model,
                    const gopt_optimize_options *options, Error *err);

#endif
