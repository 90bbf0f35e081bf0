/* Branches and loops. An old body is called from the new one, and the cleanup pass inlines it there. */
#include "rewriters/convert/bodies.h"

#include "graph/infer.h"
#include "graph/names.h"
#include "rewriters/rules/effects.h"

#define ADD_TO(rewriter, list, value) PUSH((rewriter)->run->scratch, list, value)

static Node *emit_call(Rewriter *rewriter, const Graph *callee, Values arguments)
{
    Node *call = build_node(rewriter, OP_CALL, arguments.count, arguments.at);
    Graph *copy = graph_clone(rewriter->graph->model, callee);
    copy->name = arena_printf(rewriter->arena, "body_%lld", (long long)rewriter->graph->model->edits);
    while (call->results.count < callee->sink->operands.count)
        node_add_result(call);
    node_add_body(call, copy);
    built(call);
    return call;
}

static Values operands_from(const Rewriter *rewriter, int first)
{
    Values values = {0};
    for (int slot = first; slot < rewriter->root->operands.count; slot++)
        ADD_TO(rewriter, values, root_operand(rewriter, slot));
    return values;
}

static Values part_of(Values values, int first)
{
    return (Values){values.at + first, values.count - first, values.count - first};
}

static Value *emit_truth(Rewriter *rewriter, Value *condition)
{
    return emit_cast(rewriter, emit_single(rewriter, condition), DT_BOOL);
}

/* ONNX's branches name outer values, and TensorFlow's are handed them. */
Verdict expand_if(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    if (attr_int(root, "by_size") && rank_of(node_operand(root, 0)) > 0)
        return decline(rewriter, "its condition is not a scalar");
    node_set_operand(root, 0, emit_truth(rewriter, node_operand(root, 0)));
    attr_unset(root, "by_size");
    root->captures = is_for_onnx(rewriter) ? root->operands.count - 1 : 0;
    return NO_MATCH;
}

/* The branch with that index, or else one of those after it. The index is the first of `values`. */
static Node *emit_choice(Rewriter *rewriter, const Node *choice, int index, Values values)
{
    if (index == choice->bodies.count - 1)
        return emit_call(rewriter, choice->bodies.at[index], part_of(values, 1));
    Node *branch = BUILD(rewriter, OP_IF,
                         EMIT(rewriter, OP_EQUAL, values.at[0], emit_like(rewriter, values.at[0], index)));
    EACH (value, values)
        node_add_operand(branch, *value);
    for (int taken = 1; taken >= 0; taken--) {
        Body body = body_open(rewriter, values);
        const Node *inner = taken
                                ? emit_call(&body.rewriter, choice->bodies.at[index], part_of(body.inputs, 1))
                                : emit_choice(&body.rewriter, choice, index + 1, body.inputs);
        for (int port = 0; port < choice->results.count; port++)
            ADD_TO(rewriter, body.outputs, node_result(inner, port));
        node_add_body(branch, body_close(&body));
    }
    while (branch->results.count < choice->results.count)
        node_add_result(branch);
    built(branch);
    return branch;
}

Verdict expand_case(Rewriter *rewriter)
{
    enum { MOST_BRANCHES = 16 };
    if (rewriter->root->bodies.count > MOST_BRANCHES || rewriter->root->results.count == 0)
        return decline(rewriter, "it has too many branches to nest");
    return replace_results(rewriter,
                           emit_choice(rewriter, rewriter->root, 0, operands_from(rewriter, 0))->results.at);
}

static bool is_passed_on(const Graph *step, int index)
{
    const Value *value = node_operand(step->sink, index);
    while (value_is(value, OP_IDENTITY))
        value = node_operand(value->producer, value->port);
    return value == node_result(step->inputs.at[index], 0);
}

/* ONNX's Loop tests at the end of a turn, so the test also runs once before it. What the step only passes on
 * becomes a capture. */
