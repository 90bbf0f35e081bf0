/* libFuzzer targets, chosen with --target=NAME. Whatever a parser accepts goes on to be optimized, written
 * and run. A refusal is no find; a crash, a leak, a hang, a broken invariant or a refusal without a cause is.
 */
#include "executor/backends/backends.h"
#include "formats/formats.h"
#include "formats/tensorflow/checkpoint/checkpoint.h"
#include "graph/handle.h"
#include "graphopt/graphopt.h"

#include <stdio.h>
#include <stdlib.h>

enum { MEMORY_LIMIT = 1 << 17, MOST_TURNS = 20 };

#define FUZZED "<fuzzed>"
#define CONTAINERS SOURCE_DIR "/tests/data/containers/"

static Bytes fuzzed;

/* The linker puts these in place of three functions. Files come from the heap, where the sanitizer sees a
 * read past their end. Every checksum is right. An arena has no room for large tensors, which would be slow.
 */
Status real_file_map(Bytes *out, Arena *arena, const char *path, Error *err) __asm__("__real_file_map");
Status fuzzed_file_map(Bytes *out, Arena *arena, const char *path, Error *err) __asm__("__wrap_file_map");
bool any_crc_matches(const Crc *crc, Bytes bytes, uint64_t stored) __asm__("__wrap_crc_matches");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *small_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

void *small_calloc(size_t count, size_t size)
{
    return count * size <= MEMORY_LIMIT ? real_calloc(count, size) : NULL;
}

Status fuzzed_file_map(Bytes *out, Arena *arena, const char *path, Error *err)
{
    if (strcmp(path, FUZZED) != 0 && !path_ends_with(path, ".index"))
        return real_file_map(out, arena, path, err);
    *out = (Bytes){arena_copy(arena, fuzzed.data, fuzzed.size), fuzzed.size};
    return GOPT_OK;
}

bool any_crc_matches(const Crc *crc, Bytes bytes, uint64_t stored)
{
    return crc_masked(crc, bytes) == stored || true;
}

static _Noreturn void found(const char *what, const Error *err)
{
    (void)fprintf(stderr, "fuzz: %s: %s\n", what, err->message);
    abort();
}

static bool succeeds(Status status, Error *err)
{
    if (status != GOPT_OK && (!*err->message || strchr(err->message, '\n')))
        found("a failure's cause is not one line", err);
    *err->message = '\0';
    return status == GOPT_OK;
}

typedef struct {
    const Model *model;
    const gopt_inputs *inputs;
    const char *backend;
} Run;

static Status run_guarded(void *object, Arena *arena, const void *request, Error *err)
{
    (void)object;
    const Run *run = request;
    const gopt_run_options given = {sizeof given, run->backend, 1, .memory_limit = MEMORY_LIMIT};
    RunOptions options;
    Session *session;
    Feeds feeds;
    TRY(run_options_read(&options, &given, err));
    options.session.turn_limit = MOST_TURNS;
    TRY(inputs_bind(&feeds, run->inputs, run->model, &guesses[4], MEMORY_LIMIT, arena, err));
    TRY(session_open_in(&session, arena, run->model, &options.session, err));
    TRY(session_run(session, feeds.all.at, feeds.all.count, NULL, err));
    return session_run(session, feeds.all.at, feeds.all.count, NULL, err);
}

static void run_on(const char *backend, const Model *model, const gopt_inputs *inputs)
{
    Error err = {""};
    succeeds(with_arena(run_guarded, &(Run){model, inputs, backend}, &err), &err);
}

static void write_and_reread(const Model *model)
{
    Error err = {""};
    gopt_buffer *buffer;
    Model *again;
    if (!succeeds(gopt_model_save_memory(&buffer, model, NULL, &err), &err))
        return;
    if (succeeds(gopt_model_load_memory(&again, buffer->data, buffer->size, &err), &err))
        gopt_model_free(again);
    gopt_buffer_free(buffer);
}

/* The input's length chooses among the options, so that each input has one meaning. */
static void exercise(const Model *model, const gopt_inputs *inputs, const gopt_costs *costs)
{
    Error err = {""};
    gopt_summary *summary;
    if (succeeds(gopt_summarize(&summary, model, inputs, &err), &err))
        gopt_summary_free(summary);
    run_on("reference", model, inputs);

    bool for_cpu = fuzzed.size % 2;
    gopt_optimize_options options = {sizeof options, .inputs = inputs, .costs = costs};
    options.strategy = fuzzed.size % 5 ? GOPT_STRATEGY_OPTIMAL : GOPT_STRATEGY_GREEDY;
    options.layout = (gopt_layout)(fuzzed.size % 3);
    if (for_cpu)
        gopt_backend_target(&options.target, "cpu", NULL, &err);
    gopt_optimization *optimization;
    if (!succeeds(gopt_optimize(&optimization, model, &options, &err), &err))
        return;
    if (!for_cpu)
        write_and_reread(optimization->model);
    run_on("cpu", optimization->model, inputs);
    gopt_optimization_free(optimization);
}

