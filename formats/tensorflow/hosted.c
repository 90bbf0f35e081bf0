/* The public function that takes in what a host knows of its graph. */
#include "graphopt/hosted.h"

#include "formats/tensorflow/export.h"
#include "graph/handle.h"
#include "graph/names.h"

#include <inttypes.h>

typedef struct {
    Model *model;
    gopt_hosted_options options;
    Error *err;
} Hosting;

static bool is_mere_output(const Node *node)
{
    if (node->results.count != 1 || (node->done && node->done->uses))
        return false;
    EACH_USE (use, node_result(node, 0))
        if (use->reader->op != OP_RETURN)
            return false;
    return node_result(node, 0)->uses;
}

static void declare(Value *value, Type type)
{
    value->declared = arena_copy(node_arena(value->producer), &type, sizeof type);
}

/* As the reader leaves a node that it does not know. A pin would let passes read past it, to its operands. */
static void make_opaque(Node *node, Arena *scratch)
{
    Value **inputs = NEW_ARRAY(scratch, Value *, tf_record(node)->def.n_input + 1);
    EACH (use, node->operands) {
        if ((*use)->file_slot != NO_SLOT)
            inputs[(*use)->file_slot] = (*use)->value;
        use_set(*use, NULL);
    }
    node->op = OP_OPAQUE;
    node->operands.count = node->attrs.count = node->bodies.count = 0;
    attr_set_string(node, "kind", tf_record(node)->def.op);
    for (int slot = 0; inputs[slot]; slot++)
        node_add_operand(node, inputs[slot])->file_slot = slot;
    EACH (result, node->results)
        declare(*result, type_ranked((*result)->fact.type.dtype, (*result)->fact.type.rank));
}

static Status preserve(Node *node, Arena *scratch, Error *err)
{
    if (is_mere_output(node))
        return GOPT_OK;
    node->pinned = true;
    if (node->op == OP_INPUT || op_is(node->op, STATEFUL | BRANCHES)) /* no pass sees through these */
        return GOPT_OK;
    if (!tf_record(node) || node->edited)
        return FAIL(err, GOPT_USAGE, "cannot preserve %s, which a pass has changed", node_text(node).chars);
    make_opaque(node, scratch);
    return GOPT_OK;
}

static Dim dim_of_size(int64_t size, Model *model)
{
    if (size >= GOPT_UNKNOWN)
        return size == GOPT_UNKNOWN ? DIM_UNKNOWN : size;
    return dim_named(&model->symbols, arena_printf(model->arena, "host%" PRId64, size));
}

static void ask_for_shape(const Hosting *hosting, Value *value)
{
    const Node *node = value->producer;
    gopt_type told = {.rank = GOPT_UNKNOWN};
    if (value->fact.type.dtype > DT_FOREIGN) /* a handle is a scalar, whatever it stands for */
        return;
    hosting->options.shapes(hosting->options.context, node->name, value->port, &told);
    if (told.rank < 0 || told.rank > MAX_RANK)
        return;
    Type type = type_ranked(value->fact.type.dtype, told.rank);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = dim_of_size(told.sizes[axis], hosting->model);
    /* What an opaque node's record states may be from before the host's own rewrites. */
    declare(value, value->declared && node->op != OP_OPAQUE ? type_both(&type, value->declared) : type);
}

static Status take_in(void *context)
{
    const Hosting *hosting = context;
    Model *model = hosting->model;
    Arena *scratch = arena_child(model->arena);
    Table nodes = graph_names(model->main, scratch);
    for (size_t i = 0; i < hosting->options.preserved_count; i++) {
        Node *node = table_get(&nodes, hosting->options.preserved[i]);
        if (node) /* Grappler also lists feeds that it has pruned */
            TRY(preserve(node, scratch, hosting->err));
    }
    arena_free(scratch);
    EACH_NODE (node, model->main)
        if (hosting->options.shapes && (node->op == OP_INPUT || op_is(node->op, STATEFUL)))
            EACH (result, node->results)
                if ((*result)->uses)
                    ask_for_shape(hosting, *result);
    return model_settle(model, hosting->err);
}

Status gopt_model_hosted(Model **out, const Model *model, const gopt_hosted_options *options, Error *err)
{
    *out = NULL;
    Hosting hosting = {.err = err};
    TRY(options_read(&hosting.options, sizeof hosting.options, options, err));
    if (model->format != FORMAT_TENSORFLOW)
        return FAIL(err, GOPT_UNSUPPORTED, "%s: only a TensorFlow graph can be hosted", model->path);
    TRY(model_clone(&hosting.model, model, err));
    Status status = arena_try(hosting.model->arena, take_in, &hosting, err);
    if (status == GOPT_OK)
        *out = hosting.model;
    else
        model_release(hosting.model);
    return status;
}
