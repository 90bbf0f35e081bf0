/* One attribute of the file to or from the IR. Between the two it is an Attr that holds the file's value. */
#include "formats/onnx/spelling.h"

#include <math.h>

enum { LEADING_AXES = 2 }; /* the batch and the channels */

static const int holdings[] = {
    [LINK_INT] = HOLDS_INT,       [LINK_NEGATED] = HOLDS_INT,   [LINK_DTYPE] = HOLDS_INT,
    [LINK_FLOAT] = HOLDS_FLOAT,   [LINK_SEED] = HOLDS_FLOAT,    [LINK_WORD] = HOLDS_STRING,
    [LINK_CHOICE] = HOLDS_STRING, [LINK_WORDS] = HOLDS_STRINGS, [LINK_INTS] = HOLDS_INTS,
    [LINK_WINDOW] = HOLDS_INTS,   [LINK_FLOATS] = HOLDS_FLOATS, [LINK_SCALAR] = HOLDS_TENSOR,
    [LINK_BODY] = HOLDS_GRAPH};

static bool in_file(const Link *link, const Draft *draft)
{
    return link->name && draft->opset >= link->since;
}

static Attr default_of(const Link *link)
{
    if (link->words)
        return (Attr){.kind = ATTR_STRING, .string = link->words[0]};
    if (holdings[link->kind] == HOLDS_FLOAT)
        return (Attr){.kind = ATTR_FLOAT, .real = link->number};
    return (Attr){.kind = ATTR_INT, .integer = (int64_t)link->number};
}

static bool is_default(const Link *link, const Attr *value)
{
    if (link->words)
        return same_text(value->string, link->words[0]);
    return value->kind == ATTR_FLOAT ? (float)value->real == (float)link->number
                                     : value->integer == (int64_t)link->number;
}

static const char *meaning_of(const Link *link, int word)
{
    return link->meanings ? link->meanings[word] : link->words[word];
}

static const char *joined(const ProtobufCBinaryData *words, size_t count, Arena *arena)
{
    Text text = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        text_append(&text, ",", i > 0);
        text_append(&text, words[i].data ? (const char *)words[i].data : "", words[i].len);
    }
    return or_empty(text.chars);
}

static bool unpack_scalar(const Onnx__Tensor *record, Attr *value, Arena *arena)
{
    const Tensor *tensor = NULL;
    Error unused;
    if (!record || tensor_of_record(&tensor, record, arena, &unused) != GOPT_OK || !tensor)
        return false;
    *value = (Attr){.kind = ATTR_TENSOR,
                    .tensor = tensor_view(arena, TYPE_SCALAR(tensor->type.dtype), tensor->data)};
    return tensor_count(tensor) == 1;
}

static bool unpack(const Onnx__Attribute *attribute, Attr *value, Arena *arena)
{
    switch (attribute->kind) {
    case HOLDS_INT: *value = (Attr){.kind = ATTR_INT, .integer = attribute->integer}; return true;
    case HOLDS_FLOAT: *value = (Attr){.kind = ATTR_FLOAT, .real = attribute->real}; return true;
    case HOLDS_STRING:
        *value = (Attr){.kind = ATTR_STRING, .string = joined(&attribute->string, 1, arena)};
        return true;
    case HOLDS_STRINGS:
        *value =
            (Attr){.kind = ATTR_STRING, .string = joined(attribute->strings, attribute->n_strings, arena)};
        return true;
    case HOLDS_INTS:
        *value = (Attr){.kind = ATTR_INTS, .ints = {attribute->integers, (int)attribute->n_integers}};
        return true;
    case HOLDS_FLOATS:
        *value = (Attr){.kind = ATTR_TENSOR, .tensor = attribute_floats(attribute, arena)};
        return true;
    default: return unpack_scalar(attribute->tensor, value, arena);
    }
}

static bool translate_word(const Link *link, Attr *value)
{
    for (int word = 0; link->words[word]; word++) {
        if (!same_text(link->words[word], value->string))
            continue;
        *value = link->kind == LINK_CHOICE ? (Attr){.kind = ATTR_INT, .integer = word}
                                           : (Attr){.kind = ATTR_STRING, .string = meaning_of(link, word)};
        return true;
    }
    return false;
}

static Ints with_leading_ones(Ints spatial, Arena *arena)
{
    int64_t *all = NEW_ARRAY(arena, int64_t, spatial.count + LEADING_AXES);
    for (int i = 0; i < spatial.count + LEADING_AXES; i++)
        all[i] = i < LEADING_AXES ? 1 : spatial.at[i - LEADING_AXES];
    return (Ints){all, spatial.count + LEADING_AXES};
}

