#include "rewriters/rules/rules.h"

#include "graph/census.h"
#include "graph/edit.h"
#include "graph/infer.h"
#include "graph/names.h"

/* A sweep sees what the rewrites before it in the graph made, so most take two: one to work, one to find
 * nothing. */
enum { MOST_SWEEPS = 16, MOST_RETRIES = 8, MOST_SEARCHED = 64 };

typedef struct {
    const Rule *rule;
    const Pattern *pattern;
    int64_t fired;
} Entry;

typedef struct {
    Rewriter rewriter;
    LIST(Entry *) by_op[OP_COUNT];
    Entry *entry;
    bool fired;
    LIST(gopt_declined_rule) declined; /* in this sweep */
} Sweeper;

Verdict decline(Rewriter *rewriter, const char *reason)
{
    rewriter->reason = reason;
    return DECLINED;
}

/* Whoever waits for `value` waits for this too. */
static bool is_behind(const Value *earlier, const Value *value)
{
    for (int steps = 0; value && value != earlier && steps < MOST_SEARCHED; steps++)
        value = value->producer && node_is_pure(value->producer) ? node_operand(value->producer, 0) : NULL;
    return value == earlier;
}

bool may_drop(Rewriter *rewriter, const Value *value, const Value *kept)
{
    if (rewriter->graph->model->format == FORMAT_ONNX)
        return true;
    if (!rewriter->gates.by_id)
        rewriter->gates = find_gates(rewriter->graph, rewriter->names.arena);
    const Value *found[MOST_SEARCHED] = {value};
    for (int i = 0, count = 1; i < count; i++) {
        const Node *node = found[i] ? found[i]->producer : NULL;
        if (!node || (node->id < rewriter->gates.limit && !is_gated(&rewriter->gates, found[i])) ||
            is_behind(found[i], kept))
            continue;
        if (!node_is_pure(node) || node_is_stateful(node) || node->controls.count > 0 ||
            count + node->operands.count > MOST_SEARCHED)
            return false;
        EACH (use, node->operands)
            found[count++] = (*use)->value;
    }
    return true;
}

Node *build_node(Rewriter *rewriter, Op op, int count, Value *const *operands)
{
    Node *root = rewriter->root, *node = node_new(rewriter->graph, op, "", 1);
    if (!rewriter->names.entries)
        rewriter->names = graph_names(rewriter->graph, rewriter->names.arena);
    node_claim_name(node, &rewriter->names,
                    arena_printf(rewriter->arena, "%s/%s", *node_label(root) ? node_label(root) : "node",
                                 op_info(op)->name));
    node->device = root->device;
    node_move_after(node, root->previous);
    node_copy_controls(node, root);
    while (count > 0 && !operands[count - 1])
        count--;
    for (int slot = 0; slot < count; slot++)
        node_add_operand(node, operands[slot]);
    return node;
}

/* A misfit leaves the results unknown here, and fails the pass when the model is settled. */
void infer_results(Node *node, Arena *scratch)
{
    Model *model = node->graph->model;
    const Fact **in = NEW_ARRAY(scratch, const Fact *, node->operands.count);
    Fact *out = NEW_ARRAY(scratch, Fact, node->results.count);
    EACH (use, node->operands)
        in[(*use)->slot] = (*use)->value ? &(*use)->value->fact : NULL;
    Error err;
    bool fits = node_check_signature(node, &err) == GOPT_OK &&
                infer_node(&(Inference){node, in, out, &model->symbols, model->arena, &err}) == GOPT_OK;
    EACH (result, node->results)
        (*result)->fact = fits ? out[(*result)->port] : (Fact){type_unranked(DT_UNKNOWN)};
}

Value *built(Node *node)
{
    infer_results(node, node_arena(node));
    return node_result(node, 0);
}

Value *emit_tensor(Rewriter *rewriter, const Tensor *tensor)
{
    return literal_new(rewriter->graph, tensor);
}

Value *emit_scalar(Rewriter *rewriter, DType dtype, double value)
{
    return emit_tensor(rewriter, tensor_float_scalar(rewriter->arena, dtype, value));
}

/* At once, so that the next rule can tell who else reads a value. All of it comes before the root. */
static void remove_unread(Rewriter *rewriter, Node *first)
{
    LIST(Node *) pending = {0};
    PUSH(rewriter->names.arena, pending, first);
    while (pending.count > 0) {
        Node *node = pending.at[--pending.count];
        if (!node || !node->graph || !node_can_go(node))
            continue;
        EACH (use, node->operands)
            if ((*use)->value)
                PUSH(rewriter->names.arena, pending, (*use)->value->producer);
        node_remove(node);
    }
}

