#include "rewriters/convert/emit.h"

#include "formats/formats.h"
#include "graph/shapes/layers.h"
#include "rewriters/fusion/spell.h"

#include <string.h>

static void bind(Match *match, const char *name, Value *value)
{
    match->names[match->name_count++] = (struct Binding){name, value};
}

Value *emit_root_formula(Rewriter *rewriter, const char *text, const struct Binding *names)
{
    static const char *const parameters[] = {"alpha", "beta", "gamma", "lambda", "bias", "epsilon"};
    const Node *root = rewriter->root;
    Match match = {.names = {{""}}, .name_count = 1};
    for (; names->name; names++)
        bind(&match, names->name, names->value);
    Ports ports = op_operands(root->op);
    for (int slot = 0; slot < ports.count; slot++)
        bind(&match, arena_string(rewriter->run->scratch, ports.at[slot].name, ports.at[slot].length),
             node_operand(root, slot));
    /* The first name gives the numbers their type. */
    match.names[0] =
        (struct Binding){"x", matched(&match, "x") ? matched(&match, "x") : node_operand(root, 0)};
    for (int i = 0; i < COUNT_OF(parameters); i++)
        if (op_has_attribute(root->op, parameters[i]))
            bind(&match, parameters[i],
                 emit_like(rewriter, matched(&match, "x"), attr_float(root, parameters[i])));
    return emit_formula(rewriter, text, &match);
}

bool known_entries(const Value *value, Entries *entries)
{
    return value && fact_entries(&value->fact, entries) && entries->known && entries->count >= 0;
}

int known_sole_axis(const Value *value, int rank)
{
    unsigned axes = known_axis_set(value, rank);
    return __builtin_popcount(axes) == 1 ? __builtin_ctz(axes) : -1;
}

unsigned known_axis_set(const Value *value, int rank)
{
    Entries entries;
    unsigned axes = 0;
    if (!known_entries(value, &entries))
        return 0;
    for (int i = 0; i < entries.count; i++) {
        if (entries.at[i] < -rank || entries.at[i] >= rank)
            return 0;
        axes |= 1U << (entries.at[i] < 0 ? entries.at[i] + rank : entries.at[i]);
    }
    return axes;
}

bool result_is_read(const Node *node, int port)
{
    return port < node->results.count && node_result(node, port)->uses;
}

bool root_can_be_written(const Rewriter *rewriter)
{
    return node_can_write(rewriter->root, rewriter->run->scratch);
}

Inference *root_inference(const Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Arena *scratch = rewriter->run->scratch;
    const Fact **in = NEW_ARRAY(scratch, const Fact *, root->operands.count);
    EACH (use, root->operands)
        in[(*use)->slot] = (*use)->value ? &(*use)->value->fact : NULL;
    Inference inference = {root, in, NULL, &rewriter->graph->model->symbols, scratch, NEW(scratch, Error)};
    return arena_copy(scratch, &inference, sizeof inference);
}

void attr_unset(Node *node, const char *name)
{
    int kept = 0;
    EACH (attr, node->attrs)
        if (strcmp(attr->name, name) != 0)
            node->attrs.at[kept++] = *attr;
    node->attrs.count = kept;
    node_mark_edited(node);
}

void drop_results_from(Node *node, int port)
{
    if (node->results.count > port)
        node->results.count = port;
}

Verdict root_edited(Rewriter *rewriter)
{
    node_mark_edited(rewriter->root);
    built(rewriter->root);
    return REWRITTEN;
}

Verdict replace_results(Rewriter *rewriter, Value *const *values)
{
    Node *root = rewriter->root;
    for (int port = 1; port < root->results.count; port++)
        if (values[port])
            value_replace(node_result(root, port), values[port]);
    /* What a later result is made of must not go as unread when the first is not. */
    return replace_root(rewriter, values[0] ? values[0] : INT(rewriter, 0));
}

static bool is_image(const struct Port *port)
{
    return port_is(port, "x") || port_is(port, "y") || port_is(port, "dx") || port_is(port, "dy");
}

/* The root keeps its name, as in the layout pass, unless that is pinned to the old order. */
static void transpose_back(Rewriter *rewriter, Perm perm)
{
    Node *root = rewriter->root;
    Value *y = root_result(rewriter);
    Node *back = BUILD(rewriter, OP_TRANSPOSE, NULL,
                       emit_tensor(rewriter, tensor_of_perm(rewriter->arena, DT_I64, perm)));
    Value *restored = node_result(back, 0);
    node_move_after(back, root);
    restored->fact.type = y->fact.type;
    value_replace(y, restored);
    node_set_operand(back, 0, y);
    y->declared = NULL;
    if (!root->pinned)
        return;
    const char *node_name = root->name, *name = y->name;
    root->name = back->name, y->name = restored->name;
    back->name = node_name, restored->name = name;
    root->pinned = false;
    back->pinned = true;
}

