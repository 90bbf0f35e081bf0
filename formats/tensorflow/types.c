/* TensorFlow's element types, shapes and tensors. */
#include "formats/tensorflow/attr_value.h"

#include <inttypes.h>
#include <string.h>

enum { REFERENCE_OFFSET = 100 };

/* Each type's number, and the field that lists its elements when they do not come as bytes. */
static const struct {
    Tf__DataType type;
    size_t count_at, values_at;
    size_t stride; /* of the listed values; each holds a narrower element in its low bytes */
} types[DT_COUNT] = {
#define LISTED(TYPE, field)                                                                                  \
    {                                                                                                        \
        TF__DATA_TYPE__DT_##TYPE, offsetof(Tf__TensorProto, n_##field), offsetof(Tf__TensorProto, field),    \
            sizeof *((Tf__TensorProto *)0)->field                                                            \
    }
    [DT_BOOL] = LISTED(BOOL, bool_val),
    [DT_I8] = LISTED(INT8, int_val),
    [DT_I16] = LISTED(INT16, int_val),
    [DT_I32] = LISTED(INT32, int_val),
    [DT_I64] = LISTED(INT64, int64_val),
    [DT_U8] = LISTED(UINT8, int_val),
    [DT_U16] = LISTED(UINT16, int_val),
    [DT_U32] = LISTED(UINT32, uint32_val),
    [DT_U64] = LISTED(UINT64, uint64_val),
    [DT_F16] = LISTED(HALF, half_val),
    [DT_BF16] = LISTED(BFLOAT16, half_val),
    [DT_F32] = LISTED(FLOAT, float_val),
    [DT_F64] = LISTED(DOUBLE, double_val),
    [DT_C64] = LISTED(COMPLEX64, scomplex_val),
    [DT_C128] = LISTED(COMPLEX128, dcomplex_val),
    [DT_SEQUENCE] = {TF__DATA_TYPE__DT_VARIANT},
    [DT_RESOURCE] = {TF__DATA_TYPE__DT_RESOURCE},
#undef LISTED
};

DType dtype_from_tensorflow(Tf__DataType type)
{
    if ((int)type > REFERENCE_OFFSET)
        type -= REFERENCE_OFFSET;
    for (DType dtype = 0; dtype < DT_COUNT; dtype++)
        if (types[dtype].type == type)
            return dtype;
    return DT_FOREIGN;
}

Tf__DataType dtype_to_tensorflow(DType dtype)
{
    return types[dtype].type;
}

Type type_from_shape(DType dtype, const Tf__TensorShapeProto *shape)
{
    if (!shape || dtype == DT_SEQUENCE || dtype == DT_RESOURCE)
        return TYPE_SCALAR(dtype);
    if (shape->unknown_rank || shape->n_dim > MAX_RANK)
        return type_unranked(dtype);
    Type type = type_ranked(dtype, (int)shape->n_dim);
    for (int axis = 0; axis < type.rank; axis++)
        if (shape->dim[axis]->size >= 0)
            type.dims[axis] = shape->dim[axis]->size;
    return type;
}

Tf__TensorShapeProto *shape_of_type(const Type *type, Arena *arena)
{
    Tf__TensorShapeProto *shape = TF_NEW(arena, TensorShapeProto, tensor_shape_proto);
    if (type->rank == RANK_UNKNOWN) {
        shape->has_unknown_rank = shape->unknown_rank = true;
        return shape;
    }
    shape->n_dim = type->rank;
    shape->dim = NEW_ARRAY(arena, Tf__Dim *, type->rank);
    for (int axis = 0; axis < type->rank; axis++) {
        Tf__Dim *dim = shape->dim[axis] = TF_NEW(arena, Dim, dim);
        dim->size = dim_is_number(type->dims[axis]) ? type->dims[axis] : -1;
        dim->has_size = dim->size != 0;
    }
    return shape;
}

/* A short list repeats its last element, and an empty one means zeros. */
static const Tensor *tensor_from_list(const Tf__TensorProto *proto, Type type, int64_t *room, Arena *arena)
{
    size_t size = dtype_size(type.dtype), count = type_count(&type), listed;
    size_t parts = dtype_is_complex(type.dtype) ? 2 : 1, stride = types[type.dtype].stride * parts;
    const char *values;
    memcpy(&listed, (const char *)proto + types[type.dtype].count_at, sizeof listed);
    memcpy((void *)&values, (const char *)proto + types[type.dtype].values_at, sizeof values);
    listed /= parts;
    if (listed && listed >= count && stride == size)
        return tensor_view(arena, type, values);
    if (type_bytes(&type) > *room)
        return NULL;
    *room -= type_bytes(&type);
    Tensor *tensor = tensor_new(arena, type);
    for (size_t i = 0; listed && i < count; i++)
        memcpy((char *)tensor->data + i * size, values + (i < listed ? i : listed - 1) * stride, size);
    return tensor;
}

Status tensor_from_proto(const Tensor **out, const Tf__TensorProto *proto, int64_t *room, Arena *arena,
                         Error *err)
{
    Type type = type_from_shape(dtype_from_tensorflow(proto->dtype), proto->tensor_shape);
    *out = NULL;
    if (!dtype_size(type.dtype) || type.rank == RANK_UNKNOWN)
        return GOPT_OK;
    int64_t bytes = type_bytes(&type);
    if (bytes < 0)
        return FAIL(err, GOPT_INVALID, "a constant cannot have the shape %s", type_text(&type).chars);
    if (!proto->tensor_content.len) {
        *out = tensor_from_list(proto, type, room, arena);
        return GOPT_OK;
    }
    if (proto->tensor_content.len != (size_t)bytes)
        return FAIL(err, GOPT_INVALID, "a constant of type %s needs %" PRId64 " bytes but has %zu",
                    type_text(&type).chars, bytes, proto->tensor_content.len);
    *out = tensor_view(arena, type, proto->tensor_content.data);
    return GOPT_OK;
}

/* Then one listed element stands for all, as TensorFlow itself writes a scalar or a filled tensor. */
static bool is_uniform(const Tensor *tensor)
{
    size_t size = dtype_size(tensor->type.dtype), bytes = tensor_bytes(tensor);
    return bytes && memcmp(tensor->data, (const char *)tensor->data + size, bytes - size) == 0;
}

Tf__TensorProto *proto_of_tensor(const Tensor *tensor, Arena *arena)
{
    DType dtype = tensor->type.dtype;
    Tf__TensorProto *proto = TF_NEW(arena, TensorProto, tensor_proto);
    proto->has_dtype = true;
    proto->dtype = types[dtype].type;
    proto->tensor_shape = shape_of_type(&tensor->type, arena);
    if (types[dtype].stride == dtype_size(dtype) && is_uniform(tensor)) {
        size_t one = 1;
        void *value = arena_copy(arena, tensor->data, dtype_size(dtype));
        memcpy((char *)proto + types[dtype].count_at, &one, sizeof one);
        memcpy((char *)proto + types[dtype].values_at, (void *)&value, sizeof value);
    } else {
        proto->tensor_content = (ProtobufCBinaryData){tensor_bytes(tensor), tensor->data};
        proto->has_tensor_content = proto->tensor_content.len > 0;
    }
    return proto;
}
