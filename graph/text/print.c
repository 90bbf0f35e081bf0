#include "graph/names.h"
#include "graph/number.h"
#include "graph/text.h"
#include "graph/text/scan.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Text *text;
    const Graph *graph;
    unsigned flags;
    int indent;
    const char **value_names, **node_names; /* by id; unique where they are referred to */
} Printer;

static void print_graph(Text *text, const Graph *graph, unsigned flags, int indent);

static void print_name(Text *text, const char *name)
{
    if (is_plain_word(name)) {
        text_printf(text, "%s", name);
        return;
    }
    text_printf(text, "\"");
    for (; *name; name++) {
        if ((unsigned char)*name < ' ' || *name == 0x7f)
            text_printf(text, "\\x%02x", *name);
        else
            text_printf(text, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", *name);
    }
    text_printf(text, "\"");
}

void dim_print(Text *text, const Symbols *symbols, Dim dim)
{
    if (dim_is_number(dim))
        text_printf(text, "%" PRId64, dim);
    else if (dim_name(symbols, dim))
        print_name(text, dim_name(symbols, dim));
    else
        text_printf(text, "?");
}

void type_print(Text *text, const Symbols *symbols, const Type *type)
{
    text_printf(text, "%s[%s", dtype_name(type->dtype), type->rank == RANK_UNKNOWN ? "*" : "");
    for (int axis = 0; axis < type->rank; axis++) {
        text_printf(text, "%s", axis ? "," : "");
        dim_print(text, symbols, type->dims[axis]);
    }
    text_printf(text, "]");
}

/* With a point, so that it does not read back as an integer. */
static void print_real(Text *text, double value, bool is_float)
{
    NumberText number = number_text(value, is_float);
    text_printf(text, "%s%s", number.chars, strpbrk(number.chars, ".ein") ? "" : ".0");
}

static void print_elements(Text *text, const Tensor *tensor, int64_t count)
{
    DType dtype = tensor->type.dtype;
    for (int64_t i = 0; i < count; i++) {
        text_printf(text, "%s", i ? "," : "");
        if (dtype_is_float(dtype))
            text_printf(text, "%s", number_text(tensor_float(tensor, i), dtype != DT_F64).chars);
        else
            text_printf(text, dtype == DT_U64 ? "%" PRIu64 : "%" PRId64, tensor_int(tensor, i));
    }
}

static void print_tensor(Text *text, const Tensor *tensor)
{
    Tensor parts = tensor_real_parts(tensor);
    int64_t count = tensor_count(&parts);
    size_t size = dtype_size(parts.type.dtype);
    bool uniform = count > 1 && memcmp(parts.data, (char *)parts.data + size, (count - 1) * size) == 0;
    text_printf(text, "%s{", type_text(&tensor->type).chars);
    print_elements(text, &parts, uniform ? 1 : count);
    text_printf(text, "}");
}

static void print_literal(Text *text, const Tensor *tensor)
{
    const Type *type = &tensor->type;
    if (type->dtype == DT_I64 && type->rank <= 1) {
        text_printf(text, "%s", type->rank ? "[" : "");
        print_elements(text, tensor, tensor_count(tensor));
        text_printf(text, "%s", type->rank ? "]" : "");
    } else if (type->dtype == DT_F32 && type->rank == 0) {
        print_real(text, tensor_float(tensor, 0), true);
    } else if (type->dtype == DT_BOOL && type->rank == 0) {
        text_printf(text, "%s", tensor_int(tensor, 0) ? "true" : "false");
    } else {
        print_tensor(text, tensor);
    }
}

const char *tensor_print(const Tensor *tensor, Arena *arena)
{
    Text text = {.arena = arena};
    print_tensor(&text, tensor);
    return text.chars;
}

static void print_attr(Text *text, const Attr *attr)
{
    text_printf(text, " ");
    print_name(text, attr->name);
    text_printf(text, "=");
    switch (attr->kind) {
    case ATTR_INT: text_printf(text, "%" PRId64, attr->integer); break;
    case ATTR_FLOAT: print_real(text, attr->real, false); break;
    case ATTR_STRING: print_name(text, attr->string); break;
    case ATTR_INTS:
        print_literal(text, &(Tensor){TYPE_OF(DT_I64, attr->ints.count), (void *)attr->ints.at});
        break;
    case ATTR_TENSOR: print_tensor(text, attr->tensor); break;
    }
}

static void print_operand(const Printer *printer, const Value *value)
{
    if (!value)
        text_printf(printer->text, "_");
    else if (value->producer)
        print_name(printer->text, printer->value_names[value->id]);
    else
        print_literal(printer->text, value->fact.constant);
}

static void print_controls(const Printer *printer, const Node *node)
{
    EACH (use, node->controls) {
        text_printf(printer->text, "%s", use == node->controls.at ? " after [" : ", ");
        print_name(printer->text, printer->node_names[(*use)->value->producer->id]);
    }
    text_printf(printer->text, "%s", node->controls.count ? "]" : "");
}

static void print_types(const Printer *printer, const Node *node, bool declared)
{
    bool wanted = !declared && printer->flags & PRINT_TYPES;
    EACH (result, node->results)
        wanted |= declared && (*result)->declared;
    for (int port = 0; wanted && port < node->results.count; port++) {
        const Type *type = declared ? node_result(node, port)->declared : &node_result(node, port)->fact.type;
        text_printf(printer->text, "%s", port ? ", " : declared ? " : " : "  # ");
        type_print(printer->text, &printer->graph->model->symbols,
                   type ? type : &(Type){.rank = RANK_UNKNOWN});
    }
}

static void print_call(const Printer *printer, const Node *node)
{
    Text *text = printer->text;
    EACH (result, node->results) {
        print_name(text, printer->value_names[(*result)->id]);
        text_printf(text, "%s", (*result)->port + 1 < node->results.count ? ", " : " = ");
    }
    text_printf(text, "%s", op_info(node->op)->name);
    if (node->op == OP_INPUT && node->operands.count == 0)
        return;
    text_printf(text, "(");
    if (node->op == OP_CONST)
        print_literal(text, node_result(node, 0)->fact.constant);
    EACH (use, node->operands) {
        text_printf(text, "%s", (*use)->slot ? ", " : "");
        print_operand(printer, (*use)->value);
    }
    text_printf(text, ")");
}

static void print_node(const Printer *printer, const Node *node)
{
    Text *text = printer->text;
    text_printf(text, "%*s", printer->indent, "");
    print_call(printer, node);
    EACH (attr, node->attrs)
        print_attr(text, attr);
    const char *implied = node->results.count ? printer->value_names[node_result(node, 0)->id] : "";
    if (strcmp(printer->node_names[node->id], implied) != 0) {
        text_printf(text, " @");
        print_name(text, printer->node_names[node->id]);
    }
    if (*node->device) {
        text_printf(text, " on ");
        print_name(text, node->device);
    }
    print_controls(printer, node);
    text_printf(text, "%s", node->pinned ? " pinned" : "");
    if (node->captures)
        text_printf(text, " captures %d", node->captures);
    print_types(printer, node, true);
    EACH (body, node->bodies) {
        text_printf(text, " {\n");
        print_graph(text, *body, printer->flags, printer->indent + 4);
        text_printf(text, "%*s}", printer->indent, "");
    }
    print_types(printer, node, false);
    text_printf(text, "\n");
}

static void print_return(const Printer *printer)
{
    const Graph *graph = printer->graph;
    text_printf(printer->text, "%*sreturn", printer->indent, "");
    EACH (use, graph->sink->operands) {
        const Value *value = (*use)->value;
        const char *name = graph->output_names.at[(*use)->slot];
        text_printf(printer->text, "%s", (*use)->slot ? ", " : " ");
        print_operand(printer, value);
        if (!graph->owner && (!value->producer || strcmp(printer->value_names[value->id], name) != 0)) {
            text_printf(printer->text, " as ");
            print_name(printer->text, name);
        }
    }
    print_controls(printer, graph->sink);
    text_printf(printer->text, "\n");
}

static const char *preferred_name(const Value *value, Arena *scratch)
{
    if (value->name && *value->name)
        return value->name;
    if (!*value->producer->name)
        return "%";
    return value->port == 0 ? value->producer->name : value_name(value, scratch);
}

static void print_graph(Text *text, const Graph *graph, unsigned flags, int indent)
{
    Arena *scratch = arena_child(text->arena);
    Printer printer = {text,
                       graph,
                       flags,
                       indent,
                       NEW_ARRAY(scratch, const char *, graph->value_limit),
                       NEW_ARRAY(scratch, const char *, graph->node_limit)};
    Table values = {.arena = scratch}, nodes = graph_names(graph, scratch), awaited = {.arena = scratch};
    EACH_NODE (node, graph) {
        bool is_awaited = node->done && node->done->uses;
        bool ambiguous = !*node->name || table_get(&nodes, node->name) != node;
        printer.node_names[node->id] =
            is_awaited && ambiguous ? table_claim(&awaited, scratch, "%node") : node->name;
        EACH (result, node->results)
            printer.value_names[(*result)->id] =
                table_claim(&values, scratch, preferred_name(*result, scratch));
    }

    /* The order of the Input lines is the order of the inputs. */
    EACH (input, graph->inputs)
        print_node(&printer, *input);
    EACH_NODE (node, graph)
        if (node->op != OP_INPUT)
            print_node(&printer, node);
    print_return(&printer);
    arena_free(scratch);
}

const char *model_print(const Model *model, Arena *arena, unsigned flags)
{
    Text text = {.arena = arena};
    if (flags & PRINT_HEADER) {
        text_printf(&text, "graphopt %d", TEXT_VERSION);
        if (model->opset)
            text_printf(&text, " opset %d", model->opset);
        text_printf(&text, "\n");
    }
    print_graph(&text, model->main, flags, 0);
    return text.chars;
}
