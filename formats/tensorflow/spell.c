/* One node as a NodeDef: which spelling, with which attributes and which inputs. */
#include "formats/tensorflow/export.h"
#include "formats/tensorflow/host_ops.h"
#include "graph/host_op.h"

#include <string.h>

const NodeRecord *tf_record(const Node *node)
{
    return node->graph->model->format == FORMAT_TENSORFLOW ? node->record : NULL;
}

/* The tensors of a node in TensorFlow's order: its inputs, then its outputs. */
typedef struct {
    const Arg *arg;
    int index;
    const Value *value; /* NULL for an output that the node lacks */
} Place;

typedef struct {
    Writing writing;
    Args inputs, outputs;
    LIST(Place) places;
    int input_count;
    LIST(struct Choice {
        const char *attribute;
        DType dtype;
    })
    choices;
} Attempt;

static bool place_inputs(Attempt *a)
{
    const Writing *w = &a->writing;
    int total = a->inputs.count + (a->inputs.repeated < 0 ? 0 : w->slots->repeats - a->inputs.lists), index;
    if (!tf_args_take(&a->inputs, total))
        return false;
    const int *slots = tf_input_slots(w->slots, &a->inputs, total, w->arena);
    for (int i = 0; i < total; i++) {
        const Value *value = node_operand(w->node, slots[i]);
        const Arg *arg = tf_arg_at(&a->inputs, total, i, &index);
        if (!value)
            return false;
        w->spelled[slots[i]] = true;
        PUSH(w->arena, a->places, (Place){arg, index, value});
    }
    a->input_count = total;
    return true;
}

static bool place_outputs(Attempt *a)
{
    const Node *node = a->writing.node;
    int total = a->outputs.repeated < 0 ? a->outputs.count : node->results.count, index;
    for (int port = 0; port < total; port++) {
        const Arg *arg = tf_arg_at(&a->outputs, total, port, &index);
        PUSH(a->writing.arena, a->places,
             (Place){arg, index, port < node->results.count ? node_result(node, port) : NULL});
    }
    for (int port = total; port < node->results.count; port++)
        if (node_result(node, port)->uses)
            return false;
    return true;
}

static bool is_list(const Arg *arg)
{
    return arg->repeated && !*arg->count;
}

/* A constant index may change its integer type to suit the others. */
static bool is_adaptable(const Attempt *a, const Place *place)
{
    return place < a->places.at + a->input_count && !is_list(place->arg) && place->value->fact.constant &&
           dtype_is_integer(place->value->fact.type.dtype);
}

static bool fits_in(const Tensor *tensor, DType dtype)
{
    for (int64_t i = 0; dtype == DT_I32 && i < tensor_count(tensor); i++)
        if (tensor_int(tensor, i) != (int32_t)tensor_int(tensor, i))
            return false;
    return dtype == DT_I32 || dtype == DT_I64;
}

static DType *choice_for(Attempt *a, const Arg *arg)
{
    EACH (choice, a->choices)
        if (strcmp(choice->attribute, arg->type) == 0)
            return &choice->dtype;
    PUSH(a->writing.arena, a->choices, (struct Choice){arg->type, DT_UNKNOWN});
    return &a->choices.at[a->choices.count - 1].dtype;
}

/* A literal takes the type that the record had, or the default. */
static DType preferred_dtype(const Attempt *a, const Place *place)
{
    DType usual = tf_arg_dtype(place->arg, 0, a->writing.def);
    bool free = !place->value->producer && fits_in(place->value->fact.constant, usual);
    return free ? usual : place->value->fact.type.dtype;
}

/* Decides each type attribute: computed tensors have the first say, then Const nodes, then literals. */
static bool choose_types(Attempt *a)
{
    for (int round = 0; round < 3; round++) {
        EACH (place, a->places) {
            if (!place->value || is_list(place->arg))
                continue;
            bool adaptable = is_adaptable(a, place);
            DType dtype = adaptable ? preferred_dtype(a, place) : place->value->fact.type.dtype;
            if (round != adaptable * (place->value->producer ? 1 : 2) || dtype == DT_UNKNOWN)
                continue;
            DType fixed = place->arg->dtype, *chosen = *place->arg->type ? choice_for(a, place->arg) : &fixed;
            if (*chosen == DT_UNKNOWN)
                *chosen = dtype;
            if (*chosen != dtype && !(adaptable && fits_in(place->value->fact.constant, *chosen)))
                return false;
        }
    }
    return true;
}

/* A type that we cannot name is the one that the producer's record states. */
static Tf__DataType type_of_value(const Value *value)
{
    Tf__DataType type = dtype_to_tensorflow(value->fact.type.dtype);
    const NodeRecord *record = !type && value->producer ? tf_record(value->producer) : NULL;
    if (!record || !record->spelling || !*record->spelling->name)
        return type;
    Args outputs = tf_args(record->spelling->outputs);
    int index;
    const Arg *arg = tf_arg_at(&outputs, value->producer->results.count, value->port, &index);
    const Tf__AttrValue *stated = TF_ATTR(&record->def, arg->type);
    return TF_HOLDS(stated, TYPE)                    ? stated->type
           : (size_t)index < tf_list(stated)->n_type ? stated->list->type[index]
                                                     : type;
}

