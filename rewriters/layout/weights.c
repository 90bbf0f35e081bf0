#include "rewriters/layout/weights.h"

#include "graph/axes/rules.h"
#include "graph/edit.h"

#include <string.h>

enum { LONGEST_WAY = 8 };

/* The constants between a reshape and its dense layer that have an entry for each element of the row. */
typedef struct {
    int count, steps;
    struct Weight {
        Node *reader;
        int slot, axis;
        Dim start; /* of the row's entries along that axis */
    } at[2 * LONGEST_WAY];
} Weights;

/* Where the row lies in the last axis of a tensor. */
typedef struct {
    Dim start, width; /* the width is the whole axis's */
} Span;

static bool add_weight(Weights *weights, Node *reader, int slot, int axis, Span span)
{
    const Value *value = node_operand(reader, slot);
    const Type *type = &value->fact.type;
    if (type_count(type) == 1)
        return true;
    axis = axis < 0 ? type->rank - 1 : axis;
    if (weights->count == COUNT_OF(weights->at) || axis < 0 || axis >= type->rank ||
        type->dims[axis] != span.width || !value->fact.constant ||
        (value->producer && !sole_const_behind(value)))
        return false;
    weights->at[weights->count++] = (struct Weight){reader, slot, axis, span.start};
    return true;
}

static bool is_dense(const Node *node)
{
    return (node->op == OP_MAT_MUL || node->op == OP_GEMM) && !attr_int(node, "transpose_a") &&
           node_operand(node, 1)->fact.type.rank == 2;
}

/* A node that treats the row's elements one by one, with nothing else but constants. */
static bool pass_through(Weights *weights, Node *node, int row_slot, Span span)
{
    bool adds_bias = node->op == OP_BIAS_ADD && node_is_channels_last(node);
    if (node->pinned || node->results.count != 1 ||
        !(op_is_pointwise(node->op) || adds_bias || node->op == OP_IDENTITY))
        return false;
    for (int slot = 0; slot < node->operands.count; slot++)
        if (slot != row_slot && node_operand(node, slot) && !add_weight(weights, node, slot, -1, span))
            return false;
    return true;
}

static bool has_one_reader(const Value *value)
{
    return value->uses && !value->uses->next;
}

/* Through a concatenation of rows, whose widths must be known. */
static bool widen(Span *span, const Use *use)
{
    const Node *concat = use->reader;
    const Type *type = &node_result(concat, 0)->fact.type;
    Letters axis;
    if (concat->pinned || type->rank < 1 ||
        !known_axes(concat, concat->operands.count - 1, type->rank, &axis) || axis != 1U << (type->rank - 1))
        return false;
    span->width = type->dims[type->rank - 1];
    for (int slot = 0; slot < use->slot; slot++) {
        const Type *part = &node_operand(concat, slot)->fact.type;
        if (part->rank != type->rank || !dim_is_number(part->dims[part->rank - 1]))
            return false;
        span->start += part->dims[part->rank - 1];
    }
    return dim_is_number(span->width);
}

/* Every way from the row must end in a dense layer, as those of a model's several heads do. */
static bool find_dense_after(Weights *weights, const Value *row, Span span)
{
    EACH_USE (use, row) {
        Node *reader = use->reader;
        if (weights->steps++ == 2 * LONGEST_WAY)
            return false;
        Span next = span;
        if (is_dense(reader) && use->slot == 0) {
            if (!add_weight(weights, reader, 1, attr_int(reader, "transpose_b") ? 1 : 0, span))
                return false;
            continue;
        }
        bool passes =
            reader->op == OP_CONCAT ? widen(&next, use) : pass_through(weights, reader, use->slot, span);
        if (!passes || !find_dense_after(weights, node_result(reader, 0), next))
            return false;
    }
    return row->uses;
}

static bool find_dense_before(Weights *weights, const Value *row, Span span)
{
    for (int step = 0; step < LONGEST_WAY && has_one_reader(row) && row->producer; step++) {
        Node *producer = row->producer;
        if (is_dense(producer))
            return !producer->pinned &&
                   add_weight(weights, producer, 1, attr_int(producer, "transpose_b") ? 0 : 1, span) &&
                   (!node_operand(producer, 2) || add_weight(weights, producer, 2, -1, span));
        int slot = node_operand(producer, 1) && node_operand(producer, 0) &&
                   node_operand(producer, 0)->fact.constant;
        if (!pass_through(weights, producer, slot, span) || !(row = node_operand(producer, slot)) ||
            row->fact.type.rank < 1 || row->fact.type.dims[row->fact.type.rank - 1] != span.width)
            return false;
    }
    return false;
}

/* The first of the image's last axes that make up the row, if at least two of them are larger than 1; or else
 * -1. */
