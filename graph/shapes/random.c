/* Shape rules of the random ops. */
#include "graph/shapes/pointwise.h"

enum { SLOT_KEY = 1 };

static Status check_count(Inference *inference, int slot, const char *name, int64_t wanted)
{
    const Fact *fact = operand_fact(inference, slot);
    int64_t count = fact ? type_count(&fact->type) : -1;
    if (count >= 0 && count != wanted)
        return MISFIT(inference, "%s must be %s, not %s", name, wanted == 1 ? "one number" : "two numbers",
                      type_text(&fact->type).chars);
    return GOPT_OK;
}

/* The algorithm follows the counter. Only Philox is computed, whose counter has two words. */
static Status check_generator(Inference *inference, int counter_slot)
{
    const Fact *counter = operand_fact(inference, counter_slot);
    if (!counter)
        return check_count(inference, SLOT_KEY, "the seed", 2);
    if (!operand_fact(inference, SLOT_KEY))
        return MISFIT(inference, "has a counter but no key");
    TRY(check_count(inference, SLOT_KEY, "the key", 1));
    TRY(check_count(inference, counter_slot + 1, "the algorithm", 1));
    int64_t words = type_count(&counter->type);
    if (words == 0 || words == 1)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "the counter is too short for the Philox generator");
    return GOPT_OK;
}

static Status set_drawn_result(Inference *inference, DType usual)
{
    Type type = *operand_type(inference, 0);
    if (!attr_int(inference->node, "like")) {
        Entries sizes;
        TRY(operand_entries(inference, 0, &sizes));
        if (sizes.count > MAX_RANK)
            return FAIL(inference->err, GOPT_UNSUPPORTED, "the shape has more than %d axes", MAX_RANK);
        type = sizes.count < 0 ? type_unranked(usual) : type_shaped(usual, sizes.count, sizes.at);
    }
    type.dtype = wanted_dtype(inference->node, type.dtype);
    set_result(inference, 0, type);
    return GOPT_OK;
}

Status shape_random_floats(Inference *inference)
{
    TRY(check_generator(inference, 2));
    return set_drawn_result(inference, DT_F32);
}

Status shape_random_integer(Inference *inference)
{
    TRY(check_generator(inference, 4));
    TRY(check_count(inference, 2, "the lower bound", 1));
    TRY(check_count(inference, 3, "the upper bound", 1));
    const Fact *low = operand_fact(inference, 2);
    if (!low != !operand_fact(inference, 3))
        return MISFIT(inference, "needs both bounds or neither");
    return set_drawn_result(inference, low ? low->type.dtype : DT_U64);
}

Status shape_bernoulli(Inference *inference)
{
    Type type = *operand_type(inference, 0);
    type.dtype = wanted_dtype(inference->node, type.dtype);
    set_result(inference, 0, type);
    return GOPT_OK;
}

Status shape_multinomial(Inference *inference)
{
    const Type *logits = operand_type(inference, 0);
    if (logits->rank != RANK_UNKNOWN && (logits->rank != 2 || logits->dims[1] == 0))
        return MISFIT(inference, "the logits must be a matrix with a column for each class, not %s",
                      type_text(logits).chars);
    Dim samples;
    TRY(check_count(inference, SLOT_KEY, "the seed", 2));
    TRY(operand_size(inference, 2, "the number of samples", &samples));
    Dim rows = logits->rank == 2 ? logits->dims[0] : DIM_UNKNOWN;
    set_result(inference, 0, TYPE_OF(wanted_dtype(inference->node, DT_I64), rows, samples));
    return GOPT_OK;
}

Status shape_random_key(Inference *inference)
{
    TRY(check_count(inference, 0, "the seed", 2));
    set_result(inference, 0, TYPE_OF(DT_U64, 1));
    set_result(inference, 1, TYPE_OF(DT_U64, 2));
    set_result(inference, 2, TYPE_SCALAR(DT_I32));
    return GOPT_OK;
}

Status shape_dropout(Inference *inference)
{
    TRY(check_count(inference, 1, "the ratio", 1));
    TRY(check_count(inference, 2, "the training flag", 1));
    Type type = *operand_type(inference, 0);
    set_result(inference, 0, type);
    type.dtype = DT_BOOL;
    set_result(inference, 1, type);
    return GOPT_OK;
}
