/* Ops that move blocks of pixels into the channels or the batch, and back. */
#include "rewriters/convert/expansions.h"

#include "graph/edit.h"

enum { FARTHEST = 4 };

static bool is_activation(Op op)
{
    return op == OP_RELU || op == OP_LEAKY_RELU || op == OP_TANH || op == OP_SIGMOID || op == OP_RELU6;
}

/* The expanded convolution that gives the channels-first `x`, through nodes that nothing else reads. */
static Node *sole_convolution_before(const Value *x)
{
    bool is_last = false;
    for (int steps = 0; steps <= FARTHEST && x->producer && !x->uses->next && !x->producer->pinned; steps++) {
        Node *node = x->producer;
        Perm perm;
        if (node->op == OP_CONV)
            return is_last && attr_is(node, "filter", "hwio") && attr_int(node, "groups") == 1 ? node : NULL;
        if (!is_last && transposes_by(node, &perm) && perms_equal(perm, perm_to_channels_first(perm.rank)))
            is_last = true;
        else if (!is_activation(node->op) &&
                 !(is_last && node->op == OP_BIAS_ADD && node_is_channels_last(node)))
            return NULL;
        x = node_operand(node, 0);
    }
    return NULL;
}

static void reorder_operand(Rewriter *rewriter, Node *node, Value *order)
{
    Value *weights = node_operand(node, 1);
    Value *reordered = emit_gathered(rewriter, weights, order, rank_of(weights) - 1);
    node_move_after(reordered->producer, node->previous);
    node_set_operand(node, 1, reordered);
}

/* The convolution before a pixel shuffle can give its channels in TensorFlow's order for nothing. */
static bool reorder_channels_at_source(Rewriter *rewriter, int64_t channels, int64_t cells)
{
    Value *x = root_operand(rewriter, 0);
    Node *conv = sole_convolution_before(x);
    if (!conv)
        return false;
    Tensor *order = tensor_new(rewriter->arena, TYPE_OF(DT_I64, channels));
    for (int64_t i = 0, depth = channels / cells; i < channels; i++)
        tensor_set_int(order, i, i % depth * cells + i / depth);
    for (Node *node = x->producer;; node = node_operand(node, 0)->producer) {
        if (node == conv || node->op == OP_BIAS_ADD)
            reorder_operand(rewriter, node, emit_tensor(rewriter, order));
        rename_changed(rewriter, node);
        if (node == conv)
            return true;
    }
}

static Verdict take_layout(Rewriter *rewriter)
{
    return node_is_channels_last(rewriter->root) == is_for_onnx(rewriter) ? flip_layout(rewriter) : NO_MATCH;
}

Verdict expand_depth_to_space(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0);
    if (is_for_onnx(rewriter) || !attr_int(root, "depth_first") || rank_of(x) != 4)
        return take_layout(rewriter);
    int axis = node_is_channels_last(root) ? 3 : 1;
    int64_t cells = attr_int(root, "block") * attr_int(root, "block"), channels = size_of(x, axis);
    if (!dim_is_number(channels))
        return decline(rewriter, UNKNOWN_SIZE);
    if (channels != cells && (axis == 3 || !reorder_channels_at_source(rewriter, channels, cells))) {
        Value *split = RESHAPE(rewriter, x, emit_sizes(rewriter, x, 0, axis),
                               INTS(rewriter, channels / cells, cells), emit_sizes(rewriter, x, axis + 1, 4));
        node_set_operand(
            root, 0, RESHAPE(rewriter, emit_moved(rewriter, split, axis, axis + 1), emit_shape(rewriter, x)));
    }
    attr_unset(root, "depth_first");
    return root_edited(rewriter);
}

Verdict expand_space_to_depth(Rewriter *rewriter)
{
    return take_layout(rewriter);
}

