/* The public functions that build a model. Each node is checked, and its types inferred, as it is added. */
#include "graph/build/initializers.h"
#include "graph/handle.h"
#include "graph/shape.h"
#include "graph/text.h"
#include "graph/text/clauses.h"
#include "graph/text/scan.h"

#include <math.h>
#include <string.h>

enum { MOST_PORTS = 1 << 20 };

/* It lives in its model's arena. */
struct gopt_builder {
    Model *model;
    uint64_t seed;
    LIST(const char *) scopes; /* the prefix of each one that is open */
    Table nodes;               /* by their names and their results' */
    Table parameters, outputs;
    Table repeats; /* of each stem, so that the thousandth Relu does not try 999 names */
    Status status;
    Error err;
};

typedef struct Addition Addition;

/* The arguments of one public call. */
struct Addition {
    Status (*add)(gopt_builder *builder, Addition *addition);
    const char *name, *text;
    const void *data;
    size_t count;
    gopt_initializer initializer;
    double scale;
    gopt_value **results;
    size_t result_count;
    gopt_builder *builder;
    Value *made;
};

static Status run_addition(void *context)
{
    Addition *addition = context;
    if (!addition->name || !*addition->name)
        return FAIL(&addition->builder->err, GOPT_USAGE, "a name is missing");
    return addition->add(addition->builder, addition);
}

static gopt_value *attempt(gopt_builder *builder, Addition addition)
{
    addition.builder = builder;
    if (builder->status == GOPT_OK)
        builder->status = arena_try(builder->model->arena, run_addition, &addition, &builder->err);
    return builder->status == GOPT_OK ? addition.made : NULL;
}

static const char *scoped(const gopt_builder *builder, const char *name)
{
    const char *prefix = builder->scopes.count ? builder->scopes.at[builder->scopes.count - 1] : "";
    return arena_printf(builder->model->arena, "%s%s", prefix, name);
}

static Status claim(gopt_builder *builder, const char *name, Node *node)
{
    if (table_get(&builder->nodes, name))
        return FAIL(&builder->err, GOPT_USAGE, "the name '%s' is taken", name);
    table_put(&builder->nodes, name, node);
    return GOPT_OK;
}

static const char *claim_like(gopt_builder *builder, const char *stem, Node *node)
{
    Arena *arena = builder->model->arena;
    int *repeats = table_get(&builder->repeats, stem);
    if (!repeats)
        table_put(&builder->repeats, stem, repeats = NEW(arena, int));
    const char *name = stem;
    while (table_get(&builder->nodes, name))
        name = arena_printf(arena, "%s_%d", stem, ++*repeats);
    table_put(&builder->nodes, name, node);
    return name;
}

static Status parse_type(gopt_builder *builder, const Addition *addition, Type *type)
{
    Model *model = builder->model;
    Scanner scanner = {addition->text ? addition->text : "", 1, model->arena, &model->symbols, &builder->err};
    if (scan_type(&scanner, type) == GOPT_OK && !scan_peek(&scanner))
        return GOPT_OK;
    return FAIL(&builder->err, GOPT_USAGE, "'%s' needs a type like f32[N,3], not '%s'", addition->name,
                addition->text ? addition->text : "");
}

/* Each reader gets a literal of its own, as from a file. */
static Status take_value(gopt_builder *builder, const gopt_value *given, Value **value)
{
    Model *model = builder->model;
    *value = (Value *)given;
    if (given && !(*value)->producer)
        *value = literal_new(model->main, tensor_copy(model->arena, (*value)->fact.constant));
    else if (given && (*value)->producer->graph != model->main)
        return FAIL(&builder->err, GOPT_USAGE, "'%s' comes from another builder", (*value)->name);
    return GOPT_OK;
}

static Status enter(gopt_builder *builder, Addition *addition)
{
    Arena *arena = builder->model->arena;
    const char *prefix = arena_printf(arena, "%s/", scoped(builder, addition->name));
    PUSH(arena, builder->scopes, prefix);
    return GOPT_OK;
}

void gopt_builder_enter(gopt_builder *builder, const char *name)
{
    attempt(builder, (Addition){enter, name});
}

void gopt_builder_leave(gopt_builder *builder)
{
    if (builder->scopes.count > 0)
        builder->scopes.count--;
    else if (builder->status == GOPT_OK)
        builder->status = FAIL(&builder->err, GOPT_USAGE, "a scope was left that had not been entered");
}

static Status add_input(gopt_builder *builder, Addition *addition)
{
    Type type;
    TRY(parse_type(builder, addition, &type));
    const char *name = arena_printf(builder->model->arena, "%s", addition->name);
    addition->made = graph_add_input(builder->model->main, name, type);
    return claim(builder, name, addition->made->producer);
}

gopt_value *gopt_builder_input(gopt_builder *builder, const char *name, const char *type)
{
    return attempt(builder, (Addition){add_input, name, type});
}

