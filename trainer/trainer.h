/* What stands behind a gopt_trainer. */
#ifndef TRAINER_TRAINER_H
#define TRAINER_TRAINER_H

#include "executor/backends/backends.h"
#include "formats/parameters/parameters.h"
#include "graphopt/train.h"

/* batches.c */
typedef struct {
    const char *name;
    const Tensor *all;
    Tensor *batch; /* NULL for a scalar, which is fed as it is */
} Source;

typedef struct {
    LIST(Source) sources;
    int64_t examples, size;
    uint64_t seed;
    int64_t epoch, *order; /* of the examples in that epoch */
} Batches;

Status batches_open(Batches *batches, const Model *model, const gopt_inputs *data,
                    const gopt_train_options *options, Arena *arena, Error *err);
void batches_fill(Batches *batches, int64_t steps_before);

/* A parameter that is fed to the step, and the outputs of the step that change it. */
typedef struct {
    Parameter *parameter;
    Parameter *velocity; /* NULL unless it is learned */
    bool frozen;
    int gradient, successor; /* 0, which is the loss, if it has none */
} Weight;

typedef struct gopt_trainer {
    Arena *arena;
    const char *path; /* the model's */
    Batches batches;
    Parameters parameters, velocities;
    LIST(Weight) weights;
    int64_t global_step;
    float momentum;

    const Model *step;
    Session *session;
    bool is_accelerated;
    Feeds feeds;
} Trainer;

/* step.c. Makes `weights`, `velocities`, `step` and `feeds`, for a model whose only output is the loss. */
Status make_step(Trainer *trainer, const Model *forward, const gopt_train_options *options, Error *err);

#endif
