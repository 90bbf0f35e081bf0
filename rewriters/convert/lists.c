/* Lists of tensors, of which each format has a kind that the other lacks.
 *
 * TensorFlow's lists and arrays become one tensor with a row for each item, and an array's flow carries that.
 * A new one has size 1 where its items' sizes are still unknown, and grows to them with the first item.
 * ONNX's sequences go where they are read straight from the node that made them, once the loops that
 * carry them are unrolled. */
#include "rewriters/cleanup/cleanup.h"
#include "rewriters/convert/bodies.h"
#include "rewriters/convert/convert.h"

enum { MOST_FOLLOWED = 256 };

static int port_named(Ports ports, const char *name)
{
    for (int i = 0; i < ports.count; i++)
        if (port_is(&ports.at[i], name))
            return i;
    return -1;
}

static Value *operand_named(const Node *node, const char *name)
{
    int slot = port_named(op_operands(node->op), name);
    return slot < 0 ? NULL : node_operand(node, slot);
}

/* The type of an item that is put into the list, or a copy of it; unranked if none is found. */
static Type find_item_type(Rewriter *rewriter, Value *list)
{
    Arena *scratch = rewriter->run->scratch;
    Values copies = {0};
    PUSH(scratch, copies, list);
    for (int i = 0; i < copies.count && i < MOST_FOLLOWED; i++) {
        EACH_USE (use, copies.at[i]) {
            const Node *reader = use->reader;
            const Value *x = operand_named(reader, "x");
            if (reader->op == OP_LIST_SET || reader->op == OP_ARRAY_WRITE)
                return x->fact.type;
            if (reader->op == OP_ARRAY_SCATTER && rank_of(x) > 0)
                return type_shaped(dtype_of(x), rank_of(x) - 1, x->fact.type.dims + 1);
            if (reader->op == OP_IDENTITY)
                PUSH(scratch, copies, node_result(reader, use->slot));
            EACH (body, reader->bodies) {
                int index = (*body)->inputs.count - reader->operands.count + use->slot;
                if (index >= 0)
                    PUSH(scratch, copies, node_result((*body)->inputs.at[index], 0));
            }
        }
    }
    return type_unranked(DT_UNKNOWN);
}

static Value *emit_new_list(Rewriter *rewriter, Value *list)
{
    Type item = find_item_type(rewriter, list);
    for (int axis = 0; axis < item.rank; axis++)
        item.dims[axis] = dim_is_number(item.dims[axis]) ? item.dims[axis] : 1;
    Value *count = emit_entry(rewriter, operand_named(rewriter->root, "count"), 0);
    return EMIT(rewriter, OP_FILL, JOIN(rewriter, count, literal_ints(rewriter->graph, item.rank, item.dims)),
                emit_scalar(rewriter, item.dtype, 0));
}

/* The list's own type is not known until all are replaced, so nothing here asks for it. */
static Value *emit_with_rows(Rewriter *rewriter, Value *list, Value *positions, Value *rows)
{
    Value *grown = EMIT(rewriter, OP_EXPAND, list,
                        JOIN(rewriter, INTS(rewriter, 1), emit_sizes(rewriter, rows, 1, rank_of(rows))));
    return EMIT(rewriter, OP_SCATTER_ND, grown,
                RESHAPE(rewriter, emit_cast(rewriter, positions, DT_I64), INTS(rewriter, -1, 1)), rows);
}

bool is_list_op(Op op)
{
    return op == OP_LIST_RESERVE || op == OP_LIST_OF_ROWS || op == OP_LIST_SET || op == OP_LIST_GET ||
           op == OP_LIST_STACK || op == OP_SEQUENCE_LENGTH || op == OP_ARRAY_NEW || op == OP_ARRAY_WRITE ||
           op == OP_ARRAY_SCATTER || op == OP_ARRAY_READ || op == OP_ARRAY_GATHER || op == OP_ARRAY_SIZE;
}

static bool can_be_stacked(Rewriter *rewriter)
{
    const Node *node = rewriter->root;
    const Value *x = operand_named(node, "x");
    if (node->op == OP_LIST_RESERVE || node->op == OP_ARRAY_NEW) {
        Type item = find_item_type(rewriter, node_result(node, node->results.count - 1));
        if (item.rank == RANK_UNKNOWN || item.rank == MAX_RANK || !dtype_size(item.dtype))
            return false;
    }
    return !(op_has_attribute(node->op, "grows") && attr_int(node, "grows")) &&
           !(x && rank_of(x) == RANK_UNKNOWN);
}

