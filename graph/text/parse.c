#include "graph/limits.h"
#include "graph/text.h"
#include "graph/text/clauses.h"
#include "graph/text/scan.h"

#include <inttypes.h>
#include <string.h>

/* A name may be used before its line, so edges are joined at the end of their graph. */
typedef struct {
    Node *reader;
    int slot; /* NO_SLOT for a control edge */
    const char *name;
    int line;
} Reference;

typedef struct {
    Scanner *scanner;
    Graph *graph;
    int depth;
    Table values, nodes;
    LIST(Reference) references;
} Scope;

static Status parse_graph(Scanner *scanner, Graph *graph, int depth);

static Status parse_reference(Scope *scope, Node *reader, int slot, const char **name)
{
    TRY(scan_name(scope->scanner, name));
    PUSH(scope->values.arena, scope->references, (Reference){reader, slot, *name, scope->scanner->line});
    return GOPT_OK;
}

static Status parse_operand(Scope *scope, Node *node, const char **name)
{
    Use *use = node_add_operand(node, NULL);
    *name = NULL;
    if (scan_keyword(scope->scanner, "_"))
        return GOPT_OK;
    if (!scan_sees_literal(scope->scanner))
        return parse_reference(scope, node, use->slot, name);
    Tensor *tensor;
    TRY(scan_literal(scope->scanner, &tensor));
    use_set(use, literal_new(scope->graph, tensor));
    return GOPT_OK;
}

static Status parse_operands(Scope *scope, Node *node)
{
    Scanner *scanner = scope->scanner;
    if (!scan_char(scanner, '('))
        return GOPT_OK;
    if (node->op == OP_CONST && node->results.count == 1) {
        TRY(scan_literal(scanner, (Tensor **)&node_result(node, 0)->fact.constant));
        return scan_expect(scanner, ')');
    }
    const char *name;
    for (bool more = scan_peek(scanner) != ')'; more; more = scan_char(scanner, ','))
        TRY(parse_operand(scope, node, &name));
    return scan_expect(scanner, ')');
}

static Status parse_controls(Scope *scope, Node *node)
{
    const char *name;
    TRY(scan_expect(scope->scanner, '['));
    do {
        TRY(parse_reference(scope, node, NO_SLOT, &name));
    } while (scan_char(scope->scanner, ','));
    return scan_expect(scope->scanner, ']');
}

static Status parse_declared_types(Scanner *scanner, Node *node)
{
    EACH (result, node->results) {
        if ((*result)->port > 0)
            TRY(scan_expect(scanner, ','));
        Type *type = NEW(scanner->arena, Type);
        (*result)->declared = type;
        TRY(scan_type(scanner, type));
    }
    return GOPT_OK;
}

static Status parse_attr(Scanner *scanner, Node *node)
{
    Attr attr = {0};
    TRY(scan_name(scanner, &attr.name));
    if (node->op != OP_OPAQUE && !op_has_attribute(node->op, attr.name))
        return SYNTAX(scanner, "%s has no attribute '%s'", op_info(node->op)->name, attr.name);
    TRY(scan_expect(scanner, '='));
    TRY(scan_attr_value(scanner, &attr));
    attr_set(node, attr);
    return GOPT_OK;
}

static Status parse_body(Scope *scope, Node *node)
{
    if (scope->depth == MAX_NESTING)
        return SYNTAX(scope->scanner, "bodies nest more than %d deep", MAX_NESTING);
    Graph *body = graph_new(scope->graph->model, "");
    node_add_body(node, body);
    TRY(parse_graph(scope->scanner, body, scope->depth + 1));
    return scan_expect(scope->scanner, '}');
}

static Status parse_clause(Scope *scope, Node *node)
{
    Scanner *scanner = scope->scanner;
    if (scan_char(scanner, '@'))
        return scan_name(scanner, &node->name);
    if (scan_char(scanner, ':'))
        return parse_declared_types(scanner, node);
    if (scan_char(scanner, '{'))
        return parse_body(scope, node);
    if (scan_keyword(scanner, "on"))
        return scan_name(scanner, &node->device);
    if (scan_keyword(scanner, "after"))
        return parse_controls(scope, node);
    if (scan_keyword(scanner, "pinned")) {
        node->pinned = true;
        return GOPT_OK;
    }
    if (!scan_keyword(scanner, "captures"))
        return parse_attr(scanner, node);
    int64_t captures;
    TRY(scan_integer(scanner, &captures));
    node->captures = captures < 0 || captures > node->operands.count ? -1 : (int)captures;
    return GOPT_OK;
}

static bool at_end_of_line(Scanner *scanner)
{
    return strchr("\n;}", scan_peek(scanner));
}

static Status define_result(Scope *scope, Node *node, const char *name)
{
    if (table_get(&scope->values, name))
        return SYNTAX(scope->scanner, "'%s' is defined twice", name);
    Value *value = node_add_result(node);
    value->name = name;
    table_put(&scope->values, name, value);
    if (value->port == 0)
        node->name = name;
    return GOPT_OK;
}

