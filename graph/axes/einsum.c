/* The axis rule of Einsum. Each operand, and the result, takes any order on its own: its term follows. */
#include "graph/shapes/einsum.h"
#include "graph/axes/rules.h"

static bool read_equation(Equation *equation, const AxisMap *map)
{
    const Node *node = map->node;
    const Fact **facts = NEW_ARRAY(map->arena, const Fact *, node->operands.count);
    for (int slot = 0; slot < node->operands.count; slot++) {
        if (!node_operand(node, slot) || map_operand_type(map, slot)->rank == RANK_UNKNOWN)
            return false;
        facts[slot] = &node_operand(node, slot)->fact;
    }
    Error ignored;
    Inference inference = {node, facts, NULL, &node->graph->model->symbols, map->arena, &ignored};
    return equation_infer(&inference, equation) == GOPT_OK;
}

static Term *term_of(Equation *equation, const AxisMap *map)
{
    return map->part < map->node->operands.count ? &equation->operands[map->part] : &equation->result;
}

static bool continues_ellipsis(const Term *term, int axis)
{
    return axis > 0 && term->label[axis] >= EINSUM_LETTERS && term->label[axis - 1] >= EINSUM_LETTERS;
}

static void write_term(Text *text, const char *before, const Term *term)
{
    enum { CAPITALS = EINSUM_LETTERS / 2 };
    text_printf(text, "%s", before);
    for (int axis = 0; axis < term->rank; axis++) {
        int label = term->label[axis];
        if (label < EINSUM_LETTERS)
            text_printf(text, "%c", label < CAPITALS ? 'A' + label : 'a' + label - CAPITALS);
        else if (!continues_ellipsis(term, axis))
            text_printf(text, "...");
    }
}

static void reorder_term(const AxisMap *map, Perm order)
{
    Equation equation;
    if (!read_equation(&equation, map))
        return;
    Term *term = term_of(&equation, map), was = *term;
    for (int axis = 0; axis < was.rank; axis++)
        term->label[axis] = was.label[order.axis[axis]];
    Text text = {.arena = node_arena(map->node)};
    for (int slot = 0; slot < map->node->operands.count; slot++)
        write_term(&text, slot ? "," : "", &equation.operands[slot]);
    write_term(&text, "->", &equation.result);
    attr_set_string(map->node, "equation", text.chars);
}

bool axes_einsum(AxisMap *map)
{
    Equation equation;
    if (!read_equation(&equation, map))
        return false;
    const Term *term = term_of(&equation, map);
    bool is_result = term == &equation.result;
    map_port(map, map->node, is_result, is_result ? 0 : map->part, AXES_DATA, map_start(map, term->rank));
    for (int axis = 0; axis < term->rank; axis++)
        map->glued |= continues_ellipsis(term, axis) << axis;
    map->remap = reorder_term;
    return true;
}
