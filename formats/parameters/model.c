/* Which of a model's constants are parameters. No file says so, and the graph has to tell. */
#include "formats/onnx/records.h"
#include "formats/parameters/parameters.h"
#include "graph/edit.h"
#include "graph/handle.h"

typedef enum {
    SETTING,
    STATISTIC,
    BLOCKED,
    LEARNED
} Role; /* of a value; its highest for any reader counts */

static Role role_of_operand(const Node *node, int slot)
{
    static const struct {
        const char *port;
        Role role;
    } roles[] = {{"mean", STATISTIC},  {"variance", STATISTIC}, {"scales", SETTING}, {"region", SETTING},
                 {"ratio", SETTING},   {"low", SETTING},        {"high", SETTING},   {"labels", SETTING},
                 {"weights", SETTING}, {"like", SETTING}};
    Ports ports = op_operands(node->op);
    for (int i = 0; slot < ports.count && i < COUNT_OF(roles); i++)
        if (port_is(&ports.at[slot], roles[i].port))
            return roles[i].role;
    return node->op == OP_IDENTITY && attr_int(node, "blocks_gradient") ? BLOCKED : LEARNED;
}

/* By node id. Readers come after producers, so one walk backwards is enough. */
static Role *find_roles(const Graph *graph, Arena *arena)
{
    Role *roles = NEW_ARRAY(arena, Role, graph->node_limit);
    roles[graph->sink->id] = LEARNED;
    for (const Node *node = graph->sink; node; node = node == graph->sink ? graph->last : node->previous) {
        EACH (use, node->operands) {
            const Value *value = (*use)->value;
            if (!value || !value->producer)
                continue;
            DType dtype = value->fact.type.dtype;
            Role role =
                dtype_is_integer(dtype) || dtype == DT_BOOL ? BLOCKED : role_of_operand(node, (*use)->slot);
            role = role < roles[node->id] ? role : roles[node->id];
            if (role > roles[value->producer->id])
                roles[value->producer->id] = role;
        }
    }
    return roles;
}

/* ONNX's exporters make initializers of parameters, and Constant nodes of the rest. */
static const Tensor *weights_of(const Node *node)
{
    bool is_onnx = node->graph->model->format == FORMAT_ONNX;
    const Tensor *tensor = NULL;
    if (node->op == OP_CONST && !(is_onnx && RECORD_IS(node->record, node)))
        tensor = node_result(node, 0)->fact.constant;
    else if (node->op == OP_INPUT && is_onnx && node_operand(node, 0))
        tensor = node_operand(node, 0)->fact.constant;
    return tensor && dtype_is_float(tensor->type.dtype) && tensor->type.rank > 0 && tensor_count(tensor) > 0
               ? tensor
               : NULL;
}

ModelParameters model_parameters(const Model *model, Arena *arena)
{
    const Role *roles = find_roles(model->main, arena);
    ModelParameters found = {0};
    EACH_NODE (node, model->main)
        if (roles[node->id] != SETTING && weights_of(node))
            PUSH(arena, found,
                 (ModelParameter){input_name(node), node_result(node, 0), weights_of(node),
                                  roles[node->id] != STATISTIC, roles[node->id] == LEARNED});
    return found;
}

static Type without_unit_axes(const Type *type)
{
    Type rest = TYPE_SCALAR(DT_F32);
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != 1)
            rest.dims[rest.rank++] = type->dims[axis];
    return rest;
}

Status parameters_find(const Parameter **out, const Parameters *set, const char *name, const Type *type,
                       Error *err)
{
    const char *source = set->path ? set->path : "the given parameters";
    *out = parameters_get(set, name);
    if (!*out)
        return FAIL(err, GOPT_USAGE, "%s: the model's parameter '%s' is not there", source, name);
    Type given = without_unit_axes(&(*out)->tensor.type), wanted = without_unit_axes(type);
    if (!types_identical(&given, &wanted))
        return FAIL(err, GOPT_USAGE, "%s: parameter '%s' is %s, but the model's is %s", source, name,
                    type_text(&(*out)->tensor.type).chars, type_text(type).chars);
    return GOPT_OK;
}

static Status extract(void *object, Arena *arena, const void *model, Error *err)
{
    (void)err;
    ModelParameters found = model_parameters(model, arena);
    EACH (parameter, found)
        parameters_put(object, parameter->name, parameter->tensor, parameter->need_grad, arena);
    return GOPT_OK;
}

Status gopt_model_parameters(Parameters **out, const Model *model, Error *err)
{
    return handle_make(out, sizeof **out, extract, model, err);
}

typedef struct {
    Model *model;
    const Parameters *set;
    Error *err;
} Assignment;

static Status assign(void *context)
{
    const Assignment *assignment = context;
    Model *model = assignment->model;
    ModelParameters found = model_parameters(model, model->arena);
    if (found.count == 0)
        return FAIL(assignment->err, GOPT_USAGE, "%s has no parameters among its constants", model->path);
    EACH (parameter, found) {
        const Parameter *given;
        const Type *type = &parameter->tensor->type;
        TRY(parameters_find(&given, assignment->set, parameter->name, type, assignment->err));
        Tensor *tensor = tensor_new(model->arena, *type);
        for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
            tensor_set_float(tensor, i, ((const float *)given->tensor.data)[i]);
        if (value_is(parameter->value, OP_INPUT))
            node_set_constant(parameter->value->producer, 0, tensor);
        else
            replace_const_behind(parameter->value, tensor);
    }
    model->made_by = NULL; /* it no longer computes what the model before any pass did */
    model->made_from = NULL;
    return model_settle(model, assignment->err);
}

Status gopt_model_with_parameters(Model **out, const Model *model, const Parameters *parameters, Error *err)
{
    TRY(model_clone(out, model, err));
    Status status = arena_try((*out)->arena, assign, &(Assignment){*out, parameters, err}, err);
    if (status != GOPT_OK) {
        model_release(*out);
        *out = NULL;
    }
    return status;
}