Verdict expand_while(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    const Graph *test = root->bodies.at[0], *step = root->bodies.at[1];
    Values given = operands_from(rewriter, 0), operands = {0}, arguments = {0};
    int *places = NEW_ARRAY(rewriter->run->scratch, int, given.count), captures = 0;
    ADD_TO(rewriter, operands, INT(rewriter, INT64_MAX));
    ADD_TO(rewriter, operands, emit_truth(rewriter, node_result(emit_call(rewriter, test, given), 0)));
    for (int captured = 0; captured < 2; captured++) {
        for (int i = 0; i < given.count; i++) {
            if (is_passed_on(step, i) != captured)
                continue;
            places[i] = operands.count;
            captures += captured;
            ADD_TO(rewriter, operands, given.at[i]);
        }
    }
    int states = given.count - captures;
    if (states == 0)
        return decline(rewriter, "nothing changes in it");

    Body body = body_open(rewriter, operands);
    for (int i = 0; i < given.count; i++)
        ADD_TO(rewriter, arguments, body.inputs.at[places[i]]);
    const Node *stepped = emit_call(&body.rewriter, step, arguments);
    const Node *tested = emit_call(&body.rewriter, test, (Values){stepped->results.at, given.count});
    ADD_TO(rewriter, body.outputs, emit_truth(&body.rewriter, node_result(tested, 0)));
    for (int i = 0; i < given.count; i++)
        if (!is_passed_on(step, i))
            ADD_TO(rewriter, body.outputs, node_result(stepped, i));

    Node *loop = build_node(rewriter, OP_LOOP, operands.count, operands.at);
    loop->captures = captures;
    while (loop->results.count < states)
        node_add_result(loop);
    node_add_body(loop, body_close(&body));
    built(loop);
    for (int i = 0; i < given.count; i++)
        given.at[i] = is_passed_on(step, i) ? given.at[i] : node_result(loop, places[i] - 2);
    return replace_results(rewriter, given.at);
}

/* No rows yet, of the sizes that are known. */
static Value *emit_no_rows(Rewriter *rewriter, const Value *row)
{
    Type type = type_ranked(dtype_of(row), rank_of(row) + 1);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = axis > 0 && dim_is_number(size_of(row, axis - 1)) ? size_of(row, axis - 1) : 0;
    return emit_filled(rewriter, type, 0);
}

static Value *emit_appended(Rewriter *rewriter, Value *rows, Value *turn, Value *row)
{
    Value *so_far = RESHAPE(rewriter, rows, emit_unsqueezed(rewriter, turn, 0), emit_shape(rewriter, row));
    return emit_along_axis(rewriter, OP_CONCAT, 2, (Value *[]){so_far, emit_unsqueezed(rewriter, row, 0)}, 0);
}

/* Sizes that change from turn to turn must not be taken for those of the first. */
static void forget_sizes(Value *input)
{
    input->fact.type = type_ranked(dtype_of(input), rank_of(input));
}