/* From the file's value to the IR's. */
static bool translate(const Link *link, Attr *value, Arena *arena)
{
    if (link->words)
        return translate_word(link, value);
    if (link->kind == LINK_NEGATED)
        value->integer = !value->integer;
    if (link->kind == LINK_WINDOW)
        value->ints = with_leading_ones(value->ints, arena);
    if (link->kind == LINK_DTYPE) {
        DType dtype = dtype_of_element(value->integer);
        *value = (Attr){.kind = ATTR_STRING, .string = dtype_name(dtype)};
        return dtype_size(dtype) > 0;
    }
    if (link->kind == LINK_SEED) {
        if (!(fabs(value->real) < 0x1p63) || value->real != floor(value->real))
            return false;
        *value = (Attr){.kind = ATTR_INT, .integer = (int64_t)value->real};
    }
    return !link->only || is_default(link, value);
}

static const Tensor *as_tensor(const Attr *value, Arena *arena)
{
    if (value->kind == ATTR_INT)
        return tensor_int_scalar(arena, DT_I64, value->integer);
    if (value->kind == ATTR_FLOAT)
        return tensor_float_scalar(arena, DT_F32, value->real);
    if (value->kind == ATTR_INTS)
        return tensor_int_vector(arena, DT_I64, value->ints.count, value->ints.at);
    return value->tensor;
}

bool link_read(const Link *link, Draft *draft)
{
    const Onnx__Attribute *attribute = link->name ? record_attribute(draft->record, link->name) : NULL;
    if (attribute && (attribute->kind != holdings[link->kind] || !in_file(link, draft)))
        return false;
    if (!attribute && link->presence != DEFAULTED)
        return link->presence != REQUIRED;
    if (link->kind == LINK_BODY)
        return attribute && attribute->graph;

    Attr value = default_of(link);
    if (attribute && !unpack(attribute, &value, draft->arena))
        return false;
    if (link->kind == LINK_DTYPE && link->presence == DEFAULTED && !link->number && !value.integer)
        return true; /* "no type", said aloud */
    if (!translate(link, &value, draft->arena))
        return false;
    if (!link->target)
        return true;

    value.name = link->target;
    if (draft_port(draft, link->target) >= 0)
        *draft_operand(draft, link->target) = draft_literal(draft, as_tensor(&value, draft->arena));
    else if (link->presence != DEFAULTED || !attr_is_default(draft->node.op, &value))
        draft_set(draft, value);
    return true;
}

/* An operand as the attribute that it has to become; false if it is not known before a run. */
static bool operand_value(const Link *link, const Value *operand, Attr *value, Arena *arena)
{
    const Tensor *constant = operand->fact.constant;
    int holds = holdings[link->kind];
    if (holds == HOLDS_FLOATS || holds == HOLDS_TENSOR) {
        *value = (Attr){.kind = ATTR_TENSOR, .tensor = constant};
        return constant && (holds == HOLDS_FLOATS || tensor_count(constant) == 1);
    }
    if (holds == HOLDS_FLOAT) {
        if (!constant || tensor_count(constant) != 1)
            return false;
        *value = (Attr){.kind = ATTR_FLOAT, .real = tensor_float(constant, 0)};
        return isnan(value->real) || value->real == (float)value->real;
    }
    Ints ints;
    if (!known_ints(operand, &ints, arena) || (holds == HOLDS_INT && ints.count != 1))
        return false;
    *value = holds == HOLDS_INT ? (Attr){.kind = ATTR_INT, .integer = ints.at[0]}
                                : (Attr){.kind = ATTR_INTS, .ints = ints};
    return true;
}

static bool word_value(const Link *link, const Node *node, Attr *value)
{
    for (int word = 0; link->words[word]; word++) {
        if (link->kind == LINK_CHOICE ? attr_int(node, link->target) == word
                                      : attr_is(node, link->target, meaning_of(link, word))) {
            *value = (Attr){.kind = ATTR_STRING, .string = link->words[word]};
            return true;
        }
    }
    return false;
}

