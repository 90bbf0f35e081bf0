/* A model's local functions: the originals, and variants for the bodies that were edited. */
#include "formats/onnx/writer.h"

#define OWN_DOMAIN "graphopt"

typedef LIST(Onnx__Import *) Imports;

static void import_domain(Imports *imports, const char *domain, int64_t version, Arena *arena)
{
    EACH (import, *imports)
        if (same_text((*import)->domain, domain) ||
            (domain_is_standard(domain) && domain_is_standard((*import)->domain)))
            return;
    Onnx__Import *import = NEW_RECORD(arena, import);
    import->domain = (char *)or_empty(domain);
    import->has_version = true;
    import->version = version;
    PUSH(arena, *imports, import);
}

/* New nodes are spelled in the model's opset, and ONNX demands that the old ones mean the same in it. */
static void renew_imports(Writer *writer, Onnx__Function *function)
{
    Imports imports = {0};
    import_domain(&imports, "", writer->opset, writer->arena);
    for (size_t i = 0; i < function->n_imports; i++)
        import_domain(&imports, function->imports[i]->domain, function->imports[i]->version, writer->arena);
    if (same_text(function->domain, OWN_DOMAIN))
        import_domain(&imports, OWN_DOMAIN, 1, writer->arena);
    EACH (domain, writer->domains)
        import_domain(&imports, *domain, 1, writer->arena);
    SET_REPEATED(function, imports, imports);
}

static Status function_of_body(Writer *writer, const Graph *body, Onnx__Function **out)
{
    Arena *arena = writer->arena;
    Sheet sheet;
    sheet_start(&sheet, writer, body, NULL);
    sheet_name_values(&sheet);
    TRY(write_nodes(&sheet));
    Names inputs = {0}, outputs = sheet_output_names(&sheet);
    EACH (input, body->inputs)
        PUSH(arena, inputs, sheet_name_of(&sheet, node_result(*input, 0), ""));

    Onnx__Function *function = *out =
        body->record ? message_copy(body->record, arena) : NEW_RECORD(arena, function);
    if (!body->record) {
        function->name = *body->name ? (char *)body->name : "body";
        function->domain = OWN_DOMAIN;
    }
    function->n_parameters = function->n_defaults = function->n_values = 0;
    SET_REPEATED(function, inputs, inputs);
    SET_REPEATED(function, outputs, outputs);
    SET_REPEATED(function, nodes, sheet.nodes);
    renew_imports(writer, function);
    return GOPT_OK;
}

static const Onnx__Function *share_variant(Writer *writer, Onnx__Function *function)
{
    Bytes content = message_pack(&function->base, writer->arena);
    EACH (variant, writer->variants)
        if (variant->content.size == content.size &&
            memcmp(variant->content.data, content.data, content.size) == 0)
            return variant->function;
    function->name = (char *)table_claim(&writer->function_names, writer->arena, or_empty(function->name));
    PUSH(writer->arena, writer->variants, (Variant){content, function});
    return function;
}

Status write_variant(Writer *writer, const Node *node, Onnx__Node *call)
{
    Onnx__Function *made;
    TRY(function_of_body(writer, node->bodies.at[0], &made));
    const Onnx__Function *function = share_variant(writer, made);
    call->type = function->name;
    call->domain = function->domain;
    call->overload = function->overload;
    call->n_attributes = 0;
    return GOPT_OK;
}

/* A search for the functions that some nodes call, directly or not. */
typedef struct {
    Table unreached; /* by key */
    LIST(const Onnx__Function *) reached;
    Arena *arena;
} Reach;

static const char *key_of(const Onnx__Function *function, Arena *arena)
{
    return function_key(arena, function->domain, function->name, function->overload);
}

static void reach_key(Reach *reach, const char *key)
{
    const Onnx__Function *function = table_get(&reach->unreached, key);
    if (function) {
        table_put(&reach->unreached, key, NULL);
        PUSH(reach->arena, reach->reached, function);
    }
}

static void reach_callees(Reach *reach, Onnx__Node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Onnx__Node *node = nodes[i];
        reach_key(reach, function_key(reach->arena, node->domain, node->type, node->overload));
        for (size_t a = 0; a < node->n_attributes; a++) {
            for (size_t g = 0; g < attribute_graph_count(node->attributes[a]); g++) {
                const Onnx__Graph *graph = attribute_graph(node->attributes[a], g);
                reach_callees(reach, graph->nodes, graph->n_nodes);
            }
        }
    }
}

/* The functions, by key, that neither the model's graph leads to nor any of those in `roots`. */
static Table unreached_functions(const Onnx__Model *model, const Table *roots, Arena *arena)
{
    Reach reach = {.unreached = {.arena = arena}, .arena = arena};
    for (size_t i = 0; i < model->n_functions; i++) {
        const char *key = key_of(model->functions[i], arena);
        table_put(&reach.unreached, key, model->functions[i]);
        if (roots && table_get(roots, key))
            reach_key(&reach, key);
    }
    if (model->graph)
        reach_callees(&reach, model->graph->nodes, model->graph->n_nodes);
    for (int i = 0; i < reach.reached.count; i++)
        reach_callees(&reach, reach.reached.at[i]->nodes, reach.reached.at[i]->n_nodes);
    return reach.unreached;
}

/* Only a function that has just lost its last caller goes, unless the opset has left the uncalled ones
 * behind. */
static void drop_orphans(const Writer *writer, Onnx__Model *model)
{
    Table never_called = unreached_functions(writer->source, NULL, writer->arena);
    Table orphans = unreached_functions(
        model, is_raised(writer->model, writer->source) ? NULL : &never_called, writer->arena);
    size_t kept = 0;
    for (size_t i = 0; i < model->n_functions; i++)
        if (model->n_training || !table_get(&orphans, key_of(model->functions[i], writer->arena)))
            model->functions[kept++] = model->functions[i];
    model->n_functions = kept;
}

void write_functions(Writer *writer, Onnx__Model *model)
{
    Arena *arena = writer->arena;
    LIST(Onnx__Function *) functions = {0};
    Imports imports = {0};
    for (size_t i = 0; i < model->n_functions; i++)
        PUSH(arena, functions, model->functions[i]);
    for (size_t i = 0; i < model->n_imports; i++)
        if (!is_raised(writer->model, writer->source) || !domain_is_standard(model->imports[i]->domain))
            PUSH(arena, imports, model->imports[i]);
    if (writer->model->main->edited || !writer->source->graph)
        import_domain(&imports, "", writer->opset, arena);
    EACH (variant, writer->variants) {
        PUSH(arena, functions, variant->function);
        import_domain(&imports, variant->function->domain, 1, arena);
    }
    EACH (domain, writer->domains)
        import_domain(&imports, *domain, 1, arena);
    SET_REPEATED(model, functions, functions);
    SET_REPEATED(model, imports, imports);
    if (functions.count)
        drop_orphans(writer, model);
}
