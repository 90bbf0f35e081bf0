#include "support/gradients.h"

#include "executor/backends/backends.h"
#include "executor/cpu/cpu.h"
#include "formats/folder.h"
#include "formats/formats.h"
#include "formats/npy.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 8 };

typedef struct {
    const GradientCase *source;
    int count, varying; /* the inputs with gradients come first, and the weights of the sum last */
    const char *names[MOST_INPUTS], *loose_types[MOST_INPUTS];
    Tensor *values[MOST_INPUTS], *expected[MOST_INPUTS];
    const char *wrt;
} Trial;

static void free_gradients(void *gradients)
{
    gopt_gradients_free(gradients);
}

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

Status try_gradients(const Model **out, const Model *model, const char *of, const char *wrt,
                     const gopt_target *target, Error *err)
{
    LIST(const char *) names = {0};
    for (; *wrt; wrt += strcspn(wrt, " "), wrt += *wrt == ' ')
        PUSH(test_arena(), names, arena_string(test_arena(), wrt, strcspn(wrt, " ")));
    gopt_gradients *gradients;
    gopt_gradient_options options = {sizeof options, of, names.at, names.count, target};
    TRY(gopt_differentiate(&gradients, model, &options, err));
    arena_defer(test_arena(), free_gradients, gradients);
    *out = gradients->model;
    return model_check(*out, test_arena(), err);
}

const Model *with_gradients(const Model *model, const char *of, const char *wrt, const gopt_target *target)
{
    const Model *result = NULL;
    assert_ok(try_gradients(&result, model, of, wrt, target, &err));
    return result;
}

const Model *optimized_for(const Model *model, gopt_optimize_options options)
{
    gopt_optimization *optimization;
    options.size = sizeof options;
    assert_ok(gopt_optimize(&optimization, model, &options, &err));
    arena_defer(test_arena(), free_optimization, optimization);
    return optimization->model;
}

const gopt_target *cpu_target(void)
{
    const gopt_target *target;
    assert_ok(gopt_backend_target(&target, "cpu", NULL, &err));
    return target;
}

static Tensor *converted(const Tensor *tensor, DType dtype, Arena *arena)
{
    Tensor *result = tensor_new(arena, type_shaped(dtype, tensor->type.rank, tensor->type.dims));
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        tensor_set_float(result, i, tensor_float(tensor, i));
    return result;
}

/* A shuffled grid, so that no two are equal and none is at a kink. Halves hold each exactly. */
static Tensor *spread_values(Type type, int seed, bool positive)
{
    Tensor *tensor = tensor_new(test_arena(), type_shaped(DT_F16, type.rank, type.dims));
    int64_t count = tensor_count(tensor);
    uint32_t state = 2654435761U * (uint32_t)(seed + 1);
    for (int64_t i = 0; i < count; i++) {
        double share = ((double)i + 0.3 + 0.07 * seed) / (double)count;
        state = state * 1664525 + 1013904223;
        int64_t other = (state >> 8) % (i + 1);
        tensor_set_float(tensor, i, tensor_float(tensor, other));
        tensor_set_float(tensor, other, positive ? 0.5 + share : 1.8 * share - 0.9);
    }
    return converted(tensor, DT_F64, test_arena());
}

static void read_input(Trial *trial, const char *word)
{
    int index = trial->count++;
    bool positive = *word == '+';
    size_t length = strcspn(word += positive, "[:");
    trial->names[index] = arena_string(test_arena(), word, length);
    if (word[length] == ':') {
        trial->values[index] = parse_tensor(word + length + 1);
        return;
    }
    Type type = TYPE_SCALAR(DT_F64), loose = type;
    for (char *at = (char *)word + length + 1; *at != ']'; at += *at == '?', at += *at == ',') {
        type.dims[type.rank++] = strtol(at, &at, 10);
        loose.dims[loose.rank++] = *at == '?' ? DIM_UNKNOWN : type.dims[type.rank - 1];
    }
    trial->values[index] = spread_values(type, index, positive);
    trial->loose_types[index] = arena_printf(test_arena(), "$%s", type_text(&loose).chars + strlen("f64"));
    trial->wrt = arena_printf(test_arena(), "%s%s ", trial->wrt, trial->names[index]);
    trial->varying++;
}