static Status parse_node(Scope *scope)
{
    Scanner *scanner = scope->scanner;
    if (++scanner->nodes > MAX_NODES)
        return SYNTAX(scanner, "it has more than %d nodes, which is the limit", MAX_NODES);
    Node *node = node_new(scope->graph, OP_OPAQUE, "", 0);
    const char *word;
    TRY(scan_name(scanner, &word));
    for (bool more = scan_peek(scanner) != '('; more;) {
        TRY(define_result(scope, node, word));
        more = scan_char(scanner, ',');
        if (!more)
            TRY(scan_expect(scanner, '='));
        TRY(scan_name(scanner, &word));
    }
    if (!op_named(word, &node->op) || node->op == OP_RETURN)
        return SYNTAX(scanner, "there is no op '%s'", word);
    if (node->op == OP_INPUT)
        PUSH(scanner->arena, scope->graph->inputs, node);

    TRY(parse_operands(scope, node));
    while (!at_end_of_line(scanner))
        TRY(parse_clause(scope, node));
    table_put(&scope->nodes, node->name, node);
    return GOPT_OK;
}

static Status parse_return(Scope *scope)
{
    Scanner *scanner = scope->scanner;
    Graph *graph = scope->graph;
    if (scan_keyword(scanner, "after"))
        return parse_controls(scope, graph->sink);
    for (bool more = !at_end_of_line(scanner); more; more = scan_char(scanner, ',')) {
        const char *name;
        TRY(parse_operand(scope, graph->sink, &name));
        if (scan_keyword(scanner, "as"))
            TRY(scan_name(scanner, &name));
        if (!name)
            name = arena_printf(scanner->arena, "output_%d", graph->output_names.count);
        PUSH(scanner->arena, graph->output_names, name);
    }
    return scan_keyword(scanner, "after") ? parse_controls(scope, graph->sink) : GOPT_OK;
}

static Status join_edges(Scope *scope)
{
    EACH (reference, scope->references) {
        Value *value = table_get(&scope->values, reference->name);
        Node *node = table_get(&scope->nodes, reference->name);
        if (reference->slot == NO_SLOT && (node || value)) {
            node_add_control(reference->reader, node ? node : value->producer);
        } else if (value) {
            node_set_operand(reference->reader, reference->slot, value);
        } else {
            scope->scanner->line = reference->line;
            return SYNTAX(scope->scanner, "'%s' is not defined", reference->name);
        }
    }
    return GOPT_OK;
}

static Status parse_graph(Scanner *scanner, Graph *graph, int depth)
{
    Arena *scratch = arena_child(scanner->arena);
    Scope scope = {scanner, graph, depth, .values.arena = scratch, .nodes.arena = scratch};
    bool returned = false;
    for (scan_line_ends(scanner); !returned && !at_end_of_line(scanner); scan_line_ends(scanner)) {
        returned = scan_keyword(scanner, "return");
        TRY(returned ? parse_return(&scope) : parse_node(&scope));
    }
    if (!returned && graph->last)
        EACH (result, graph->last->results)
            graph_add_output(graph, (*result)->name, *result);
    TRY(join_edges(&scope));
    arena_free(scratch);
    return GOPT_OK;
}

Status node_parse_clauses(Node *node, const char *text, const Table *nodes, Error *err)
{
    Model *model = node->graph->model;
    Scanner scanner = {text, 1, model->arena, &model->symbols, err};
    Scope scope = {&scanner, node->graph, .values.arena = model->arena, .nodes = *nodes};
    for (scan_line_ends(&scanner); scan_peek(&scanner); scan_line_ends(&scanner))
        TRY(parse_clause(&scope, node));
    return join_edges(&scope);
}

Status model_parse(Model *model, const char *text, size_t length, Error *err)
{
    Arena *scratch = arena_child(model->arena);
    const char *start = arena_string(scratch, text, length);
    Scanner scanner = {start + (strncmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), 1, model->arena,
                       &model->symbols, err};

    scan_line_ends(&scanner);
    if (scan_keyword(&scanner, "graphopt")) {
        int64_t version;
        TRY(scan_integer(&scanner, &version));
        if (version != TEXT_VERSION)
            return FAIL(err, GOPT_UNSUPPORTED,
                        "it is version %" PRId64 " of the text form; this graphopt reads %d", version,
                        TEXT_VERSION);
        if (scan_keyword(&scanner, "opset")) {
            TRY(scan_integer(&scanner, &version));
            model->opset = version > 0 && version < INT16_MAX ? (int)version : 0;
        }
    }
    TRY(parse_graph(&scanner, model->main, 0));
    if (scan_peek(&scanner) || scanner.at != start + length)
        return SYNTAX(&scanner, "there is more after the end of the graph");
    arena_free(scratch);
    return GOPT_OK;
}
