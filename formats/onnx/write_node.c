/* One node of the IR as a NodeProto: its record with new names, or else spelled anew. */
#include "formats/onnx/host_ops.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/spelling.h"
#include "graph/host_op.h"

typedef LIST(Onnx__Attribute *) Attributes;

/* A node's own record, or a blank one, with the node's name and results. */
static Onnx__Node *start_record(Sheet *sheet, const Node *node, const Onnx__Node *old)
{
    Arena *arena = sheet->writer->arena;
    Onnx__Node *record = old ? message_copy(old, arena) : NEW_RECORD(arena, node);
    Names outputs = {0};
    EACH (result, node->results)
        PUSH(arena, outputs, sheet_name_of(sheet, *result, ""));
    SET_REPEATED(record, outputs, outputs);
    if (*node->name || record->name)
        record->name = (char *)node->name;
    if (node->op == OP_IDENTITY && attr_int(node, "blocks_gradient")) {
        record->has_remark = true;
        record->remark = (ProtobufCBinaryData){strlen(STOPS_GRADIENT), (uint8_t *)STOPS_GRADIENT};
    }
    return record;
}

static char *operand_name(Sheet *sheet, const Node *node, const Value *value, const struct Port *port)
{
    if (!value || value->producer)
        return sheet_name_of(sheet, value, "");
    const char *owner = *node_label(node) ? node_label(node) : node_kind(node);
    return sheet_name_of(sheet, value,
                         arena_printf(sheet->writer->arena, "%s_%.*s", owner, port->length, port->name));
}

static void renew_inputs(Sheet *sheet, const Node *node, Onnx__Node *record)
{
    static const struct Port input = {"input", 5};
    record->inputs = NEW_ARRAY(sheet->writer->arena, char *, record->n_inputs);
    for (size_t i = 0; i < record->n_inputs; i++)
        record->inputs[i] = "";
    EACH (use, node->operands)
        if ((*use)->file_slot != NO_SLOT)
            record->inputs[(*use)->file_slot] = operand_name(sheet, node, (*use)->value, &input);
}

/* The bodies are in the order of the record's attributes. */
static Status renew_bodies(Sheet *sheet, const Node *node, Onnx__Node *record)
{
    Arena *arena = sheet->writer->arena;
    Graph *const *body = node->bodies.at;
    record->attributes =
        arena_copy(arena, record->attributes, record->n_attributes * sizeof *record->attributes);
    for (size_t i = 0; i < record->n_attributes; i++) {
        size_t count = attribute_graph_count(record->attributes[i]);
        if (count == 0)
            continue;
        Onnx__Attribute *attribute = record->attributes[i] = message_copy(record->attributes[i], arena);
        Onnx__Graph **graphs = &attribute->graph;
        if (!attribute->graph)
            graphs = attribute->graphs = NEW_ARRAY(arena, Onnx__Graph *, count);
        for (size_t g = 0; g < count; g++)
            TRY(write_body(sheet, *body++, &graphs[g]));
    }
    return GOPT_OK;
}

static Status write_recorded(Sheet *sheet, const Node *node)
{
    Onnx__Node *record = start_record(sheet, node, node->record);
    renew_inputs(sheet, node, record);
    if (node->op == OP_OPAQUE && node->bodies.count)
        TRY(renew_bodies(sheet, node, record));
    sheet_add_node(sheet, record);
    return GOPT_OK;
}

/* For a call, and for a host's op: their inputs are the operands as they stand. */
static Status write_call(Sheet *sheet, const Node *node)
{
    Onnx__Node *record = start_record(sheet, node, node->record);
    Ports ports = op_operands(OP_CALL);
    Names inputs = {0};
    EACH (use, node->operands)
        PUSH(sheet->writer->arena, inputs, operand_name(sheet, node, (*use)->value, &ports.at[0]));
    SET_REPEATED(record, inputs, inputs);
    if (node->op == OP_CALL)
        TRY(write_variant(sheet->writer, node, record));
    else
        onnx_write_attributes(sheet->writer, node, record);
    sheet_add_node(sheet, record);
    return GOPT_OK;
}

/* A constant stays what it was: an initializer or a node. */
void write_constant(Sheet *sheet, const Node *node)
{
    if (sheet->written[node->id])
        return;
    sheet->written[node->id] = true;
    Arena *arena = sheet->writer->arena;
    const Value *result = node_result(node, 0);
    const char *name = sheet_name_of(sheet, result, "");
    if (RECORD_IS(node->record, sparse)) {
        Onnx__Sparse *sparse = message_copy(node->record, arena);
        sparse->values = message_copy(sparse->values, arena);
        sparse->values->name = (char *)name;
        PUSH(arena, sheet->sparse, sparse);
    } else if (RECORD_IS(node->record, node)) {
        Onnx__Node *record = start_record(sheet, node, node->record);
        Onnx__Attribute *value = record_new_attribute(arena, "value", HOLDS_TENSOR);
        value->tensor = record_of_tensor(result->fact.constant, NULL, arena);
        record_set_attribute(record, value, arena);
        sheet_add_node(sheet, record);
    } else if (node->record && (!node->edited || node->op == OP_OPAQUE)) {
        sheet_add_tensor(sheet, message_copy(node->record, arena), name);
    } else {
        sheet_add_tensor(sheet, record_of_tensor(result->fact.constant, node->record, arena), name);
    }
}

