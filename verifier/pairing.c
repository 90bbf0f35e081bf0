#include "verifier/pairing.h"

#include "graph/names.h"
#include "verifier/compare.h"

#include <string.h>

typedef LIST(const char *) Names;

/* `x` and `x:0` are one name to converters. */
static const char *plain(const char *name, Arena *arena)
{
    size_t length = strlen(name);
    return length > 2 && strcmp(name + length - 2, ":0") == 0 ? arena_string(arena, name, length - 2) : name;
}

/* `twin` may have been converted from the graph's model, and then knows its names as aliases. */
static Names names_of(const Graph *graph, bool inputs, const Model *twin, Arena *arena)
{
    Names names = {0};
    bool is_renamed = twin->converted && twin->format != graph->model->format;
    for (int i = 0; i < (inputs ? graph->inputs.count : graph->output_names.count); i++) {
        const char *name = inputs ? input_name(graph->inputs.at[i]) : graph->output_names.at[i];
        PUSH(arena, names, plain(is_renamed ? resolve_alias(twin, name) : name, arena));
    }
    return names;
}

static int *pair_names(Names from, Names to, bool by_place, Arena *arena)
{
    Table places = {.arena = arena};
    for (int i = to.count; i-- > 0;)
        table_put(&places, to.at[i], &to.at[i]);
    int *twins = NEW_ARRAY(arena, int, from.count), found = 0;
    for (int i = 0; i < from.count; i++) {
        const char **twin = table_get(&places, from.at[i]);
        twins[i] = twin ? (int)(twin - to.at) : -1;
        found += twin != NULL;
    }
    for (int i = 0; from.count == to.count && (by_place || found == 0) && i < from.count; i++)
        twins[i] = i;
    return twins;
}

static bool is_made_from(const Model *model, const Model *original)
{
    return model->format == original->format && model->record == original->record &&
           model->path == original->path;
}

Status pair_models(Pairing *pairing, const Model *original, const Model *optimized, Arena *arena, Error *err)
{
    const Graph *a = original->main, *b = optimized->main;
    bool derived = is_made_from(optimized, original);
    *pairing = (Pairing){
        original, optimized, derived,
        pair_names(names_of(a, true, optimized, arena), names_of(b, true, optimized, arena), derived, arena),
        pair_names(names_of(a, false, optimized, arena), names_of(b, false, optimized, arena), derived,
                   arena)};
    pairing->coarsest = coarsest_float(original, arena);
    if (a->output_names.count != b->output_names.count)
        return FAIL(err, GOPT_MISMATCH,
                    "the two models have different inputs or outputs; --fetch picks those to compare");
    for (int i = 0; i < a->output_names.count; i++)
        if (pairing->outputs[i] < 0)
            return FAIL(err, GOPT_MISMATCH, "the two models have different outputs: the second lacks '%s'",
                        a->output_names.at[i]);

    bool *fed = NEW_ARRAY(arena, bool, b->inputs.count);
    const bool *needed = graph_needed(b, arena);
    for (int i = 0; i < a->inputs.count; i++)
        if (pairing->inputs[i] >= 0)
            fed[pairing->inputs[i]] = true;
    for (int i = 0; i < b->inputs.count; i++)
        if (!fed[i] && needed[b->inputs.at[i]->id] && !node_operand(b->inputs.at[i], 0))
            return FAIL(err, GOPT_MISMATCH, "the two models have different inputs: the first lacks '%s'",
                        input_name(b->inputs.at[i]));
    return GOPT_OK;
}

const char *twin_key(const Pairing *pairing, const Node *node, Arena *arena)
{
    if (pairing->derived && node->record)
        return arena_printf(arena, "%p", node->record);
    /* The text form has no records, and inlining changes names. Copies of a node share its strings. */
    if (pairing->derived && pairing->optimized->made_by && node->op == OP_OPAQUE && attr_find(node, "kind"))
        return arena_printf(arena, "%p", (const void *)attr_string(node, "kind"));
    return arena_printf(arena, "=%s", pairing->derived ? node->name : node_label(node));
}
