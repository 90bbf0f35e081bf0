/* The names, nodes and constants of a graph that is being written. ONNX lets no graph reuse an outer name. */
#include "formats/onnx/writer.h"

static bool is_function(const Graph *graph)
{
    return graph->owner && graph->owner->op == OP_CALL;
}

void sheet_start(Sheet *sheet, Writer *writer, const Graph *graph, Sheet *outer)
{
    Arena *arena = writer->arena;
    Table empty = {.arena = arena};
    *sheet =
        (Sheet){.writer = writer,
                .graph = graph,
                .outer = outer,
                .taken = outer ? outer->taken : arena_copy(arena, &empty, sizeof empty),
                .values = empty,
                .node_names = empty,
                .names = NEW_ARRAY(arena, const char *, graph->value_limit),
                .written = NEW_ARRAY(arena, bool, graph->node_limit),
                .constants = {graph, empty},
                .has_initializers = !graph->owner || (outer && writer->ir_version >= OVERRIDABLE_IR_VERSION)};
}

static bool is_visible(const Sheet *sheet, const char *name)
{
    for (; sheet; sheet = sheet->outer)
        if (table_get(&sheet->values, name))
            return true;
    return false;
}

static void give_name(Sheet *sheet, const Value *value, const char *name)
{
    sheet->names[value->id] = name;
    table_put(&sheet->values, name, (void *)value);
    table_put(sheet->taken, name, (void *)value);
}

char *sheet_fresh_name(Sheet *sheet, const char *stem)
{
    static const Value stand_in = {.id = -1};
    const char *name = table_claim(sheet->taken, sheet->writer->arena, stem);
    table_put(&sheet->values, name, (void *)&stand_in);
    return (char *)name;
}

/* ONNX's If passes nothing to its branches, so there every input is a capture. */
int sheet_own_inputs(const Sheet *sheet)
{
    const Graph *graph = sheet->graph;
    if (!sheet->outer)
        return graph->inputs.count;
    return graph->owner->op == OP_IF ? 0 : graph->inputs.count - graph->owner->captures;
}

/* A capture goes by the name of the outer value. */
static void name_captures(Sheet *sheet)
{
    const Graph *graph = sheet->graph;
    for (int i = sheet_own_inputs(sheet); i < graph->inputs.count; i++) {
        const Value *input = node_result(graph->inputs.at[i], 0);
        const Value *outer =
            node_operand(graph->owner, graph->owner->operands.count - graph->inputs.count + i);
        sheet->names[input->id] = input->uses ? sheet_name_of(sheet->outer, outer, "captured") : "";
    }
}

/* An optional result that nothing reads is left out, as it was. */
static bool is_left_out(const Value *value)
{
    const Node *node = value->producer;
    if (value->name || value->uses || node->op == OP_INPUT || node->op == OP_CONST)
        return false;
    Ports ports = op_results(node->op);
    return node->op == OP_OPAQUE || (value->port < ports.count && ports.at[value->port].optional);
}

/* Those that can keep their names come first, so that no new name pushes one aside. */
void sheet_name_values(Sheet *sheet)
{
    name_captures(sheet);
    EACH_NODE (node, sheet->graph)
        EACH (result, node->results)
            if (!sheet->names[(*result)->id] && !same_text((*result)->name, "") &&
                !is_visible(sheet, (*result)->name))
                give_name(sheet, *result, (*result)->name);

    EACH_NODE (node, sheet->graph) {
        EACH (result, node->results) {
            if (sheet->names[(*result)->id])
                continue;
            const char *stem = !same_text((*result)->name, "") ? (*result)->name
                               : *node->name                   ? node->name
                                                               : node_kind(node);
            sheet->names[(*result)->id] = is_left_out(*result) ? "" : sheet_fresh_name(sheet, stem);
        }
    }
}

char *sheet_name_of(Sheet *sheet, const Value *value, const char *stem)
{
    if (!value || value->producer)
        return value ? (char *)sheet->names[value->id] : "";
    Pooled *constant = pool_entry(&sheet->constants, value->fact.constant, "");
    if (constant->node) {
        write_constant(sheet, constant->node); /* before its reader, if it was to come later */
        return (char *)sheet->names[node_result(constant->node, 0)->id];
    }
    if (!constant->name) {
        constant->name = sheet_fresh_name(sheet, stem);
        sheet_add_tensor(sheet, record_of_tensor(constant->tensor, NULL, sheet->writer->arena),
                         constant->name);
    }
    return (char *)constant->name;
}

/* A body gives each value once, and only its own; a function only what its nodes compute. The main graph's
 * outputs got their names when the model was settled. */
static bool needs_copy(const Sheet *sheet, const Value *value, const char *name, const Table *given)
{
    if (!sheet->graph->owner)
        return false;
    return !value->producer || !table_get(&sheet->values, name) || table_get(given, name) ||
           (is_function(sheet->graph) && value_is(value, OP_INPUT));
}

Names sheet_output_names(Sheet *sheet)
{
    Arena *arena = sheet->writer->arena;
    Table given = {.arena = arena};
    Names names = {0};
    EACH (use, sheet->graph->sink->operands) {
        char *name = sheet_name_of(sheet, (*use)->value, "output");
        if (needs_copy(sheet, (*use)->value, name, &given))
            name = sheet_add_simple(sheet, "Identity", (Names){&name, 1}, sheet_fresh_name(sheet, name))
                       ->outputs[0];
        table_put(&given, name, name);
        PUSH(arena, names, name);
    }
    return names;
}

void sheet_add_node(Sheet *sheet, Onnx__Node *record)
{
    if (!same_text(record->name, ""))
        record->name = (char *)table_claim(&sheet->node_names, sheet->writer->arena, record->name);
    PUSH(sheet->writer->arena, sheet->nodes, record);
}

Onnx__Node *sheet_add_simple(Sheet *sheet, const char *type, Names inputs, char *output)
{
    Arena *arena = sheet->writer->arena;
    Onnx__Node *record = NEW_RECORD(arena, node);
    record->type = (char *)type;
    record->n_inputs = inputs.count;
    record->inputs = arena_copy(arena, inputs.at, inputs.count * sizeof *inputs.at);
    record->n_outputs = 1;
    record->outputs = arena_copy(arena, &output, sizeof output);
    sheet_add_node(sheet, record);
    return record;
}

void sheet_add_tensor(Sheet *sheet, Onnx__Tensor *tensor, const char *name)
{
    Arena *arena = sheet->writer->arena;
    tensor->name = (char *)name;
    if (sheet->has_initializers) {
        PUSH(arena, sheet->initializers, tensor);
        return;
    }
    Onnx__Attribute *value = record_new_attribute(arena, "value", HOLDS_TENSOR);
    value->tensor = tensor;
    record_set_attribute(sheet_add_simple(sheet, "Constant", (Names){0}, (char *)name), value, arena);
}