/* A node bears the output's name, since that is how TensorFlow knows a tensor. */
static Status add_output(gopt_builder *builder, Addition *addition)
{
    Graph *graph = builder->model->main;
    const char *name = arena_printf(builder->model->arena, "%s", addition->name);
    Value *value;
    TRY(take_value(builder, addition->data, &value));
    if (!value || table_get(&builder->outputs, name))
        return FAIL(&builder->err, GOPT_USAGE, "output '%s' %s", name,
                    value ? "is there already" : "is NULL");
    if (!value->name || strcmp(value->name, name) != 0) {
        Node *copy = node_new(graph, OP_IDENTITY, name, 1);
        node_add_operand(copy, value);
        value = node_result(copy, 0);
        value->name = name;
        TRY(claim(builder, name, copy));
    }
    table_put(&builder->outputs, name, value);
    graph_add_output(graph, name, value);
    return GOPT_OK;
}

void gopt_builder_output(gopt_builder *builder, const char *name, gopt_value *value)
{
    attempt(builder, (Addition){add_output, name, .data = value});
}

static Status add_literal(gopt_builder *builder, Addition *addition)
{
    Tensor *tensor;
    if (tensor_parse(&tensor, builder->model->arena, addition->text, &builder->err) != GOPT_OK)
        return FAIL_IN(&builder->err, GOPT_USAGE, "the literal '%.60s'", addition->text);
    addition->made = literal_new(builder->model->main, tensor);
    return GOPT_OK;
}

gopt_value *gopt_builder_literal(gopt_builder *builder, const char *text)
{
    return attempt(builder, (Addition){add_literal, "literal", text ? text : ""});
}

static Status add_const_node(gopt_builder *builder, const char *name, const Tensor *tensor, Value **made)
{
    Node *node = node_new_const(builder->model->main, name, tensor);
    *made = node_result(node, 0);
    (*made)->name = name;
    return claim(builder, name, node);
}

static Status add_constant(gopt_builder *builder, Addition *addition)
{
    Arena *arena = builder->model->arena;
    const char *name = scoped(builder, addition->name);
    Type type;
    TRY(parse_type(builder, addition, &type));
    if (dtype_size(type.dtype) == 0 || type_bytes(&type) < 0 || (size_t)type_bytes(&type) != addition->count)
        return FAIL(&builder->err, GOPT_USAGE, "constant '%s': %zu bytes do not make %s", name,
                    addition->count, addition->text);
    const Tensor *tensor = tensor_copy(arena, tensor_view(arena, type, addition->data));
    return add_const_node(builder, name, tensor, &addition->made);
}

gopt_value *gopt_builder_constant(gopt_builder *builder, const char *name, const char *type, const void *data,
                                  size_t bytes)
{
    return attempt(builder, (Addition){add_constant, name, type, data, bytes});
}

static Status add_parameter(gopt_builder *builder, Addition *addition)
{
    Error *err = &builder->err;
    const char *name = scoped(builder, addition->name);
    if (addition->count < 1 || addition->count > MAX_RANK)
        return FAIL(err, GOPT_USAGE, "parameter '%s' needs from 1 to %d axes", name, MAX_RANK);
    Type type = type_shaped(DT_F32, (int)addition->count, addition->data);
    if (type_bytes(&type) < 0)
        return FAIL(err, GOPT_USAGE, "parameter '%s' cannot be %s", name, type_text(&type).chars);
    if ((unsigned)addition->initializer > GOPT_INIT_TRUNCATED_NORMAL || !isfinite(addition->scale))
        return FAIL(err, GOPT_USAGE, "parameter '%s' needs a known initializer and a finite scale", name);

    addition->made = table_get(&builder->parameters, name);
    if (addition->made && !types_identical(&type, &addition->made->fact.type))
        return FAIL(err, GOPT_USAGE, "parameter '%s' is %s, and cannot be shared as %s", name,
                    type_text(&addition->made->fact.type).chars, type_text(&type).chars);
    if (addition->made)
        return GOPT_OK;
    Tensor *tensor = tensor_new(builder->model->arena, type);
    initialize(tensor, addition->initializer, addition->scale, builder->seed, name);
    TRY(add_const_node(builder, name, tensor, &addition->made));
    table_put(&builder->parameters, name, addition->made);
    return GOPT_OK;
}

gopt_value *gopt_builder_parameter(gopt_builder *builder, const char *name, const int64_t *sizes, size_t rank,
                                   gopt_initializer initializer, double scale)
{
    return attempt(builder, (Addition){add_parameter, name, NULL, sizes, rank, initializer, scale});
}