Verdict flip_layout(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    int rank = rank_of(root_operand(rewriter, 0));
    bool was_last = node_is_channels_last(root);
    Perm perm = was_last ? perm_to_channels_first(rank) : perm_to_channels_last(rank);
    Ports operands = op_operands(root->op), results = op_results(root->op);
    for (int slot = 0; slot < root->operands.count; slot++) {
        const struct Port *port = &operands.at[slot];
        Value *value = node_operand(root, slot), *entries[MAX_RANK];
        bool lists_axes = port_is(port, "window") || port_is(port, "steps") || port_is(port, "shape");
        if (value && is_image(port))
            node_set_operand(root, slot, emit_transposed(rewriter, value, perm));
        if (!value || !lists_axes || type_count(&value->fact.type) == rank - 2)
            continue;
        for (int axis = 0; axis < rank; axis++)
            entries[axis] = emit_entry(rewriter, value, perm.axis[axis]);
        node_set_operand(root, slot,
                         emit_cast(rewriter, emit_joined(rewriter, rank, entries), dtype_of(value)));
    }
    attr_set_string(root, "layout", was_last ? "nchw" : "nhwc");
    root->reordered = true;
    if (is_image(&results.at[0]))
        transpose_back(rewriter, perm_inverse(perm));
    return root_edited(rewriter);
}

Value *emit_like(Rewriter *rewriter, const Value *like, double number)
{
    return emit_scalar(rewriter, dtype_size(dtype_of(like)) ? dtype_of(like) : DT_F32, number);
}

Value *emit_cast(Rewriter *rewriter, Value *x, DType dtype)
{
    Entries entries;
    if (dtype_of(x) == dtype)
        return x;
    if (!x->producer && dtype_is_integer(dtype) && dtype_is_integer(dtype_of(x)) &&
        known_entries(x, &entries))
        return emit_tensor(
            rewriter,
            tensor_of_ints(rewriter->arena, type_shaped(dtype, rank_of(x), x->fact.type.dims), entries.at));
    Node *cast = BUILD(rewriter, OP_CAST, x);
    attr_set_string(cast, "to", dtype_name(dtype));
    return built(cast);
}

Value *emit_widened(Rewriter *rewriter, Value *x)
{
    return x && (dtype_of(x) == DT_F16 || dtype_of(x) == DT_BF16) ? emit_cast(rewriter, x, DT_F32) : x;
}

