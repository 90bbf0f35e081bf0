#include "support/random_builder.h"

#include "formats/formats.h"
#include "graph/target.h"
#include "graphopt/gradient.h"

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
    /* Long enough for the vector loops of the fast kernels, and for their tails. */
    if (b->whole_table && type.rank < HIGHEST_RANK && one_in(b, 6))
        type.dims[below(b, type.rank)] = 7 + below(b, 12);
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

static void write_return(Text *text, const RandomGraph *graph)
{
    EACH (output, graph->outputs)
        text_printf(text, "%s\"%s\"", output == graph->outputs.at ? "return " : ", ", *output);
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
    write_return(&b->text, b->graph);
    while (one_in(b, 6))
        PUSH(b->graph->arena, b->graph->pins, b->region.items.at[below(b, b->region.items.count)].name);
}

static Status reread(Model **out, const RandomGraph *graph, const Model *model, const char *extension,
                     Error *err)
{
    Bytes file;
    TRY(model_write_memory(&file, model, extension, graph->arena, err));
    TRY(model_read_memory(out, file, err));
    model_release_with(*out, graph->arena);
    if ((*out)->format != FORMAT_TENSORFLOW)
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

Status random_graph_reread(Model **out, const RandomGraph *graph, const Model *model, const char *extension,
                           Error *err)
{
    TRY(reread(out, graph, model, extension, err));
    set_pins(graph, *out);
    return GOPT_OK;
}

Status model_of_text(Model **out, const char *text, Arena *arena, Error *err)
{
    Model *model = *out = model_new(FORMAT_TEXT);
    assert_non_null(model);
    model_release_with(model, arena);
    TRY(model_parse(model, text, strlen(text), err));
    TRY(model_settle(model, err));
    model_mark_unedited(model);
    return GOPT_OK;
}

Status random_graph_load(RandomGraph *graph, Error *err)
{
    TRY(model_of_text(&graph->model, graph->text, graph->arena, err));
    if (graph->format != FORMAT_TEXT)
        TRY(reread(&graph->model, graph, graph->model, graph->format == FORMAT_ONNX ? ".onnx" : ".pb", err));
    set_pins(graph, graph->model);
    return GOPT_OK;
}

/* A backward pass brings patterns that no step writes. Not every graph has one. */
static void add_gradient(RandomGraph *graph, bool for_a_back_end)
{
    gopt_gradient_options options = {sizeof options, graph->outputs.at[0], &graph->feeds.at[0].name, 1,
                                     target_of_format(graph->format)};
    Model *model;
    gopt_gradients *gradients;
    if (for_a_back_end)
        assert_ok(gopt_backend_target(&options.target, NULL, NULL, &err));
    Error err;
    if (model_of_text(&model, graph->text, graph->arena, &err) != GOPT_OK ||
        gopt_differentiate(&gradients, model, &options, &err) != GOPT_OK)
        return;
    /* TensorFlow needs a node with the output's name. */
    const char *printed = model_print(gradients->model, graph->arena, PRINT_HEADER);
    Text text = {.arena = graph->arena};
    text_append(&text, printed, strstr(printed, "\nreturn ") - printed);
    text_printf(&text, "\ngradient = Identity(%s)\n", gradients->names[0]);
    PUSH(graph->arena, graph->outputs, "gradient");
    write_return(&text, graph);
    graph->text = text.chars;
    gopt_gradients_free(gradients);
}

/* Now and then a format cannot spell what the steps wrote, and the next graph is taken. */
static RandomGraph generate(uint64_t seed, Format format, int steps, bool whole_table, Arena *arena)
{
    static const int opsets[] = {9, 10, 11, 13, 15, 18, 21, 21, 23, 12, 14, 17, 19, 20, 23, 24};
    enum { USUAL_OPSETS = 9 };
    for (uint64_t state = seed;;) {
        RandomGraph graph = {seed, arena, format};
        Builder b = {&graph, format, .state = state, .whole_table = whole_table, .text.arena = arena};
        b.opset = opsets[below(&b, whole_table ? COUNT_OF(opsets) : USUAL_OPSETS)];
        b.cubes = one_in(&b, 3);
        b.symbolic = one_in(&b, 3);
        b.placed = format != FORMAT_ONNX && one_in(&b, 4);
        b.ties = whole_table && one_in(&b, 8);
        write_graph(&b, steps);
        graph.text = b.text.chars;
        if (whole_table && one_in(&b, 10))
            add_gradient(&graph, format == FORMAT_TEXT && one_in(&b, 2));
        Error err;
        Status status = random_graph_load(&graph, &err);
        if (status == GOPT_OK)
            return graph;
        if (status != GOPT_UNSUPPORTED)
            fail_msg("%s, in:\n%s", err.message, graph.text);
        state = b.state;
    }
}

RandomGraph random_graph(uint64_t seed, Format format, int steps, Arena *arena)
{
    return generate(seed, format, steps, false, arena);
}

RandomGraph random_graph_of_any_ops(uint64_t seed, Format format, int steps, Arena *arena)
{
    return generate(seed, format, steps, true, arena);
}

int random_graph_count(int usual)
{
    const char *scale = getenv("GRAPHOPT_TEST_SCALE");
    return scale ? (int)(usual * strtod(scale, NULL)) : usual;
}

/* An opaque node adds to each element a share of its position, so that it tells one layout from another. */
static Status stand_in(void *context, const Node *node, const Tensor *const *in, Tensor **out, Arena *arena,
                       Error *err)
{
    (void)context;
    if (!attr_is(node, "kind", "Mystery"))
        return FAIL(err, GOPT_UNSUPPORTED, "it cannot run");
    out[0] = tensor_copy(arena, in[0]);
    for (int64_t i = 0; i < tensor_count(in[0]); i++)
        tensor_set_float(out[0], i, tensor_float(in[0], i) + (double)(i % 7) / 8);
    return GOPT_OK;
}

const SessionOptions plain_session = {&reference_backend, 1, stand_in, .turn_limit = 1000,
                                      .run_number = &(const int64_t){0}};

int random_graph_input(const Model *model, const char *name)
{
    const Value *input = model_find(model, name);
    return value_is(input, OP_INPUT) ? input_index(input->producer) : -1;
}

Status random_graph_run(Session *session, const RandomGraph *graph, const Model *model,
                        const Observer *observer, Error *err)
{
    LIST(Feed) feeds = {0};
    EACH (feed, graph->feeds) {
        int index = random_graph_input(model, feed->name);
        if (index != feed - graph->feeds.at && !model->converted)
            return FAIL(err, GOPT_MISMATCH, "the input '%s' has lost its name or its place", feed->name);
        if (index < 0)
            continue;
        const Node *input = model->main->inputs.at[index];
        const Perm *change = model_change(model, true, index);
        PUSH(graph->arena, feeds,
             (Feed){input, change ? tensor_permuted(graph->arena, feed->tensor, *change) : feed->tensor});
    }
    return session_run(session, feeds.at, feeds.count, observer, err);
}

static Status run(Session **session, const RandomGraph *graph, const Model *model, Error *err)
{
    TRY(session_open_in(session, graph->arena, model, &plain_session, err));
    return random_graph_run(*session, graph, model, NULL, err);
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
