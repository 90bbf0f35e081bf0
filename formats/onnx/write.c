/* Graphs of the IR as GraphProtos, and the model around them. */
#include "formats/onnx/external.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/writer.h"
#include "formats/protobuf/text_format.h"

enum { DEFAULT_IR_VERSION = 10 };

typedef LIST(Onnx__Value *) Descriptions;

Status write_nodes(Sheet *sheet)
{
    EACH_NODE (node, sheet->graph)
        TRY(write_node(sheet, node));
    return GOPT_OK;
}

static Table initializers_by_name(const Onnx__Graph *record, Arena *arena)
{
    Table table = {.arena = arena};
    for (size_t i = 0; i < record->n_initializers; i++)
        table_put(&table, record->initializers[i]->name, record->initializers[i]);
    for (size_t i = 0; i < record->n_sparse; i++)
        table_put(&table, record->sparse[i]->values->name, record->sparse[i]);
    return table;
}

/* An input's default is the initializer of the same name. One that the IR cannot hold is only in the record.
 */
static Status write_default(Sheet *sheet, const Node *input, const char *name, const Table *initializers)
{
    Writer *writer = sheet->writer;
    const Value *fallback = node_operand(input, 0);
    void *old = table_get(initializers, name);
    if (fallback && (!fallback->fact.constant || writer->ir_version < OVERRIDABLE_IR_VERSION))
        return FAIL(writer->err, GOPT_UNSUPPORTED, "%s: ONNX cannot give it this default",
                    node_text(input).chars);
    if (fallback && (input->edited || !RECORD_IS(old, tensor)))
        sheet_add_tensor(
            sheet,
            record_of_tensor(fallback->fact.constant, RECORD_IS(old, tensor) ? old : NULL, writer->arena),
            name);
    else if (RECORD_IS(old, tensor))
        PUSH(writer->arena, sheet->initializers, old);
    else if (old)
        PUSH(writer->arena, sheet->sparse, old);
    return GOPT_OK;
}

/* Passes may change what goes in and out of a branch or a loop, and the main graph's interface on request.
 * Runtimes need the rest as it is: a loop's turn and condition, and the bodies of opaque ops. */
static bool interface_may_be_stale(const Graph *graph, const Node *end, int index)
{
    const Node *owner = graph->owner;
    if (!owner)
        return end->edited;
    bool is_control = owner->op == OP_LOOP && index < (end == graph->sink ? 1 : LOOP_CONTROLS);
    return graph->model->main->edited && op_is(owner->op, NESTS) && !is_control;
}

static Status write_inputs(Sheet *sheet, const Onnx__Graph *old, Descriptions *inputs)
{
    const Graph *graph = sheet->graph;
    Arena *arena = sheet->writer->arena;
    Table initializers = initializers_by_name(old, arena);
    for (int i = 0; i < sheet_own_inputs(sheet); i++) {
        const Node *input = graph->inputs.at[i];
        const Value *value = node_result(input, 0);
        const char *name = sheet_name_of(sheet, value, "");
        PUSH(arena, *inputs,
             describe_value(sheet->writer, name, &value->fact.type, input->record,
                            interface_may_be_stale(graph, input, i)));
        TRY(write_default(sheet, input, name, &initializers));
    }
    return GOPT_OK;
}

static Table descriptions_by_name(Onnx__Value *const *values, size_t count, Arena *arena)
{
    Table table = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        table_put(&table, or_empty(values[i]->name), values[i]);
    return table;
}

static void list_initializers(Sheet *sheet, const Onnx__Graph *old, Descriptions *inputs)
{
    Writer *writer = sheet->writer;
    Table listed = descriptions_by_name(old->inputs, old->n_inputs, writer->arena);
    EACH (tensor, sheet->initializers) {
        Type type = type_of_dims(dtype_of_element((*tensor)->element), (*tensor)->dims, (*tensor)->n_dims);
        const Onnx__Value *was = table_get(&listed, (*tensor)->name);
        if (was || writer->model->main->edited)
            PUSH(writer->arena, *inputs, describe_value(writer, (*tensor)->name, &type, was, true));
    }
}

/* The main graph's outputs are known by name, a body's by position. The former must have a shape, and no pass
 * permutes a tensor of unknown rank. */
static Descriptions write_outputs(Sheet *sheet, const Onnx__Graph *old)
{
    const Graph *graph = sheet->graph;
    Arena *arena = sheet->writer->arena;
    Table by_name = descriptions_by_name(old->outputs, old->n_outputs, arena);
    Names names = sheet_output_names(sheet);
    Descriptions outputs = {0};
    for (int i = 0; i < names.count; i++) {
        bool in_place = graph->owner && old->n_outputs == (size_t)names.count;
        const Onnx__Value *was = in_place ? old->outputs[i] : table_get(&by_name, names.at[i]);
        const Type *type = &node_operand(graph->sink, i)->fact.type;
        bool may_be_stale =
            interface_may_be_stale(graph, graph->sink, i) && (graph->owner || type->rank != RANK_UNKNOWN);
        PUSH(arena, outputs, describe_value(sheet->writer, names.at[i], type, was, may_be_stale));
    }
    return outputs;
}

