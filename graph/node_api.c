/* The public functions that look at graphs, nodes and values. */
#include "graph/census.h"
#include "graph/handle.h"
#include "graph/host_op.h"
#include "graph/public_type.h"

#include <string.h>

#define ITEM(list, index) ((index) < (size_t)(list).count ? (list).at[index] : NULL)

static const gopt_tensor no_tensor = {{GOPT_DTYPE_UNKNOWN, GOPT_UNKNOWN}};

typedef struct {
    const Model *model;
    int64_t *count;
} Counting;

static Status count_transposes(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object, (void)err;
    const Counting *counting = context;
    *counting->count = model_transposes(counting->model, arena).count;
    return GOPT_OK;
}

int64_t gopt_count_transposes(const Model *model)
{
    int64_t count = -1;
    (void)with_arena(count_transposes, &(Counting){model, &count}, &(Error){0});
    return count;
}

const Graph *gopt_model_graph(const Model *model)
{
    return model->main;
}

const Value *gopt_model_find(const Model *model, const char *name)
{
    return model_find(model, name);
}

const Value *gopt_graph_input(const Graph *graph, size_t index)
{
    const Node *input = ITEM(graph->inputs, index);
    return input ? node_result(input, 0) : NULL;
}

const Value *gopt_graph_output(const Graph *graph, size_t index)
{
    return gopt_node_operand(graph->sink, index);
}

const char *gopt_graph_output_name(const Graph *graph, size_t index)
{
    return ITEM(graph->output_names, index);
}

const Node *gopt_graph_first_node(const Graph *graph)
{
    return graph->first;
}

const Node *gopt_node_next(const Node *node)
{
    return node->next;
}

const char *gopt_node_op(const Node *node)
{
    return node_kind(node);
}

int gopt_node_is_opaque(const Node *node)
{
    return node->op == OP_OPAQUE;
}

int gopt_node_is(const Node *node, const char *op)
{
    return node && strcmp(node_kind(node), op) == 0 && (node->op != OP_OPAQUE || node_host_op(node));
}

const char *gopt_node_name(const Node *node)
{
    return node_label(node);
}

const char *gopt_node_device(const Node *node)
{
    return node->device;
}

gopt_layout gopt_node_layout(const Node *node)
{
    Layouts layout = node_layout(node);
    return layout == TAKES_NCHW   ? GOPT_LAYOUT_NCHW
           : layout == TAKES_NHWC ? GOPT_LAYOUT_NHWC
                                  : GOPT_LAYOUT_KEEP;
}

size_t gopt_node_operand_count(const Node *node)
{
    return node->operands.count;
}

const Value *gopt_node_operand(const Node *node, size_t index)
{
    const Use *use = ITEM(node->operands, index);
    return use ? use->value : NULL;
}

const Value *gopt_node_result(const Node *node, size_t index)
{
    return ITEM(node->results, index);
}

const Node *gopt_node_control(const Node *node, size_t index)
{
    EACH (use, node->controls)
        if ((*use)->value && index-- == 0)
            return (*use)->value->producer;
    return NULL;
}

const Graph *gopt_node_body(const Node *node, size_t index)
{
    return ITEM(node->bodies, index);
}

const char *gopt_node_attribute(const Node *node, size_t index)
{
    EACH (attr, node->attrs)
        if (attribute_in_file(node, attr->name) && index-- == 0)
            return attribute_in_file(node, attr->name);
    return NULL;
}

int64_t gopt_node_int(const Node *node, const char *attribute)
{
    return attr_int(node, attribute_in_ir(node, attribute));
}

double gopt_node_float(const Node *node, const char *attribute)
{
    return attr_float(node, attribute_in_ir(node, attribute));
}

int gopt_node_has_string(const Node *node, const char *attribute, const char *string)
{
    return attr_is(node, attribute_in_ir(node, attribute), string);
}

const char *gopt_node_string(const Node *node, const char *attribute)
{
    const Attr *attr = attr_find(node, attribute_in_ir(node, attribute));
    return attr && attr->kind == ATTR_STRING ? attr->string : NULL;
}

gopt_tensor gopt_node_tensor(const Node *node, const char *attribute)
{
    const Attr *attr = attr_find(node, attribute_in_ir(node, attribute));
    switch (attr ? attr->kind : ATTR_STRING) {
    case ATTR_INT: return (gopt_tensor){{GOPT_I64}, &attr->integer};
    case ATTR_FLOAT: return (gopt_tensor){{GOPT_F64}, &attr->real};
    case ATTR_INTS: return (gopt_tensor){{GOPT_I64, 1, {attr->ints.count}}, attr->ints.at};
    case ATTR_TENSOR: return tensor_to_public(attr->tensor);
    default: return no_tensor;
    }
}

const Node *gopt_value_producer(const Value *value)
{
    return value ? value->producer : NULL;
}

const char *gopt_value_name(const Value *value)
{
    if (!value)
        return "";
    return value->name ? value->name : value->producer ? node_label(value->producer) : "";
}

gopt_type gopt_value_type(const Value *value)
{
    return value ? type_to_public(&value->fact.type) : no_tensor.type;
}

gopt_tensor gopt_value_constant(const Value *value)
{
    return value && value->fact.constant ? tensor_to_public(value->fact.constant) : no_tensor;
}

const Node *gopt_value_reader(const Value *value, size_t index)
{
    EACH_USE (use, value)
        if (use->reader->op != OP_RETURN && index-- == 0)
            return use->reader;
    return NULL;
}

int gopt_value_is_needed_beyond(const Value *value, const Node *reader)
{
    EACH_USE (use, value)
        if (use->reader != reader)
            return true;
    return value->producer && value->producer->pinned;
}