/* The operands that fall to the op's repeated port. */
typedef struct {
    int first, count;
} Run;

static Run load_draft(Draft *draft, const Node *node)
{
    int operands = node->op == OP_IF ? 1 : node->operands.count - node->captures, slot = 0;
    Run run = {0};
    for (int port = 0; port < draft->ports.count; port++) {
        if (draft->ports.at[port].repeated) {
            run = (Run){slot, operands - (draft->ports.count - 1)};
            slot += run.count;
        } else {
            draft->operands[port] = node_operand(node, slot++);
        }
    }
    EACH (attr, node->attrs)
        draft_set(draft, *attr);
    draft->results = node->results.count;
    return run;
}

static bool attributes_have_places(const Draft *draft)
{
    EACH (attr, draft->node.attrs) {
        bool placed = false;
        EACH_LINK(link, draft->spelling)
        placed |= link->target ? same_text(link->target, attr->name)
                               : link->presence == DERIVED && same_text(link->name, attr->name);
        if (!placed && op_has_attribute(draft->node.op, attr->name) && !attr_is_default(draft->node.op, attr))
            return false;
    }
    return true;
}

static bool operands_have_places(const Draft *draft, Run run)
{
    FileInputs inputs = draft_inputs(draft);
    for (int port = 0; port < draft->ports.count; port++) {
        bool placed = draft_links_port(draft, port);
        for (int i = 0; i < inputs.count; i++)
            placed |= inputs.at[i].port == port;
        if (!placed && (draft->ports.at[port].repeated ? run.count > 0 : draft->operands[port] != NULL))
            return false;
    }
    return true;
}

static bool spell_attributes(Draft *draft, Run run, Attributes *attributes)
{
    const Spelling *spelling = draft->spelling;
    if ((spelling->results && draft->results > spelling->results) ||
        (spelling->hooks.before_writing && !spelling->hooks.before_writing(draft)) ||
        !attributes_have_places(draft) || !operands_have_places(draft, run))
        return false;
    EACH_LINK(link, spelling)
    {
        Onnx__Attribute *attribute;
        if (!link_write(link, draft, &attribute))
            return false;
        if (attribute)
            PUSH(draft->arena, *attributes, attribute);
    }
    return true;
}

static Type demanded_type(Demand demand, Type type)
{
    if (demand == DEMAND_NONE || !dtype_is_integer(type.dtype))
        return type;
    if (demand == DEMAND_I32)
        type.dtype = DT_I32;
    else if (demand != DEMAND_INDEX || type.dtype != DT_I32)
        type.dtype = DT_I64;
    return demand == DEMAND_INTS && type.rank == 0 ? TYPE_OF(DT_I64, 1) : type;
}

static char *add_cast(Sheet *sheet, char *name, DType dtype)
{
    Arena *arena = sheet->writer->arena;
    Onnx__Attribute *to = record_new_attribute(arena, "to", HOLDS_INT);
    to->has_integer = true;
    to->integer = element_of_dtype(dtype);
    char *output = sheet_fresh_name(sheet, arena_printf(arena, "%s_%s", name, dtype_name(dtype)));
    record_set_attribute(sheet_add_simple(sheet, "Cast", (Names){&name, 1}, output), to, arena);
    return output;
}

static char *add_vector_of(Sheet *sheet, const Draft *draft, char *name)
{
    const Value *one = draft_literal(draft, tensor_int_vector(draft->arena, DT_I64, 1, (const int64_t[]){1}));
    char *inputs[] = {name, sheet_name_of(sheet, one, "one")};
    char *output = sheet_fresh_name(sheet, arena_printf(draft->arena, "%s_vector", name));
    return sheet_add_simple(sheet, "Reshape", (Names){inputs, 2}, output)->outputs[0];
}

/* The operand, in the type that the file demands. */
static char *input_for(Sheet *sheet, const Node *node, const Draft *draft, struct FileInput input)
{
    const struct Port *port = &draft->ports.at[input.port];
    const Value *value = draft->operands[input.port];
    if (!value)
        return "";
    const Type *type = &value->fact.type;
    Type demanded = demanded_type(input.demand, *type);
    Ints known;
    if (!types_identical(type, &demanded) && known_ints(value, &known, draft->arena))
        return operand_name(sheet, node,
                            draft_literal(draft, tensor_of_ints(draft->arena, demanded, known.at)), port);

    char *name = operand_name(sheet, node, value, port);
    if (demanded.dtype != type->dtype)
        name = add_cast(sheet, name, demanded.dtype);
    return demanded.rank == type->rank ? name : add_vector_of(sheet, draft, name);
}