/* From [batch, size, block, size, block.., rest..] to [block.., batch, size.., rest..]. */
static Perm blocks_to_front(int blocked, int rank)
{
    Perm perm = perm_identity(rank + blocked);
    perm.axis[blocked] = 0;
    for (int i = 0; i < blocked; i++) {
        perm.axis[i] = 2 + 2 * i;
        perm.axis[blocked + 1 + i] = 1 + 2 * i;
    }
    return perm;
}

/* Operand 2 has a row for each blocked axis. */
static Value *emit_block_margins(Rewriter *rewriter, Value *x, int blocked, bool crops)
{
    Value *pads[2 * MAX_RANK];
    int rank = rank_of(x);
    for (int i = 0; i < 2 * rank; i++) {
        int row = i % rank - 1;
        pads[i] = row >= 0 && row < blocked
                      ? emit_entry(rewriter, root_operand(rewriter, 2), 2 * row + i / rank)
                      : INTS(rewriter, 0);
    }
    Value *all = emit_joined(rewriter, 2 * rank, pads);
    return EMIT(rewriter, OP_PAD, x, crops ? EMIT(rewriter, OP_SUB, INT(rewriter, 0), all) : all);
}

static bool known_blocks(Rewriter *rewriter, Entries *blocks)
{
    if (known_entries(root_operand(rewriter, 1), blocks) &&
        rank_of(root_operand(rewriter, 0)) + blocks->count <= MAX_RANK)
        return true;
    return decline(rewriter, FED_OPERAND), false;
}

Verdict expand_space_to_batch(Rewriter *rewriter)
{
    Entries blocks;
    if (!known_blocks(rewriter, &blocks))
        return DECLINED;
    Value *given = root_operand(rewriter, 0), *x = emit_block_margins(rewriter, given, blocks.count, false);
    Value *split[2 * MAX_RANK], *sizes[MAX_RANK],
        *rest = emit_sizes(rewriter, given, 1 + blocks.count, rank_of(given));
    for (int i = 0; i < blocks.count; i++) {
        split[2 * i + 1] = INTS(rewriter, blocks.at[i]);
        split[2 * i] = sizes[i] = EMIT(rewriter, OP_DIV, emit_size(rewriter, x, 1 + i), split[2 * i + 1]);
    }
    Value *batch = emit_size(rewriter, given, 0);
    x = RESHAPE(rewriter, x, batch, emit_joined(rewriter, 2 * blocks.count, split), rest);
    x = emit_transposed(rewriter, x, blocks_to_front(blocks.count, rank_of(given)));
    batch = EMIT(rewriter, OP_MUL, batch, INTS(rewriter, dim_product(NULL, blocks.at, blocks.count)));
    return replace_root(rewriter,
                        RESHAPE(rewriter, x, batch, emit_joined(rewriter, blocks.count, sizes), rest));
}

Verdict expand_batch_to_space(Rewriter *rewriter)
{
    Entries blocks;
    if (!known_blocks(rewriter, &blocks))
        return DECLINED;
    Value *x = root_operand(rewriter, 0), *sizes[MAX_RANK];
    int rank = rank_of(x);
    for (int i = 0; i < blocks.count; i++)
        sizes[i] = EMIT(rewriter, OP_MUL, emit_size(rewriter, x, 1 + i), INTS(rewriter, blocks.at[i]));
    Value *batch = EMIT(rewriter, OP_DIV, emit_size(rewriter, x, 0),
                        INTS(rewriter, dim_product(NULL, blocks.at, blocks.count)));
    Value *y = RESHAPE(rewriter, x, root_operand(rewriter, 1), batch, emit_sizes(rewriter, x, 1, rank));
    y = emit_transposed(rewriter, y, perm_inverse(blocks_to_front(blocks.count, rank)));
    y = RESHAPE(rewriter, y, batch, emit_joined(rewriter, blocks.count, sizes),
                emit_sizes(rewriter, x, 1 + blocks.count, rank));
    return replace_root(rewriter, emit_block_margins(rewriter, y, blocks.count, true));
}
