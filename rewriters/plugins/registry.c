#include "rewriters/plugins/registry.h"

#include "formats/formats.h"
#include "graph/handle.h"

#include <string.h>

static Status start_registry(void *object, Arena *arena, const void *request, Error *err)
{
    (void)request;
    gopt_registry *registry = object;
    registry->own.arena = arena;
    TRY(register_builtin_passes(&registry->own, err));
    EACH (pass, registry->own.passes) {
        gopt_pass public = {sizeof public, pass->name, pass->summary};
        PUSH(arena, registry->passes, arena_copy(arena, &public, sizeof public));
    }
    return GOPT_OK;
}

Status gopt_registry_new(gopt_registry **out, Error *err)
{
    return handle_make(out, sizeof **out, start_registry, NULL, err);
}

void gopt_registry_free(gopt_registry *registry)
{
    handle_free(registry);
}

static Pass copy_pass(const gopt_pass *given, Arena *arena)
{
    gopt_pass *copy = arena_copy(arena, given, sizeof *given);
    copy->size = sizeof *copy;
    copy->name = arena_printf(arena, "%s", given->name);
    copy->summary = arena_printf(arena, "%s", given->summary ? given->summary : "");
    return (Pass){copy->name, run_host_pass, .summary = copy->summary, .host = copy};
}

static bool is_plain_name(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    return name && *name && !name[strspn(name, plain)];
}

static void join_pipeline(Registry *registry, const gopt_pass *pass)
{
    const char *list = registry->default_pipeline;
    int before = (int)strlen(list) - (pass->phase == GOPT_PHASE_EARLY ? registry->after_early_passes : 0);
    registry->default_pipeline =
        arena_printf(registry->arena, "%.*s,%s%s", before, list, pass->name, list + before);
    if (pass->phase == GOPT_PHASE_LAST)
        registry->after_early_passes += 1 + (int)strlen(pass->name);
}

static Status add_pass(void *object, Arena *arena, const void *request, Error *err)
{
    gopt_registry *registry = object, grown = *registry;
    gopt_pass given;
    TRY(options_read(&given, sizeof given, request, err));
    if (!is_plain_name(given.name))
        return FAIL(err, GOPT_USAGE, "a pass needs a name of letters, digits, '-', '_' and '.'");
    if (!given.visit || (unsigned)given.phase > GOPT_PHASE_ON_REQUEST)
        return FAIL(err, GOPT_USAGE, "pass '%s' has no function, or no such phase", given.name);
    Pass pass = copy_pass(&given, arena);
    TRY(registry_add(&grown.own, pass, err));
    PUSH(arena, grown.passes, pass.host);
    if (given.phase != GOPT_PHASE_ON_REQUEST)
        join_pipeline(&grown.own, pass.host);
    *registry = grown;
    return GOPT_OK;
}

Status gopt_registry_add_pass(gopt_registry *registry, const gopt_pass *pass, Error *err)
{
    return handle_extend(registry, add_pass, pass, err);
}

static Status add_op(void *object, Arena *arena, const void *request, Error *err)
{
    gopt_registry *registry = object;
    const HostOp *op;
    TRY(host_op_new(&op, request, arena, err));
    EACH (other, registry->ops)
        if (strcmp((*other)->given.name, op->given.name) == 0)
            return FAIL(err, GOPT_USAGE, "op '%s' is described already", op->given.name);
    PUSH(arena, registry->ops, op);
    return GOPT_OK;
}

Status gopt_registry_add_op(gopt_registry *registry, const gopt_op *op, Error *err)
{
    return handle_extend(registry, add_op, op, err);
}

const gopt_pass *gopt_registry_pass(const gopt_registry *registry, size_t index)
{
    return index < (size_t)registry->passes.count ? registry->passes.at[index] : NULL;
}

const gopt_op *gopt_registry_op(const gopt_registry *registry, size_t index)
{
    return index < (size_t)registry->ops.count ? &registry->ops.at[index]->given : NULL;
}

const char *gopt_registry_pipeline(const gopt_registry *registry)
{
    return registry->own.default_pipeline;
}

/* Binding here would leave the caller with an original that cannot run beside the result. */
Status registry_copy(Registry *copy, const gopt_registry *given, const Model *model, Error *err)
{
    if (!given)
        return register_builtin_passes(copy, err);
    EACH (op, given->ops)
        if (!model_host_op(model, (*op)->given.name))
            return FAIL(err, GOPT_USAGE, "the model does not know op '%s': call gopt_model_bind() first",
                        (*op)->given.name);
    EACH (pass, given->own.passes)
        PUSH(copy->arena, copy->passes, pass->host ? copy_pass(pass->host, copy->arena) : *pass);
    copy->default_pipeline = given->own.default_pipeline;
    return GOPT_OK;
}

typedef struct {
    Model *model;
    const gopt_registry *registry;
    Error *err;
} Binding;

static Status bind_ops(void *context)
{
    const Binding *binding = context;
    Model *model = binding->model;
    Table *ops = arena_copy(model->arena, &(Table){.arena = model->arena}, sizeof *ops);
    EACH (given, binding->registry->ops) {
        const HostOp *op;
        TRY(host_op_new(&op, &(*given)->given, model->arena, binding->err));
        table_put(ops, op->given.name, (void *)op);
    }
    Status status = model_take_host_ops(model, ops, binding->err);
    return status == GOPT_OK ? status : FAIL_IN(binding->err, status, "%s", model->path);
}

Status gopt_model_bind(Model **out, const Model *model, const gopt_registry *registry, Error *err)
{
    Binding binding = {NULL, registry, err};
    *out = NULL;
    TRY(model_clone(&binding.model, model, err));
    Status status = arena_try(binding.model->arena, bind_ops, &binding, err);
    if (status == GOPT_OK)
        *out = binding.model;
    else
        model_release(binding.model);
    return status;
}
