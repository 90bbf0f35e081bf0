/* The rule for RNN, GRU and LSTM. */
#include "graph/shapes/layers.h"

static Status match_weights(Inference *inference, Dim directions, Dim *width, Dim *hidden)
{
    Op op = inference->node->op;
    Dim rows = DIM_UNKNOWN;
    TRY(MATCH(inference, 2, &directions, &rows, hidden));
    if (dim_is_number(*hidden) && (*hidden < 1 || *hidden > INT32_MAX))
        return MISFIT(inference, "a hidden size of %lld is out of range", (long long)*hidden);

    int gates = op == OP_LSTM ? 4 : op == OP_GRU ? 3 : 1;
    rows = dim_multiply(inference->symbols, gates, *hidden);
    TRY(MATCH(inference, 1, &directions, &rows, width));
    TRY(MATCH(inference, 2, &directions, &rows, hidden));
    TRY(MATCH(inference, 3, &directions, &(Dim){dim_multiply(inference->symbols, 2, rows)}));
    return MATCH(inference, 7, &directions, &(Dim){dim_multiply(inference->symbols, 3, *hidden)});
}

Status shape_recurrent(Inference *inference)
{
    const Node *node = inference->node;
    DType dtype;
    TRY(match_dtypes(inference, "FFFFiF", &dtype));
    TRY(match_word(inference, "direction", "forward reverse bidirectional"));
    bool batch_first = attr_int(node, "batch_first");
    Dim directions = attr_is(node, "direction", "bidirectional") ? 2 : 1;
    Dim hidden = attr_int(node, "hidden_size") ? attr_int(node, "hidden_size") : DIM_UNKNOWN;
    Dim steps = DIM_UNKNOWN, batch = DIM_UNKNOWN, width = DIM_UNKNOWN;

    TRY(MATCH(inference, 0, batch_first ? &batch : &steps, batch_first ? &steps : &batch, &width));
    TRY(match_weights(inference, directions, &width, &hidden));
    TRY(MATCH(inference, 4, &batch));
    Type state =
        batch_first ? TYPE_OF(dtype, batch, directions, hidden) : TYPE_OF(dtype, directions, batch, hidden);
    TRY(match_shape(inference, 5, &state));
    TRY(match_shape(inference, 6, &state));

    set_result(inference, 0,
               batch_first ? TYPE_OF(dtype, batch, steps, directions, hidden)
                           : TYPE_OF(dtype, steps, directions, batch, hidden));
    set_result(inference, 1, state);
    set_result(inference, 2, state);
    return GOPT_OK;
}
