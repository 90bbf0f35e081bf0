#include "support/cleaning.h"

#include "graphopt/verify.h"

#include <string.h>

static void release_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

const gopt_optimization *run_cleanup(const Model *model, Arena *arena)
{
    gopt_optimization *result = NULL;
    assert_ok(gopt_optimize(&result, model,
                            &(gopt_optimize_options){sizeof(gopt_optimize_options), "cleanup"}, &err));
    arena_defer(arena, release_optimization, result);
    return result;
}

Model *cleaned_unverified(const Model *model, Arena *arena)
{
    const gopt_optimization *first = run_cleanup(model, arena);
    if (first->passes[0]->declined_count > 0)
        fail_msg("%s\nin:\n%s", first->passes[0]->declined[0]->reason, model_print(model, arena, PRINT_BARE));
    const gopt_optimization *second = run_cleanup(first->model, arena);
    if (second->model->made_from != first->model->made_from)
        fail_msg("a second run changes:\n%s", model_print(first->model, arena, PRINT_BARE));
    return (Model *)first->model;
}

Model *cleaned(const Model *model)
{
    Model *result = cleaned_unverified(model, test_arena());
    gopt_verification *verification = NULL;
    assert_ok(gopt_verify(&verification, model, result, NULL,
                          &(gopt_run_options){sizeof(gopt_run_options), "reference"}, NULL, &err));
    gopt_verification_free(verification);
    return result;
}

const char *outline(const Graph *graph)
{
    Text text = {.arena = test_arena()};
    text_append(&text, "", 0);
    EACH_NODE (node, graph) {
        if (node->op == OP_INPUT || (node->op == OP_CONST && node->controls.count == 0))
            continue;
        text_printf(&text, "%s%s", text.length ? " " : "", op_info(node->op)->name);
        for (int i = 0; i < node->controls.count; i++)
            text_printf(&text, "+");
        EACH (body, node->bodies)
            text_printf(&text, "{%s}", outline(*body));
    }
    return text.chars;
}

void assert_cleans_to(const char *text, const char *ops)
{
    const char *actual = outline(cleaned(parse_model(text))->main);
    if (strcmp(actual, ops) != 0)
        fail_msg("%s\nbecomes \"%s\" instead of \"%s\"", text, actual, ops);
}

void assert_stays(const char *text)
{
    const Model *model = parse_model(text);
    assert_prints(cleaned_unverified(model, test_arena()), model_print(model, test_arena(), PRINT_BARE));
}
