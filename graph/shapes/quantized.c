#include "graph/shapes/quantized.h"

#include "graph/shapes/movement.h"

Node plain_product(const Node *node)
{
    Node product = *node;
    product.op = node->op == OP_QUANTIZED_CONV ? OP_CONV : OP_MAT_MUL;
    product.operands.count = 2;
    return product;
}

Type parameter_form(const Node *node, int slot, const Type *parameter, int rank)
{
    if (type_count(parameter) == 1)
        return TYPE_SCALAR(parameter->dtype);
    Type form = *parameter;
    int wanted = slot == QUANTIZED_X_ZERO || slot == QUANTIZED_X_SCALE ? 2 : 1;
    if (node->op == OP_QUANTIZED_CONV)
        wanted = slot == QUANTIZED_W_ZERO ? rank : rank - 1;
    while (parameter->rank == 1 && form.rank < wanted)
        form.dims[form.rank++] = 1;
    return form;
}

static Status match_parameter(Inference *inference, int slot, const Type *whole)
{
    const Node *node = inference->node;
    bool of_x = slot == QUANTIZED_X_ZERO || slot == QUANTIZED_X_SCALE;
    if (!operand_fact(inference, slot) || whole->rank == RANK_UNKNOWN)
        return GOPT_OK;
    if (slot == QUANTIZED_Y_SCALE || slot == QUANTIZED_Y_ZERO || (of_x && node->op == OP_QUANTIZED_CONV))
        return check_one_element(inference, slot, "a scale or a zero point");

    Fact form = {parameter_form(node, slot, operand_type(inference, slot), whole->rank)};
    Inference alone = *inference;
    alone.in = (const Fact *[]){&form};
    return match_broadcast(&alone, 0, whole);
}

static Status match_requantization(Inference *inference, DType *dtype)
{
    bool scaled = operand_fact(inference, QUANTIZED_Y_ZERO);
    for (int slot = QUANTIZED_X_SCALE; slot <= QUANTIZED_Y_SCALE; slot++)
        if (scaled != (operand_fact(inference, slot) != NULL))
            return MISFIT(inference, "the three scales and the result's zero point go together");
    *dtype = scaled ? operand_type(inference, QUANTIZED_Y_ZERO)->dtype : DT_I32;
    const DType narrow[] = {operand_type(inference, QUANTIZED_X)->dtype,
                            operand_type(inference, QUANTIZED_W)->dtype, scaled ? *dtype : DT_U8};
    for (int i = 0; i < COUNT_OF(narrow); i++)
        if (dtype_size(narrow[i]) > 1)
            return MISFIT(inference, "%s is not a type of 8 bits", dtype_name(narrow[i]));
    return GOPT_OK;
}

Status shape_quantized_product(Inference *inference)
{
    DType unused, dtype;
    TRY(match_dtypes(inference, "iiiifffi", &unused));
    TRY(match_requantization(inference, &dtype));

    Node product = plain_product(inference->node);
    Fact x = {*operand_type(inference, QUANTIZED_X)}, w = {*operand_type(inference, QUANTIZED_W)}, y;
    x.type.dtype = w.type.dtype = DT_F64;
    TRY(infer_node(&(Inference){&product, (const Fact *[]){&x, &w}, &y, inference->symbols, inference->arena,
                                inference->err}));
    for (int slot = QUANTIZED_X_ZERO; slot <= QUANTIZED_BIAS; slot++)
        TRY(match_parameter(inference, slot,
                            slot == QUANTIZED_X_ZERO   ? &x.type
                            : slot == QUANTIZED_W_ZERO ? &w.type
                                                       : &y.type));
    y.type.dtype = dtype;
    set_result(inference, 0, y.type);
    return GOPT_OK;
}
