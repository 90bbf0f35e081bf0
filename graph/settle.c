#include "graph/infer.h"
#include "graph/names.h"

typedef enum { UNSEEN, OPEN, PLACED } Mark;

typedef struct {
    Node *node;
    int edge; /* the next to follow: operands, then controls */
} Visit;

/* NULL for an edge that says nothing about order. */
static Node *must_precede(const Node *node, int edge)
{
    const Value *value = node_edge(node, edge);
    return !value || (node->op == OP_MERGE && value_is(value, OP_NEXT_ITERATION)) ? NULL : value->producer;
}

static void drop_cut_controls(Node *node)
{
    int kept = 0;
    EACH (use, node->controls)
        if ((*use)->value)
            node->controls.at[kept++] = *use;
    node->controls.count = kept;
}

static void number_nodes(Graph *graph)
{
    graph->node_limit = graph->value_limit = 0;
    graph->branches = false;
    EACH_NODE (node, graph) {
        graph->branches |= op_is(node->op, BRANCHES);
        drop_cut_controls(node);
        node->id = graph->node_limit++;
        EACH (result, node->results)
            (*result)->id = graph->value_limit++;
    }
    drop_cut_controls(graph->sink);
    graph->sink->id = graph->node_limit++;
}

/* Depth first, in the present order, so that a sorted graph stays as it is. */
static Status sort_nodes(Graph *graph, Arena *scratch, Error *err)
{
    uint8_t *marks = NEW_ARRAY(scratch, uint8_t, graph->node_limit);
    LIST(Visit) stack = {0};
    for (Node *placed = NULL, *root = graph->first; root; root = placed ? placed->next : NULL) {
        marks[root->id] = OPEN;
        PUSH(scratch, stack, (Visit){root, 0});
        while (stack.count > 0) {
            Visit *top = &stack.at[stack.count - 1];
            if (top->edge == node_edge_count(top->node)) {
                marks[top->node->id] = PLACED;
                node_move_after(top->node, placed);
                placed = top->node;
                stack.count--;
                continue;
            }
            Node *earlier = must_precede(top->node, top->edge++);
            if (earlier && earlier->graph != graph)
                return FAIL(err, GOPT_INVALID, "%s reads a node that is not in its graph",
                            node_text(top->node).chars);
            if (earlier && marks[earlier->id] == OPEN)
                return FAIL(err, GOPT_INVALID, "%s is part of a cycle", node_text(earlier).chars);
            if (earlier && marks[earlier->id] == UNSEEN) {
                marks[earlier->id] = OPEN;
                PUSH(scratch, stack, (Visit){earlier, 0});
            }
        }
    }
    number_nodes(graph);
    return GOPT_OK;
}

static int nesting_of(const Graph *graph)
{
    int depth = 0;
    for (; graph->owner; graph = graph->owner->graph)
        depth++;
    return depth;
}

static Status settle(Model *model, Arena *scratch, Error *err)
{
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs) {
        (*graph)->id = (int)(graph - graphs.at);
        if (nesting_of(*graph) > MAX_NESTING)
            return FAIL(err, GOPT_INVALID, "bodies nest more than %d deep", MAX_NESTING);
        EACH_NODE (node, *graph)
            TRY(node_check_signature(node, err));
        TRY(node_check_signature((*graph)->sink, err));
    }
    restore_output_names(model, scratch);
    note_ports(model);
    EACH (graph, graphs)
        TRY(sort_nodes(*graph, scratch, err));
    return infer_model(model, err);
}

Status model_settle(Model *model, Error *err)
{
    Arena *scratch = arena_child(model->arena);
    Status status = settle(model, scratch, err);
    arena_free(scratch);
    return status;
}

void model_mark_unedited(Model *model)
{
    Arena *scratch = arena_child(model->arena);
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs) {
        (*graph)->edited = (*graph)->sink->edited = false;
        EACH_NODE (node, *graph)
            node->edited = false;
    }
    arena_free(scratch);
}
