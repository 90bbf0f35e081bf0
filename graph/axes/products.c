/* Axis rules for the ops that can take a transpose into themselves: matrix products, and a transpose that
 * must stay. */
#include "graph/axes/rules.h"

#include "graph/census.h"

enum { PART_A, PART_B, PART_RESULT };

static const char *const flags[] = {"transpose_a", "transpose_b"};

/* ONNX has flags on Gemm only, which multiplies matrices of floats, and needs an addend before opset 11. */
static bool can_have_flags(const Node *node)
{
    const Model *model = node->graph->model;
    const Type *a = &node_operand(node, 0)->fact.type, *b = &node_operand(node, 1)->fact.type;
    if (model->format != FORMAT_ONNX || node->op == OP_GEMM)
        return true;
    return a->rank == 2 && b->rank == 2 && a->dtype == DT_F32 && model->opset >= 11;
}

static void swap_operands(Node *node)
{
    Value *a = node_operand(node, 0), *b = node_operand(node, 1);
    node_set_operand(node, 0, b);
    node_set_operand(node, 1, a);
}

/* The transpose of a product is the product of the transposes, the other way round. */
static void remap_flags(const AxisMap *map, Perm order)
{
    (void)order;
    Node *node = map->node;
    bool was[] = {attr_int(node, flags[0]), attr_int(node, flags[1])};
    if (node->graph->model->format == FORMAT_ONNX)
        node->op = OP_GEMM;
    if (map->part != PART_RESULT) {
        attr_set_int(node, flags[map->part], !was[map->part]);
        return;
    }
    swap_operands(node);
    attr_set_int(node, flags[0], !was[1]);
    attr_set_int(node, flags[1], !was[0]);
}

static bool map_flag(AxisMap *map)
{
    bool is_result = map->part == PART_RESULT;
    Letters all = map_start(map, (is_result ? map_result_type(map) : map_operand_type(map, map->part))->rank);
    map->fixed = all >> 2;
    map->remap = remap_flags;
    map_port(map, map->node, is_result, is_result ? 0 : map->part, AXES_DATA, all);
    return !is_result || map_broadcast(map, 2);
}

/* Times one matrix, every axis but the last merely counts rows. */
static bool map_rows(AxisMap *map)
{
    Letters all = map_start(map, map_operand_type(map, 0)->rank);
    map->barriers = all ^ all >> 1;
    map_operand(map, 0, AXES_DATA, all);
    map_results(map, map_operand_type(map, 1)->rank == 2 ? all : all >> 1);
    return true;
}

static void swap_if_reversed(const AxisMap *map, Perm order)
{
    if (order.axis[order.rank - 1] != order.rank - 1)
        swap_operands(map->node);
}

/* ...mk,...kn->...mn. Without flags, all three are transposed or none. */
static bool map_batches(AxisMap *map)
{
    int batches = map_operand_type(map, 0)->rank - 2;
    Letters all = map_start(map, batches + 3), m = 1U << batches, k = m << 1, n = k << 1;
    map->barriers = m;
    map->fixed = k;
    map->remap = swap_if_reversed;
    map->remap_comes_last = true;
    map_operand(map, 0, AXES_DATA, all & ~n);
    map_operand(map, 1, AXES_DATA, all & ~m);
    map_results(map, all & ~k);
    return true;
}

bool axes_matmul(AxisMap *map)
{
    const Type *a = map_operand_type(map, 0), *b = map_operand_type(map, 1);
    if (a->rank < 2 || b->rank < 1 || dtype_is_complex(a->dtype))
        return false;
    if (a->rank > 2 && b->rank <= 2 && !attr_int(map->node, flags[0]))
        return map->part == PART_A && map_rows(map);
    if (b->rank >= 2 && can_have_flags(map->node))
        return map_flag(map);
    return map->part == PART_A && a->rank == b->rank && map_batches(map);
}

/* Only the parameters of `w` may be more than single numbers. */
bool axes_quantized_matmul(AxisMap *map)
{
    for (int slot = 2; slot < map->node->operands.count; slot++)
        if (node_operand(map->node, slot) && op_operands(map->node->op).at[slot].name[0] != 'w' &&
            type_count(map_operand_type(map, slot)) != 1)
            return false;
    return map_operand_type(map, 0)->rank > 2 && map_operand_type(map, 1)->rank == 2 && map_rows(map);
}

static void compose_perm(const AxisMap *map, Perm order)
{
    Perm perm;
    if (!transpose_perm(map->node, &perm))
        return;
    perm = map->part == 0 ? perm_then(perm_inverse(order), perm) : perm_then(perm, order);
    set_int_operand(map->node, 1, perm.rank, tensor_of_perm(map->arena, DT_I64, perm)->data);
}

/* A plain transpose dissolves into its neighbours and is never asked. This is for one that also conjugates.
 */
bool axes_transpose(AxisMap *map)
{
    Perm perm;
    if (!transpose_perm(map->node, &perm))
        return false;
    map_port(map, map->node, map->part == 1, 0, AXES_DATA, map_start(map, perm.rank));
    map->remap = compose_perm;
    return true;
}