static int first_flattened(const Type *image, const Type *rows)
{
    if (rows->rank < 1 || image->rank > MAX_RANK - 2 || !dim_is_number(rows->dims[rows->rank - 1]))
        return -1;
    Dim width = 1;
    for (int axis = image->rank - 1, large = 0; axis >= 0 && dim_is_number(width); axis--) {
        width = dim_multiply(NULL, width, image->dims[axis]);
        large += image->dims[axis] != 1;
        if (width == rows->dims[rows->rank - 1] && width > 0)
            return large >= 2 ? axis : -1;
    }
    return -1;
}

static bool find_weights(Weights *weights, const Node *reshape, bool flattens)
{
    const Value *rows = flattens ? node_result(reshape, 0) : node_operand(reshape, 0);
    Span span = {0, rows->fact.type.dims[rows->fact.type.rank - 1]};
    weights->count = weights->steps = 0;
    return (flattens ? find_dense_after : find_dense_before)(weights, rows, span);
}

/* For a weight of which the row has only some entries. */
static Tensor *permuted_in_part(Arena *arena, const Tensor *tensor, Type split, Perm perm, Dim start)
{
    Arena *scratch = arena_child(arena);
    Tensor *copy = tensor_copy(arena, tensor);
    Dim blocks = split.dims[0];
    split.dims[0] = 1;
    size_t skipped = start * split.dims[split.rank - 1] * dtype_size(split.dtype);
    for (Dim block = 0; block < blocks && tensor_count(copy) > 0; block++) {
        char *part = (char *)copy->data + block * (tensor_bytes(copy) / blocks) + skipped;
        const Tensor *permuted = tensor_permuted(scratch, &(Tensor){split, part}, perm);
        memcpy(part, permuted->data, tensor_bytes(permuted));
        arena_clear(scratch);
    }
    arena_free(scratch);
    return copy;
}

/* Sees the weight as [before, the flattened axes..., after], and permutes the middle. */
static void reorder_weight(const struct Weight *weight, const Type *image, int first, Perm order)
{
    Value *value = node_operand(weight->reader, weight->slot);
    const Tensor *tensor = value->fact.constant;
    const Type *type = &tensor->type;
    int count = image->rank - first;
    Type split = type_ranked(type->dtype, count + 2);
    Perm perm = perm_identity(count + 2);
    split.dims[0] = dim_product(NULL, type->dims, weight->axis);
    split.dims[count + 1] = dim_product(NULL, type->dims + weight->axis + 1, type->rank - weight->axis - 1);
    for (int i = 0; i < count; i++) {
        split.dims[1 + i] = image->dims[first + i];
        perm.axis[1 + i] = 1 + order.axis[first + i] - first;
    }
    Arena *arena = node_arena(weight->reader);
    Tensor *reordered = type_count(&split) == type_count(type)
                            ? tensor_permuted(arena, &(Tensor){split, tensor->data}, perm)
                            : permuted_in_part(arena, tensor, split, perm, weight->start);
    reordered->type = *type;
    weight->reader->reordered = true;
    if (value->producer)
        replace_const_behind(value, reordered);
    else
        node_set_constant(weight->reader, weight->slot, reordered);
}

static void reorder_weights(const AxisMap *map, Perm order)
{
    const AxisPort *image = &map->ports.at[0];
    Weights weights;
    if (find_weights(&weights, map->node, !image->is_result))
        for (int i = 0; i < weights.count; i++)
            reorder_weight(&weights.at[i], &port_value(image)->fact.type, __builtin_popcount(map->fixed),
                           order);
}

bool weights_axis_map(AxisMap *map, Node *node, Arena *arena)
{
    if (node->op != OP_RESHAPE && node->op != OP_FLATTEN)
        return false;
    const Type *from = &node_operand(node, 0)->fact.type, *to = &node_result(node, 0)->fact.type;
    bool flattens = from->rank > to->rank;
    int first = flattens ? first_flattened(from, to) : first_flattened(to, from);
    Weights weights;
    Entries shape;
    if (first < 0 || !find_weights(&weights, node, flattens) ||
        !fact_entries(&node_operand(node, 1)->fact, &shape))
        return false;
    for (int axis = first; axis < shape.count && attr_int(node, "zero_copies"); axis++)
        if (!dim_is_number(shape.at[axis]) || shape.at[axis] == 0)
            return false;

    *map = (AxisMap){.node = node,
                     .arena = arena,
                     .fixed = first_letters(first),
                     .remap = reorder_weights,
                     .edits_neighbours = true};
    Letters all = map_start(map, flattens ? from->rank : to->rank);
    map_port(map, node, !flattens, 0, AXES_DATA, all);
    if (!flattens)
        map_operand(map, 1, AXES_LISTED, all);
    return true;
}
