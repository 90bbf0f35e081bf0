#include "graph/edit.h"
#include "rewriters/layout/rewrite.h"

/* A constant that others read too is copied only if it is at most this large, so that a file never bloats. */
enum { LARGEST_COPY = 4096 };

/* A transpose in the tree of transposes under one value, and what it is of that value. */
typedef struct {
    Node *node;
    Perm perm;
    int parent; /* its place in the list plus one, or 0 under the root */
    Node *gate; /* what its readers must wait for once it is gone, or NULL */
} View;

typedef struct {
    Use *use;
    int view;
} Leaf;

/* A layout that some reader needs, and the value that gives it. */
typedef struct {
    Perm perm;
    Node *node;
    Value *value;
} Need;

typedef struct {
    Rewrite *rewrite;
    const struct Scope *scope;
    Arena *arena;
    bool changed;
    Value *root;
    LIST(View) views;
    LIST(Leaf) leaves;
    LIST(Need) needs;
} Collapser;

static bool is_live(const Collapser *collapser, const Node *node)
{
    return node->id >= collapser->scope->limit || collapser->scope->needed[node->id];
}

static bool is_view(const Collapser *collapser, const Use *use, Perm *perm)
{
    return use->slot == 0 && is_live(collapser, use->reader) && is_plain_transpose(use->reader, perm);
}

bool transpose_is_gated(const Node *node)
{
    return node->controls.count > 0 || (node->done && node->done->uses) ||
           inherit_controls(NULL, node_operand(node, 1));
}

/* An Identity of `value` that takes over the node's control edges, in and out. */
static Node *take_over_gates(Node *node, Value *value)
{
    Node *gate = node_new_like(node, OP_IDENTITY, value, value->fact.type);
    node_result(gate, 0)->fact = value->fact;
    node_copy_controls(gate, node);
    inherit_controls(gate, node_operand(node, 1));
    EACH (use, node->controls)
        use_set(*use, NULL);
    node->controls.count = 0;
    node_move_waiters(node, gate);
    return gate;
}

static void collect_tree(Collapser *collapser, Use *only)
{
    Perm perm;
    collapser->views.count = collapser->leaves.count = collapser->needs.count = 0;
    for (Use *use = only ? only : collapser->root->uses; use; use = only ? NULL : use->next)
        if (is_view(collapser, use, &perm))
            PUSH(collapser->arena, collapser->views, (View){use->reader, perm});
    for (int i = 0; i < collapser->views.count; i++) {
        View parent = collapser->views.at[i];
        EACH_USE (use, node_result(parent.node, 0)) {
            if (is_view(collapser, use, &perm))
                PUSH(collapser->arena, collapser->views,
                     (View){use->reader, perm_then(parent.perm, perm), i + 1});
            else
                PUSH(collapser->arena, collapser->leaves, (Leaf){use, i});
        }
    }
}

static Need *need_for(Collapser *collapser, Perm perm)
{
    EACH (need, collapser->needs)
        if (perms_equal(need->perm, perm))
            return need;
    return NULL;
}

/* Of the nodes that give a layout, the model's own and otherwise the first made stays, with its name. */
static void collect_needs(Collapser *collapser)
{
    EACH (leaf, collapser->leaves) {
        const View *view = &collapser->views.at[leaf->view];
        Need *need = need_for(collapser, view->perm);
        if (!need)
            PUSH(collapser->arena, collapser->needs, (Need){view->perm, view->node});
        else if (view->node->id < need->node->id)
            need->node = view->node;
    }
}

static bool is_minimal(const Collapser *collapser)
{
    EACH (view, collapser->views)
        if (view->parent || perm_is_identity(view->perm))
            return false;
    return collapser->views.count == collapser->needs.count;
}

/* Control edges on a transpose move to an Identity of the root, which is in the same branch and loop frame.
 */