static bool put_type(Attempt *a, const Place *place)
{
    const Writing *w = &a->writing;
    DType dtype = *choice_for(a, place->arg), stated = tf_arg_dtype(place->arg, 0, w->def);
    bool is_set = TF_ATTR(w->def, place->arg->type);
    if ((w->as_read || is_set) && (dtype == stated || dtype == DT_UNKNOWN))
        return true;
    Tf__DataType type = dtype_to_tensorflow(dtype);
    if (!type && place->value)
        type = type_of_value(place->value);
    tf_set(ATTRS_OF(w->def), place->arg->type, tf_value_type(type, w->arena), w->arena);
    return type != TF__DATA_TYPE__DT_INVALID;
}

static bool put_type_list(const Attempt *a, const Arg *arg, int first, int count)
{
    const Writing *w = &a->writing;
    const Tf__ListValue *stated = tf_list(TF_ATTR(w->def, arg->type));
    Tf__AttrValue *value = tf_value_list(w->arena);
    value->list->type = NEW_ARRAY(w->arena, Tf__DataType, count);
    value->list->n_type = count;
    for (int i = 0; i < count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each of the list's tensors has a place
        Tf__DataType type = type_of_value(a->places.at[first + i].value);
        value->list->type[i] = !type && stated->n_type == (size_t)count ? stated->type[i] : type;
        if (!value->list->type[i])
            return false;
    }
    tf_set(ATTRS_OF(w->def), arg->type, value, w->arena);
    return true;
}

static bool put_repeats(const Attempt *a, const Args *args, int first, int total)
{
    const Writing *w = &a->writing;
    if (args->repeated < 0)
        return true;
    const Arg *arg = &args->at[args->repeated];
    int count = tf_list_length(args, total);
    if (is_list(arg))
        return put_type_list(a, arg, first + args->repeated, count);
    tf_set(ATTRS_OF(w->def), arg->count, tf_value_int(count, w->arena), w->arena);
    return true;
}

static bool put_types(Attempt *a)
{
    if (!choose_types(a))
        return false;
    EACH (place, a->places)
        if (*place->arg->type && !is_list(place->arg) && place->index == 0 && !put_type(a, place))
            return false;
    return put_repeats(a, &a->inputs, 0, a->input_count) &&
           put_repeats(a, &a->outputs, a->input_count, a->places.count - a->input_count);
}

/* The IR lets a lone number be a scalar or a vector, and pads be a vector or a matrix. TensorFlow does not.
 */
static Type required_shape(const Node *node, const char *port, Type type)
{
    static const char *const scalars[] = {"axis", "k", "depth", "count", "samples", "below", "above"};
    bool wants_vector = strcmp(port, "sizes") == 0 || (node->op == OP_REVERSE && strcmp(port, "axes") == 0) ||
                        (node->op == OP_DISTINCT && strcmp(port, "axis") == 0);
    if (wants_vector)
        return type.rank == 0 ? TYPE_OF(type.dtype, 1) : type;
    for (int i = 0; i < COUNT_OF(scalars); i++)
        if (type.rank == 1 && type.dims[0] == 1 && strcmp(port, scalars[i]) == 0)
            return TYPE_SCALAR(type.dtype);
    if (type.rank == 1 && type.dims[0] % 2 == 0 && strcmp(port, "pads") == 0)
        return TYPE_OF(type.dtype, type.dims[0] / 2, 2);
    return type;
}

/* NULL if the operand's producer serves as it is. */
static const Tensor *constant_for(Attempt *a, const Place *place)
{
    const Value *value = place->value;
    const Tensor *tensor = value->fact.constant;
    if (!is_adaptable(a, place))
        return value->producer ? NULL : tensor;
    bool as_in_file =
        a->writing.as_read && value->producer && value->producer->record && !value->producer->edited;
    Type type = as_in_file ? tensor->type : required_shape(a->writing.node, place->arg->name, tensor->type);
    type.dtype = *place->arg->type ? *choice_for(a, place->arg) : place->arg->dtype;
    if (types_identical(&type, &tensor->type))
        return value->producer ? NULL : tensor;

    Tensor *changed = tensor_new(a->writing.arena, type);
    int64_t count = tensor_count(tensor);
    bool interleaves = type.rank == 2 && tensor->type.rank == 1;
    for (int64_t i = 0; i < count; i++)
        tensor_set_int(changed, i, tensor_int(tensor, interleaves ? i % 2 * (count / 2) + i / 2 : i));
    return changed;
}

static bool all_spelled(const Writing *w)
{
    for (int slot = 0; slot < w->node->operands.count; slot++)
        if (node_operand(w->node, slot) && !w->spelled[slot])
            return false;
    return true;
}