Verdict expand_loop(Rewriter *rewriter)
{
    enum { CONTROLS = 2 };
    const Node *root = rewriter->root;
    const Graph *old = root->bodies.at[0];
    Values given = operands_from(rewriter, CONTROLS), arguments = {0}, results = {0};
    int carried = given.count - root->captures, rows = root->results.count - carried;
    for (int i = 0; i < rows; i++)
        if (rank_of(node_operand(old->sink, 1 + carried + i)) == RANK_UNKNOWN ||
            !dtype_size(dtype_of(node_operand(old->sink, 1 + carried + i))))
            return decline(rewriter, UNKNOWN_RANK);
    Values states = counted_states(rewriter, node_operand(root, 0), node_operand(root, 1));
    EACH (value, given)
        ADD_TO(rewriter, states, *value);
    for (int i = 0; i < rows; i++)
        ADD_TO(rewriter, states, emit_no_rows(rewriter, node_operand(old->sink, 1 + carried + i)));

    Body step = body_open(rewriter, states);
    Rewriter *inner = &step.rewriter;
    for (int i = 0; i < CONTROLS + given.count; i++) {
        Value *input = step.inputs.at[i == 0 ? TURN : GOES_ON + i - 1];
        const Value *was = node_result(old->inputs.at[i], 0);
        if (i >= CONTROLS)
            input->fact.type = was->fact.type;
        ADD_TO(rewriter, arguments,
               i < CONTROLS && rank_of(was) == 1 ? emit_unsqueezed(inner, input, 0) : input);
    }
    const Node *call = emit_call(inner, old, arguments);
    count_turn(&step, node_operand(root, 1) ? node_result(call, 0) : NULL);
    for (int i = 0; i < given.count; i++)
        ADD_TO(rewriter, step.outputs, i < carried ? node_result(call, 1 + i) : step.inputs.at[COUNTERS + i]);
    for (int i = 0; i < rows; i++) {
        Value *so_far = step.inputs.at[COUNTERS + given.count + i];
        forget_sizes(so_far);
        ADD_TO(rewriter, step.outputs,
               emit_appended(inner, so_far, step.inputs.at[TURN], node_result(call, 1 + carried + i)));
    }

    const Node *loop = emit_counted_loop(rewriter, states, &step);
    for (int port = 0; port < root->results.count; port++)
        ADD_TO(rewriter, results, node_result(loop, COUNTERS + port + (port < carried ? 0 : root->captures)));
    return replace_results(rewriter, results.at);
}

static Value *copy_of(Rewriter *rewriter, Value *const *const *copies, const Value *value)
{
    if (!value)
        return NULL;
    return value->producer ? copies[value->producer->id][value->port]
                           : emit_tensor(rewriter, value->fact.constant);
}

/* The cleanup pass leaves a call or a decided If alone if sequences go through it. */
static Values emit_inlined(Rewriter *rewriter, const Graph *body, Values arguments)
{
    Value *const **copies = NEW_ARRAY(rewriter->run->scratch, Value *const *, body->node_limit);
    for (int i = 0; i < arguments.count; i++)
        copies[body->inputs.at[i]->id] = &arguments.at[i];
    EACH_NODE (node, body) {
        if (node->op == OP_INPUT)
            continue;
        Values operands = {0};
        EACH (use, node->operands)
            ADD_TO(rewriter, operands, copy_of(rewriter, copies, (*use)->value));
        int chosen = node->op == OP_IF && operands.at ? chosen_body(node, &operands.at[0]->fact) : -1;
        if (chosen >= 0) {
            copies[node->id] = emit_inlined(rewriter, node->bodies.at[chosen], part_of(operands, 1)).at;
            continue;
        }
        Node *copy = node_clone_bare(rewriter->graph, node);
        if (!rewriter->names.entries)
            rewriter->names = graph_names(rewriter->graph, rewriter->names.arena);
        node_claim_name(copy, &rewriter->names, *node_label(node) ? node_label(node) : node_kind(node));
        node_move_after(copy, rewriter->root->previous);
        EACH (operand, operands)
            node_add_operand(copy, *operand);
        if (node->op != OP_CONST)
            built(copy);
        copies[node->id] = copy->results.at;
    }
    Values results = {0};
    EACH (use, body->sink->operands)
        ADD_TO(rewriter, results, copy_of(rewriter, copies, (*use)->value));
    return results;
}

