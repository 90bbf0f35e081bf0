/* The public registry: the pass manager's own, and what hosts and plug-ins have added. */
#ifndef REWRITERS_PLUGINS_REGISTRY_H
#define REWRITERS_PLUGINS_REGISTRY_H

#include "graph/host_op.h"
#include "graphopt/registry.h"
#include "rewriters/pass.h"

struct gopt_registry {
    Registry own;
    LIST(const gopt_pass *) passes;
    LIST(const HostOp *) ops;
    LIST(const void *) plugins; /* as dlopen() knows them */
};

/* For one pipeline, whose results may outlive `given`. With NULL, the built-in passes. */
Status registry_copy(Registry *copy, const gopt_registry *given, const Model *model, Error *err);

Status run_host_pass(PassRun *run); /* visitor.c */

#endif