static Model *parse_case(const Trial *trial, DType dtype, bool loose, const char *end)
{
    Text text = {.arena = test_arena()}, typed = text;
    for (int i = 0; i < trial->count; i++) {
        TypeText type = type_text(&trial->values[i]->type);
        text_printf(&text, "%s = Input : ", trial->names[i]);
        if (loose && trial->loose_types[i])
            text_printf(&text, "%s;", trial->loose_types[i]);
        else if (trial->values[i]->type.dtype == DT_F64)
            text_printf(&text, "$%s;", type.chars + strlen("f64"));
        else
            text_printf(&text, "%s;", type.chars);
    }
    text_printf(&text, "%s; %s", trial->source->graph, end);
    for (const char *at = text.chars; *at; at++)
        text_printf(&typed, *at == '$' ? "%s" : "%.1s", *at == '$' ? dtype_name(dtype) : at);
    return parse_model(typed.chars);
}

static void run(const Trial *trial, Session *session, const Model *model, DType dtype, Arena *arena)
{
    Feed feeds[MOST_INPUTS];
    for (int i = 0; i < trial->count; i++) {
        const Tensor *value = trial->values[i];
        feeds[i] = (Feed){model_find(model, trial->names[i])->producer,
                          value->type.dtype == DT_F64 ? converted(value, dtype, arena) : value};
    }
    Error err;
    if (session_run(session, feeds, trial->count, NULL, &err) != GOPT_OK)
        fail_msg("%s: %s", trial->source->graph, err.message);
}

static Session *open_in(Arena *arena, const Model *model, const Backend *backend)
{
    Session *session;
    assert_ok(session_open_in(&session, arena, model, &(SessionOptions){backend, 1}, &err));
    return session;
}

static double weighted_sum(const Tensor *y, const Tensor *weights)
{
    double sum = 0;
    for (int64_t i = 0; i < tensor_count(y); i++)
        sum += tensor_float(y, i) * tensor_float(weights, i);
    return sum;
}

static void take_differences(Trial *trial, Arena *arena)
{
    const double step = trial->source->flags & ROUNDS_TO_F32 ? 1 : 1e-6;
    const Model *model = parse_case(trial, DT_F64, false, "return y");
    Session *session = open_in(arena, model, &reference_backend);
    run(trial, session, model, DT_F64, arena);
    Tensor *weights = spread_values(session_output(session, 0)->type, MOST_INPUTS, false);
    for (int i = 0; i < trial->varying; i++) {
        double *x = trial->values[i]->data;
        trial->expected[i] = tensor_new(arena, trial->values[i]->type);
        for (int64_t k = 0; k < tensor_count(trial->values[i]); k++) {
            double middle = x[k], sums[2];
            for (int side = 0; side < 2; side++) {
                x[k] = middle + (side ? step : -step);
                run(trial, session, model, DT_F64, arena);
                sums[side] = weighted_sum(session_output(session, 0), weights);
            }
            x[k] = middle;
            tensor_set_float(trial->expected[i], k, (sums[1] - sums[0]) / (2 * step));
        }
    }
    trial->names[trial->count] = "weights";
    trial->values[trial->count++] = weights;
}

static void compare(const Trial *trial, const Model *model, const Backend *backend, DType dtype,
                    const char *how)
{
    bool exact = dtype == DT_F64 && !(trial->source->flags & ROUNDS_TO_F32);
    double tolerance = exact ? 1e-6 : dtype == DT_F16 ? 0.02 : 1e-4;
    Arena *arena = arena_child(test_arena());
    Session *session = open_in(arena, model, backend);
    run(trial, session, model, dtype, arena);
    for (int i = 0; i < trial->varying; i++) {
        const Tensor *actual = session_output(session, 1 + i), *expected = trial->expected[i];
        Type type = type_shaped(dtype, expected->type.rank, expected->type.dims);
        double scale = 0, worst = types_identical(&actual->type, &type) ? 0 : INFINITY;
        for (int64_t k = 0; k < tensor_count(expected) && isfinite(worst); k++) {
            double error = fabs(tensor_float(actual, k) - tensor_float(expected, k));
            scale = fmax(scale, fabs(tensor_float(expected, k)));
            worst = isnan(error) ? INFINITY : fmax(worst, error);
        }
        if (worst > tolerance * scale)
            fail_msg("%s, %s: the %s gradient of %s is off by %g at a scale of %g", trial->source->graph, how,
                     type_text(&actual->type).chars, trial->names[i], worst, scale);
    }
    arena_free(arena);
}