/* Under another spelling only the notes for the runtime are kept. */
static Tf__NodeDef *start_def(const NodeRecord *record, const Spelling *spelling, Arena *arena)
{
    Tf__NodeDef *def = record ? message_copy(&record->def, arena) : TF_NEW(arena, NodeDef, node_def);
    if (record && record->spelling == spelling)
        return def;
    def->op = (char *)spelling->name;
    def->n_attr = 0;
    def->experimental_type = NULL;
    for (size_t i = 0; record && i < record->def.n_attr; i++)
        if (*record->def.attr[i]->key == '_')
            tf_set(ATTRS_OF(def), record->def.attr[i]->key, record->def.attr[i]->value, arena);
    return def;
}

static bool try_spelling(Draft *draft, const Node *node, const Spelling *spelling, Arena *arena)
{
    const NodeRecord *record = tf_record(node);
    Slots slots = tf_slots_of_node(node);
    Attempt a = {{node, start_def(record, spelling, arena), &slots,
                  NEW_ARRAY(arena, bool, node->operands.count), record && record->spelling == spelling,
                  arena},
                 tf_args(spelling->inputs),
                 tf_args(spelling->outputs)};
    bool untouched = a.writing.as_read && !node->edited;
    if (!place_inputs(&a) || !place_outputs(&a))
        return false;
    if (!untouched && !(tf_write_attributes(&a.writing, spelling) && all_spelled(&a.writing)))
        return false;
    if (!put_types(&a))
        return false;
    *draft = (Draft){a.writing.def, spelling};
    for (int i = 0; i < a.input_count; i++)
        PUSH(arena, draft->inputs,
             (struct DraftInput){a.places.at[i].value, constant_for(&a, &a.places.at[i])});
    return true;
}

static void keep_record(Draft *draft, const Node *node, Arena *arena)
{
    const NodeRecord *record = tf_record(node);
    *draft = record ? (Draft){message_copy(&record->def, arena), record->spelling}
                    : (Draft){TF_NEW(arena, NodeDef, node_def)};
    if (node->edited && node_host_op(node))
        tf_write_host_attributes(node, draft->def, arena);
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        if (value)
            PUSH(arena, draft->inputs,
                 (struct DraftInput){value, value->producer ? NULL : value->fact.constant});
    }
}

Status tf_spell(Draft *draft, const Node *node, Arena *arena, Error *err)
{
    const NodeRecord *record = tf_record(node);
    const Spelling *own = record ? record->spelling : NULL;
    bool is_new_host_op =
        node_host_op(node) && !node->graph->owner; /* a function would need its results' names */
    if (is_new_host_op ||
        (record && (node->op == OP_OPAQUE || (own && !*own->name && node->op == OP_CALL)))) {
        keep_record(draft, node, arena);
        return GOPT_OK;
    }
    if (own && own->op == node->op && try_spelling(draft, node, own, arena))
        return GOPT_OK;
    int count;
    const Spelling *spellings = tf_spellings(&count);
    for (const Spelling *spelling = spellings; spelling < spellings + count; spelling++)
        if (spelling->op == node->op && spelling != own && *spelling->name &&
            try_spelling(draft, node, spelling, arena))
            return GOPT_OK;
    return FAIL(err, GOPT_UNSUPPORTED, "%s has no TensorFlow op that takes these operands and attributes",
                node_text(node).chars);
}

static bool bears_out(const Type *type, const Tf__TensorShapeProto *shape)
{
    if (shape->unknown_rank || type->dtype == DT_SEQUENCE || type->dtype == DT_RESOURCE)
        return true;
    if (shape->n_dim != (size_t)type->rank)
        return false;
    for (int axis = 0; axis < type->rank; axis++)
        if (shape->dim[axis]->size >= 0 && shape->dim[axis]->size != type->dims[axis])
            return false;
    return true;
}

/* A size that the file did not state may be true for one caller alone, so it stays unstated. */
static Tf__TensorShapeProto *restate(Type type, const Tf__ListValue *stated, int index, Arena *arena)
{
    const Tf__TensorShapeProto *old = (size_t)index < stated->n_shape ? stated->shape[index] : NULL;
    for (int axis = 0; axis < type.rank; axis++) {
        bool was_stated = false;
        for (size_t i = 0; old && i < old->n_dim; i++)
            was_stated |= old->dim[i]->size == type.dims[axis];
        if (!was_stated)
            type.dims[axis] = DIM_UNKNOWN;
    }
    return shape_of_type(&type, arena);
}

void tf_renew_shapes(AttrMap map, const char *name, Value *const *values, int count, Arena *arena)
{
    const Tf__ListValue *stated = tf_list(tf_find(*map.entries, *map.count, name));
    if (!stated->n_shape)
        return;
    Tf__AttrValue *renewed = tf_value_list(arena);
    renewed->list->shape = NEW_ARRAY(arena, Tf__TensorShapeProto *, count);
    renewed->list->n_shape = count;
    for (int i = 0; i < count; i++) {
        const Type *type = &values[i]->fact.type;
        bool holds = stated->n_shape == (size_t)count && bears_out(type, stated->shape[i]);
        renewed->list->shape[i] = holds ? stated->shape[i] : restate(*type, stated, i, arena);
    }
    tf_set(map, name, renewed, arena);
}
