#include "graph/shapes/scan.h"

int scan_states(const Node *node)
{
    return node->operands.count - node->captures - (int)attr_int(node, "scanned");
}

int64_t scan_entry(const Node *node, const char *list, int index)
{
    Ints entries = attr_ints(node, list);
    return index < entries.count ? entries.at[index] : 0;
}

int scan_axis(const Node *node, const char *list, int index, int rank)
{
    int64_t axis = scan_entry(node, list, index);
    return axis < -rank || axis >= rank ? -1 : (int)(axis < 0 ? axis + rank : axis);
}

Type type_of_slice(const Type *whole, int axis)
{
    Type slice = type_ranked(whole->dtype, axis < 0 ? RANK_UNKNOWN : whole->rank - 1);
    for (int i = 0; i < slice.rank; i++)
        slice.dims[i] = whole->dims[i + (i >= axis)];
    return slice;
}

Type type_of_stack(const Type *row, int axis, Dim count)
{
    bool ranked = axis >= 0 && row->rank != RANK_UNKNOWN && row->rank < MAX_RANK;
    Type stack = type_ranked(row->dtype, ranked ? row->rank + 1 : RANK_UNKNOWN);
    for (int i = 0; i < stack.rank; i++)
        stack.dims[i] = i == axis ? count : row->dims[i - (i > axis)];
    return stack;
}
