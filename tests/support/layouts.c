#include "support/layouts.h"

#include "graph/census.h"
#include "graphopt/verify.h"

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

Status run_layout(gopt_optimization **out, const Model *model, gopt_optimize_options options, Arena *arena,
                  Error *err)
{
    options.size = sizeof options;
    options.passes = "layout";
    TRY(gopt_optimize(out, model, &options, err));
    arena_defer(arena, free_optimization, *out);
    return GOPT_OK;
}

const gopt_optimization *laid_out(const Model *model, gopt_optimize_options options)
{
    gopt_optimization *result = NULL;
    gopt_verification *verification = NULL;
    gopt_run_options running = {sizeof running, "reference", 1};
    assert_ok(run_layout(&result, model, options, test_arena(), &err));
    assert_ok(gopt_verify(&verification, model, result->model, NULL, &running, NULL, &err));
    gopt_verification_free(verification);
    return result;
}

static void write_constant(Text *text, const Tensor *tensor)
{
    if (!dtype_is_integer(tensor->type.dtype)) {
        text_printf(text, "%s", type_text(&tensor->type).chars);
        return;
    }
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        text_printf(text, "%s%d", i ? "," : tensor->type.rank ? "[" : "", (int)tensor_int(tensor, i));
    text_printf(text, "%s", tensor->type.rank ? "]" : "");
}

static void write_formula(Text *text, const Value *value)
{
    const Tensor *constant = value ? value->fact.constant : NULL;
    if (!value || value_is(value, OP_INPUT) || value_is(value, OP_NEXT_ITERATION)) {
        text_printf(text, "%s", value ? input_name(value->producer) : "_");
        return;
    }
    if (constant) {
        write_constant(text, constant);
        return;
    }
    const Node *node = value->producer;
    text_printf(text, "%s%s", op_info(node->op)->name,
                !op_is(node->op, BY_LAYOUT)   ? ""
                : node_is_channels_last(node) ? ".nhwc"
                                              : ".nchw");
    EACH (attr, node->attrs)
        if (attr->kind == ATTR_INT && attr->integer)
            text_printf(text, ".%s=%d", attr->name, (int)attr->integer);
    for (int slot = 0; slot < node->operands.count; slot++) {
        text_printf(text, slot ? ", " : "(");
        write_formula(text, node_operand(node, slot));
    }
    text_printf(text, "%s", node->operands.count ? ")" : "");
    EACH (body, node->bodies)
        text_printf(text, " {%s}", formulas(*body));
}

const char *formulas(const Graph *graph)
{
    Text text = {.arena = test_arena()};
    for (int slot = 0; slot < graph->sink->operands.count; slot++) {
        text_printf(&text, "%s", slot ? "; " : "");
        write_formula(&text, node_operand(graph->sink, slot));
    }
    return text.chars;
}

Problem *layout_problem(const Model *model, gopt_layout layout, Arena *arena)
{
    static const Layouts asked[] = {[GOPT_LAYOUT_NCHW] = TAKES_NCHW, [GOPT_LAYOUT_NHWC] = TAKES_NHWC};
    return problem_build((Model *)model, &(Constraints){target_of_format(model->format), asked[layout]},
                         arena);
}

bool cost_is_a_guess(const Problem *problem)
{
    EACH (net, problem->nets)
        if (net_transposes(*net) > 0 && value_bytes((*net)->root) < 0)
            return true;
    return false;
}
