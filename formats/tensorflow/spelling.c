#include "formats/tensorflow/spelling.h"

#include <math.h>
#include <string.h>

static const Type *type_at(const Node *node, int slot)
{
    return &node_operand(node, slot)->fact.type;
}

static bool dtype_is_real(DType dtype)
{
    return !dtype_is_complex(dtype);
}

static bool has_shape(const Type *type, const Type *other)
{
    Type retyped = *type;
    retyped.dtype = other->dtype;
    return types_compatible(&retyped, other);
}

static bool never(const Node *node)
{
    (void)node;
    return false;
}

static bool gives_floats(const Node *node)
{
    return !dtype_is_integer(node_result(node, 0)->fact.type.dtype);
}

static bool takes_complex(const Node *node)
{
    return dtype_is_complex(type_at(node, 0)->dtype);
}

static bool has_matrices(const Node *node)
{
    return type_at(node, 0)->rank == 2 && type_at(node, 1)->rank == 2;
}

static bool has_no_vector(const Node *node)
{
    return type_at(node, 0)->rank != 1 && type_at(node, 1)->rank != 1;
}

static bool does_not_broadcast(const Node *node)
{
    EACH (use, node->operands)
        if ((*use)->value && !has_shape(&(*use)->value->fact.type, &node_result(node, 0)->fact.type))
            return false;
    return true;
}

static bool has_scalar_bounds(const Node *node)
{
    return type_at(node, 1)->rank == 0 && type_at(node, 2)->rank == 0;
}

static bool joins_several(const Node *node)
{
    return node->operands.count > 2;
}

static bool is_explicit_pair(const Node *node)
{
    return node->operands.count <= 2 && strstr(attr_string(node, "equation"), "->");
}

static bool adds_one_axis(const Node *node)
{
    return type_count(type_at(node, 1)) == 1;
}

static bool splits_evenly(const Node *node)
{
    return has_shape(&node_result(node, 0)->fact.type,
                     &node_result(node, node->results.count - 1)->fact.type);
}

static bool expands_one_way(const Node *node)
{
    const Tensor *shape = node_operand(node, 1)->fact.constant;
    const Type *result = &node_result(node, 0)->fact.type;
    if (!shape || tensor_count(shape) != result->rank)
        return false;
    for (int axis = 0; axis < result->rank; axis++)
        if (result->dims[axis] != tensor_int(shape, axis))
            return false;
    return true;
}

static bool pads_outward(const Node *node)
{
    const Tensor *pads = node_operand(node, 1)->fact.constant;
    for (int64_t i = 0; pads && i < tensor_count(pads); i++)
        if (tensor_int(pads, i) < 0)
            return false;
    return pads || type_at(node, 1)->rank != 1;
}

static bool has_plain_condition(const Node *node)
{
    return attr_int(node, "by_size") || type_at(node, 0)->rank == 0;
}

static bool keeps_unbiased_variance(const Node *node)
{
    return attr_int(node, "unbiased") || !attr_int(node, "training") || node->results.count < 3;
}

static bool has_class_numbers(const Node *node)
{
    return dtype_is_integer(type_at(node, 1)->dtype);
}

static const Spelling spellings[] = {
#include "formats/tensorflow/spellings.def"
};

const Spelling *tf_spellings(int *count)
{
    *count = COUNT_OF(spellings);
    return spellings;
}

const char *tensorflow_op_name(Op op, int index)
{
    for (int i = 0; i < COUNT_OF(spellings); i++)
        if (spellings[i].op == op && *spellings[i].name && index-- == 0)
            return spellings[i].name;
    return NULL;
}

/* Copies the next word if it follows `mark`. The table's words fit. */
static bool take_word(const char **text, char mark, char *word)
{
    if (mark && **text != mark)
        return false;
    *text += mark != 0;
    size_t length = strcspn(*text, "*:= ");
    memcpy(word, *text, length);
    word[length] = 0;
    *text += length;
    return true;
}

Args tf_args(const char *text)
{
    Args args = {.repeated = -1};
    for (; *text; text += *text == ' ') {
        Arg *arg = &args.at[args.count];
        char dtype[16];
        take_word(&text, 0, arg->name);
        arg->repeated = take_word(&text, '*', arg->count);
        bool has_attribute = take_word(&text, ':', arg->type);
        if (take_word(&text, '=', dtype))
            arg->dtype = dtype_named(dtype);
        else if (!has_attribute)
            arg->type[0] = 'T';
        if (arg->repeated && args.lists++ == 0)
            args.repeated = args.count;
        args.count++;
    }
    return args;
}

bool tf_args_take(const Args *args, int total)
{
    if (args->repeated < 0)
        return total == args->count;
    return total >= args->count - !*args->at[args->repeated].count &&
           (total - args->count) % args->lists == 0;
}

int tf_list_length(const Args *args, int total)
{
    return args->lists ? (total - args->count) / args->lists + 1 : 0;
}

const Arg *tf_arg_at(const Args *args, int total, int position, int *index)
{
    int length = tf_list_length(args, total), offset = position - args->repeated;
    *index = 0;
    if (args->repeated < 0 || offset < 0)
        return &args->at[position];
    if (offset >= length * args->lists)
        return &args->at[position - (total - args->count)];
    *index = offset % length;
    return &args->at[args->repeated + offset / length];
}

DType tf_arg_dtype(const Arg *arg, int index, const Tf__NodeDef *def)
{
    const Tf__AttrValue *value = *arg->type ? TF_ATTR(def, arg->type) : NULL;
    if (TF_HOLDS(value, TYPE))
        return dtype_from_tensorflow(value->type);
    const Tf__ListValue *list = tf_list(value);
    return (size_t)index < list->n_type ? dtype_from_tensorflow(list->type[index]) : arg->dtype;
}

static int repeated_port(const Ports *ports)
{
    for (int i = 0; i < ports->count; i++)
        if (ports->at[i].repeated)
            return i;
    return -1;
}

Slots tf_slots_of_inputs(Op op, const Args *inputs, int total)
{
    Slots slots = {op_operands(op), total - inputs->count};
    int repeated = repeated_port(&slots.ports);
    for (int i = 0; repeated >= 0 && i < inputs->count; i++)
        slots.repeats += port_is(&slots.ports.at[repeated], inputs->at[i].name);
    return slots;
}

Slots tf_slots_of_node(const Node *node)
{
    Ports ports = op_operands(node->op);
    return (Slots){ports, node->operands.count - ports.count + 1};
}

int tf_slot(const Slots *slots, const char *port)
{
    int slot = 0;
    for (int i = 0; i < slots->ports.count && !port_is(&slots->ports.at[i], port); i++)
        slot += slots->ports.at[i].repeated ? slots->repeats : 1;
    return slot;
}

int *tf_input_slots(const Slots *slots, const Args *inputs, int total, Arena *arena)
{
    int *found = NEW_ARRAY(arena, int, total), index;
    const char *previous = "";
    for (int i = 0; i < total; i++) {
        const char *port = tf_arg_at(inputs, total, i, &index)->name;
        found[i] = strcmp(port, previous) == 0 ? found[i - 1] + 1 : tf_slot(slots, port);
        previous = port;
    }
    return found;
}
