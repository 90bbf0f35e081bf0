/* The graphopt command. It uses the public header and nothing else of the project. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "graphopt/graphopt.h"

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        gopt_status try_status = (expression);                                                               \
        if (try_status != GOPT_OK)                                                                           \
            return try_status;                                                                               \
    } while (0)

typedef enum {
    OPTIMIZE = 1 << 0,
    RUN = 1 << 1,
    INSPECT = 1 << 2,
    PASSES = 1 << 6,
    BENCH = 1 << 3,
    VERIFY = 1 << 4,
    TRAIN = 1 << 7,
    GRAD = 1 << 8,
    DIFF = 1 << 5
} Command;

enum { PROFILE_FILES = GOPT_FILE_METRICS + 1 };

typedef struct {
    const char **at;
    size_t count;
} Names;

typedef struct {
    gopt_train_options options;
    double learning_rate;
    int steps, batch_size, checkpoint_every, log_every, trace_every;
    Names frozen;
} Training;

typedef struct {
    Command command;
    const char *model, *other_model, *output, *out_dir, *parameter_file;
    const char *profile_files[PROFILE_FILES]; /* by gopt_profile_file */
    bool help, version, json, no_verify, explain;
    bool baseline, check_finite, auto_layout;
    const char *dump_folder;
    Names dumped, cost_files;
    Names plugins;
    gopt_registry *registry;
    int most_transposes;   /* -1 unless given */
    double threshold;      /* a share */
    int iterations;        /* 0 unless given */
    bool drained_a_stream; /* an input came from a pipe, so the words cannot be parsed again */
    char **words;          /* a copy, in which NAME=VALUE is cut in two */
    const char *of;
    Names wrt;
    Names fetches, input_names;
    gopt_inputs *inputs; /* NULL if none is given */
    gopt_layout_request *requests;
    gopt_optimize_options optimize;
    gopt_run_options run;
    Training train;
} Arguments;

/* arguments.c */
gopt_status parse_arguments(Arguments *arguments, int count, char **words, gopt_error *err);
void free_arguments(Arguments *arguments);
void print_help(Command command);

/* flags.c */
bool ends_with(const char *text, const char *end); /* in any letter case */

enum { MOST_CPU_OPS = 256 };

/* The ops that the cuda back end left to the CPU, each once. */
typedef struct {
    char *at[MOST_CPU_OPS];
    size_t count;
} CpuOps;

/* What a command has made so far; NULL where it has not. */
typedef struct {
    const Arguments *arguments;
    gopt_model *model, *other_model;
    gopt_parameters *parameters;
    gopt_summary *before, *after;
    gopt_optimization *optimization, *other_optimization;
    gopt_gradients *gradients; /* then `model` is theirs, */
    gopt_model *forward_model; /* and this is the one that was loaded */
    gopt_diff *diff;
    gopt_verification *verification;
    gopt_profile *profile;
    gopt_results *results;
    gopt_timing *timing, *baseline;
    gopt_trainer *trainer;
    int64_t first_step; /* the global step that it resumed at */
    double loss;
    bool is_rough; /* it ran in less than fp32, with this error */
    double precision_error;
    CpuOps on_cpu;
} Job;

/* commands.c */
gopt_status run_job(Job *job, gopt_error *err);
void free_job(Job *job);
bool has_converted(const Job *job); /* once it has both summaries */
gopt_status load_model(gopt_model **model, const char *path, Names fetches, gopt_error *err);
/* For the target, or with NULL for the model's own format; by measured costs if the flags ask for that. */
gopt_status optimize_model(gopt_optimization **out, const gopt_model *model, const Arguments *arguments,
                           const gopt_target *target, gopt_error *err);

/* destinations.c */
typedef struct {
    char chars[PATH_MAX + 64];
} Path;

Path path_in(const char *folder, const char *name);
gopt_status check_destinations(const Job *job, gopt_error *err);
gopt_status save_destinations(const Job *job, gopt_error *err);

/* diff.c */
gopt_status diff_command(Job *job, const gopt_target *target, gopt_error *err);
gopt_status diff_verdict(const Job *job, gopt_error *err); /* follows the report */
void print_diff(const Job *job);
json_t *diff_json(const Job *job);

/* train.c */
gopt_status train_command(Job *job, gopt_error *err);
void print_training(const Job *job);
json_t *training_json(const Job *job);

/* grad.c */
gopt_status add_gradients(Job *job, const gopt_target *target, gopt_error *err);
gopt_status grad_command(Job *job, gopt_error *err);
void print_gradients(const Job *job);
json_t *gradients_json(const Job *job);

/* passes.c */
gopt_status load_plugins(Arguments *arguments, gopt_error *err);
gopt_status bind_plugin_ops(gopt_model **model, const Arguments *arguments, gopt_error *err);
void print_registry(const gopt_registry *registry);
json_t *registry_json(const gopt_registry *registry);

/* profiling.c */
bool wants_profile(const Arguments *arguments);
gopt_status take_profile(Job *job, gopt_error *err);
void print_profile(const Job *job);

/* text_report.c and json_report.c */
void print_text_report(const Job *job);
gopt_status print_json_report(const Job *job, gopt_error *err);
void print_json_error(int status, const gopt_error *err);
json_t *json_text(const char *chars);

/* bench_report.c */
void print_bench_table(const Job *job);
json_t *bench_json(const Job *job);

/* spinning.c. It returns if there is no need, or no way. */
void restart_with_short_spins(const Arguments *arguments, char **words);

/* terminal.c */
gopt_status usage_error(gopt_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
void show_progress(void *context, const char *activity); /* on a terminal only; NULL clears it */
void print_name(const char *name);                       /* with control characters made harmless */

#endif
