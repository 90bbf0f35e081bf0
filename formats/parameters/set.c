/* Sets of parameters in memory. */
#include "formats/parameters/parameters.h"
#include "graph/handle.h"
#include "graph/public_type.h"

Parameter *parameters_get(const Parameters *set, const char *name)
{
    return table_get(&set->by_name, name);
}

Parameter *parameters_put(Parameters *set, const char *name, const Tensor *tensor, bool need_grad,
                          Arena *arena)
{
    Type type = tensor->type;
    type.dtype = DT_F32;
    Tensor *copy = tensor->type.dtype == DT_F32 ? tensor_copy(arena, tensor) : tensor_new(arena, type);
    for (int64_t i = 0, count = tensor_count(copy); tensor->type.dtype != DT_F32 && i < count; i++)
        tensor_set_float(copy, i, tensor_float(tensor, i));
    name = arena_printf(arena, "%s", name);
    Parameter made = {{name, {type_to_public(&type), copy->data}, need_grad}, *copy};

    Parameter *parameter = parameters_get(set, name);
    if (!parameter) {
        parameter = arena_copy(arena, &made, sizeof made);
        PUSH(arena, set->all, parameter);
        set->by_name.arena = arena;
        table_put(&set->by_name, name, parameter);
    }
    *parameter = made;
    return parameter;
}

Status gopt_parameters_new(Parameters **out, Error *err)
{
    return handle_make(out, sizeof **out, NULL, NULL, err);
}

void gopt_parameters_free(Parameters *parameters)
{
    handle_free(parameters);
}

static Status put_given(void *object, Arena *arena, const void *request, Error *err)
{
    const gopt_parameter *given = request;
    Tensor tensor;
    if (!given->name || !*given->name)
        return FAIL(err, GOPT_USAGE, "a parameter needs a name");
    if (tensor_from_public(&tensor, &given->value, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_USAGE, "parameter '%s'", given->name);
    if (dtype_is_complex(tensor.type.dtype))
        return FAIL(err, GOPT_USAGE, "parameter '%s' is complex", given->name);
    parameters_put(object, given->name, &tensor, given->need_grad, arena);
    return GOPT_OK;
}

Status gopt_parameters_set(Parameters *parameters, const char *name, const gopt_tensor *value, int need_grad,
                           Error *err)
{
    return handle_extend(parameters, put_given, &(gopt_parameter){name, *value, need_grad}, err);
}

size_t gopt_parameters_count(const Parameters *parameters)
{
    return parameters->all.count;
}

const gopt_parameter *gopt_parameters_at(const Parameters *parameters, size_t index)
{
    return index < (size_t)parameters->all.count ? &parameters->all.at[index]->public : NULL;
}
