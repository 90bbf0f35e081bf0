#include "formats/onnx/read_node.h"

#include "formats/onnx/spelling.h"

/* A later opset may change any op. Those are trusted that have no attributes or never needed a second row. */
static bool is_trusted(const Spelling *spelling, int opset)
{
    return spelling_holds(spelling, opset) &&
           (opset <= NEWEST_OPSET || !spelling->links || spelling->first == 1);
}

static bool attributes_are_known(const Spelling *spelling, const Onnx__Node *record)
{
    size_t known = 0;
    EACH_LINK(link, spelling)
    known += link->name && record_attribute(record, link->name);
    return known == record->n_attributes;
}

/* Sets the place of each port among the `count` inputs; for a repeated one, of its first. */
static bool place_inputs(Draft *draft, Value *const *inputs, int count, int *places)
{
    FileInputs order = draft_inputs(draft);
    bool repeats = false;
    for (int port = 0; port < MAX_PORTS; port++)
        places[port] = NO_SLOT;
    for (int i = 0; i < order.count; i++) {
        int port = order.at[i].port;
        repeats = draft->ports.at[port].repeated;
        if (i < count)
            places[port] = i;
        if (i < count && !repeats)
            draft->operands[port] = inputs[i];
    }
    for (int i = order.count - repeats; i < count; i++)
        if (!repeats || !inputs[i])
            return false;
    return !repeats || count >= order.count || op_is(draft->node.op, NESTS);
}

static bool operands_are_there(const Draft *draft)
{
    for (int port = 0; port < draft->ports.count; port++)
        if (!draft->operands[port] && !draft->ports.at[port].optional && !draft->ports.at[port].repeated)
            return false;
    return true;
}

/* Drops the trailing results that the file leaves unnamed, where they are optional. */
static bool count_results(Draft *draft, const Node *node)
{
    Ports ports = op_results(draft->node.op);
    bool repeats = ports.at[ports.count - 1].repeated;
    int count = node->results.count;
    while (!repeats && count > 1 && !node_result(node, count - 1)->name &&
           (count > ports.count || ports.at[count - 1].optional))
        count--;
    draft->results = count;
    if (count == 0 || (draft->spelling->results && count > draft->spelling->results))
        return false;
    return repeats || count == ports.count || (count < ports.count && ports.at[count].optional);
}

static bool fill_draft(Draft *draft, const Node *node, Value *const *inputs, int count, int *places)
{
    const Spelling *spelling = draft->spelling;
    if (!place_inputs(draft, inputs, count, places) || !count_results(draft, node))
        return false;
    EACH_LINK(link, spelling)
    if (!link_read(link, draft))
        return false;
    return (!spelling->hooks.after_reading || spelling->hooks.after_reading(draft)) &&
           operands_are_there(draft);
}

static void add_operands(Node *node, const Draft *draft, Value *const *inputs, int count, const int *places)
{
    int ports = draft->ports.count;
    while (ports > 0 && !draft->operands[ports - 1] && !draft->ports.at[ports - 1].repeated)
        ports--;
    for (int port = 0; port < ports; port++) {
        Value *value = draft->operands[port];
        if (draft->ports.at[port].repeated) {
            for (int i = places[port]; i != NO_SLOT && i < count; i++)
                node_add_operand(node, inputs[i])->file_slot = i;
        } else if (value && !value->producer) {
            node_add_operand(node, literal_new(node->graph, value->fact.constant));
        } else {
            node_add_operand(node, value)->file_slot = value ? places[port] : NO_SLOT;
        }
    }
}

bool node_interpret(Node *node, Value *const *inputs, int opset)
{
    const Onnx__Node *record = node->record;
    int count = (int)record->n_inputs, places[MAX_PORTS];
    while (count > 0 && !inputs[count - 1])
        count--;

    const Spelling *spelling;
    for (int i = 0; domain_is_standard(record->domain) && (spelling = spelling_at(i)); i++) {
        if (!same_text(spelling->type, record->type) || !is_trusted(spelling, opset) ||
            !attributes_are_known(spelling, record))
            continue;
        Draft draft;
        draft_start(&draft, spelling, record, opset, node_arena(node));
        if (!fill_draft(&draft, node, inputs, count, places))
            continue;
        node->op = spelling->op;
        node->results.count = draft.results;
        EACH (attr, draft.node.attrs)
            attr_set(node, *attr);
        add_operands(node, &draft, inputs, count, places);
        return true;
    }
    return false;
}

Status constant_of_record(const Tensor **out, const Onnx__Node *record, Arena *arena, Error *err)
{
    *out = NULL;
    if (!same_text(record->type, "Constant") || !domain_is_standard(record->domain) || record->n_inputs ||
        record->n_outputs != 1 || record->n_attributes != 1)
        return GOPT_OK;

    const Onnx__Attribute *value = record->attributes[0];
    if (same_text(value->name, "value") && value->tensor)
        return tensor_of_record(out, value->tensor, arena, err);
    if (same_text(value->name, "value_int"))
        *out = tensor_int_scalar(arena, DT_I64, value->integer);
    else if (same_text(value->name, "value_ints"))
        *out = tensor_int_vector(arena, DT_I64, (int)value->n_integers, value->integers);
    else if (same_text(value->name, "value_float"))
        *out = tensor_float_scalar(arena, DT_F32, value->real);
    else if (same_text(value->name, "value_floats"))
        *out = attribute_floats(value, arena);
    return GOPT_OK;
}
