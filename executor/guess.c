#include "executor/guess.h"

#include "graph/axes.h"
#include "graph/census.h"
#include "graph/random.h"

#include <string.h>

const Guess guesses[GUESS_COUNT] = {{2, 32, false},  {1, 16, true, .masks_cache = true},
                                    {1, 224, false}, {1, 32, true},
                                    {1, 3, true},    {1, 1, false}};

enum { FURTHEST_READER = 6, MOST_READERS = 4, WAVEFORM_SAMPLES = 4096 };

static Type wanted_by_convolution(const Node *conv, const Type *filter)
{
    Type image = type_ranked(filter->dtype, filter->rank);
    if (filter->rank < 3)
        return image;
    Dim channels = filter->dims[attr_is(conv, "filter", "oihw") ? 1 : filter->rank - 2];
    int64_t groups = attr_is(conv, "filter", "hwcm") ? 1 : attr_int(conv, "groups");
    image.dims[node_is_channels_last(conv) ? image.rank - 1 : 1] =
        dim_multiply(NULL, channels, groups ? groups : 1);
    /* Sound models shrink their input by hundreds, so a short one would leave nothing. */
    if (image.rank == 3 && channels == 1 && groups == 1)
        image.dims[node_is_channels_last(conv) ? 1 : 2] = WAVEFORM_SAMPLES;
    return image;
}

static Type before_unsqueeze(const Node *unsqueeze, Type after)
{
    const Tensor *axes = node_operand(unsqueeze, 1)->fact.constant;
    int64_t axis = axes && tensor_count(axes) == 1 ? tensor_int(axes, 0) : MAX_RANK;
    axis += axis < 0 ? after.rank : 0;
    if (axis < 0 || axis >= after.rank)
        return type_unranked(after.dtype);
    memmove(after.dims + axis, after.dims + axis + 1, (--after.rank - axis) * sizeof(Dim));
    return after;
}

static Type wanted_by_readers(const Value *value, int distance)
{
    Type wanted = type_unranked(DT_UNKNOWN);
    int asked = 0;
    EACH_USE (use, value) {
        const Node *reader = use->reader;
        Type by_this = type_unranked(DT_UNKNOWN);
        Perm perm;
        if (use->slot != 0 || distance > FURTHEST_READER || asked++ >= MOST_READERS)
            continue;
        if (reader->op == OP_CONV || reader->op == OP_FUSED_CONV) {
            by_this = wanted_by_convolution(reader, &node_operand(reader, 1)->fact.type);
        } else if (reader->op == OP_TRANSPOSE && transpose_perm(reader, &perm)) {
            by_this = wanted_by_readers(node_result(reader, 0), distance + 1);
            by_this = type_permuted(&by_this, perm_inverse(perm));
        } else if (reader->op == OP_UNSQUEEZE) {
            by_this = before_unsqueeze(reader, wanted_by_readers(node_result(reader, 0), distance + 1));
        } else if (reader->op == OP_IDENTITY ||
                   (reader->operands.count == 1 && op_is_pointwise(reader->op))) {
            by_this = wanted_by_readers(node_result(reader, 0), distance + 1);
            by_this.dtype = reader->op == OP_CAST ? DT_UNKNOWN : by_this.dtype;
        }
        wanted = type_both(&wanted, &by_this);
    }
    return wanted;
}

Type guess_type(const Value *value, const Type *like, const Guess *guess)
{
    Type wanted = wanted_by_readers(value, 0), type = type_both(&value->fact.type, &wanted);
    if (like)
        type = type_both(&type, like);
    type = type_both(&type, &(Type){DT_F32, 0});
    bool is_mask = value_is(value, OP_INPUT) && strstr(input_name(value->producer), "attention_mask");
    if (guess->masks_cache && is_mask && type.rank > 1 && !dim_is_number(type.dims[type.rank - 1]))
        type.dims[type.rank - 1] = 2 * guess->size;
    for (int axis = 0; axis < type.rank; axis++)
        if (!dim_is_number(type.dims[axis]))
            type.dims[axis] = axis == 0 ? guess->batch : guess->size;
    return type;
}

Tensor *guess_tensor(Arena *arena, Type type, const Guess *guess, uint64_t seed)
{
    if (dtype_size(type.dtype) == 0)
        return tensor_view(arena, type, NULL);
    Tensor *tensor = tensor_new(arena, type), parts = tensor_real_parts(tensor);
    for (int64_t i = 0, count = tensor_count(&parts); i < count; i++) {
        if (dtype_is_float(parts.type.dtype))
            tensor_set_float(&parts, i, random_signed(&seed));
        else
            tensor_set_int(&parts, i, guess->all_ones ? 1 : (int64_t)(random_next(&seed) >> 63));
    }
    return tensor;
}
