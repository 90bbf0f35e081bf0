/* ONNX's element types, tensors and value types. */
#include "formats/onnx/records.h"

static const DType dtypes_by_element[] = {DT_UNKNOWN, DT_F32, DT_U8,      DT_I8,   DT_U16, DT_I16,
                                          DT_I32,     DT_I64, DT_FOREIGN, DT_BOOL, DT_F16, DT_F64,
                                          DT_U32,     DT_U64, DT_C64,     DT_C128, DT_BF16};

DType dtype_of_element(int64_t element)
{
    return element >= 0 && element < COUNT_OF(dtypes_by_element) ? dtypes_by_element[element] : DT_FOREIGN;
}

int element_of_dtype(DType dtype)
{
    for (int element = 0; dtype != DT_FOREIGN && element < COUNT_OF(dtypes_by_element); element++)
        if (dtypes_by_element[element] == dtype)
            return element;
    return 0;
}

Type type_of_dims(DType dtype, const int64_t *dims, size_t count)
{
    Type type = type_ranked(dtype, count <= MAX_RANK ? (int)count : RANK_UNKNOWN);
    for (int axis = 0; axis < type.rank; axis++)
        if (dims[axis] >= 0)
            type.dims[axis] = dims[axis];
    return type;
}

static Dim dim_of_record(const Onnx__Size *size, Symbols *symbols)
{
    if (size->has_number)
        return size->number >= 0 ? size->number : DIM_UNKNOWN;
    if (!symbols || same_text(size->symbol, "") || same_text(size->symbol, "?"))
        return DIM_UNKNOWN;
    return dim_named(symbols, size->symbol);
}

Type type_of_record(const Onnx__Type *record, Symbols *symbols)
{
    if (record && (record->has_sequence || record->has_maybe))
        return TYPE_SCALAR(DT_SEQUENCE);
    if (!record || !record->array)
        return type_unranked(record && record->base.n_unknown_fields ? DT_FOREIGN : DT_UNKNOWN);

    const Onnx__Shape *shape = record->array->shape;
    int rank = shape && shape->n_sizes <= MAX_RANK ? (int)shape->n_sizes : RANK_UNKNOWN;
    Type type = type_ranked(dtype_of_element(record->array->element), rank);
    for (int axis = 0; axis < rank; axis++)
        type.dims[axis] = dim_of_record(shape->sizes[axis], symbols);
    return type;
}

/* Where a tensor keeps its numbers: each takes `stride` bytes there, of which the first `width` count. */
typedef struct {
    const void *numbers;
    size_t count, stride, width;
} Storage;

static Storage storage_of(const Onnx__Tensor *record, DType dtype)
{
    if (record->has_raw && record->raw.len)
        return (Storage){record->raw.data, record->raw.len, 1, 1};
    if (dtype == DT_F32 || dtype == DT_C64)
        return (Storage){record->floats, record->n_floats, sizeof(float), sizeof(float)};
    if (dtype == DT_F64 || dtype == DT_C128)
        return (Storage){record->doubles, record->n_doubles, sizeof(double), sizeof(double)};
    if (dtype == DT_I64)
        return (Storage){record->longs, record->n_longs, sizeof(int64_t), sizeof(int64_t)};
    if (dtype == DT_U32 || dtype == DT_U64)
        return (Storage){record->naturals, record->n_naturals, sizeof(uint64_t), dtype_size(dtype)};
    return (Storage){record->narrow, record->n_narrow, sizeof(int32_t), dtype_size(dtype)};
}

static const Tensor *tensor_of_storage(Storage storage, Type type, Arena *arena)
{
    if (storage.count && storage.stride == storage.width)
        return tensor_view(arena, type, storage.numbers);
    Tensor *tensor = tensor_new(arena, type);
    for (size_t i = 0; i < storage.count; i++)
        memcpy((char *)tensor->data + i * storage.width, (const char *)storage.numbers + i * storage.stride,
               storage.width);
    return tensor;
}

Status tensor_of_record(const Tensor **out, const Onnx__Tensor *record, Arena *arena, Error *err)
{
    const char *name = or_empty(record->name);
    Type type = type_of_dims(dtype_of_element(record->element), record->dims, record->n_dims);
    *out = NULL;
    if (type.dtype == DT_UNKNOWN)
        return FAIL(err, GOPT_INVALID, "tensor '%s' has no element type", name);
    if (type.dtype == DT_FOREIGN || type.rank == RANK_UNKNOWN || record->has_segment)
        return GOPT_OK;

    int64_t bytes = type_bytes(&type);
    if (bytes < 0)
        return FAIL(err, GOPT_INVALID, "tensor '%s' has a negative or impossibly large size", name);
    Storage storage = storage_of(record, type.dtype);
    if (storage.count * storage.width != (size_t)bytes)
        return FAIL(err, GOPT_INVALID, "tensor '%s' has %zu bytes of data, but %s takes %zu", name,
                    storage.count * storage.width, type_text(&type).chars, (size_t)bytes);
    *out = tensor_of_storage(storage, type, arena);
    return GOPT_OK;
}

const Tensor *attribute_floats(const Onnx__Attribute *attribute, Arena *arena)
{
    Storage storage = {attribute->reals, attribute->n_reals, sizeof(float), sizeof(float)};
    return tensor_of_storage(storage, TYPE_OF(DT_F32, (Dim)storage.count), arena);
}

Onnx__Tensor *record_of_tensor(const Tensor *tensor, const Onnx__Tensor *like, Arena *arena)
{
    Onnx__Tensor *record = NEW_RECORD(arena, tensor);
    if (like)
        record->base = like->base;
    record->n_dims = tensor->type.rank;
    record->dims = arena_copy(arena, tensor->type.dims, record->n_dims * sizeof(int64_t));
    record->has_element = true;
    record->element = element_of_dtype(tensor->type.dtype);
    record->has_raw = true;
    record->raw = (ProtobufCBinaryData){tensor_bytes(tensor), tensor->data};
    return record;
}
