/* Expands nodes until the format's writer takes each, and lists those that are left. */
#include "rewriters/convert/convert.h"

#include "executor/inputs.h"
#include "formats/formats.h"
#include "formats/onnx/onnx.h"
#include "graph/edit.h"
#include "graph/host_op.h"
#include "graph/lineage.h"
#include "rewriters/convert/expansions.h"

#include <string.h>

/* Expansions count on Squeeze's axes as an input and on Softmax along one axis. */
enum { OLDEST_OPSET = 13, MOST_DEPTH = 32, MOST_NAMED = 16 };

typedef struct {
    const char *kind, *reason;
    LIST(const char *) nodes;
} Refusal;

/* A node that the model had, or one that its expansion led to in so many steps. */
typedef struct {
    const Node *origin;
    int depth;
    bool done;
} Progress;

typedef struct {
    PassRun *run;
    Format from;
    bool only_unwritable;
    Graphs pending;
    LIST(Refusal) refusals;
    Rewriter rewriter;
    LIST(Progress) progress; /* by node id, in the graph at hand */
    Arena *brief;
} Converter;

Format destination_format(const Model *model, const gopt_optimize_options *options)
{
    Format format = options->destination ? format_for_path(options->destination, model->format) : FORMAT_TEXT;
    return format == FORMAT_TEXT ? model->format : format;
}

static void refuse(Converter *converter, const Node *node, const char *reason)
{
    Arena *scratch = converter->run->scratch;
    Nodes ancestors = node_ancestors(node, scratch);
    const Node *known = ancestors.count ? ancestors.at[0] : node;
    Refusal *same = NULL;
    EACH (refusal, converter->refusals)
        if (strcmp(refusal->kind, node_kind(known)) == 0 && strcmp(refusal->reason, reason) == 0)
            same = refusal;
    if (!same) {
        PUSH(scratch, converter->refusals, (Refusal){node_kind(known), reason});
        same = &converter->refusals.at[converter->refusals.count - 1];
    }
    const char *label = node_label(known);
    if (same->nodes.count == 0 || same->nodes.at[same->nodes.count - 1] != label)
        PUSH(scratch, same->nodes, label);
}

static const char *list_refusals(const Converter *converter, int most_named, bool with_reasons)
{
    Text text = {.arena = converter->run->scratch};
    EACH (refusal, converter->refusals) {
        text_printf(&text, "%s%s", text.length ? "; " : "", refusal->kind);
        for (int i = 0; i < refusal->nodes.count && i < most_named; i++)
            text_printf(&text, "%s'%s'", i ? ", " : " at ", refusal->nodes.at[i]);
        if (most_named > 0 && refusal->nodes.count > most_named)
            text_printf(&text, " and %d more", refusal->nodes.count - most_named);
        if (with_reasons)
            text_printf(&text, " (%s)", refusal->reason);
    }
    return text.chars;
}

/* A message is one line of limited length. Nodes give way first, then reasons, so that every op is named. */
static Status report_refusals(const Converter *converter)
{
    const PassRun *run = converter->run;
    const char *start = arena_printf(run->scratch, "%s: cannot convert to %s: ", run->model->path,
                                     target_of_format(run->model->format)->name);
    const char *list = NULL;
    for (int most = MOST_NAMED; most >= -1; most--) {
        list = list_refusals(converter, most > 0 ? most : most + 1, most > 0);
        if (strlen(start) + strlen(list) < sizeof run->err->message)
            break;
    }
    return FAIL(run->err, GOPT_UNSUPPORTED, "%s%s", start, list);
}

/* Writers need axes and sizes as constants, and give a literal the integer type that their format prefers. */
static void make_literals(Node *node)
{
    if (node->op == OP_INPUT || node->op == OP_IDENTITY || op_is(node->op, NESTS))
        return;
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        Entries entries;
        if (value && value->producer && !value->producer->pinned && value->fact.type.rank != RANK_UNKNOWN &&
            dtype_is_integer(value->fact.type.dtype) && known_entries(value, &entries))
            use_set(*use,
                    literal_new(node->graph, tensor_of_ints(node_arena(node), value->fact.type, entries.at)));
    }
}

