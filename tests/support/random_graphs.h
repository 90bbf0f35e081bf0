/* Seeded random models that are valid and can run, over every op that has an axis rule, for testing passes.
 */
#ifndef TESTS_SUPPORT_RANDOM_GRAPHS_H
#define TESTS_SUPPORT_RANDOM_GRAPHS_H

#include "support/testing.h"

typedef struct {
    const char *name;
    const Tensor *tensor;
} NamedTensor;

typedef struct {
    uint64_t seed;
    Arena *arena; /* holds all of this */
    Model *model; /* an ONNX or TensorFlow one has been read from a file of its format */
    LIST(NamedTensor) feeds;
    LIST(const char *) outputs, pins;
} RandomGraph;

/* Each of up to `steps` steps is an op or a few, often between transposes. */
RandomGraph random_graph(uint64_t seed, Format format, int steps, Arena *arena);

/* `usual`, times the number in the environment variable GRAPHOPT_TEST_SCALE. */
int random_graph_count(int usual);

/* Writes a model that was made from the graph, and reads it again with the same outputs and pins. */
Status random_graph_reread(Model **out, const RandomGraph *graph, const Model *model, Error *err);

/* Runs both on the reference kernels; GOPT_MISMATCH if an output differs. */
Status random_graph_compare(const RandomGraph *graph, const Model *model, Error *err);

#endif
