#include "graph/tensor.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

Tensor *tensor_view(Arena *arena, Type type, const void *data)
{
    Tensor *tensor = NEW(arena, Tensor);
    *tensor = (Tensor){type, (void *)data};
    return tensor;
}

Tensor *tensor_new(Arena *arena, Type type)
{
    return tensor_view(arena, type, arena_alloc(arena, (size_t)type_bytes(&type), 1));
}

/* Faults on fresh pages cost several times more than the arithmetic. The call is only advice. */
void tensor_prepare_pages(const Tensor *tensor)
{
#ifdef MADV_POPULATE_WRITE
    enum { GRAIN = 1 << 16 }; /* a multiple of any page's size */
    size_t skipped = -(uintptr_t)tensor->data % GRAIN, bytes = tensor_bytes(tensor);
    if (bytes < skipped + GRAIN)
        return;
    bytes = (bytes - skipped) / GRAIN * GRAIN;
    madvise((char *)tensor->data + skipped, bytes, MADV_POPULATE_WRITE);
#else
    (void)tensor;
#endif
}

Tensor *tensor_copy(Arena *arena, const Tensor *tensor)
{
    return tensor_view(arena, tensor->type, arena_copy(arena, tensor->data, tensor_bytes(tensor)));
}

Tensor *tensor_of_ints(Arena *arena, Type type, const int64_t *values)
{
    Tensor *tensor = tensor_new(arena, type);
    for (int64_t i = 0, count = type_count(&type); i < count; i++)
        tensor_set_int(tensor, i,
                       values[i]); // NOLINT(clang-analyzer-core.CallAndMessage): the type counts them
    return tensor;
}

Tensor *tensor_int_scalar(Arena *arena, DType dtype, int64_t value)
{
    return tensor_of_ints(arena, TYPE_SCALAR(dtype), &value);
}

Tensor *tensor_int_vector(Arena *arena, DType dtype, int count, const int64_t *values)
{
    return tensor_of_ints(arena, TYPE_OF(dtype, count), values);
}

Tensor *tensor_float_scalar(Arena *arena, DType dtype, double value)
{
    Tensor *tensor = tensor_new(arena, TYPE_SCALAR(dtype));
    tensor_set_float(tensor, 0, value);
    return tensor;
}

int64_t tensor_count(const Tensor *tensor)
{
    return type_count(&tensor->type);
}

size_t tensor_bytes(const Tensor *tensor)
{
    return (size_t)type_bytes(&tensor->type);
}

bool tensor_is_aligned(const Tensor *tensor)
{
    size_t size = dtype_size(tensor->type.dtype);
    return size == 0 || ((uintptr_t)tensor->data & (size - 1)) == 0;
}

bool tensors_identical(const Tensor *a, const Tensor *b)
{
    return types_identical(&a->type, &b->type) &&
           (tensor_bytes(a) == 0 || memcmp(a->data, b->data, tensor_bytes(a)) == 0);
}

Tensor tensor_real_parts(const Tensor *tensor)
{
    if (!dtype_is_complex(tensor->type.dtype))
        return *tensor;
    return (Tensor){TYPE_OF(tensor->type.dtype == DT_C64 ? DT_F32 : DT_F64, 2 * tensor_count(tensor)),
                    tensor->data};
}

/* The two 16-bit floats differ only in how many bits the fraction has. */
enum { F16_FRACTION = 10, BF16_FRACTION = 7 };

