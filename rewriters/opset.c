/* The IR means the same in every opset, so most nodes only need to be spelled anew. The rest are here. */
#include "rewriters/opset.h"

#include "formats/onnx/onnx.h"
#include "graph/names.h"
#include "graph/shape.h"

enum {
    OLDEST_RAISED = 7,
    SCALARS_AS_INPUTS = 11,
    SOFTMAX_ALONG_ONE_AXIS = 13,
    RESHAPE_ALLOWS_ZERO = 14,
    GROUP_NORM_BY_CHANNEL = 21
};

static bool crosses(const PassRun *run, int opset)
{
    return run->model->opset < opset && run->options->opset >= opset;
}

static Status cannot_raise(const PassRun *run, const Node *node, const char *why)
{
    return FAIL(run->err, GOPT_UNSUPPORTED, "%s: cannot raise the opset to %d: %s %s", run->model->path,
                run->options->opset, node_text(node).chars, why);
}

static Value *add_node(Node *like, Table *names, Op op, Value *first, Value *second)
{
    Node *node = node_new(like->graph, op, "", 1);
    node_claim_name(node, names,
                    arena_printf(node_arena(like), "%s/%s", node_label(like), op_info(op)->name));
    node_add_operand(node, first);
    if (second)
        node_add_operand(node, second);
    return node_result(node, 0);
}

/* The old softmax spans its axis and all after it. */
static void flatten_around(Node *softmax, Table *names, int opset)
{
    Value *x = node_operand(softmax, 0), *axis = node_operand(softmax, 1), *y = node_result(softmax, 0);
    int64_t first = fact_element(&axis->fact, 0);
    attr_set_int(softmax, "trailing", 0);
    if (first == -1 || (first >= 0 && first == x->fact.type.rank - 1))
        return;
    Value *restored = add_node(softmax, names, OP_RESHAPE, NULL, add_node(softmax, names, OP_SHAPE, x, NULL));
    attr_set_int(restored->producer, "zero_copies", opset < RESHAPE_ALLOWS_ZERO);
    value_replace(y, restored);
    y->declared = NULL;
    node_set_operand(restored->producer, 0, y);
    node_set_operand(softmax, 0, add_node(softmax, names, OP_FLATTEN, x, axis));
    node_set_operand(softmax, 1, literal_int(softmax->graph, 1));
}

static Status spread_over_channels(const PassRun *run, Node *norm)
{
    const Type *image = &node_operand(norm, 0)->fact.type;
    for (int slot = 1; slot <= 2; slot++) {
        const Tensor *by_group = node_operand(norm, slot)->fact.constant;
        if (!by_group || tensor_count(by_group) == 0 || image->rank < 2 || !dim_is_number(image->dims[1]))
            return cannot_raise(run, norm, "needs a constant scale and bias, and a known number of channels");
        Tensor *by_channel = tensor_new(run->model->arena, TYPE_OF(by_group->type.dtype, image->dims[1]));
        for (int64_t channel = 0; channel < image->dims[1]; channel++)
            tensor_set_float(by_channel, channel,
                             tensor_float(by_group, channel * tensor_count(by_group) / image->dims[1]));
        node_set_operand(norm, slot, literal_new(norm->graph, by_channel));
    }
    return GOPT_OK;
}

/* A float attribute that becomes an input must have the type of the data. */
static Status retype_scalars(const PassRun *run, Node *node)
{
    DType dtype = node_operand(node, 0)->fact.type.dtype;
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        if ((*use)->slot == 0 || !value || value->fact.type.dtype != DT_F32 || dtype == DT_F32)
            continue;
        if (!dtype_is_float(dtype) || !value->fact.constant)
            return cannot_raise(run, node, "needs data that is known to be of a float type");
        double number = tensor_float(value->fact.constant, 0);
        use_set(*use, literal_new(node->graph, tensor_float_scalar(run->model->arena, dtype, number)));
    }
    return GOPT_OK;
}

static Status raise_node(const PassRun *run, Node *node, Table *names)
{
    if (node->op == OP_OPAQUE)
        return onnx_is_bound_to_opset(node)
                   ? cannot_raise(run, node, "is not understood, and may mean something else there")
                   : GOPT_OK;
    if (node->op == OP_INPUT || node->op == OP_CONST)
        return GOPT_OK;
    node_mark_edited(node);
    if (node->op == OP_RESIZE && attr_is(node, "coordinates", "tf_half_pixel_for_nn") &&
        crosses(run, SOFTMAX_ALONG_ONE_AXIS))
        return cannot_raise(run, node, "uses coordinates that opset 13 dropped");
    if ((node->op == OP_PAD || node->op == OP_CLIP) && crosses(run, SCALARS_AS_INPUTS))
        return retype_scalars(run, node);
    if (node->op == OP_GROUP_NORM && crosses(run, GROUP_NORM_BY_CHANNEL))
        return spread_over_channels(run, node);
    bool is_softmax = node->op == OP_SOFTMAX || node->op == OP_LOG_SOFTMAX || node->op == OP_HARDMAX;
    if (is_softmax && attr_int(node, "trailing") && crosses(run, SOFTMAX_ALONG_ONE_AXIS))
        flatten_around(node, names, run->options->opset);
    return GOPT_OK;
}

Status opset_pass(PassRun *run)
{
    Model *model = run->model;
    int wanted = run->options->opset;
    if (wanted == 0 || wanted == model->opset)
        return GOPT_OK;
    if (model->format == FORMAT_TENSORFLOW)
        return FAIL(run->err, GOPT_USAGE, "%s: a TensorFlow model has no opset", model->path);
    if (wanted < model->opset)
        return FAIL(run->err, GOPT_USAGE, "%s: it is in opset %d, which can be raised but not lowered",
                    model->path, model->opset);
    if (wanted > NEWEST_OPSET || wanted < OLDEST_RAISED || (model->opset && model->opset < OLDEST_RAISED))
        return FAIL(run->err, GOPT_UNSUPPORTED, "%s: opsets are raised only from and to those of %d to %d",
                    model->path, OLDEST_RAISED, NEWEST_OPSET);

    Graphs graphs = model_graphs(model, run->scratch);
    EACH (graph, graphs) {
        Table names = graph_names(*graph, run->scratch);
        graph_mark_edited(*graph);
        EACH_NODE (node, *graph)
            TRY(raise_node(run, node, &names));
    }
    model->opset = wanted;
    return GOPT_OK;
}