static bool has_unknown_rank(const Node *node)
{
    EACH (use, node->operands)
        if ((*use)->value && rank_of((*use)->value) == RANK_UNKNOWN)
            return true;
    return false;
}

static bool has_fed_axes(const Node *node)
{
    Ports ports = op_operands(node->op);
    for (int port = 0; port < ports.count; port++) {
        int slot = ports.at[0].repeated ? node->operands.count - ports.count + port : port;
        const Value *value = slot < 0 ? NULL : node_operand(node, slot);
        if (value && !value->fact.constant &&
            (port_is(&ports.at[port], "axis") || port_is(&ports.at[port], "perm")))
            return true;
    }
    return false;
}

static Verdict expand(Converter *converter, Node *node)
{
    Rewriter *rewriter = &converter->rewriter;
    if (node->op == OP_OPAQUE) /* a host that builds a model of its own ops knows what will run them */
        return converter->from == FORMAT_TEXT && node_host_op(node)
                   ? NO_MATCH
                   : decline(rewriter, "graphopt does not know it");
    make_literals(node);
    const Expansion *expansion = find_expansion(node->op, node->graph->model->format);
    if (expansion && (expansion->always || !node_can_write(node, converter->brief))) {
        if (expansion->formula)
            return replace_root(rewriter, FORMULA(rewriter, expansion->formula, {0}));
        if (has_unknown_rank(node) && !expansion->takes_any_rank)
            return decline(rewriter, UNKNOWN_RANK);
        Verdict verdict = expansion->apply(rewriter);
        if (verdict != NO_MATCH)
            return verdict;
    }
    const char *obstacle = runtime_obstacle(node);
    if (obstacle)
        return decline(rewriter, obstacle);
    if (node_can_write(node, converter->brief))
        return NO_MATCH;
    if (!op_converts(node->op, node->graph->model->format))
        return decline(rewriter, "there is no such op");
    return decline(rewriter, has_fed_axes(node) ? FED_OPERAND : "not in this form");
}

static void note_new_nodes(Converter *converter, Progress progress)
{
    while (converter->progress.count < converter->rewriter.graph->node_limit)
        PUSH(converter->run->scratch, converter->progress, progress);
}

/* Gives the next node to look at: the first of those that took this one's place, which are expanded in turn.
 */
static Node *visit(Converter *converter, Node *node)
{
    Rewriter *rewriter = &converter->rewriter;
    Graph *graph = rewriter->graph;
    Progress progress = converter->progress.at[node->id];
    Node *next = node->next;
    if (progress.done ||
        (converter->only_unwritable && !progress.origin && node_can_write(node, converter->brief)))
        return next;
    if (progress.origin && node_can_go(node)) {
        node_remove(node);
        return next;
    }
    const Node *origin = progress.origin ? progress.origin : node;
    rewriter->root = node;
    rewriter->first_new_id = graph->node_limit;
    Verdict verdict =
        progress.depth < MOST_DEPTH ? expand(converter, node) : decline(rewriter, "not in this form");
    arena_recycle(converter->brief);
    note_new_nodes(converter, (Progress){origin, progress.depth + 1});
    converter->progress.at[node->id] = (Progress){progress.origin, progress.depth + 1, verdict != REWRITTEN};

    if (verdict == DECLINED)
        refuse(converter, origin, rewriter->reason);
    if (verdict == REWRITTEN && progress.depth == 0)
        pass_count(converter->run, "nodes expanded", 1);
    if (verdict == REWRITTEN && !node->graph && rewriter->root)
        rewriter->root->pinned |= node->pinned;
    if (verdict != REWRITTEN)
        EACH (body, node->bodies)
            PUSH(converter->run->scratch, converter->pending, *body);
    for (Node *before = next ? next->previous : graph->last;
         before && (before == node || before->id >= rewriter->first_new_id); before = before->previous)
        next = before;
    return next;
}