Verdict replace_root(Rewriter *rewriter, Value *value)
{
    Node *root = rewriter->root;
    Value *old = node_result(root, 0);
    bool is_new = value->producer && value->producer == root->previous && !value->uses &&
                  value->producer->id >= rewriter->first_new_id;
    if (!is_new && (root->controls.count > 0 || (root->done && root->done->uses))) {
        value = EMIT(rewriter, OP_IDENTITY, value);
        is_new = true;
    }
    if (is_new) {
        value->producer->name = root->name;
        value->name = old->name;
        value->example_bytes = old->example_bytes;
        value->fact.type = type_both(&old->fact.type, &value->fact.type);
        node_move_waiters(root, value->producer);
        rewriter->root = value->producer;
    } else {
        rewriter->root = NULL;
    }
    value_replace(old, value);
    for (int slot = 0; slot < root->operands.count; slot++) {
        const Value *operand = node_operand(root, slot);
        node_set_operand(root, slot, NULL);
        remove_unread(rewriter, operand ? operand->producer : NULL);
    }
    node_remove(root);
    return REWRITTEN;
}

Verdict edited_root(Rewriter *rewriter, Value *dropped)
{
    node_mark_edited(rewriter->root);
    remove_unread(rewriter, dropped ? dropped->producer : NULL);
    return REWRITTEN;
}

static bool try_match(void *context, const Match *match)
{
    Sweeper *sweeper = context;
    sweeper->rewriter.first_new_id = sweeper->rewriter.graph->node_limit;
    return sweeper->entry->rule->apply(&sweeper->rewriter, match) == REWRITTEN;
}

static bool rewrite_at(Sweeper *sweeper, Node *node)
{
    Rewriter *rewriter = &sweeper->rewriter;
    int declined = sweeper->declined.count;
    rewriter->root = node;
    EACH (entry, sweeper->by_op[node->op]) {
        sweeper->entry = *entry;
        rewriter->reason = NULL;
        if (pattern_match((*entry)->pattern, node, try_match, sweeper)) {
            (*entry)->fired++;
            sweeper->declined.count = declined;
            return sweeper->fired = true;
        }
        if (rewriter->reason)
            PUSH(rewriter->run->scratch, sweeper->declined,
                 (gopt_declined_rule){(*entry)->rule->name, node_label(node), rewriter->reason});
    }
    return false;
}

static void sweep(Sweeper *sweeper)
{
    PassRun *run = sweeper->rewriter.run;
    Arena *scratch = arena_child(run->scratch);
    infer_for_any_caller(run->model, scratch);
    Nodes nodes = model_needed_nodes(run->model, scratch);
    sweeper->fired = false;
    sweeper->declined.count = 0;
    sweeper->rewriter.graph = NULL;
    EACH (each, nodes) {
        Node *node = (Node *)*each;
        if (!node->graph || node->pinned)
            continue;
        if (node->graph != sweeper->rewriter.graph)
            sweeper->rewriter =
                (Rewriter){run, node->graph, .arena = run->model->arena, .names.arena = scratch};
        for (int tries = 0; node && tries < MOST_RETRIES && rewrite_at(sweeper, node); tries++)
            node = sweeper->rewriter.root;
    }
    arena_free(scratch);
}

Status rules_run(PassRun *run, const Rule *rules, int count)
{
    Sweeper *sweeper = NEW(run->scratch, Sweeper);
    Entry *entries = NEW_ARRAY(run->scratch, Entry, count);
    sweeper->rewriter.run = run;
    for (int i = 0; i < count; i++) {
        entries[i].rule = &rules[i];
        if (pattern_parse(&entries[i].pattern, rules[i].pattern, run->scratch, run->err) != GOPT_OK)
            return FAIL_IN(run->err, GOPT_USAGE, "rule '%s'", rules[i].name);
        bool roots[OP_COUNT] = {0};
        pattern_mark_roots(entries[i].pattern, roots);
        for (Op op = 0; op < OP_COUNT; op++)
            if (roots[op])
                PUSH(run->scratch, sweeper->by_op[op], &entries[i]);
    }

    int sweeps = 0;
    for (sweep(sweeper); sweeper->fired; sweep(sweeper)) {
        TRY(pass_settle(run));
        if (++sweeps == MOST_SWEEPS) {
            pass_decline(run, (gopt_declined_rule){"every rule", "",
                                                   "the rules were stopped before they ran out of work"});
            break;
        }
    }
    for (int i = 0; i < count; i++)
        pass_count(run, rules[i].name, entries[i].fired);
    EACH (declined, sweeper->declined)
        pass_decline(run, *declined);
    return GOPT_OK;
}