static double widen(uint16_t bits, int fraction_bits)
{
    int top = 0x7fff >> fraction_bits, bias = top / 2;
    int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude;
    if (exponent == top)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexp(fraction, 1 - bias - fraction_bits);
    else
        magnitude = ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* Rounds once, to the nearest and to even on a tie. */
static uint16_t narrow(double value, int fraction_bits)
{
    int top = 0x7fff >> fraction_bits, bias = top / 2, infinity = top << fraction_bits;
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return sign | infinity | (isnan(value) ? 1 << (fraction_bits - 1) : 0);
    int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
    /* The leading bit, and a carry out of the fraction, add into the exponent. */
    int bits =
        ((exponent + bias - 1) << fraction_bits) + (int)rint(ldexp(fabs(value), fraction_bits - exponent));
    return sign | (bits < infinity ? bits : infinity);
}

#define LOAD(T, stride)                                                                                      \
    (*(T *)memcpy(&(T){0}, (const char *)tensor->data + index * (stride) * sizeof(T), sizeof(T)))
#define STORE(T, at, value) memcpy((char *)tensor->data + (at) * sizeof(T), &(T){(T)(value)}, sizeof(T))

static bool holds_floats(const Tensor *tensor)
{
    return dtype_is_float(tensor->type.dtype) || dtype_is_complex(tensor->type.dtype);
}

static int64_t saturate(double value)
{
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static int64_t load_integer(const Tensor *tensor, int64_t index)
{
    switch (tensor->type.dtype) {
    case DT_BOOL: return LOAD(uint8_t, 1) != 0;
    case DT_I8: return LOAD(int8_t, 1);
    case DT_I16: return LOAD(int16_t, 1);
    case DT_I32: return LOAD(int32_t, 1);
    case DT_U8: return LOAD(uint8_t, 1);
    case DT_U16: return LOAD(uint16_t, 1);
    case DT_U32: return LOAD(uint32_t, 1);
    case DT_I64:
    case DT_U64: return LOAD(int64_t, 1);
    default: return 0;
    }
}

static void store_integer(Tensor *tensor, int64_t index, int64_t value)
{
    switch (dtype_size(tensor->type.dtype)) {
    case 1: STORE(uint8_t, index, tensor->type.dtype == DT_BOOL ? value != 0 : value); break;
    case 2: STORE(uint16_t, index, value); break;
    case 4: STORE(uint32_t, index, value); break;
    case 8: STORE(int64_t, index, value); break;
    default: break;
    }
}

double tensor_float(const Tensor *tensor, int64_t index)
{
    switch (tensor->type.dtype) {
    case DT_F16: return widen(LOAD(uint16_t, 1), F16_FRACTION);
    case DT_BF16: return widen(LOAD(uint16_t, 1), BF16_FRACTION);
    case DT_F32: return LOAD(float, 1);
    case DT_F64: return LOAD(double, 1);
    case DT_C64: return LOAD(float, 2);
    case DT_C128: return LOAD(double, 2);
    case DT_U64: return (double)LOAD(uint64_t, 1);
    default: return (double)load_integer(tensor, index);
    }
}

int64_t tensor_int(const Tensor *tensor, int64_t index)
{
    return holds_floats(tensor) ? saturate(tensor_float(tensor, index)) : load_integer(tensor, index);
}

void tensor_set_float(Tensor *tensor, int64_t index, double value)
{
    switch (tensor->type.dtype) {
    case DT_F16: STORE(uint16_t, index, narrow(value, F16_FRACTION)); break;
    case DT_BF16: STORE(uint16_t, index, narrow(value, BF16_FRACTION)); break;
    case DT_F32: STORE(float, index, value); break;
    case DT_F64: STORE(double, index, value); break;
    case DT_C64: STORE(float, 2 * index, value), STORE(float, 2 * index + 1, 0); break;
    case DT_C128: STORE(double, 2 * index, value), STORE(double, 2 * index + 1, 0); break;
    case DT_BOOL: store_integer(tensor, index, value != 0); break;
    case DT_U64:
        STORE(uint64_t, index,
              value >= 0x1p63 && value < 0x1p64 ? (uint64_t)value : (uint64_t)saturate(value));
        break;
    default: store_integer(tensor, index, saturate(value));
    }
}

void tensor_set_int(Tensor *tensor, int64_t index, int64_t value)
{
    if (holds_floats(tensor))
        tensor_set_float(tensor, index, (double)value);
    else
        store_integer(tensor, index, value);
}
