/* The files that a command writes: checked before the work, and replaced all or none after it. */
#include "cli.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Path copy_of(const char *given)
{
    Path path;
    (void)snprintf(path.chars, sizeof path.chars, "%s", given);
    return path;
}

static Path folder_of(const char *path)
{
    Path scratch = copy_of(path);
    return copy_of(dirname(scratch.chars));
}

Path path_in(const char *folder, const char *name)
{
    Path path = copy_of(folder);
    size_t length = strlen(path.chars);
    (void)snprintf(path.chars + length, sizeof path.chars - length, "/%s", name);
    return path;
}

/* One spelling for each place, also of a file that is not there yet. */
static Path resolved(const char *given)
{
    Path path, scratch = copy_of(given);
    if (realpath(given, path.chars))
        return path;
    return realpath(folder_of(given).chars, path.chars) ? path_in(path.chars, basename(scratch.chars))
                                                        : scratch;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b)
        return false;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return strcmp(resolved(a).chars, resolved(b).chars) == 0;
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A SavedModel is named by its folder or by its graph, and is more files than that. */
static bool is_part_of(const char *path, const char *model)
{
    static const char *const parts[] = {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "variables/",
                                        "assets/"};
    if (!path || !model)
        return false;
    bool names_graph = ends_with(model, parts[0]) || ends_with(model, parts[1]);
    Path folder = resolved(names_graph ? folder_of(model).chars : model), file = resolved(path);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        Path part = path_in(folder.chars, parts[i]);
        if (strncmp(file.chars, part.chars, strlen(part.chars) + !ends_with(part.chars, "/")) == 0)
            return true;
    }
    return is_same_file(path, model);
}

static gopt_status check_profile_files(const Arguments *arguments, gopt_error *err)
{
    const char *const *paths = arguments->profile_files;
    for (int file = 0; file < PROFILE_FILES; file++) {
        if (is_part_of(paths[file], arguments->model) || is_part_of(paths[file], arguments->output) ||
            is_same_file(paths[file], arguments->parameter_file))
            return usage_error(err, "%s: a profile would overwrite the model there", paths[file]);
        for (size_t i = 0; i < arguments->cost_files.count; i++)
            if (file != GOPT_FILE_COST_GRAPH && is_same_file(paths[file], arguments->cost_files.at[i]))
                return usage_error(err, "%s: a profile would overwrite the costs there", paths[file]);
        for (int earlier = 0; earlier < file; earlier++)
            if (is_same_file(paths[file], paths[earlier]))
                return usage_error(err, "%s: two flags name it, and they need a file each", paths[file]);
    }
    for (int file = 0; file < PROFILE_FILES; file++)
        if (paths[file])
            TRY(gopt_profile_save(NULL, file, paths[file], err));
    return GOPT_OK;
}

/* The folder may have to be made, so the nearest one that exists decides. */
static gopt_status check_folder(const char *folder, gopt_error *err)
{
    for (Path path = copy_of(folder); access(path_in(path.chars, ".").chars, W_OK | X_OK) != 0;) {
        int number = errno;
        Path parent = folder_of(path.chars);
        if (number != ENOENT || strcmp(parent.chars, path.chars) == 0) {
            usage_error(err, "%s: cannot write there: %s", folder, strerror(number));
            return GOPT_INVALID;
        }
        path = parent;
    }
    return GOPT_OK;
}

/* The text form has ops that a format may lack, which only writing shows. Training would be lost by then. */
static gopt_status check_trained_model(const gopt_model *model, const char *output, gopt_error *err)
{
    gopt_summary *summary;
    gopt_buffer *trial = NULL;
    TRY(gopt_summarize(&summary, model, NULL, err));
    gopt_status status = GOPT_OK;
    if (strcmp(summary->format, "text") == 0 && !ends_with(output, ".gopt"))
        status = gopt_model_save_memory(&trial, model, ends_with(output, ".onnx") ? ".onnx" : ".pb", err);
    gopt_buffer_free(trial);
    gopt_summary_free(summary);
    if (status == GOPT_UNSUPPORTED) {
        gopt_error cause = *err;
        usage_error(err, "%s; train to a .gopt file, and convert that", cause.message);
    }
    return status;
}

gopt_status check_destinations(const Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(check_profile_files(arguments, err));
    if (arguments->out_dir)
        TRY(check_folder(arguments->out_dir, err));
    if (!arguments->output)
        return GOPT_OK;
    if (strcmp(arguments->output, "-") == 0)
        return usage_error(err, "-o needs a file or a folder, not '-'");
    gopt_status status = gopt_model_can_save(job->model, arguments->output, err);
    if (arguments->command == TRAIN && status == GOPT_OK)
        return check_trained_model(job->model, arguments->output, err);
    bool may_convert = arguments->command & (OPTIMIZE | GRAD);
    return status == GOPT_UNSUPPORTED && may_convert ? GOPT_OK : status;
}

/* What was at a path before. Devices, pipes and links are none of these: they are not ours to move. */
typedef struct {
    bool was_absent, is_kept;
    Path kept; /* a second name for the old file */
} Earlier;

static void keep_earlier(Earlier *earlier, const char *path, int file)
{
    struct stat info;
    char name[64];
    (void)snprintf(name, sizeof name, ".graphopt-%ld-old%d.tmp", (long)getpid(), file);
    earlier->kept = path_in(folder_of(path).chars, name);
    earlier->was_absent = lstat(path, &info) != 0;
    earlier->is_kept = !earlier->was_absent && S_ISREG(info.st_mode) && link(path, earlier->kept.chars) == 0;
}

static gopt_status save_product(const Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    if (arguments->out_dir)
        return gopt_results_save(job->results, arguments->out_dir, err);
    if (!arguments->output)
        return GOPT_OK;
    show_progress(NULL, "writing the model");
    return gopt_model_save(job->optimization->model, arguments->output, err);
}

/* The model goes last, since it may replace the original and so cannot be taken back. */
gopt_status save_destinations(const Job *job, gopt_error *err)
{
    const char *const *paths = job->arguments->profile_files;
    Earlier earlier[PROFILE_FILES] = {0};
    gopt_status status = GOPT_OK;
    for (int file = 0; file < PROFILE_FILES && status == GOPT_OK; file++) {
        if (!paths[file])
            continue;
        keep_earlier(&earlier[file], paths[file], file);
        status = gopt_profile_save(job->profile, file, paths[file], err);
    }
    if (status == GOPT_OK)
        status = save_product(job, err);

    for (int file = 0; file < PROFILE_FILES; file++) {
        if (status != GOPT_OK && earlier[file].was_absent)
            (void)remove(paths[file]);
        if (earlier[file].is_kept &&
            (status == GOPT_OK || rename(earlier[file].kept.chars, paths[file]) == 0))
            (void)remove(earlier[file].kept.chars); /* a rename onto the same file leaves both names */
    }
    return status;
}
