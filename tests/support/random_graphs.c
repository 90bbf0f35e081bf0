#include "support/random_builder.h"

#include "executor/session.h"
#include "formats/formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Item first_input(Builder *b)
{
    static const int ranks[] = {2, 3, 3, 4, 4, 4, 4, 5};
    Type type = type_ranked(DT_F32, ranks[below(b, COUNT_OF(ranks))]);
    int side = type.rank == HIGHEST_RANK ? 2 : 2 + below(b, 2);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = b->cubes ? side : one_in(b, 80) ? 0 : one_in(b, 7) ? 1 : 2 + below(b, 3);
    return item(b, fed(b, floats(b, type)), type);
}

static void add_output(Builder *b, Item x)
{
    const char *name =
        *x.name == '"' ? arena_string(b->graph->arena, x.name + 1, strlen(x.name) - 2) : x.name;
    EACH (output, b->graph->outputs)
        if (strcmp(*output, name) == 0)
            return;
    PUSH(b->graph->arena, b->graph->outputs, name);
}

/* Some of what is left behind is an output, and the rest is dead. */
static void write_graph(Builder *b, int steps)
{
    text_printf(&b->text, "graphopt 1 opset %d\n", b->opset);
    Item x = first_input(b);
    for (int left = 1 + below(b, steps); left > 0; left--) {
        if (one_in(b, 5) || x.type.rank < 2) {
            if (!one_in(b, 4))
                add_output(b, x);
            x = b->region.items.at[below(b, b->region.items.count)];
        }
        x = chain(b, x, 0);
    }
    add_output(b, x);
    while (one_in(b, 3))
        add_output(b, b->region.items.at[below(b, b->region.items.count)]);
    EACH (output, b->graph->outputs)
        text_printf(&b->text, "%s\"%s\"", output == b->graph->outputs.at ? "return " : ", ", *output);
    while (one_in(b, 6))
        PUSH(b->graph->arena, b->graph->pins, b->region.items.at[below(b, b->region.items.count)].name);
}

static Status reread(Model **out, const RandomGraph *graph, const Model *model, Format format, Error *err)
{
    static const char *const files[] = {
        [FORMAT_TEXT] = "random.gopt", [FORMAT_ONNX] = "random.onnx", [FORMAT_TENSORFLOW] = "random.pb"};
    const char *path = scratch_path(files[format]);
    TRY(model_write(model, path, err));
    TRY(model_read(out, path, err));
    model_release_with(*out, graph->arena);
    if (format != FORMAT_TENSORFLOW)
        return GOPT_OK;
    graph_clear_outputs((*out)->main);
    EACH (name, graph->outputs) {
        if (!model_find(*out, *name))
            return FAIL(err, GOPT_MISMATCH, "the file lacks the output '%s'", *name);
        graph_add_output((*out)->main, *name, model_find(*out, *name));
    }
    return model_settle(*out, err);
}

static void set_pins(const RandomGraph *graph, const Model *model)
{
    EACH (name, graph->pins)
        if (model_find(model, *name))
            model_find(model, *name)->producer->pinned = true;
}

Status random_graph_reread(Model **out, const RandomGraph *graph, const Model *model, Error *err)
{
    TRY(reread(out, graph, model, model->format, err));
    set_pins(graph, *out);
    return GOPT_OK;
}

static Status build(Builder *b, int steps, Error *err)
{
    RandomGraph *graph = b->graph;
    write_graph(b, steps);
    graph->model = model_new(FORMAT_TEXT);
    assert_non_null(graph->model);
    model_release_with(graph->model, graph->arena);
    TRY(model_parse(graph->model, b->text.chars, b->text.length, err));
    TRY(model_settle(graph->model, err));
    model_mark_unedited(graph->model);
    if (b->format != FORMAT_TEXT)
        TRY(reread(&graph->model, graph, graph->model, b->format, err));
    set_pins(graph, graph->model);
    return GOPT_OK;
}

/* Now and then a format cannot spell what the steps wrote, and the next graph is taken. */
RandomGraph random_graph(uint64_t seed, Format format, int steps, Arena *arena)
{
    static const int opsets[] = {9, 10, 11, 13, 15, 18, 21, 21, 23};
    for (uint64_t state = seed;;) {
        RandomGraph graph = {seed, arena};
        Builder b = {&graph, format, .state = state, .text.arena = arena};
        b.opset = opsets[below(&b, COUNT_OF(opsets))];
        b.cubes = one_in(&b, 3);
        b.symbolic = one_in(&b, 3);
        b.placed = format != FORMAT_ONNX && one_in(&b, 4);
        Error err;
        Status status = build(&b, steps, &err);
        if (status == GOPT_OK)
            return graph;
        if (status != GOPT_UNSUPPORTED)
            fail_msg("%s, in:\n%s", err.message, b.text.chars);
        state = b.state;
    }
}

int random_graph_count(int usual)
{
    const char *scale = getenv("GRAPHOPT_TEST_SCALE");
    return scale ? (int)(usual * strtod(scale, NULL)) : usual;
}

static void close_session(void *session)
{
    session_close(session);
}

/* An input whose layout was changed on request gets its tensor in that layout. */
static Status run(Session **session, const RandomGraph *graph, const Model *model, Error *err)
{
    LIST(Feed) feeds = {0};
    EACH (feed, graph->feeds) {
        int index = (int)(feed - graph->feeds.at);
        const Node *input = model->main->inputs.at[index];
        if (strcmp(input_name(input), feed->name) != 0)
            return FAIL(err, GOPT_MISMATCH, "the input '%s' is now '%s'", feed->name, input_name(input));
        const Perm *change = model_change(model, true, index);
        PUSH(graph->arena, feeds,
             (Feed){input, change ? tensor_permuted(graph->arena, feed->tensor, *change) : feed->tensor});
    }
    TRY(session_open(session, model, &(SessionOptions){&reference_backend, 1, .turn_limit = 1000}, err));
    arena_defer(graph->arena, close_session, *session);
    return session_run(*session, feeds.at, feeds.count, NULL, err);
}

/* Sums may be taken in another order. */
static bool nearly_equal(const Tensor *actual, const Tensor *expected)
{
    if (!types_identical(&actual->type, &expected->type))
        return false;
    for (int64_t i = 0, count = tensor_count(actual); i < count; i++) {
        double x = tensor_float(actual, i), y = tensor_float(expected, i);
        if (x != y && !(isnan(x) && isnan(y)) && !(fabs(x - y) <= 1e-5 * fmax(1, fabs(y))))
            return false;
    }
    return true;
}

Status random_graph_compare(const RandomGraph *graph, const Model *model, Error *err)
{
    Session *before, *after;
    if (run(&before, graph, graph->model, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_INVALID, "the original cannot run");
    TRY(run(&after, graph, model, err));
    for (int i = 0; i < graph->outputs.count; i++) {
        const Tensor *expected = session_output(before, i);
        const Perm *change = model_change(model, false, i);
        if (model_find(model, graph->outputs.at[i]) != node_operand(model->main->sink, i))
            return FAIL(err, GOPT_MISMATCH, "the output '%s' lost its name", graph->outputs.at[i]);
        if (!nearly_equal(session_output(after, i),
                          change ? tensor_permuted(graph->arena, expected, *change) : expected))
            return FAIL(err, GOPT_MISMATCH, "the output '%s' differs", graph->outputs.at[i]);
    }
    return GOPT_OK;
}