static void move_gates(Collapser *collapser)
{
    EACH (view, collapser->views) {
        Node *node = view->node, *above = view->parent ? collapser->views.at[view->parent - 1].gate : NULL;
        view->gate = transpose_is_gated(node) ? take_over_gates(node, collapser->root) : above;
        if (above && view->gate != above)
            node_add_control(view->gate, above);
    }
}

static void point_at(Collapser *collapser, Node *transpose, Value *source, Perm perm)
{
    node_set_operand(transpose, 0, source);
    node_set_operand(transpose, 1, perm_literal(collapser->rewrite, transpose->graph, perm));
    collapser->changed = true;
}

static void rebuild_tree(Collapser *collapser)
{
    move_gates(collapser);
    EACH (need, collapser->needs) {
        need->value = perm_is_identity(need->perm) ? collapser->root : node_result(need->node, 0);
        if (need->value != collapser->root &&
            (node_operand(need->node, 0) != collapser->root || transpose_is_gated(need->node)))
            point_at(collapser, need->node, collapser->root, need->perm);
    }
    EACH (leaf, collapser->leaves) {
        const View *view = &collapser->views.at[leaf->view];
        Value *value = need_for(collapser, view->perm)->value;
        if (view->gate) {
            Node *gated = node_new_like(view->node, OP_IDENTITY, value, value->fact.type);
            node_add_control(gated, view->gate);
            value = node_result(gated, 0);
        }
        use_set(leaf->use, value);
    }
    for (int i = collapser->views.count; i-- > 0;)
        if (!node_is_read(collapser->views.at[i].node))
            node_remove(collapser->views.at[i].node);
    collapser->changed = true;
}

/* Layouts that lie alike in memory take one transpose between them. */
static void share_alike(Collapser *collapser)
{
    const Type *type = &collapser->root->fact.type;
    EACH (need, collapser->needs) {
        for (Need *other = collapser->needs.at; other < need && perm_moves_data(need->perm, type); other++) {
            Perm between = perm_then(perm_inverse(other->perm), need->perm);
            Type other_type = type_permuted(type, other->perm);
            if (other->perm.rank == need->perm.rank && !perm_moves_data(between, &other_type) &&
                !transpose_is_gated(need->node) && !transpose_is_gated(other->node)) {
                point_at(collapser, need->node, node_result(other->node, 0), between);
                break;
            }
        }
    }
}

/* A transpose that already hangs on another only to move axes of size 1 is how share_alike() left it. */
static bool is_shared_alike(const Collapser *collapser)
{
    int roots = 0;
    EACH (view, collapser->views) {
        Perm own;
        const Value *source = node_operand(view->node, 0);
        bool is_plain = is_plain_transpose(view->node, &own);
        if (!is_plain || perm_is_identity(own) ||
            (view->parent &&
             (collapser->views.at[view->parent - 1].parent || perm_moves_data(own, &source->fact.type))))
            return false;
        roots += !view->parent;
    }
    return roots < collapser->views.count && collapser->views.count == collapser->needs.count;
}

static void collapse_tree(Collapser *collapser, Value *root, Use *only)
{
    collapser->root = root;
    collect_tree(collapser, only);
    collect_needs(collapser);
    bool shares = !collapser->rewrite->like_grappler;
    if (shares && is_shared_alike(collapser))
        return;
    if (!is_minimal(collapser))
        rebuild_tree(collapser);
    if (shares)
        share_alike(collapser);
}

/* The result's readers read `value` instead, and wait for what they waited for. */
static void bypass(Collapser *collapser, Node *node, Value *value)
{
    value_replace(node_result(node, 0),
                  transpose_is_gated(node) ? node_result(take_over_gates(node, value), 0) : value);
    node_remove(node);
    collapser->changed = true;
}