static Verdict stack_list(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = operand_named(root, "x"), *list = operand_named(root, "flow"),
          *at = operand_named(root, "position");
    list = list ? list : root_operand(rewriter, 0);
    at = at ? at : operand_named(root, "positions");
    switch (root->op) {
    case OP_LIST_RESERVE: return replace_root(rewriter, emit_new_list(rewriter, root_result(rewriter)));
    case OP_ARRAY_NEW:
        return replace_results(rewriter,
                               (Value *[]){INT(rewriter, 0), emit_new_list(rewriter, node_result(root, 1))});
    case OP_LIST_SET:
    case OP_ARRAY_WRITE:
        return replace_root(rewriter, emit_with_rows(rewriter, list, at, emit_unsqueezed(rewriter, x, 0)));
    case OP_ARRAY_SCATTER: return replace_root(rewriter, emit_with_rows(rewriter, list, at, x));
    case OP_LIST_GET:
    case OP_ARRAY_READ:
    case OP_ARRAY_GATHER: return replace_root(rewriter, emit_gathered(rewriter, list, at, 0));
    case OP_SEQUENCE_LENGTH:
    case OP_ARRAY_SIZE:
        x = emit_gathered(rewriter, EMIT(rewriter, OP_SHAPE, list), INT(rewriter, 0), 0);
        return replace_root(rewriter, emit_cast(rewriter, x, dtype_of(root_result(rewriter))));
    default: return replace_root(rewriter, EMIT(rewriter, OP_IDENTITY, list));
    }
}

/* A state of a loop that was declared as a list, a handle or a flow is something else now. */
static void forget_declarations(Graph *graph)
{
    EACH_NODE (node, graph)
        EACH (result, node->results)
            if (op_is(node->op, NESTS) || (node->op == OP_INPUT && graph->owner))
                (*result)->declared = NULL;
}

/* NULL unless the sizes of the parts are known. */
static Value *emit_part(Rewriter *rewriter, const Node *split, Dim position)
{
    Value *x = node_operand(split, 0), *sizes = node_operand(split, 2);
    int axis = known_sole_axis(node_operand(split, 1), rank_of(x));
    Entries parts = {.count = 1, .at = {1}};
    if (axis < 0 || (sizes && !known_entries(sizes, &parts)))
        return NULL;
    if (!sizes && !attr_int(split, "keep_dims"))
        return emit_gathered(rewriter, x, INT(rewriter, position), axis);
    bool are_equal = !sizes || rank_of(sizes) == 0;
    if (are_equal && position < 0 && dim_is_number(size_of(x, axis)) && parts.at[0] > 0)
        position += (size_of(x, axis) + parts.at[0] - 1) / parts.at[0];
    position += !are_equal && position < 0 ? parts.count : 0;
    if (position < 0 || position > INT32_MAX || (!are_equal && position >= parts.count))
        return NULL;
    Dim start = are_equal ? dim_multiply(NULL, position, parts.at[0]) : 0;
    for (int i = 0; !are_equal && i < position; i++)
        start = dim_add(start, parts.at[i]);
    Dim end = dim_add(start, parts.at[are_equal ? 0 : position]);
    return dim_is_number(end) ? emit_sliced(rewriter, x, axis, start, end, 1) : NULL;
}

static Value *emit_from_sequence(Rewriter *rewriter)
{
    const Node *root = rewriter->root, *maker = root_operand(rewriter, 0)->producer;
    Dim number = fact_element(&root_operand(rewriter, 1)->fact, 0);
    if (!maker || !dim_is_number(number))
        return NULL;
    if (maker->op == OP_SPLIT_TO_SEQUENCE && root->op == OP_SEQUENCE_AT)
        return emit_part(rewriter, maker, number);
    int count = maker->operands.count;
    if (maker->op != OP_SEQUENCE_OF || count == 0)
        return NULL;
    if (root->op == OP_SEQUENCE_AT)
        return number < -count || number >= count
                   ? NULL
                   : EMIT(rewriter, OP_IDENTITY, node_operand(maker, (int)(number + count) % count));
    Values items = {0};
    EACH (use, maker->operands)
        PUSH(rewriter->run->scratch, items, (*use)->value);
    return emit_along_axis(rewriter, attr_int(root, "new_axis") ? OP_STACK : OP_CONCAT, count, items.at,
                           (int)number);
}