static Descriptions write_value_types(Sheet *sheet, const Onnx__Graph *old)
{
    Writer *writer = sheet->writer;
    Descriptions values = {0};
    for (size_t i = 0; i < old->n_values; i++) {
        const char *name = or_empty(old->values[i]->name);
        const Value *value = table_get(&sheet->values, name);
        if (value && value->producer)
            PUSH(
                writer->arena, values,
                describe_value(writer, name, &value->fact.type, old->values[i], writer->model->main->edited));
    }
    return values;
}

static Status write_graph(Writer *writer, const Graph *graph, Sheet *outer, Onnx__Graph **out)
{
    const Onnx__Graph *old = graph->record ? graph->record : NEW_RECORD(writer->arena, graph);
    Descriptions inputs = {0};
    Sheet sheet;
    sheet_start(&sheet, writer, graph, outer);
    sheet_name_values(&sheet);
    TRY(write_inputs(&sheet, old, &inputs));
    TRY(write_nodes(&sheet));
    Descriptions outputs = write_outputs(&sheet, old), values = write_value_types(&sheet, old);
    if (writer->ir_version < OVERRIDABLE_IR_VERSION)
        list_initializers(&sheet, old, &inputs);

    Onnx__Graph *record = *out = message_copy(old, writer->arena);
    record->name = *graph->name ? (char *)graph->name : outer ? "body" : "main";
    SET_REPEATED(record, inputs, inputs);
    SET_REPEATED(record, outputs, outputs);
    SET_REPEATED(record, values, values);
    SET_REPEATED(record, nodes, sheet.nodes);
    SET_REPEATED(record, initializers, sheet.initializers);
    SET_REPEATED(record, sparse, sheet.sparse);
    return GOPT_OK;
}

Status write_body(Sheet *outer, const Graph *body, Onnx__Graph **out)
{
    return write_graph(outer->writer, body, outer, out);
}

static const Onnx__Model *source_of(const Model *model, Arena *arena)
{
    if (model->record)
        return ((const OnnxFile *)model->record)->model;
    Onnx__Model *blank = NEW_RECORD(arena, model);
    blank->has_ir_version = true;
    blank->ir_version = DEFAULT_IR_VERSION;
    blank->producer = "graphopt";
    return blank;
}

bool onnx_is_bound_to_opset(const Node *node)
{
    const Onnx__Node *record = node->record;
    return RECORD_IS(record, node) && domain_is_standard(record->domain) &&
           !same_text(record->type, "Constant");
}

/* A new file, or one in a raised opset, gets the version of the format that came with its opset. */
static int64_t ir_version_for(const Model *model, const Onnx__Model *source)
{
    static const int first_opsets[] = {[4] = 9,  [5] = 10,  [6] = 11,  [7] = 12,  [8] = 15,
                                       [9] = 19, [10] = 21, [11] = 23, [12] = 24, [13] = 25};
    int64_t version = source->ir_version;
    bool follows = !model->record || is_raised(model, source);
    for (int later = OVERRIDABLE_IR_VERSION; follows && later < COUNT_OF(first_opsets); later++)
        if (later > version && first_opsets[later] <= model->opset)
            version = later;
    return version;
}

static Status write_model(Onnx__Model **out, const Model *model, Arena *scratch, Error *err)
{
    const Onnx__Model *source = source_of(model, scratch);
    Writer writer = {.model = model,
                     .source = source,
                     .opset = model->opset ? model->opset : DEFAULT_OPSET,
                     .ir_version = ir_version_for(model, source),
                     .function_names = {.arena = scratch},
                     .arena = scratch,
                     .err = err};
    for (size_t i = 0; i < source->n_functions; i++)
        table_put(&writer.function_names, or_empty(source->functions[i]->name), source->functions[i]);

    Onnx__Model *record = *out = message_copy(source, scratch);
    record->ir_version = writer.ir_version;
    TRY(write_graph(&writer, model->main, NULL, &record->graph));
    write_functions(&writer, record);
    return GOPT_OK;
}

Status onnx_write(const Model *model, const char *path, Arena *scratch, Error *err)
{
    Onnx__Model *record;
    TRY(write_model(&record, model, scratch, err));
    return external_save(record, path, model, scratch, err);
}

Status onnx_pack(Bytes *out, const Model *model, Arena *arena, Error *err)
{
    Onnx__Model *record;
    TRY(write_model(&record, model, arena, err));
    return message_save_memory(out, &record->base, false, arena, err);
}