/* For a transpose, or a reshape that expand() made. */
static void fold_into_constant(Collapser *collapser, Node *node, const Perm *perm)
{
    Value *source = node_operand(node, 0);
    const Tensor *tensor = source->fact.constant;
    bool in_place = sole_const_behind(source);
    if (!in_place && source->producer && tensor_bytes(tensor) > LARGEST_COPY)
        return;
    Arena *arena = node_arena(node);
    tensor = perm ? tensor_permuted(arena, tensor, *perm)
                  : tensor_view(arena, node_result(node, 0)->fact.type, tensor->data);
    if (in_place) {
        replace_const_behind(source, tensor);
    } else {
        inherit_controls(node, source);
        source = literal_new(node->graph, tensor);
    }
    bypass(collapser, node, source);
}

static void turn_into_reshape(Collapser *collapser, Node *transpose, Perm perm)
{
    Value *source = node_operand(transpose, 0), *result = node_result(transpose, 0);
    Type type = type_permuted(&source->fact.type, perm);
    if (types_identical(&type, &source->fact.type)) {
        bypass(collapser, transpose, source);
        return;
    }
    Node *reshape = try_reshape(transpose, source, type);
    if (!reshape)
        return;
    reshape->name = transpose->name;
    node_result(reshape, 0)->name = result->name;
    bypass(collapser, transpose, node_result(reshape, 0));
}

/* Once their transposes are gone, two captures may be one value. Only the first stays, as in a file. */
static void join_captures(Collapser *collapser, Node *node)
{
    for (int back = node->captures - 1; back > 0; back--) {
        Value *value = node_operand(node, node->operands.count - back);
        int first = node->captures;
        while (node_operand(node, node->operands.count - first) != value)
            first--;
        if (first == back)
            continue;
        EACH (body, node->bodies) {
            Node *const *end = (*body)->inputs.at + (*body)->inputs.count;
            value_replace(node_result(end[-back], 0), node_result(end[-first], 0));
            node_move_waiters(end[-back], end[-first]);
        }
        node_remove_body_input(node, back);
        collapser->changed = true;
    }
}

static void simplify(Collapser *collapser, Node *node)
{
    Perm perm;
    Value *source = node_operand(node, 0);
    bool is_new = node->id >= collapser->scope->limit;
    if (op_is(node->op, NESTS)) {
        join_captures(collapser, node);
    } else if (is_plain_transpose(node, &perm) && source->fact.type.rank == perm.rank) {
        if (source->fact.constant)
            fold_into_constant(collapser, node, &perm);
        else if (!collapser->rewrite->like_grappler && !perm_moves_data(perm, &source->fact.type))
            turn_into_reshape(collapser, node, perm);
    } else if (node->op == OP_RESHAPE && is_new && source->fact.constant) {
        fold_into_constant(collapser, node, NULL);
    } else if (node->op == OP_RESHAPE && node->reordered && !node->pinned &&
               types_identical(&source->fact.type, &node_result(node, 0)->fact.type)) {
        bypass(collapser, node, source);
    }
}

static void collapse_graph(Collapser *collapser, Graph *graph)
{
    LIST(Node *) nodes = {0};
    EACH_NODE (node, graph)
        if (is_live(collapser, node))
            PUSH(collapser->arena, nodes, node);
    Perm perm;
    EACH (node, nodes) {
        if (!(*node)->graph)
            continue;
        if (!is_plain_transpose(*node, &perm))
            EACH (result, (*node)->results)
                collapse_tree(collapser, *result, NULL);
        else if (!node_operand(*node, 0)->producer)
            collapse_tree(collapser, node_operand(*node, 0), (*node)->operands.at[0]);
    }
    /* Gone before constants count their readers. */
    remove_orphans(graph, collapser->scope->needed, collapser->scope->limit, collapser->arena);
    EACH (node, nodes)
        if ((*node)->graph)
            simplify(collapser, *node);
    remove_orphans(graph, collapser->scope->needed, collapser->scope->limit, collapser->arena);
}

bool collapse(Rewrite *rewrite)
{
    Collapser collapser = {rewrite, .arena = rewrite->problem->arena};
    for (int i = 0; i < rewrite->problem->scope_count; i++) {
        collapser.scope = &rewrite->problem->scopes[i];
        collapse_graph(&collapser, collapser.scope->graph);
    }
    return collapser.changed;
}
