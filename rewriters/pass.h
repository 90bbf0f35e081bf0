/* Passes, their registry, and the manager that runs them. */
#ifndef REWRITERS_PASS_H
#define REWRITERS_PASS_H

#include "graph/target.h"
#include "graphopt/pass.h"

/* What passes have to tell the user. It lives in the arena of the model that the pass worked on. */
typedef struct {
    bool explained, optimal;
    LIST(gopt_transpose_reason) reasons;
    bool pins_granted; /* this one is handed on from pass to pass */
} Findings;

typedef struct Pass Pass;

typedef struct {
    const Pass *pass;
    Model *model; /* a settled copy, the pass's own to edit; the manager settles and checks it afterwards */
    const Model *given; /* what that is a copy of */
    const gopt_optimize_options *options;
    const Target *target;
    Findings *findings;
    Arena *scratch; /* in the model's family */
    Error *err;

    const char *pass_name; /* a copy that lives as long as the model */
    bool changed;
    int64_t edits_when_settled; /* a pass that changes facts only by edits may note it, to save a settling */
    LIST(gopt_effect *) effects;
    LIST(const gopt_declined_rule *) declined;
} PassRun;

/* For a pass that needs fresh facts and order between its edits. */
Status pass_settle(PassRun *run);

/* What the pass tells of its work. Counts of one name add up. The strings must live as long as the model. */
void pass_count(PassRun *run, const char *name, int64_t count);
void pass_decline(PassRun *run, gopt_declined_rule declined);

/* Running one twice in a row changes nothing the second time. */
struct Pass {
    const char *name;
    Status (*run)(PassRun *run);
    bool keeps_layouts; /* it moves no transpose, so the reasons for them still hold after it */
    const char *summary;
    const gopt_pass *host; /* NULL if it is built in */
};

typedef struct {
    Arena *arena;
    LIST(Pass) passes;
    const char *default_pipeline; /* "A,B,A" */
    int after_early_passes;       /* the characters at its end that follow a host's early passes */
} Registry;

Status registry_add(Registry *registry, Pass pass, Error *err);

/* The built-in passes enter through registry_add() like any other. */
Status register_builtin_passes(Registry *registry, Error *err);

typedef struct {
    Model *model;       /* after the last pass that succeeded; it lives as long as the registry's arena */
    const Model *stage; /* after the last that changed something */
    Findings findings;
    LIST(const gopt_pass_record *) records;
} Pipeline;

/* Runs the passes that the options name. One that fails or breaks an invariant is named, and leaves no mark.
 */
Status pipeline_run(Pipeline *pipeline, const Registry *registry, const Model *model,
                    const gopt_optimize_options *given, Error *err);

#endif
