/* Nodes on their way between the file and the IR. */
#include "formats/onnx/spelling.h"

void draft_start(Draft *draft, const Spelling *spelling, const Onnx__Node *record, int opset, Arena *arena)
{
    *draft = (Draft){.spelling = spelling,
                     .record = record,
                     .opset = opset,
                     .node = {.op = spelling->op, .attrs = {.at = draft->attrs}},
                     .ports = op_operands(spelling->op),
                     .arena = arena};
}

static int port_named(const Draft *draft, const char *name, size_t length)
{
    for (int i = 0; i < draft->ports.count; i++)
        if ((size_t)draft->ports.at[i].length == length && memcmp(draft->ports.at[i].name, name, length) == 0)
            return i;
    return -1;
}

int draft_port(const Draft *draft, const char *name)
{
    return port_named(draft, name, strlen(name));
}

Value **draft_operand(Draft *draft, const char *name)
{
    return &draft->operands[draft_port(draft, name)];
}

static Demand demand_named(const char *word, size_t length)
{
    static const char *const suffixes[] = {
        [DEMAND_INTS] = ":ints", [DEMAND_INDEX] = ":index", [DEMAND_I32] = ":i32", [DEMAND_I64] = ":i64"};
    for (int demand = DEMAND_INTS; length && demand < COUNT_OF(suffixes); demand++)
        if (strncmp(suffixes[demand], word, length) == 0)
            return (Demand)demand;
    return DEMAND_NONE;
}

bool draft_links_port(const Draft *draft, int port)
{
    EACH_LINK(link, draft->spelling)
    if (link->target && port_is(&draft->ports.at[port], link->target))
        return true;
    return false;
}

FileInputs draft_inputs(const Draft *draft)
{
    FileInputs inputs = {0};
    const char *at = draft->spelling->inputs;
    for (int port = 0; !at && port < draft->ports.count; port++)
        if (!draft_links_port(draft, port))
            inputs.at[inputs.count++].port = port;
    while (at && *at) {
        size_t name = strcspn(at, ": "), word = strcspn(at, " ");
        inputs.at[inputs.count++] =
            (struct FileInput){port_named(draft, at, name), demand_named(at + name, word - name)};
        at += word + (at[word] == ' ');
    }
    return inputs;
}

Value *draft_literal(const Draft *draft, const Tensor *tensor)
{
    Value *literal = NEW(draft->arena, Value);
    literal->fact = (Fact){.type = tensor->type, .constant = tensor};
    return literal;
}

void draft_set(Draft *draft, Attr attr)
{
    const Attr *old = attr_find(&draft->node, attr.name);
    draft->attrs[old ? old - draft->attrs : draft->node.attrs.count++] = attr;
}

void draft_set_int(Draft *draft, const char *name, int64_t value)
{
    draft_set(draft, (Attr){name, ATTR_INT, .integer = value});
}

bool attr_is_default(Op op, const Attr *attr)
{
    const Node blank = {.op = op};
    if (attr->kind == ATTR_INT)
        return attr->integer == attr_int(&blank, attr->name);
    if (attr->kind == ATTR_FLOAT)
        return attr->real == attr_float(&blank, attr->name);
    if (attr->kind == ATTR_STRING)
        return attr_is(&blank, attr->name, attr->string);
    return attr->kind == ATTR_INTS && attr->ints.count == 0;
}

bool known_ints(const Value *value, Ints *ints, Arena *arena)
{
    const Fact *fact = value ? &value->fact : NULL;
    if (!fact || !(fact->constant || fact->content) || !dtype_is_integer(fact->type.dtype))
        return false;
    int64_t count = type_count(&fact->type);
    if (count < 0 || count > INT32_MAX)
        return false;
    int64_t *numbers = NEW_ARRAY(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = fact->constant ? tensor_int(fact->constant, i) : fact->content[i];
        if (!fact->constant && !dim_is_number(numbers[i]))
            return false;
    }
    *ints = (Ints){numbers, (int)count};
    return true;
}
