#include "executor/reference/lanes.h"

Domain dtype_domain(DType dtype)
{
    if (dtype_is_integer(dtype))
        return dtype_is_unsigned(dtype) ? DOMAIN_UNSIGNED : DOMAIN_SIGNED;
    return dtype_is_float(dtype) ? DOMAIN_FLOAT : dtype == DT_BOOL ? DOMAIN_BOOL : DOMAIN_NONE;
}

Status refuse_dtype(Call *call, DType dtype)
{
    return FAIL(call->err, GOPT_UNSUPPORTED, "cannot be computed in type %s", dtype_name(dtype));
}

double round_to_dtype(DType dtype, double value)
{
    if (dtype == DT_F32)
        return (float)value;
    if (dtype != DT_F16 && dtype != DT_BF16)
        return value;
    uint16_t half;
    Tensor cell = {TYPE_SCALAR(dtype), &half};
    tensor_set_float(&cell, 0, value);
    return tensor_float(&cell, 0);
}

void read_lanes(Lane *lanes, Domain domain, const Tensor *tensor, int64_t first, int64_t stride,
                int64_t count)
{
    if (tensor->type.dtype == DT_F32) {
        const float *data = tensor->data;
        for (int64_t i = 0; i < count; i++)
            lanes[i].real = data[first + i * stride];
    } else if (domain == DOMAIN_FLOAT) {
        for (int64_t i = 0; i < count; i++)
            lanes[i].real = tensor_float(tensor, first + i * stride);
    } else {
        for (int64_t i = 0; i < count; i++)
            lanes[i].integer = tensor_int(tensor, first + i * stride);
    }
}

/* Both formats leave a float that does not fit undefined. This gives what their runtimes do on x86: the
 * lowest number of the conversion's width, which narrower types then wrap. */
static int64_t truncate_float(DType dtype, double value)
{
    if (dtype == DT_U64 && value >= 0x1p63)
        return value < 0x1p64 ? (int64_t)(uint64_t)value : 0;
    if (dtype_size(dtype) == 8 || dtype == DT_U32)
        return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
    return value >= -0x1p31 && value < 0x1p31 ? (int64_t)value : INT32_MIN;
}

static void write_lane(Lane lane, Domain domain, Tensor *tensor, int64_t index)
{
    DType dtype = tensor->type.dtype;
    if (dtype == DT_BOOL)
        ((uint8_t *)tensor->data)[index] = domain == DOMAIN_FLOAT ? lane.real != 0 : lane.bits != 0;
    else if (dtype_is_integer(dtype))
        tensor_set_int(tensor, index,
                       domain == DOMAIN_FLOAT ? truncate_float(dtype, lane.real) : lane.integer);
    else if (domain == DOMAIN_FLOAT)
        tensor_set_float(tensor, index, lane.real);
    else if (dtype == DT_F32 || dtype == DT_C64) /* by way of a double it would be rounded twice */
        tensor_set_float(tensor, index, domain == DOMAIN_SIGNED ? (float)lane.integer : (float)lane.bits);
    else
        tensor_set_float(tensor, index, domain == DOMAIN_SIGNED ? (double)lane.integer : (double)lane.bits);
}

void write_lanes(const Lane *lanes, Domain domain, Tensor *tensor, int64_t first, int64_t stride,
                 int64_t count)
{
    if (tensor->type.dtype == DT_F32 && domain == DOMAIN_FLOAT) {
        float *data = tensor->data;
        for (int64_t i = 0; i < count; i++)
            data[first + i * stride] = (float)lanes[i].real;
    } else {
        for (int64_t i = 0; i < count; i++)
            write_lane(lanes[i], domain, tensor, first + i * stride);
    }
}

Cursor cursor_over(const Type *part, const Type *whole)
{
    Cursor cursor = {.rank = 1, .axes = {{.size = 1}}};
    if (type_count(whole) <= 0)
        return cursor;
    int64_t strides[MAX_RANK];
    broadcast_strides(part, whole->rank, strides);
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        int last = cursor.rank - 1;
        if (cursor.axes[last].size == 1) {
            cursor.axes[last].stride = strides[axis];
        } else if (whole->dims[axis] != 1 &&
                   strides[axis] != cursor.axes[last].stride * cursor.axes[last].size) {
            last = cursor.rank++;
            cursor.axes[last].size = 1;
            cursor.axes[last].stride = strides[axis];
        }
        cursor.axes[last].size *= whole->dims[axis];
    }
    return cursor;
}

/* Moves past at most `limit` elements, all along the innermost axis, and says how many they were. */
static int64_t cursor_advance(Cursor *cursor, int64_t limit)
{
    int64_t left = cursor->axes[0].size - cursor->axes[0].index;
    int64_t run = limit < left ? limit : left;
    for (int64_t axis = 0, step = run; axis < cursor->rank; axis++, step = 1) {
        cursor->axes[axis].index += step;
        cursor->offset += step * cursor->axes[axis].stride;
        if (cursor->axes[axis].index < cursor->axes[axis].size)
            break;
        cursor->axes[axis].index = 0;
        cursor->offset -= cursor->axes[axis].size * cursor->axes[axis].stride;
    }
    return run;
}

void cursor_offsets(Cursor *cursor, int64_t *offsets, int64_t count)
{
    for (int64_t done = 0; done < count;) {
        int64_t first = cursor->offset, stride = cursor->axes[0].stride;
        for (int64_t i = 0, run = cursor_advance(cursor, count - done); i < run; i++)
            offsets[done++] = first + i * stride;
    }
}

void cursor_read(Cursor *cursor, Lane *lanes, Domain domain, const Tensor *tensor, int64_t count)
{
    for (int64_t done = 0, run; done < count; done += run) {
        int64_t first = cursor->offset;
        run = cursor_advance(cursor, count - done);
        read_lanes(lanes + done, domain, tensor, first, cursor->axes[0].stride, run);
    }
}