static Names spell_inputs(Sheet *sheet, const Node *node, const Draft *draft, Run run)
{
    FileInputs order = draft_inputs(draft);
    Names names = {0};
    for (int i = 0; i < order.count; i++) {
        const struct Port *port = &draft->ports.at[order.at[i].port];
        if (!port->repeated)
            PUSH(draft->arena, names, input_for(sheet, node, draft, order.at[i]));
        for (int slot = run.first; port->repeated && slot < run.first + run.count; slot++)
            PUSH(draft->arena, names, operand_name(sheet, node, node_operand(node, slot), port));
    }
    while (!node->bodies.count && names.count > 0 && !*names.at[names.count - 1])
        names.count--;
    return names;
}

static Status finish_spelling(Sheet *sheet, const Node *node, const Draft *draft, Run run,
                              Attributes attributes)
{
    Onnx__Node *record = start_record(sheet, node, node->record);
    Names inputs = spell_inputs(sheet, node, draft, run);
    EACH_LINK(link, draft->spelling)
    {
        if (link->kind != LINK_BODY)
            continue;
        const Onnx__Attribute *old = record_attribute(draft->record, link->name);
        Onnx__Attribute *body = old ? message_copy(old, draft->arena)
                                    : record_new_attribute(draft->arena, link->name, HOLDS_GRAPH);
        TRY(write_body(sheet, node->bodies.at[(int)link->number], &body->graph));
        PUSH(draft->arena, attributes, body);
    }
    record->type = (char *)draft->spelling->type;
    if (!domain_is_standard(record->domain))
        record->domain = record->overload = NULL;
    SET_REPEATED(record, inputs, inputs);
    SET_REPEATED(record, attributes, attributes);
    sheet_add_node(sheet, record);
    return GOPT_OK;
}

/* The first round keeps to the type that the node had. */
static bool find_spelling(Draft *draft, Run *run, Attributes *attributes, const Node *node, int opset,
                          Arena *arena)
{
    const Onnx__Node *old = node->record;
    for (int round = old ? 0 : 1; round < 2; round++) {
        const Spelling *spelling;
        for (int i = 0; (spelling = spelling_at(i)); i++) {
            if (spelling->op != node->op || !spelling_holds(spelling, opset) ||
                (round == 0 && !same_text(spelling->type, old->type)))
                continue;
            *attributes = (Attributes){0};
            draft_start(draft, spelling, round == 0 ? old : NULL, opset, arena);
            *run = load_draft(draft, node);
            if (spell_attributes(draft, *run, attributes))
                return true;
        }
    }
    return false;
}

static Status spell_node(Sheet *sheet, const Node *node)
{
    Writer *writer = sheet->writer;
    Draft draft;
    Run run;
    Attributes attributes;
    if (find_spelling(&draft, &run, &attributes, node, writer->opset, writer->arena))
        return finish_spelling(sheet, node, &draft, run, attributes);
    return FAIL(writer->err, GOPT_UNSUPPORTED, "%s has no spelling in ONNX opset %d", node_text(node).chars,
                writer->opset);
}

bool onnx_can_write(const Node *node, Arena *scratch)
{
    Op op = node->op;
    int opset = node->graph->model->opset;
    return op == OP_CALL || op == OP_CONST || op == OP_IDENTITY || op == OP_INPUT || op == OP_NO_OP ||
           find_spelling(&(Draft){0}, &(Run){0}, &(Attributes){0}, node, opset ? opset : DEFAULT_OPSET,
                         scratch);
}

/* ONNX's Identity has one operand. */
static void write_copies(Sheet *sheet, const Node *node)
{
    for (int port = 0; port < node->results.count; port++) {
        char *input = sheet_name_of(sheet, node_operand(node, port), "copied");
        sheet_add_simple(sheet, "Identity", (Names){&input, 1},
                         sheet_name_of(sheet, node_result(node, port), ""));
    }
}

/* Records hold no bodies of the IR's ops, but for those of a call that is as it was. */
static bool record_still_holds(const Node *node)
{
    if (node->op == OP_OPAQUE)
        return !node->edited || !node_host_op(node);
    return !node->edited && (!node->bodies.count || (node->op == OP_CALL && !node->bodies.at[0]->edited));
}

Status write_node(Sheet *sheet, const Node *node)
{
    if (sheet->written[node->id]) /* a constant that a literal shares */
        return GOPT_OK;
    if (RECORD_IS(node->record, node) && record_still_holds(node)) {
        sheet->written[node->id] = true;
        return write_recorded(sheet, node);
    }
    if (node->op == OP_CALL || node_host_op(node))
        return write_call(sheet, node);
    if (node->op == OP_CONST || (node->op == OP_OPAQUE && node->record))
        write_constant(sheet, node);
    else if (node->op == OP_IDENTITY && node->results.count != 1)
        write_copies(sheet, node);
    else if (node->op != OP_INPUT && node->op != OP_NO_OP)
        return spell_node(sheet, node);
    return GOPT_OK;
}
