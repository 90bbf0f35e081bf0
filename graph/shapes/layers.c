#include "graph/shapes/layers.h"

#include <ctype.h>
#include <string.h>

static Status match_kind(Inference *inference, int slot, int kind)
{
    DType dtype = operand_type(inference, slot)->dtype;
    if (dtype == DT_UNKNOWN || kind == '-' || (kind != 'i' && dtype_is_float(dtype)) ||
        (kind != 'f' && dtype_is_integer(dtype)))
        return GOPT_OK;
    if (dtype_is_complex(dtype) || dtype == DT_FOREIGN)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "cannot compute in %s", dtype_name(dtype));
    return MISFIT(inference, "operand %d cannot be of type %s", slot, dtype_name(dtype));
}

Status match_dtypes(Inference *inference, const char *kinds, DType *common)
{
    int last = (int)strlen(kinds) - 1;
    *common = DT_UNKNOWN;
    for (int slot = 0; slot < inference->node->operands.count; slot++) {
        unsigned char kind = kinds[slot < last ? slot : last];
        if (!operand_fact(inference, slot))
            continue;
        TRY(match_kind(inference, slot, tolower(kind)));
        DType dtype = operand_type(inference, slot)->dtype;
        if (!isupper(kind) || dtype == DT_UNKNOWN)
            continue;
        if (*common != DT_UNKNOWN && *common != dtype)
            return MISFIT(inference, "the operands mix %s and %s", dtype_name(*common), dtype_name(dtype));
        *common = dtype;
    }
    return GOPT_OK;
}

Status match_shape(Inference *inference, int slot, Type *shape)
{
    if (!operand_fact(inference, slot))
        return GOPT_OK;
    Type given = *operand_type(inference, slot), wanted = *shape;
    wanted.dtype = given.dtype;
    if (!types_compatible(&given, &wanted))
        return MISFIT(inference, "operand %d is %s where %s is needed", slot, type_text(&given).chars,
                      type_text(&wanted).chars);
    given.dtype = shape->dtype;
    *shape = type_both(shape, &given);
    return GOPT_OK;
}

Status match_sizes(Inference *inference, int slot, int rank, Dim *const *sizes)
{
    Type shape = type_ranked(DT_UNKNOWN, rank);
    for (int i = 0; i < rank; i++)
        shape.dims[i] = *sizes[i];
    TRY(match_shape(inference, slot, &shape));
    for (int i = 0; i < rank; i++)
        *sizes[i] = shape.dims[i];
    return GOPT_OK;
}

Status match_broadcast(Inference *inference, int slot, const Type *shape)
{
    if (!operand_fact(inference, slot) || shape->rank == RANK_UNKNOWN)
        return GOPT_OK;
    const Type *given = operand_type(inference, slot);
    bool fits = given->rank <= shape->rank;
    for (int back = 1; fits && back <= given->rank; back++) {
        Dim size = given->dims[given->rank - back];
        fits = size == 1 || !dims_differ(size, shape->dims[shape->rank - back]);
    }
    if (!fits)
        return MISFIT(inference, "%s does not broadcast to %s", type_text(given).chars,
                      type_text(shape).chars);
    return GOPT_OK;
}

Status match_least_rank(Inference *inference, int slot, int least)
{
    const Type *type = operand_type(inference, slot);
    if (type->rank != RANK_UNKNOWN && type->rank < least)
        return MISFIT(inference, "%s needs a rank of at least %d", type_text(type).chars, least);
    return GOPT_OK;
}

int word_index(const Node *node, const char *name, const char *words)
{
    for (int index = 0; *words; index++) {
        char word[32] = "";
        size_t length = strcspn(words, " ");
        memcpy(word, words, length < sizeof word ? length : sizeof word - 1);
        if (attr_is(node, name, word))
            return index;
        words += length + (words[length] == ' ');
    }
    return -1;
}

Status match_word(Inference *inference, const char *name, const char *words)
{
    if (word_index(inference->node, name, words) < 0)
        return MISFIT(inference, "unknown %s '%s'", name, attr_string(inference->node, name));
    return GOPT_OK;
}

int channel_axis_of(const Node *node, int rank)
{
    return node_is_channels_last(node) ? rank - 1 : 1;
}

Inference *replay_inference(Arena *arena, const Node *node, const Tensor *const *operands)
{
    const Fact **in = NEW_ARRAY(arena, const Fact *, node->operands.count);
    for (int slot = 0; slot < node->operands.count; slot++)
        if (operands[slot])
            in[slot] = arena_copy(arena, &(Fact){operands[slot]->type, operands[slot]}, sizeof(Fact));
    Inference inference = {.node = node, .in = in, .arena = arena, .err = NEW(arena, Error)};
    return arena_copy(arena, &inference, sizeof inference);
}