static bool attribute_value(const Link *link, const Node *node, Attr *value)
{
    const char *name = link->target;
    if (link->words)
        return word_value(link, node, value);
    if (link->kind == LINK_DTYPE) {
        DType dtype = attr_dtype(node, name);
        *value = (Attr){.kind = ATTR_INT, .integer = dtype ? element_of_dtype(dtype) : (int)link->number};
        return value->integer || (!dtype && link->presence == DEFAULTED);
    }
    if (link->kind == LINK_SEED) {
        *value = (Attr){.kind = ATTR_FLOAT, .real = (double)attr_int(node, name)};
        return value->real == (float)value->real;
    }
    if (link->kind == LINK_FLOAT)
        *value = (Attr){.kind = ATTR_FLOAT, .real = attr_float(node, name)};
    else if (link->kind == LINK_NEGATED)
        *value = (Attr){.kind = ATTR_INT, .integer = !attr_int(node, name)};
    else if (link->kind == LINK_INT)
        *value = (Attr){.kind = ATTR_INT, .integer = attr_int(node, name)};
    else if (link->kind == LINK_INTS)
        *value = (Attr){.kind = ATTR_INTS, .ints = attr_ints(node, name)};
    else if (link->kind == LINK_FLOATS)
        *value = (Attr){.kind = ATTR_TENSOR, .tensor = attr_tensor(node, name)};
    else
        *value = (Attr){.kind = ATTR_STRING, .string = attr_string(node, name)};
    return value->kind != ATTR_TENSOR || value->tensor;
}

static bool drop_leading_ones(Ints *ints)
{
    if (ints->count <= LEADING_AXES || ints->at[0] != 1 || ints->at[1] != 1)
        return false;
    *ints = (Ints){ints->at + LEADING_AXES, ints->count - LEADING_AXES};
    return true;
}

static void pack_words(Onnx__Attribute *attribute, const char *text, Arena *arena)
{
    LIST(ProtobufCBinaryData) words = {0};
    while (*text) {
        size_t length = strcspn(text, ",");
        PUSH(arena, words, (ProtobufCBinaryData){length, (uint8_t *)text});
        text += length + (text[length] == ',');
    }
    SET_REPEATED(attribute, strings, words);
}

static void pack_floats(Onnx__Attribute *attribute, const Tensor *tensor, Arena *arena)
{
    attribute->n_reals = tensor_count(tensor);
    attribute->reals = NEW_ARRAY(arena, float, attribute->n_reals);
    for (size_t i = 0; i < attribute->n_reals; i++)
        attribute->reals[i] = (float)tensor_float(tensor, (int64_t)i);
}

static Onnx__Attribute *pack(const Link *link, const Attr *value, Arena *arena)
{
    Onnx__Attribute *attribute = record_new_attribute(arena, link->name, holdings[link->kind]);
    switch (attribute->kind) {
    case HOLDS_INT:
        attribute->has_integer = true;
        attribute->integer = value->integer;
        break;
    case HOLDS_FLOAT:
        attribute->has_real = true;
        attribute->real = (float)value->real;
        break;
    case HOLDS_STRING:
        attribute->has_string = true;
        attribute->string = (ProtobufCBinaryData){strlen(value->string), (uint8_t *)value->string};
        break;
    case HOLDS_STRINGS: pack_words(attribute, value->string, arena); break;
    case HOLDS_INTS:
        attribute->n_integers = value->ints.count;
        attribute->integers = (int64_t *)value->ints.at;
        break;
    case HOLDS_FLOATS: pack_floats(attribute, value->tensor, arena); break;
    default:
        attribute->tensor = record_of_tensor(
            tensor_view(arena, TYPE_OF(value->tensor->type.dtype, 1), value->tensor->data), NULL, arena);
    }
    return attribute;
}

/* An attribute that the IR has no counterpart for. */
static Onnx__Attribute *unlinked_attribute(const Link *link, const Draft *draft)
{
    if (link->kind == LINK_BODY || !in_file(link, draft))
        return NULL;
    if (link->presence == DERIVED) {
        const Attr *derived = attr_find(&draft->node, link->name);
        return derived ? pack(link, derived, draft->arena) : NULL;
    }
    Attr value = default_of(link);
    return link->presence == REQUIRED ? pack(link, &value, draft->arena)
                                      : record_attribute(draft->record, link->name);
}

bool link_write(const Link *link, Draft *draft, Onnx__Attribute **out)
{
    *out = link->target ? NULL : unlinked_attribute(link, draft);
    if (!link->target || (!link->name && link->presence == OPTIONAL))
        return true;

    Attr value;
    if (draft_port(draft, link->target) >= 0) {
        const Value *operand = *draft_operand(draft, link->target);
        if (!operand)
            return link->presence != REQUIRED;
        if (!operand_value(link, operand, &value, draft->arena))
            return false;
    } else if (link->presence == OPTIONAL &&
               (!attr_find(&draft->node, link->target) ||
                (link->kind == LINK_INTS && !attr_ints(&draft->node, link->target).count))) {
        return true;
    } else if (!attribute_value(link, &draft->node, &value)) {
        return false;
    }
    if (link->kind == LINK_WINDOW && !drop_leading_ones(&value.ints))
        return false;
    if (link->presence == DEFAULTED && is_default(link, &value))
        return true;
    if (in_file(link, draft))
        *out = pack(link, &value, draft->arena);
    return *out != NULL;
}