Verdict unroll_loop(Rewriter *rewriter)
{
    enum { CONTROLS = 2, MOST_TURNS = 32 };
    const Node *root = rewriter->root;
    const Graph *body = root->bodies.at[0];
    Values given = operands_from(rewriter, CONTROLS);
    int carried = given.count - root->captures;
    Dim turns = node_operand(root, 0) ? fact_element(&node_operand(root, 0)->fact, 0) : DIM_UNKNOWN;
    if (turns < 0 || turns > MOST_TURNS || node_operand(root, 1) || root->results.count != carried ||
        graph_has(body, node_is_stateful))
        return NO_MATCH;
    for (int turn = 0; turn < turns; turn++) {
        Values arguments = {0};
        ADD_TO(rewriter, arguments,
               rank_of(node_result(body->inputs.at[0], 0)) == 1 ? INTS(rewriter, turn) : INT(rewriter, turn));
        ADD_TO(rewriter, arguments, emit_scalar(rewriter, DT_BOOL, 1));
        EACH (value, given)
            ADD_TO(rewriter, arguments, *value);
        Values results = emit_inlined(rewriter, body, arguments);
        for (int i = 0; i < carried; i++)
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a Loop's body gives its condition
            given.at[i] = results.at[1 + i];
    }
    return replace_results(rewriter, given.at);
}

static int64_t entry_or_zero(const Node *node, const char *name, int index)
{
    Ints list = attr_ints(node, name);
    return index < list.count ? list.at[index] : 0;
}

static int scan_axis(const Node *node, const char *name, int index, const Value *of)
{
    int64_t axis = entry_or_zero(node, name, index);
    return (int)(axis < 0 ? axis + rank_of(of) : axis);
}

/* As a Loop that captures what is scanned, and picks each turn's slices. */
Verdict expand_scan(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Values given = operands_from(rewriter, 0), operands = {0}, arguments = {0}, results = {0};
    int scanned = (int)attr_int(root, "scanned"), carried = given.count - root->captures - scanned;
    for (int port = carried; port < root->results.count; port++)
        if (rank_of(node_result(root, port)) == RANK_UNKNOWN)
            return decline(rewriter, UNKNOWN_RANK);
    ADD_TO(rewriter, operands,
           // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a Scan has something to scan
           emit_single(rewriter, emit_size(rewriter, given.at[carried],
                                           scan_axis(root, "input_axes", 0, given.at[carried]))));
    ADD_TO(rewriter, operands, emit_scalar(rewriter, DT_BOOL, 1));
    for (int i = 0; i < given.count; i++) {
        Value *value = given.at[i];
        if (i >= carried && entry_or_zero(root, "input_reversed", i - carried))
            value = EMIT(rewriter, OP_REVERSE, value,
                         INTS(rewriter, scan_axis(root, "input_axes", i - carried, value)));
        ADD_TO(rewriter, operands, value);
    }

    Body body = body_open(rewriter, operands);
    for (int i = 0; i < given.count; i++) {
        Value *input = body.inputs.at[2 + i];
        if (i >= carried && i < carried + scanned)
            input = emit_gathered(&body.rewriter, input, body.inputs.at[0],
                                  scan_axis(root, "input_axes", i - carried, input));
        ADD_TO(rewriter, arguments, input);
    }
    const Node *call = emit_call(&body.rewriter, root->bodies.at[0], arguments);
    ADD_TO(rewriter, body.outputs, body.inputs.at[1]);
    EACH (result, call->results)
        ADD_TO(rewriter, body.outputs, *result);

    Node *loop = build_node(rewriter, OP_LOOP, operands.count, operands.at);
    loop->captures = given.count - carried;
    while (loop->results.count < root->results.count)
        node_add_result(loop);
    node_add_body(loop, body_close(&body));
    built(loop);
    for (int port = 0; port < root->results.count; port++) {
        Value *y = node_result(loop, port);
        if (port >= carried && entry_or_zero(root, "output_reversed", port - carried))
            y = EMIT(rewriter, OP_REVERSE, y, INTS(rewriter, 0));
        ADD_TO(rewriter, results,
               port < carried
                   ? y
                   : emit_moved(rewriter, y, 0, scan_axis(root, "output_axes", port - carried, y)));
    }
    return replace_results(rewriter, results.at);
}
