/* The ops that move elements, stated as views. */
#include "executor/cuda/planner/planner.h"
#include "graph/geometry.h"

static View sliced_view(const Call *call)
{
    Slicing slicing = slicing_of(call->scratch, call->node, call->in);
    return slicing_view(&slicing);
}

static View reversed_view(const Call *call)
{
    View view = view_whole(&call->in[0]->type);
    for (int64_t i = 0; i < tensor_count(call->in[1]); i++)
        view_reverse(&view, axis_in(call->in[1], i, view.rank));
    return view;
}

static View view_of_operand(const Call *call)
{
    const Type *x = &call->in[0]->type, *y = &call->out[0]->type;
    switch (call->node->op) {
    case OP_TRANSPOSE: return transposed_view(call);
    case OP_REVERSE: return reversed_view(call);
    case OP_EXPAND: return view_broadcast(x, y);
    case OP_TILE: return view_tiled(x, y);
    case OP_DEPTH_TO_SPACE: return unfolded_blocks(call->node, x, attr_int(call->node, "depth_first"));
    default: return sliced_view(call);
    }
}

static void take_view(Planner *planner, int port, View view)
{
    add_copy(planner, result_array(planner, port), dense_like(view), operand_array(planner, 0), view);
}

static void fill_view(Planner *planner, int slot, View view)
{
    add_copy(planner, result_array(planner, 0), view, operand_array(planner, slot), dense_like(view));
}

void plan_view(Planner *planner)
{
    take_view(planner, 0, view_of_operand(planner->call));
}

void plan_space_to_depth(Planner *planner)
{
    fill_view(planner, 0, unfolded_blocks(planner->node, &planner->call->out[0]->type, false));
}

void plan_split(Planner *planner)
{
    const Call *call = planner->call;
    const Type *whole = &call->in[0]->type;
    int axis = axis_in(call->in[1], 0, whole->rank);
    int64_t begin = 0;
    for (int port = 0; port < call->node->results.count; port++)
        take_view(planner, port, take_part(whole, &call->out[port]->type, axis, &begin));
}

void plan_concat(Planner *planner)
{
    const Call *call = planner->call;
    const Type *whole = &call->out[0]->type;
    int parts = call->node->operands.count - 1, axis = axis_in(call->in[parts], 0, whole->rank);
    int64_t begin = 0;
    for (int slot = 0; slot < parts; slot++)
        fill_view(planner, slot, take_part(whole, &call->in[slot]->type, axis, &begin));
}

void plan_slice_grad(Planner *planner)
{
    Formula zero = {planner};
    formula_constant(&zero, 0);
    add_formula(&zero, result_array(planner, 0));
    fill_view(planner, 0, sliced_view(planner->call));
}
