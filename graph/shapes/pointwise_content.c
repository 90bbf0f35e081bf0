/* Arithmetic on what is known of small integer tensors, which is how exporters compute shapes. */
#include "graph/shapes/pointwise.h"

/* The ways in which one element may relate to another. */
enum { BELOW = 1, SAME = 2, ABOVE = 4 };

static const unsigned char true_when[OP_COUNT] = {
    [OP_EQUAL] = SAME,        [OP_NOT_EQUAL] = BELOW | ABOVE,
    [OP_LESS] = BELOW,        [OP_LESS_EQUAL] = BELOW | SAME,
    [OP_GREATER] = ABOVE,     [OP_GREATER_EQUAL] = ABOVE | SAME,
    [OP_XOR] = BELOW | ABOVE,
};

/* No tensor has a size beyond this. */
#define LARGEST_SIZE (INT64_C(1) << 60)

static int64_t least(Dim element)
{
    return dim_is_number(element) ? element : dim_is_symbol(element) ? 0 : INT64_MIN;
}

static int64_t most(Dim element)
{
    return dim_is_number(element) ? element : dim_is_symbol(element) ? LARGEST_SIZE : INT64_MAX;
}

/* 1 if `a` certainly relates to `b` in one of these ways, 0 if certainly not. */
static Dim relates(Dim a, Dim b, unsigned ways)
{
    unsigned possible = SAME;
    if (a == DIM_UNKNOWN || b == DIM_UNKNOWN)
        return DIM_UNKNOWN;
    if (a != b)
        possible = (least(a) < most(b) ? BELOW : 0) | (most(a) > least(b) ? ABOVE : 0) |
                   (least(a) <= most(b) && least(b) <= most(a) ? SAME : 0);
    return !(possible & ~ways) ? 1 : !(possible & ways) ? 0 : DIM_UNKNOWN;
}

static Dim choose(Dim condition, Dim a, Dim b)
{
    if (dim_is_number(condition))
        return condition ? a : b;
    return a == b ? a : DIM_UNKNOWN;
}

static Dim extreme(Dim a, Dim b, unsigned way)
{
    return relates(a, b, way | SAME) == 1 ? a : relates(b, a, way | SAME) == 1 ? b : DIM_UNKNOWN;
}

static Dim divide(Symbols *symbols, Op op, Dim a, Dim b)
{
    bool wants_rest = op == OP_MOD || op == OP_REM;
    if (b == 0)
        return DIM_UNKNOWN;
    if (b == -1)
        return wants_rest ? 0 : dim_subtract(0, a);
    if (!dim_is_number(a) || !dim_is_number(b)) {
        Dim quotient = dim_divide_exactly(symbols, a, b);
        return wants_rest && quotient != DIM_UNKNOWN ? 0 : quotient;
    }
    bool steps_down = (op == OP_MOD || op == OP_FLOOR_DIV) && a % b != 0 && (a < 0) != (b < 0);
    int64_t result = wants_rest ? a % b + steps_down * b : a / b - steps_down;
    return dim_is_number(result) ? result : DIM_UNKNOWN;
}

Dim element_combine(Symbols *symbols, Op op, Dim a, Dim b)
{
    switch (op) {
    case OP_ADD:
    case OP_ADD_N: return dim_add(a, b);
    case OP_SUB: return dim_subtract(a, b);
    case OP_MUL: return dim_multiply(symbols, a, b);
    case OP_DIV:
    case OP_FLOOR_DIV:
    case OP_MOD:
    case OP_REM: return divide(symbols, op, a, b);
    case OP_MAX: return extreme(a, b, ABOVE);
    case OP_MIN: return extreme(a, b, BELOW);
    case OP_AND: return choose(a, b, 0);
    case OP_OR: return choose(a, 1, b);
    default: return true_when[op] ? relates(a, b, true_when[op]) : DIM_UNKNOWN;
    }
}

/* Sizes are taken to fit 32 bits, as TensorFlow's shapes do. A number that would wrap is given up. */
Dim element_as(DType dtype, Dim element)
{
    if (dtype == DT_BOOL)
        return relates(element, 0, BELOW | ABOVE);
    int bits = 8 * (int)dtype_size(dtype);
    if (!dim_is_number(element))
        return bits >= 32 ? element : DIM_UNKNOWN;
    bool is_unsigned = dtype_is_unsigned(dtype);
    int64_t high = bits == 64 ? INT64_MAX : (INT64_C(1) << (is_unsigned ? bits : bits - 1)) - 1;
    int64_t low = is_unsigned ? 0 : -high - 1;
    return element >= low && element <= high ? element : DIM_UNKNOWN;
}

int64_t index_before_broadcast(const Type *part, const Type *whole, int64_t index)
{
    int64_t offset = 0, stride = 1;
    for (int back = 1; back <= part->rank; back++) {
        Dim size = whole->dims[whole->rank - back];
        if (part->dims[part->rank - back] != 1) {
            offset += index % size * stride;
            stride *= size;
        }
        index /= size;
    }
    return offset;
}

Dim element_broadcast(const Fact *fact, const Type *whole, int64_t index)
{
    DType dtype = fact->type.dtype;
    if ((!dtype_is_integer(dtype) && dtype != DT_BOOL) || type_count(&fact->type) <= 0)
        return DIM_UNKNOWN;
    return element_as(dtype, fact_element(fact, index_before_broadcast(&fact->type, whole, index)));
}

static Dim operand_element(const Inference *inference, int slot, int64_t index)
{
    if (!inference->in[slot])
        return DIM_UNKNOWN;
    const Type *whole = &inference->out[0].type;
    Fact fact = *inference->in[slot];
    fact.type = broadcast_form(inference->node, &fact.type, whole->rank);
    return element_broadcast(&fact, whole, index);
}

static Dim result_element(const Inference *inference, int64_t index)
{
    Op op = inference->node->op;
    int operands = inference->node->operands.count;
    Dim first = operand_element(inference, 0, index);
    switch (op) {
    case OP_CAST:
    case OP_CAST_LIKE: return first;
    case OP_ZEROS_LIKE:
    case OP_ONES_LIKE: return op == OP_ONES_LIKE;
    case OP_NEG: return dim_subtract(0, first);
    case OP_ABS: return least(first) >= 0 ? first : dim_subtract(0, first);
    case OP_NOT: return choose(first, 0, 1);
    case OP_SELECT:
    case OP_WHERE:
        return choose(first, operand_element(inference, 1, index), operand_element(inference, 2, index));
    default:
        if (operands == 1 && op != OP_MAX && op != OP_MIN && op != OP_ADD_N)
            return DIM_UNKNOWN;
        for (int slot = 1; slot < operands; slot++)
            first = element_combine(inference->symbols, op, first, operand_element(inference, slot, index));
        return first;
    }
}

void infer_pointwise_content(Inference *inference)
{
    Dim *content = result_content(inference, 0);
    if (!content)
        return;
    const Type *type = &inference->out[0].type;
    for (int64_t i = 0, count = type_count(type); i < count; i++)
        content[i] = element_as(type->dtype, result_element(inference, i));
}
