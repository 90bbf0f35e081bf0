/* Seeded random models that are valid and can run, for testing passes and back ends. */
#ifndef TESTS_SUPPORT_RANDOM_GRAPHS_H
#define TESTS_SUPPORT_RANDOM_GRAPHS_H

#include "support/testing.h"

#include "executor/backends/backends.h"

typedef struct {
    const char *name;
    const Tensor *tensor;
} NamedTensor;

typedef struct {
    uint64_t seed;
    Arena *arena; /* holds all of this */
    Format format;
    const char *text;
    Model *model; /* an ONNX or TensorFlow one has been read from a file of its format */
    LIST(NamedTensor) feeds;
    LIST(const char *) outputs, pins;
} RandomGraph;

/* Each of up to `steps` steps is an op or a few, often between transposes. The first keeps to the ops that
 * have an axis rule. The second has all, and the patterns that the passes look for. */
RandomGraph random_graph(uint64_t seed, Format format, int steps, Arena *arena);
RandomGraph random_graph_of_any_ops(uint64_t seed, Format format, int steps, Arena *arena);

/* Makes the model from the text. GOPT_UNSUPPORTED if the format cannot spell it. */
Status random_graph_load(RandomGraph *graph, Error *err);
Status model_of_text(Model **out, const char *text, Arena *arena, Error *err);

/* `usual`, times the number in the environment variable GRAPHOPT_TEST_SCALE. */
int random_graph_count(int usual);

/* Writes a model that was made from the graph, and reads it again with the same outputs and pins. `extension`
 * NULL means its own. */
Status random_graph_reread(Model **out, const RandomGraph *graph, const Model *model, const char *extension,
                           Error *err);

/* For the reference kernels. Every run draws the same random numbers, and the graphs' opaque nodes can run.
 */
extern const SessionOptions plain_session;

/* The place of that input in a model that was made from the graph; -1 if a conversion dropped it. */
int random_graph_input(const Model *model, const char *name);

/* Runs a model that was made from the graph. An input whose layout was changed on request is fed in that
 * layout. */
Status random_graph_run(Session *session, const RandomGraph *graph, const Model *model,
                        const Observer *observer, Error *err);

/* Runs both on the reference kernels; GOPT_MISMATCH if an output differs. */
Status random_graph_compare(const RandomGraph *graph, const Model *model, Error *err);

#endif