/* One that grows at its end is made anew, with all of its items. */
static Value *emit_appended_sequence(Rewriter *rewriter)
{
    const Value *old = root_operand(rewriter, 0);
    if (!value_is(old, OP_SEQUENCE_OF) || root_operand(rewriter, 2) ||
        old->producer->operands.count > MOST_FOLLOWED)
        return NULL;
    Node *longer = build_node(rewriter, OP_SEQUENCE_OF, 0, NULL);
    EACH (use, old->producer->operands)
        node_add_operand(longer, (*use)->value);
    node_add_operand(longer, root_operand(rewriter, 1));
    return built(longer);
}

static Verdict read_sequence_directly(Rewriter *rewriter)
{
    Value *value =
        (rewriter->root->op == OP_SEQUENCE_INSERT ? emit_appended_sequence : emit_from_sequence)(rewriter);
    return value ? replace_root(rewriter, value) : NO_MATCH;
}

static bool is_on_list(const Node *node)
{
    return is_list_op(node->op);
}

/* These go first, while the nodes that tell the type of their items are still there. */
static bool is_reserved_list(const Node *node)
{
    return node->op == OP_LIST_RESERVE || node->op == OP_ARRAY_NEW;
}

static bool is_on_sequence(const Node *node)
{
    return node->op == OP_SEQUENCE_AT || node->op == OP_CONCAT_SEQUENCE || node->op == OP_SEQUENCE_INSERT;
}

static bool carries_sequence(const Node *node)
{
    EACH (result, node->results)
        if (node->op == OP_LOOP && dtype_of(*result) == DT_SEQUENCE)
            return true;
    return false;
}

/* Gives the number of roots that were rewritten. */
static int rewrite_each(PassRun *run, bool (*is_root)(const Node *node), Expander *apply)
{
    Graphs graphs = model_graphs(run->model, run->scratch);
    int count = 0;
    for (int i = graphs.count; i-- > 0;) {
        Rewriter rewriter = {run, graphs.at[i], .arena = run->model->arena, .names.arena = run->scratch};
        EACH_NODE (node, graphs.at[i]) {
            rewriter.root = node;
            rewriter.first_new_id = rewriter.graph->node_limit;
            count += is_root(node) && apply(&rewriter) == REWRITTEN;
        }
    }
    return count;
}

static Status simplify_if(PassRun *run, bool changed)
{
    if (!changed)
        return GOPT_OK;
    TRY(pass_settle(run));
    TRY(cleanup_pass(run));
    return pass_settle(run);
}

/* Equal empty lists may have been merged, and yet go on to hold items of different shapes. */
static Verdict separate_readers(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    int readers = 0;
    EACH_USE (use, root_result(rewriter)) {
        if (root->op != OP_LIST_RESERVE || use->reader->op == OP_SEQUENCE_LENGTH || readers++ == 0)
            continue;
        use_set(use, built(build_like(rewriter, root, 2,
                                      (Value *[]){node_operand(root, 0), node_operand(root, 1)})));
    }
    return readers > 1 ? REWRITTEN : NO_MATCH;
}

/* All of them or none, since a body may be handed any. */
static Status stack_lists(PassRun *run)
{
    if (rewrite_each(run, is_reserved_list, separate_readers) > 0)
        TRY(pass_settle(run));
    Graphs graphs = model_graphs(run->model, run->scratch);
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            if (is_on_list(node) && ((*graph)->branches || !can_be_stacked(&(Rewriter){run, *graph, node})))
                return GOPT_OK;
    int reserved = rewrite_each(run, is_reserved_list, stack_list);
    if (reserved + rewrite_each(run, is_on_list, stack_list) == 0)
        return GOPT_OK;
    EACH (graph, graphs)
        forget_declarations(*graph);
    return pass_settle(run);
}

Status replace_lists(PassRun *run)
{
    if (destination_format(run->model, run->options) == FORMAT_ONNX)
        return stack_lists(run);
    TRY(simplify_if(run, rewrite_each(run, carries_sequence, unroll_loop) > 0));
    return simplify_if(run, rewrite_each(run, is_on_sequence, read_sequence_directly) > 0);
}
