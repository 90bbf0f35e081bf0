/* Training by stochastic gradient descent with momentum. docs/training.md describes the method. */
#ifndef GRAPHOPT_TRAIN_H
#define GRAPHOPT_TRAIN_H

#include "graphopt/parameters.h"
#include "graphopt/run.h"

typedef struct gopt_trainer gopt_trainer;

typedef struct gopt_train_options {
    size_t size;
    const char *loss; /* the tensor whose sum is minimized; NULL: the only output, or the one called "loss" */
    int64_t batch_size; /* 0: what the model's inputs say, or else 32, or all examples if there are fewer */
    double momentum;
    uint64_t seed; /* of the order in which examples are taken */

    const gopt_parameters *start; /* values to start from; those without `need_grad` are not learned */
    const char *const *frozen;    /* shell patterns for the names of parameters that must not change */
    size_t frozen_count;

    const gopt_optimize_options *optimize; /* for the step; its target and inputs are the trainer's own */
    const gopt_run_options *run;
} gopt_train_options;

/* `data` has a tensor for each input that the loss needs, with the examples along its first axis, or a
 * scalar. It must outlive the trainer; the model and the options need not. */
GOPT_API gopt_status gopt_trainer_new(gopt_trainer **out, const gopt_model *model, const gopt_inputs *data,
                                      const gopt_train_options *options, gopt_error *err);
GOPT_API void gopt_trainer_free(gopt_trainer *trainer);

/* Learns from the next batch, and gives the loss from before that. With `trace`, it writes a Chrome trace of
 * the step there. A failure changes nothing; a loss or gradient that is not finite is GOPT_MISMATCH. */
GOPT_API gopt_status gopt_trainer_step(gopt_trainer *trainer, double learning_rate, const char *trace,
                                       double *loss, gopt_error *err);
GOPT_API int64_t gopt_trainer_global_step(const gopt_trainer *trainer); /* how many are done */
/* The values change with each step. */
GOPT_API const gopt_parameters *gopt_trainer_parameters(const gopt_trainer *trainer);

/* A checkpoint holds all that a step changes. Saving makes its folder, and replaces the file atomically. A
 * restore that fails changes nothing. */
GOPT_API gopt_status gopt_trainer_save(const gopt_trainer *trainer, const char *path, gopt_error *err);
GOPT_API gopt_status gopt_trainer_restore(gopt_trainer *trainer, const char *path, gopt_error *err);

#endif
