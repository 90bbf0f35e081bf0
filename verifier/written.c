#include "verifier/written.h"

#include "executor/inputs.h"
#include "formats/formats.h"
#include "graphopt/model.h"

typedef struct {
    Model *written;
    const Model *model;
    Error *err;
} Twins;

/* TensorFlow's files do not say which nodes are wanted. */
static Status fetch_alike(Model **out, Model *read, const Model *model, Arena *arena, Error *err)
{
    LIST(const char *) names = {0};
    EACH (name, model->main->output_names)
        PUSH(arena, names, *name);
    EACH (use, model->main->sink->controls)
        PUSH(arena, names, arena_printf(arena, "^%s", (*use)->value->producer->name));
    read->aliases.count = 0; /* a signature's key may hide a node */
    TRY(gopt_model_fetch(out, read, names.at, names.count, err));
    model_release_with(*out, arena);
    return GOPT_OK;
}

static Status carry_over(void *context)
{
    Model *written = ((Twins *)context)->written;
    const Model *model = ((Twins *)context)->model;
    written->converted = model->converted;
    EACH (alias, model->aliases)
        PUSH(written->arena, written->aliases, *alias);
    EACH (change, model->changes) {
        InterfaceChange same = *change;
        const Value *input =
            same.is_input ? model_find(written, input_name(model->main->inputs.at[same.index])) : NULL;
        if (value_is(input, OP_INPUT))
            same.index = input_index(input->producer);
        PUSH(written->arena, written->changes, same);
    }
    return model->host_ops ? model_take_host_ops(written, model->host_ops, ((Twins *)context)->err) : GOPT_OK;
}

Status model_as_written(Model **out, const Model *model, const char *path, Arena *arena, Error *err)
{
    TRY(model_read_back(out, model, path, arena, err));
    if (!*out)
        return GOPT_OK;
    model_release_with(*out, arena);
    (*out)->path = path;
    Status status = (*out)->format == FORMAT_TENSORFLOW ? fetch_alike(out, *out, model, arena, err) : GOPT_OK;
    if (status != GOPT_OK)
        return status == GOPT_USAGE ? GOPT_MISMATCH : status;
    return arena_try((*out)->arena, carry_over, &(Twins){*out, model, err}, err);
}