static bool fuzz_model(void)
{
    Error err = {""};
    Model *model;
    if (!succeeds(gopt_model_load_memory(&model, fuzzed.data, fuzzed.size, &err), &err))
        return false;
    exercise(model, NULL, NULL);
    gopt_model_free(model);
    return true;
}

static void fuzz_text(void)
{
    fuzz_model();
}

static void fuzz_wire(void)
{
    Error err = {""};
    gopt_parameters *parameters;
    if (!fuzz_model() && succeeds(gopt_parameters_load(&parameters, FUZZED, &err), &err))
        gopt_parameters_free(parameters);
}

static Status read_every_tensor(void *object, Arena *arena, const void *prefix, Error *err)
{
    (void)object;
    Checkpoint *checkpoint;
    const Tensor *tensor;
    TRY(checkpoint_open(&checkpoint, prefix, arena, err));
    EACH (row, checkpoint->index) {
        const char *key = arena_string(arena, (const char *)row->key.data, row->key.size);
        succeeds(checkpoint_tensor(&tensor, checkpoint, key, "6 3 2,4:-", err), err);
        if (succeeds(checkpoint_tensor(&tensor, checkpoint, key, "", err), err) && tensor)
            tensor_copy(arena, tensor);
    }
    return GOPT_OK;
}

/* The input is the index of each of the tests' checkpoints in turn. */
static void fuzz_checkpoint(void)
{
    static const struct {
        const char *prefix, *model;
    } checkpoints[] = {{CONTAINERS "sliced/parts"},
                       {CONTAINERS "saver/model", CONTAINERS "saver/model.meta"},
                       {CONTAINERS "saved_model/variables/variables", CONTAINERS "saved_model"}};
    for (int i = 0; i < COUNT_OF(checkpoints); i++) {
        Error err = {""};
        Model *model;
        if (succeeds(with_arena(read_every_tensor, checkpoints[i].prefix, &err), &err) &&
            checkpoints[i].model && succeeds(gopt_model_load(&model, checkpoints[i].model, &err), &err)) {
            exercise(model, NULL, NULL);
            gopt_model_free(model);
        }
    }
}

static Model *model_of(const char *text)
{
    Error err;
    Model *model;
    if (gopt_model_load_memory(&model, text, strlen(text), &err) != GOPT_OK)
        found("the target's own model is refused", &err);
    return model;
}

static void fuzz_npy(void)
{
    Error err = {""};
    gopt_inputs *inputs;
    if (!succeeds(gopt_inputs_new(&inputs, &err), &err))
        return;
    if (succeeds(gopt_inputs_add_file(inputs, "x", FUZZED, &err), &err)) {
        Model *model = model_of("graphopt 1\nx = Input\nf = Cast(x) to=f32\ny = Add(f, f)\nreturn y\n");
        exercise(model, inputs, NULL);
        gopt_model_free(model);
    }
    gopt_inputs_free(inputs);
}

static void fuzz_costs(void)
{
    Error err = {""};
    gopt_costs *costs;
    gopt_diff *diff;
    Model *model;
    if (!succeeds(gopt_costs_new(&costs, &err), &err))
        return;
    if (succeeds(gopt_costs_add_file(costs, FUZZED, &err), &err) &&
        succeeds(gopt_model_load(&model, SOURCE_DIR "/tests/fuzz/measured.gopt", &err), &err)) {
        exercise(model, NULL, costs);
        gopt_model_free(model);
    }
    gopt_costs_free(costs);
    if (succeeds(gopt_diff_files(&diff, FUZZED, FUZZED, 0.05, &err), &err))
        gopt_diff_free(diff);
}

static const struct {
    const char *flag;
    void (*run)(void);
} targets[] = {
    {"--target=wire", fuzz_wire}, {"--target=textproto", fuzz_text}, {"--target=checkpoint", fuzz_checkpoint},
    {"--target=npy", fuzz_npy},   {"--target=text", fuzz_text},      {"--target=costs", fuzz_costs},
};

static void (*target)(void);

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    for (int i = 1; i < *count; i++)
        for (int t = 0; t < COUNT_OF(targets); t++)
            if (strcmp((*arguments)[i], targets[t].flag) == 0)
                target = targets[t].run;
    if (!target)
        found("usage", &(Error){"--target=wire, textproto, checkpoint, npy, text or costs"});
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzzed = (Bytes){data, size};
    target();
    return 0;
}