static const Model *through_file(const Trial *trial, const Model *model, const char *name)
{
    static int files;
    const char *path = scratch_path(arena_printf(test_arena(), "%d%s", files++, name));
    Model *read = NULL, *fetched = NULL;
    Error err;
    if (model_write(model, path, &err) != GOPT_OK || model_read(&read, path, &err) != GOPT_OK ||
        gopt_model_fetch(&fetched, keep_model(read), model->main->output_names.at,
                         model->main->output_names.count, &err) != GOPT_OK)
        fail_msg("%s: %s", trial->source->graph, err.message);
    return keep_model(fetched);
}

static const Model *differentiated(const Trial *trial, const Model *model, const gopt_target *target)
{
    const Model *result = NULL;
    Error err;
    if (try_gradients(&result, model, NULL, trial->wrt, target, &err) != GOPT_OK)
        fail_msg("%s: %s", trial->source->graph, err.message);
    return result;
}

/* For check_runtimes.py: a folder with both models, the inputs and the expected gradients, and their names.
 */
static void keep_case(const Trial *trial, const Model *forward, const Model *model, const char *extension,
                      const char *parent)
{
    static int cases;
    Arena *arena = test_arena();
    const char *folder = arena_printf(arena, "%s/%s-%03d", parent, program_invocation_short_name, cases++);
    Text index = {.arena = arena};
    assert_ok(folder_make(folder, arena, &err));
    assert_ok(model_write(model, arena_printf(arena, "%s/model%s", folder, extension), &err));
    assert_ok(model_write(forward, arena_printf(arena, "%s/forward%s", folder, extension), &err));
    text_printf(&index, "%s\n", trial->source->graph);
    for (int i = 0; i < trial->count + trial->varying; i++) {
        bool is_input = i < trial->count;
        const Tensor *tensor = is_input ? trial->values[i] : trial->expected[i - trial->count];
        text_printf(&index, "%s %s\n", is_input ? "input" : "gradient",
                    is_input ? trial->names[i] : model->main->output_names.at[1 + i - trial->count]);
        assert_ok(npy_write(tensor->type.dtype == DT_F64 ? converted(tensor, DT_F32, arena) : tensor,
                            arena_printf(arena, "%s/%d.npy", folder, i), arena, &err));
    }
    assert_ok(file_write(path_join(folder, "index", arena),
                         (Bytes){(uint8_t *)index.chars, strlen(index.chars)}, arena, &err));
}

static void check_variant(const Trial *trial, DType dtype, bool loose)
{
    static const char *const files[] = {[IN_ONNX] = ".onnx", [IN_TENSORFLOW] = ".pb"};
    const Model *forward = parse_case(
        trial, dtype, loose,
        arena_printf(test_arena(), "cast = Cast(y) to=%s; loss = Mul(cast, weights)", dtype_name(dtype)));
    const Model *native = differentiated(trial, forward, cpu_target());
    compare(trial, native, &reference_backend, dtype, loose ? "with unknown sizes" : "as built");
    if (dtype == DT_F32)
        compare(trial, optimized_for(native, (gopt_optimize_options){.target = cpu_target()}), &cpu_backend,
                dtype, "optimized");
    for (unsigned format = IN_ONNX; format <= IN_TENSORFLOW; format++) {
        if (!(trial->source->flags & format) || (trial->source->flags & FILES_IN_F32_ONLY && dtype != DT_F32))
            continue;
        const Model *read = through_file(trial, forward, files[format]);
        const Model *written = through_file(trial, differentiated(trial, read, NULL), files[format]);
        if (dtype == DT_F32 && getenv("GRADIENT_CASES"))
            keep_case(trial, read, written, files[format], getenv("GRADIENT_CASES"));
        compare(trial, written, &reference_backend, dtype,
                arena_printf(test_arena(), "%s in %s", loose ? "with unknown sizes" : "as written",
                             files[format]));
    }
}

void check_gradients(const GradientCase *cases, int count)
{
    for (const GradientCase *source = cases; source < cases + count; source++) {
        Arena *arena = arena_child(test_arena());
        Trial trial = {source, .wrt = ""};
        for (const char *at = source->inputs; *at; at += strcspn(at, " "), at += *at == ' ')
            read_input(&trial, arena_string(test_arena(), at, strcspn(at, " ")));
        take_differences(&trial, arena);
        check_variant(&trial, DT_F64, false);
        check_variant(&trial, DT_F32, false);
        check_variant(&trial, DT_F16, false);
        if (strchr(source->inputs, '?'))
            check_variant(&trial, DT_F32, true);
        arena_free(arena);
    }
}
