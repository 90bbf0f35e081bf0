/* The passes and ops that a host, or a plug-in, adds to graphopt's own. */
#ifndef GRAPHOPT_REGISTRY_H
#define GRAPHOPT_REGISTRY_H

#include "graphopt/op.h"
#include "graphopt/pass.h"

/* It starts with the built-in passes. Once it is filled, any number of threads may use it. */
GOPT_API gopt_status gopt_registry_new(gopt_registry **out, gopt_error *err);
GOPT_API void gopt_registry_free(gopt_registry *registry);

/* Strings are copied. An op's context must outlive the models that are bound to it. */
GOPT_API gopt_status gopt_registry_add_pass(gopt_registry *registry, const gopt_pass *pass, gopt_error *err);
GOPT_API gopt_status gopt_registry_add_op(gopt_registry *registry, const gopt_op *op, gopt_error *err);

/* Runs the file's code, and never unloads it. A failure adds nothing; nor does loading a file again. */
GOPT_API gopt_status gopt_registry_add_plugin(gopt_registry *registry, const char *path, gopt_error *err);

/* Lent until the registry changes; NULL past the last. A built-in pass has no `visit`. */
GOPT_API const gopt_pass *gopt_registry_pass(const gopt_registry *registry, size_t index);
GOPT_API const gopt_op *gopt_registry_op(const gopt_registry *registry, size_t index);
GOPT_API const char *gopt_registry_pipeline(const gopt_registry *registry); /* the default, as "A,B" */

/* The same model, knowing the registry's ops. It and the models made from it may outlive the registry. */
GOPT_API gopt_status gopt_model_bind(gopt_model **out, const gopt_model *model, const gopt_registry *registry,
                                     gopt_error *err);

/* Changes only if plug-ins that were built before can no longer work. */
#define GOPT_PLUGIN_VERSION 1

/* Heads a plug-in's entry point, whose body adds to `registry` and returns a status. */
#define GOPT_PLUGIN(registry, err)                                                                           \
    GOPT_API const int gopt_plugin_version;                                                                  \
    const int gopt_plugin_version = GOPT_PLUGIN_VERSION;                                                     \
    GOPT_API gopt_status gopt_plugin_start(gopt_registry *, gopt_error *);                                   \
    gopt_status gopt_plugin_start(gopt_registry *(registry), gopt_error *(err))

#endif
