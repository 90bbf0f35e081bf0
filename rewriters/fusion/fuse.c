#include "rewriters/fusion/fuse.h"

#include "graph/names.h"
#include "rewriters/fusion/fuse_rules.h"

#include <string.h>

enum { FIRST_OPSET_TO_BROADCAST = 7 };

bool target_has(const Rewriter *rewriter, Forms form)
{
    return rewriter->run->target->forms & form;
}

bool is_loose(const Rewriter *rewriter, const Node *node)
{
    for (int port = 1; port < node->results.count; port++)
        if (node_result(node, port)->uses)
            return false;
    return node->op != OP_RETURN && !node->pinned && node->controls.count == 0 &&
           !(node->done && node->done->uses) && strcmp(node->device, rewriter->root->device) == 0;
}

Node *loose_reader(const Rewriter *rewriter, const Value *value)
{
    const Use *use = value->uses;
    return use && !use->next && is_loose(rewriter, use->reader) ? use->reader : NULL;
}

static bool names_nodes(const Node *node)
{
    return node->graph->model->format == FORMAT_TENSORFLOW;
}

void rename_changed(Rewriter *rewriter, Node *node)
{
    const char *name = node->name;
    if (!rewriter->names.entries)
        rewriter->names = graph_names(rewriter->graph, rewriter->names.arena);
    node_claim_name(node, &rewriter->names, arena_printf(rewriter->arena, "%s/fused", node_label(node)));
    if (!names_nodes(node))
        node->name = name;
}

const char *known_name(const Value *value)
{
    return names_nodes(value->producer) ? value->producer->name : value->name;
}

void set_known_name(Value *value, const char *name)
{
    *(names_nodes(value->producer) ? &value->producer->name : &value->name) = name;
}

void bypass(Rewriter *rewriter, Node *node, int slot)
{
    value_replace(node_result(node, 0), node_operand(node, slot));
    edited_root(rewriter, node_result(node, 0));
}

static Verdict make_gemm(Rewriter *rewriter, const Match *match)
{
    const Node *product = matched_node(match, "product");
    const Type *type = &matched(match, "product")->fact.type, *addend = &matched(match, "c")->fact.type;
    if (!target_has(rewriter, HAS_GEMM) || !dtype_is_float(type->dtype) ||
        matched(match, "a")->fact.type.rank != 2 || matched(match, "b")->fact.type.rank != 2)
        return NO_MATCH;
    if (!match_is_closed(match) || matched(match, "c")->producer == product)
        return decline(rewriter, "the product is needed elsewhere");
    bool fits = addend->rank != RANK_UNKNOWN && addend->rank <= 2;
    for (int back = 1; fits && back <= addend->rank; back++)
        fits = addend->dims[addend->rank - back] == 1 ||
               dims_equal(addend->dims[addend->rank - back], type->dims[2 - back]);
    if (!fits)
        return decline(rewriter, "the addend may be larger than the product");

    Node *gemm = BUILD(rewriter, OP_GEMM, matched(match, "a"), matched(match, "b"), matched(match, "c"));
    EACH (attr, product->attrs)
        if (strcmp(attr->name, "beta") != 0)
            attr_set(gemm, *attr);
    return replace_root(rewriter, built(gemm));
}

/* Each leaves fewer nodes, or moves a bias next to its layer. */
static const Rule rules[] = {
    {"scales into weights", "Conv|ConvTranspose|MatMul|Gemm(...)", fold_scales},
    {"merged scales", "Mul|Div|Add|Sub|Neg|BiasAdd|BatchNorm(...)", merge_scales},
    {"Gemm", "Add(product=MatMul|Gemm(a, b), c)", make_gemm},
};

Status fuse_pass(PassRun *run)
{
    if (run->model->format == FORMAT_ONNX && run->model->opset < FIRST_OPSET_TO_BROADCAST) {
        pass_decline(run, (gopt_declined_rule){"every rule", "", "the opset is older than 7"});
        return GOPT_OK;
    }
    return rules_run(run, rules, COUNT_OF(rules));
}