/* A form that graphopt does not compute is no mistake: its results are just unknown. */
static Status infer_results(Node *node, Error *err)
{
    Model *model = node->graph->model;
    if (node->bodies.count > 0)
        return model_settle(model, err);
    TRY(node_check_signature(node, err));
    const Fact **in = NEW_ARRAY(model->arena, const Fact *, node->operands.count);
    Fact *out = NEW_ARRAY(model->arena, Fact, node->results.count);
    for (int slot = 0; slot < node->operands.count; slot++)
        in[slot] = node_operand(node, slot) ? &node_operand(node, slot)->fact : NULL;
    Status status = infer_node(&(Inference){node, in, out, &model->symbols, model->arena, err});
    if (status == GOPT_INVALID)
        return FAIL_IN(err, status, "%s", node_text(node).chars);
    for (int port = 0; port < node->results.count; port++)
        node_result(node, port)->fact = status == GOPT_OK ? out[port] : (Fact){type_unranked(DT_UNKNOWN)};
    return GOPT_OK;
}

static Status add_node(gopt_builder *builder, Addition *addition)
{
    Graph *graph = builder->model->main;
    Error *err = &builder->err;
    const char *place = scoped(builder, addition->name);
    Op op;
    if (!op_named(addition->name, &op))
        return FAIL(err, GOPT_USAGE, "%s: there is no op '%s'", place, addition->name);
    if (op == OP_INPUT || op == OP_CONST || op == OP_RETURN)
        return FAIL(err, GOPT_USAGE, "%s: inputs, constants and outputs have functions of their own", place);
    if (addition->count > MOST_PORTS || addition->result_count > MOST_PORTS)
        return FAIL(err, GOPT_USAGE, "%s: more than %d operands or results", place, MOST_PORTS);

    Node *node = node_new(graph, op, addition->name, (int)addition->result_count);
    for (size_t slot = 0; slot < addition->count; slot++) {
        Value *operand;
        TRY(take_value(builder, ((gopt_value *const *)addition->data)[slot], &operand));
        node_add_operand(node, operand);
    }
    if (node_parse_clauses(node, addition->text ? addition->text : "", &builder->nodes, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_USAGE, "%s", place);
    node->name = claim_like(builder, *node->name ? scoped(builder, node->name) : place, node);
    EACH (result, node->results)
        (*result)->name = (*result)->port == 0 ? node->name : claim_like(builder, node->name, node);
    if (infer_results(node, err) != GOPT_OK)
        return GOPT_USAGE;

    if (node->results.count == 0) /* it can only be there for its effect */
        node_add_control(graph->sink, node);
    for (int port = 0; port < node->results.count; port++)
        addition->results[port] = node_result(node, port);
    return GOPT_OK;
}

void gopt_builder_node(gopt_builder *builder, const char *op, const char *clauses,
                       gopt_value *const *operands, size_t operand_count, gopt_value **results,
                       size_t result_count)
{
    attempt(builder, (Addition){add_node, op, clauses, operands, operand_count, .results = results,
                                .result_count = result_count});
    for (size_t port = 0; builder->status != GOPT_OK && port < result_count; port++)
        results[port] = NULL;
}

gopt_value *gopt_builder_op(gopt_builder *builder, const char *op, const char *clauses,
                            gopt_value *const *operands, size_t operand_count)
{
    gopt_value *result = NULL;
    gopt_builder_node(builder, op, clauses, operands, operand_count, &result, 1);
    return result;
}

typedef struct {
    Model *model;
    gopt_builder_options options;
    gopt_builder **out;
} Start;

static Status start(void *context)
{
    const Start *given = context;
    Model *model = given->model;
    Table empty = {.arena = model->arena};
    gopt_builder builder = {model, given->options.seed, {0}, empty, empty, empty, empty};
    model->opset = given->options.opset;
    model->path = arena_printf(model->arena, "%s", given->options.name ? given->options.name : "the model");
    *given->out = arena_copy(model->arena, &builder, sizeof builder);
    return GOPT_OK;
}

Status gopt_builder_new(gopt_builder **out, const gopt_builder_options *options, Error *err)
{
    *out = NULL;
    Start given = {.out = out};
    TRY(options_read(&given.options, sizeof given.options, options, err));
    if (given.options.opset < 0)
        return FAIL(err, GOPT_USAGE, "there is no opset %d", given.options.opset);
    given.model = model_new(FORMAT_TEXT);
    if (!given.model)
        return FAIL(err, GOPT_NO_MEMORY, "out of memory");
    Status status = arena_try(given.model->arena, start, &given, err);
    if (status != GOPT_OK)
        model_release(given.model);
    return status;
}

void gopt_builder_free(gopt_builder *builder)
{
    if (builder)
        model_release(builder->model);
}

static Status settle(gopt_builder *builder, Addition *addition)
{
    (void)addition;
    return model_settle(builder->model, &builder->err) == GOPT_OK ? GOPT_OK : GOPT_USAGE;
}

Status gopt_builder_finish(Model **out, gopt_builder *builder, Error *err)
{
    *out = NULL;
    attempt(builder, (Addition){settle, "finish"});
    if (builder->status != GOPT_OK)
        return FAIL(err, builder->status, "%s: %s", builder->model->path, builder->err.message);
    if (builder->model->main->output_names.count == 0)
        return FAIL(err, GOPT_USAGE, "%s: it has no output yet", builder->model->path);
    return model_clone(out, builder->model, err);
}
