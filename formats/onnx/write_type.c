/* What the file says of a value's type. */
#include "formats/onnx/writer.h"

static bool size_holds(const Onnx__Size *size, Dim dim, const Symbols *symbols)
{
    if (size->has_number)
        return size->number < 0 || size->number == dim;
    return same_text(size->symbol, "") || same_text(size->symbol, "?") ||
           same_text(size->symbol, dim_name(symbols, dim));
}

static bool shape_holds(const Onnx__Shape *shape, const Type *type, const Symbols *symbols)
{
    if (type->rank == RANK_UNKNOWN || shape->n_sizes != (size_t)type->rank)
        return false;
    for (int axis = 0; axis < type->rank; axis++)
        if (!size_holds(shape->sizes[axis], type->dims[axis], symbols))
            return false;
    return true;
}

static Onnx__Shape *shape_record(const Type *type, const Symbols *symbols, Arena *arena)
{
    Onnx__Shape *shape = NEW_RECORD(arena, shape);
    shape->n_sizes = type->rank;
    shape->sizes = NEW_ARRAY(arena, Onnx__Size *, type->rank);
    for (int axis = 0; axis < type->rank; axis++) {
        Onnx__Size *size = shape->sizes[axis] = NEW_RECORD(arena, size);
        size->has_number = dim_is_number(type->dims[axis]);
        size->number = type->dims[axis];
        size->symbol = (char *)dim_name(symbols, type->dims[axis]);
    }
    return shape;
}

static Onnx__Type *renew_type(Writer *writer, const Type *type, const Onnx__Type *old)
{
    Arena *arena = writer->arena;
    const Symbols *symbols = &writer->model->symbols;
    const Onnx__Array *was = old ? old->array : NULL;
    int element = element_of_dtype(type->dtype);
    if (!was && (old || !element))
        return (Onnx__Type *)old;
    if (was && (!element || element == was->element) &&
        (!was->shape || shape_holds(was->shape, type, symbols)))
        return (Onnx__Type *)old;

    Onnx__Type *record = NEW_RECORD(arena, type);
    record->array = NEW_RECORD(arena, array);
    record->array->has_element = true;
    record->array->element = element ? element : was->element;
    if (type->rank != RANK_UNKNOWN)
        record->array->shape = shape_record(type, symbols, arena);
    return record;
}

Onnx__Value *describe_value(Writer *writer, const char *name, const Type *type, const Onnx__Value *old,
                            bool may_be_stale)
{
    Onnx__Value *value = old ? message_copy(old, writer->arena) : NEW_RECORD(writer->arena, value);
    value->name = (char *)name;
    if (!old || may_be_stale)
        value->type = renew_type(writer, type, value->type);
    return value;
}