Value *emit_axes(Rewriter *rewriter, unsigned axes)
{
    int64_t list[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (axes >> axis & 1)
            list[count++] = axis;
    return literal_ints(rewriter->graph, count, list);
}

Value *emit_reduced(Rewriter *rewriter, Op op, Value *x, unsigned axes, bool keep_dims)
{
    if (!axes)
        return x;
    Node *node = BUILD(rewriter, op, x, emit_axes(rewriter, axes));
    attr_set_int(node, "keep_dims", keep_dims);
    return built(node);
}

Value *emit_size(Rewriter *rewriter, Value *x, int axis)
{
    return emit_sizes(rewriter, x, axis, axis + 1);
}

Value *emit_sizes(Rewriter *rewriter, Value *x, int begin, int end)
{
    bool known = true;
    for (int axis = begin; axis < end; axis++)
        known &= dim_is_number(size_of(x, axis));
    if (known)
        return literal_ints(rewriter->graph, end - begin, x->fact.type.dims + begin);
    Value *shape = EMIT(rewriter, OP_SHAPE, x);
    return end - begin == rank_of(x)
               ? shape
               : emit_gathered(rewriter, shape, emit_axes(rewriter, axis_range(begin, end)), 0);
}

Value *emit_shape(Rewriter *rewriter, Value *x)
{
    return rank_of(x) == RANK_UNKNOWN ? EMIT(rewriter, OP_SHAPE, x) : emit_sizes(rewriter, x, 0, rank_of(x));
}

Value *emit_product(Rewriter *rewriter, Value *x, int begin, int end)
{
    Dim known = dim_product(NULL, x->fact.type.dims + begin, end - begin);
    if (dim_is_number(known))
        return INTS(rewriter, known);
    Value *product = emit_size(rewriter, x, begin);
    for (int axis = begin + 1; axis < end; axis++)
        product = EMIT(rewriter, OP_MUL, product, emit_size(rewriter, x, axis));
    return product;
}

Value *emit_entry(Rewriter *rewriter, Value *list, int index)
{
    Dim known = dtype_is_integer(dtype_of(list)) ? fact_element(&list->fact, index) : DIM_UNKNOWN;
    if (dim_is_number(known))
        return INTS(rewriter, known);
    if (rank_of(list) != 1)
        list = EMIT(rewriter, OP_RESHAPE, list, INTS(rewriter, -1));
    return emit_cast(rewriter, emit_gathered(rewriter, list, INTS(rewriter, index), 0), DT_I64);
}

Value *emit_single(Rewriter *rewriter, Value *x)
{
    if (rank_of(x) == 0)
        return x;
    if (value_is_fixed(x) && tensor_count(x->fact.constant) == 1)
        return emit_tensor(rewriter,
                           tensor_view(rewriter->arena, TYPE_SCALAR(dtype_of(x)), x->fact.constant->data));
    return EMIT(rewriter, OP_RESHAPE, x, emit_axes(rewriter, 0));
}

Value *emit_count_to(Rewriter *rewriter, Value *limit)
{
    return EMIT(rewriter, OP_RANGE, INT(rewriter, 0),
                emit_single(rewriter, emit_cast(rewriter, limit, DT_I64)), INT(rewriter, 1));
}

Value *emit_joined(Rewriter *rewriter, int count, Value *const *parts)
{
    Arena *scratch = rewriter->run->scratch;
    LIST(int64_t) numbers = {0};
    LIST(Value *) present = {0};
    bool known = true;
    for (int i = 0; i < count; i++) {
        Entries entries;
        if (!parts[i] || type_count(&parts[i]->fact.type) == 0)
            continue;
        known &= known_entries(parts[i], &entries);
        for (int k = 0; known && k < entries.count; k++)
            PUSH(scratch, numbers, entries.at[k]);
        PUSH(scratch, present, emit_cast(rewriter, parts[i], DT_I64));
    }
    return known ? literal_ints(rewriter->graph, numbers.count, numbers.at)
                 : emit_along_axis(rewriter, OP_CONCAT, present.count, present.at, 0);
}

Value *emit_along_axis(Rewriter *rewriter, Op op, int count, Value *const *parts, int axis)
{
    if (op == OP_CONCAT && count == 1)
        return parts[0];
    Node *node = build_node(rewriter, op, count, parts);
    node_add_operand(node, INT(rewriter, axis));
    return built(node);
}

Node *emit_parts(Rewriter *rewriter, Op op, Value *x, int axis, int count)
{
    Node *node = BUILD(rewriter, op, x, INT(rewriter, axis));
    while (node->results.count < count)
        node_add_result(node);
    built(node);
    return node;
}

Value *emit_unsqueezed(Rewriter *rewriter, Value *x, int axis)
{
    return EMIT(rewriter, OP_UNSQUEEZE, x, INTS(rewriter, axis));
}

Value *emit_squeezed(Rewriter *rewriter, Value *x, int axis)
{
    return EMIT(rewriter, OP_SQUEEZE, x, INTS(rewriter, axis));
}

Value *emit_along(Rewriter *rewriter, Value *vector, int axis, int rank)
{
    if (axis >= rank - 1)
        return vector;
    Type type = type_ranked(dtype_of(vector), rank - axis);
    Dim count = type_count(&vector->fact.type);
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = i ? 1 : count;
    if (value_is_fixed(vector))
        return emit_tensor(rewriter, tensor_view(rewriter->arena, type, vector->fact.constant->data));
    return EMIT(rewriter, OP_RESHAPE, vector, literal_ints(rewriter->graph, type.rank, type.dims));
}

Value *emit_moved(Rewriter *rewriter, Value *x, int from, int to)
{
    Perm perm = perm_identity(rank_of(x));
    for (int place = 0, axis = 0; place < perm.rank; place++) {
        axis += axis == from;
        perm.axis[place] = place == to ? from : axis++;
    }
    return from == to ? x : emit_transposed(rewriter, x, perm);
}

Value *emit_sliced(Rewriter *rewriter, Value *x, int axis, int64_t start, int64_t end, int64_t step)
{
    return EMIT(rewriter, OP_SLICE, x, INTS(rewriter, start), INTS(rewriter, end), INTS(rewriter, axis),
                step == 1 ? NULL : INTS(rewriter, step));
}

Value *emit_gathered(Rewriter *rewriter, Value *x, Value *indices, int axis)
{
    return EMIT(rewriter, OP_GATHER, x, indices, INT(rewriter, axis));
}

Value *emit_padded(Rewriter *rewriter, Value *x, const int64_t *before, const int64_t *after, Value *value)
{
    int64_t pads[2 * MAX_RANK];
    int rank = rank_of(x);
    bool any = false;
    for (int axis = 0; axis < rank; axis++) {
        pads[axis] = before[axis];
        pads[rank + axis] = after[axis];
        any |= before[axis] || after[axis];
    }
    return any ? EMIT(rewriter, OP_PAD, x, literal_ints(rewriter->graph, 2 * rank, pads), value) : x;
}
