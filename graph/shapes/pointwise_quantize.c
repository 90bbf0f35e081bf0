/* Shape rules of linear quantization. */
#include "graph/shapes/pointwise.h"

enum { SLOT_X, SLOT_SCALE, SLOT_ZERO, SLOT_AXIS };

/* Whatever might be a single number passes: it serves the whole tensor, and the axis is then ignored. */
static bool may_be_single(const Type *type)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (dims_differ(type->dims[axis], 1))
            return false;
    return true;
}

static Status check_parameter(Inference *inference, int slot, const char *name)
{
    const Type *x = operand_type(inference, SLOT_X);
    if (!operand_fact(inference, slot) || may_be_single(operand_type(inference, slot)))
        return GOPT_OK;
    int axis;
    TRY(operand_axis(inference, SLOT_AXIS, x->rank, &axis));
    if (axis < 0)
        return GOPT_OK;

    const Type *given = operand_type(inference, slot);
    Dim size = x->dims[axis];
    Type wanted = TYPE_OF(given->dtype, size);
    int64_t block = attr_int(inference->node, "block");
    if (block > 0) {
        wanted = type_shaped(given->dtype, x->rank, x->dims);
        wanted.dims[axis] = dim_is_number(size) ? size / block + (size % block != 0) : DIM_UNKNOWN;
    }
    if (!types_compatible(given, &wanted))
        return MISFIT(inference, "the %s is %s, but %s needs one number or %s", name, type_text(given).chars,
                      type_text(x).chars, type_text(&wanted).chars);
    return GOPT_OK;
}

static Status set_converted_result(Inference *inference, DType usual)
{
    if (attr_int(inference->node, "block") < 0)
        return MISFIT(inference, "the block size is negative");
    TRY(check_parameter(inference, SLOT_SCALE, "scale"));
    TRY(check_parameter(inference, SLOT_ZERO, "zero point"));
    Type type = *operand_type(inference, SLOT_X);
    type.dtype = wanted_dtype(inference->node, usual);
    set_result(inference, 0, type);
    return GOPT_OK;
}

Status shape_quantize(Inference *inference)
{
    const Fact *zero = operand_fact(inference, SLOT_ZERO);
    return set_converted_result(inference, zero ? zero->type.dtype : DT_U8);
}

Status shape_dequantize(Inference *inference)
{
    return set_converted_result(inference, operand_type(inference, SLOT_SCALE)->dtype);
}

Status shape_dynamic_quantize(Inference *inference)
{
    Type type = *operand_type(inference, SLOT_X);
    type.dtype = DT_U8;
    set_result(inference, 0, type);
    set_result(inference, 1, TYPE_SCALAR(DT_F32));
    set_result(inference, 2, TYPE_SCALAR(DT_U8));
    return GOPT_OK;
}