static void convert_graph(Converter *converter, Graph *graph)
{
    PassRun *run = converter->run;
    converter->rewriter = (Rewriter){run, graph, .arena = run->model->arena, .names.arena = run->scratch};
    converter->progress.count = 0;
    PUSH(run->scratch, converter->progress, (Progress){0}); /* even an empty graph has its sink */
    note_new_nodes(converter, (Progress){0});
    for (Node *node = graph->first; node;)
        node = visit(converter, node);
}

/* ONNX's checker wants a shape for each. */
static void refuse_unranked_ends(Converter *converter)
{
    const Graph *main = converter->run->model->main;
    EACH (input, main->inputs)
        if (rank_of(node_result(*input, 0)) == RANK_UNKNOWN)
            refuse(converter, *input, UNKNOWN_RANK);
    for (int i = 0; i < main->sink->operands.count && converter->refusals.count == 0; i++)
        if (rank_of(node_operand(main->sink, i)) == RANK_UNKNOWN)
            refuse(converter, node_operand(main->sink, i)->producer, UNKNOWN_RANK);
}

static Status choose_opset(PassRun *run, Format format)
{
    int asked = run->options->opset, own = run->model->format == FORMAT_TEXT ? run->model->opset : 0;
    if (asked && format == FORMAT_TENSORFLOW)
        return FAIL(run->err, GOPT_USAGE, "%s: a TensorFlow model has no opset", run->options->destination);
    if (asked && (asked < OLDEST_OPSET || asked > NEWEST_OPSET))
        return FAIL(run->err, GOPT_UNSUPPORTED, "%s: it can be converted to the opsets %d to %d",
                    run->model->path, OLDEST_OPSET, NEWEST_OPSET);
    int otherwise = !own ? DEFAULT_OPSET : own < OLDEST_OPSET ? OLDEST_OPSET : own;
    run->model->opset = format == FORMAT_TENSORFLOW ? 0 : asked ? asked : otherwise;
    return GOPT_OK;
}

/* Gives control flow and lists the forms that both formats have. */
static Status restructure(PassRun *run)
{
    drop_idle_nodes(run->model, run->scratch);
    TRY(pass_settle(run));
    TRY(structure_dataflow(run));
    drop_idle_nodes(run->model, run->scratch);
    return replace_lists(run);
}

static Status convert_pending(Converter *converter)
{
    PassRun *run = converter->run;
    for (int i = 0; i < converter->pending.count; i++)
        convert_graph(converter, converter->pending.at[i]);
    if (run->model->format == FORMAT_ONNX)
        refuse_unranked_ends(converter);
    if (converter->refusals.count > 0)
        return report_refusals(converter);
    drop_idle_nodes(run->model, run->scratch);
    TRY(pass_settle(run));
    return inputs_apply(run->options->inputs, run->model, false, run->err);
}

Status convert_pass(PassRun *run)
{
    Model *model = run->model;
    Format format = destination_format(model, run->options);
    Converter converter = {run, model->format, .brief = arena_child(run->scratch)};
    run->findings->pins_granted = false;
    TRY(restructure(run));
    TRY(choose_opset(run, format));
    adopt_format(model, format, run->scratch);
    PUSH(run->scratch, converter.pending, model->main);
    return convert_pending(&converter);
}

bool needs_converting_again(const Model *model, Arena *scratch)
{
    Arena *brief = arena_child(scratch);
    Graphs graphs = model_graphs(model, scratch);
    bool found = false;
    EACH (graph, graphs) {
        EACH_NODE (node, *graph) {
            found |= find_expansion(node->op, model->format) && !node_can_write(node, brief);
            arena_recycle(brief);
        }
    }
    arena_free(brief);
    return found;
}

Status convert_again_pass(PassRun *run)
{
    return convert_pending(&(Converter){run, run->model->format, true, model_graphs(run->model, run->scratch),
                                        .brief = arena_child(run->scratch)});
}
