/* --plugin, and the command that lists the passes. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

gopt_status load_plugins(Arguments *arguments, gopt_error *err)
{
    TRY(gopt_registry_new(&arguments->registry, err));
    arguments->optimize.registry = arguments->registry;
    for (size_t i = 0; i < arguments->plugins.count; i++)
        TRY(gopt_registry_add_plugin(arguments->registry, arguments->plugins.at[i], err));
    return GOPT_OK;
}

gopt_status bind_plugin_ops(gopt_model **model, const Arguments *arguments, gopt_error *err)
{
    if (!gopt_registry_op(arguments->registry, 0))
        return GOPT_OK;
    gopt_model *unbound = *model;
    gopt_status status = gopt_model_bind(model, unbound, arguments->registry, err);
    gopt_model_free(unbound);
    return status;
}

void print_registry(const gopt_registry *registry)
{
    const gopt_pass *pass;
    const gopt_op *op;
    for (size_t i = 0; (pass = gopt_registry_pass(registry, i)); i++) {
        printf("  %-16s ", pass->name);
        print_name(pass->summary);
        puts(pass->visit ? " (plug-in)" : "");
    }
    printf("\nBy default: --passes %s\n", gopt_registry_pipeline(registry));
    for (size_t i = 0; (op = gopt_registry_op(registry, i)); i++) {
        printf(i == 0 ? "Ops from plug-ins: " : ", ");
        print_name(op->name);
        printf(gopt_registry_op(registry, i + 1) ? "" : "\n");
    }
}

json_t *registry_json(const gopt_registry *registry)
{
    json_t *passes = json_array(), *ops = json_array();
    const gopt_pass *pass;
    const gopt_op *op;
    for (size_t i = 0; (pass = gopt_registry_pass(registry, i)); i++)
        json_array_append_new(passes, json_pack("{s:s, s:o, s:b}", "name", pass->name, "summary",
                                                json_text(pass->summary), "plugin", pass->visit != NULL));
    for (size_t i = 0; (op = gopt_registry_op(registry, i)); i++)
        json_array_append_new(ops, json_text(op->name));
    return json_pack("{s:o, s:s, s:o}", "passes", passes, "pipeline", gopt_registry_pipeline(registry), "ops",
                     ops);
}
