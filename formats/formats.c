#include "formats/formats.h"

#include "formats/folder.h"
#include "formats/onnx/host_ops.h"
#include "formats/onnx/onnx.h"
#include "formats/tensorflow/container.h"
#include "formats/tensorflow/graphdef.h"
#include "formats/tensorflow/host_ops.h"
#include "formats/text_limits.h"
#include "graph/host_op.h"
#include "graph/target.h"
#include "graph/text.h"

#include <stdlib.h>
#include <string.h>

static const Format format_of[] = {
    [FILE_TEXT_FORM] = FORMAT_TEXT,         [FILE_ONNX] = FORMAT_ONNX,
    [FILE_GRAPH_DEF] = FORMAT_TENSORFLOW,   [FILE_META_GRAPH] = FORMAT_TENSORFLOW,
    [FILE_SAVED_MODEL] = FORMAT_TENSORFLOW,
};

static const struct {
    const char *extension;
    FileType type;
} extensions[] = {
    {".onnx", {FILE_ONNX, false}},      {".pb", {FILE_GRAPH_DEF, false}},
    {".pbtxt", {FILE_GRAPH_DEF, true}}, {".meta", {FILE_META_GRAPH, false}},
    {".gopt", {FILE_TEXT_FORM, true}},
};

typedef struct {
    Model *model;
    const char *path;
    Bytes memory; /* if the path is `in_memory` */
    Error *err;
} Reading;

typedef struct {
    const Model *model;
    const char *path;
    bool only_check;
    Arena *scratch;
    Error *err;
    Bytes *memory; /* if set, it gets what would be written, and the path is only an extension */
} Writing;

/* A folder stands for the saved_model.pb in it, and a checkpoint's prefix for its .meta file. */
static Status find_file(const char **path, Arena *arena, Error *err)
{
    const char *meta = arena_printf(arena, "%s.meta", *path);
    if (!path_exists(*path) && path_exists(meta))
        *path = meta;
    if (!path_is_folder(*path))
        return GOPT_OK;
    const char *binary = path_join(*path, SAVED_MODEL_FILE, arena),
               *text = path_join(*path, SAVED_MODEL_TEXT_FILE, arena);
    if (!path_exists(binary) && !path_exists(text))
        return FAIL(err, GOPT_INVALID, "%s: a folder without a saved_model.pb; name the model file in it",
                    *path);
    *path = path_exists(binary) ? binary : text;
    return GOPT_OK;
}

static Status parse_file(Model *model, Bytes file, const char *path, Error *err)
{
    FileType type;
    TRY(file_sniff(&type, file, path, err));
    if (type.is_text)
        TRY(text_check_limits(file, type.kind, err));
    model->format = format_of[type.kind];
    if (model->format == FORMAT_TEXT)
        TRY(model_parse(model, (const char *)file.data, file.size, err));
    else if (model->format == FORMAT_ONNX)
        TRY(onnx_read(model, file, err));
    else
        TRY(container_read(model, type, file, path, err));
    TRY(model_settle(model, err));
    model_mark_unedited(model);
    return GOPT_OK;
}

static Status read_model(void *context)
{
    Reading *reading = context;
    Model *model = reading->model;
    const char *path = model->path = reading->path;
    Bytes file = reading->memory;
    if (path == in_memory) {
        file.data = arena_copy(model->arena, file.data, file.size);
    } else {
        path = model->path = arena_string(model->arena, path, strlen(path));
        TRY(find_file(&path, model->arena, reading->err));
        TRY(file_map_for(&file, model, path, reading->err));
    }
    Status status = parse_file(model, file, path, reading->err);
    return status == GOPT_OK ? GOPT_OK : FAIL_IN(reading->err, status, "%s", path);
}

static Status read_from(Model **out, const char *path, Bytes memory, Error *err)
{
    *out = NULL;
    Reading reading = {model_new(FORMAT_TEXT), path, memory, err};
    if (!reading.model)
        return FAIL(err, GOPT_NO_MEMORY, "%s: out of memory", path);
    Status status = arena_try(reading.model->arena, read_model, &reading, err);
    if (status == GOPT_OK)
        *out = reading.model;
    else
        model_release(reading.model);
    return status;
}

Status model_read(Model **out, const char *path, Error *err)
{
    return read_from(out, path, (Bytes){0}, err);
}

Status model_read_memory(Model **out, Bytes bytes, Error *err)
{
    return read_from(out, in_memory, bytes, err);
}

static Status type_for_path(FileType *type, Format own, const char *path, Error *err)
{
    for (int i = 0; i < COUNT_OF(extensions); i++) {
        if (path_ends_with(path, extensions[i].extension)) {
            *type = extensions[i].type;
            return GOPT_OK;
        }
    }
    static const FileKind own_kind[] = {
        [FORMAT_TEXT] = FILE_TEXT_FORM, [FORMAT_ONNX] = FILE_ONNX, [FORMAT_TENSORFLOW] = FILE_SAVED_MODEL};
    *type = (FileType){path_is_stream(path) ? own_kind[own] : FILE_SAVED_MODEL, false};
    if (*path && (!strchr(path_leaf(path), '.') || path_is_folder(path) || path_is_stream(path)))
        return GOPT_OK;
    return FAIL(
        err, GOPT_USAGE,
        "%s: unknown extension; use .onnx, .pb, .pbtxt, .meta or .gopt, or none for a SavedModel folder",
        path);
}

Format format_for_path(const char *path, Format own)
{
    FileType type;
    return type_for_path(&type, own, path, &(Error){""}) == GOPT_OK ? format_of[type.kind] : own;
}

bool node_can_write(const Node *node, Arena *scratch)
{
    Format format = node->graph->model->format;
    return format == FORMAT_TEXT ||
           (format == FORMAT_ONNX ? onnx_can_write : tensorflow_can_write)(node, scratch);
}

static Status pack_model(Bytes *out, const Model *model, FileType type, Arena *scratch, Error *err)
{
    if (type.kind == FILE_ONNX)
        return onnx_pack(out, model, scratch, err);
    if (type.kind != FILE_TEXT_FORM)
        return container_pack(out, model, type, scratch, err);
    *out = bytes_of_text(model_print(model, scratch, PRINT_HEADER));
    return GOPT_OK;
}

static Status write_model(void *context)
{
    const Writing *writing = context;
    const Model *model = writing->model;
    const char *path = writing->path;
    Error *err = writing->err;
    FileType type;
    TRY(type_for_path(&type, model->format, path, err));
    Format format = format_of[type.kind];
    if (format != model->format && format != FORMAT_TEXT && model->format != FORMAT_TEXT)
        return FAIL(err, GOPT_UNSUPPORTED, "%s: the model is not converted to %s; only optimizing does that",
                    path, target_of_format(format)->name);
    if (writing->memory)
        return pack_model(writing->memory, model, type, writing->scratch, err);
    if (format == FORMAT_TENSORFLOW)
        return (writing->only_check ? container_can_write : container_write)(model, type, path,
                                                                             writing->scratch, err);

    TRY(output_check(path, writing->scratch, err));
    if (writing->only_check)
        return GOPT_OK;
    if (format == FORMAT_ONNX)
        return onnx_write(model, path, writing->scratch, err);
    const char *text = model_print(model, writing->scratch, PRINT_HEADER);
    return file_write(path, bytes_of_text(text), writing->scratch, err);
}

static Status write_or_check(const Model *model, const char *path, bool only_check, Error *err)
{
    Writing writing = {model, path, only_check, arena_new(), err};
    if (!writing.scratch)
        return FAIL(err, GOPT_NO_MEMORY, "%s: out of memory", path);
    Status status = arena_try(writing.scratch, write_model, &writing, err);
    arena_free(writing.scratch);
    return status;
}

Status model_write(const Model *model, const char *path, Error *err)
{
    return write_or_check(model, path, false, err);
}

Status model_can_write(const Model *model, const char *path, Error *err)
{
    return write_or_check(model, path, true, err);
}

static const char *own_extension(const Model *model)
{
    const Container *source = model->format == FORMAT_TENSORFLOW ? model->record : NULL;
    if (model->format != FORMAT_TENSORFLOW)
        return model->format == FORMAT_ONNX ? ".onnx" : ".gopt";
    return source && source->has_meta_extension ? ".meta" : source && source->type.is_text ? ".pbtxt" : ".pb";
}

Status model_write_memory(Bytes *out, const Model *model, const char *extension, Arena *arena, Error *err)
{
    extension = extension ? extension : own_extension(model);
    for (int i = 0; i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i].extension) == 0)
            return write_model(
                &(Writing){.model = model, .path = extension, .scratch = arena, .err = err, .memory = out});
    return FAIL(err, GOPT_USAGE, "unknown extension '%s'; use .onnx, .pb, .pbtxt, .meta or .gopt", extension);
}

static void read_attributes(Node *node)
{
    if (node->graph->model->format == FORMAT_ONNX)
        onnx_read_attributes(node);
    else if (node->graph->model->format == FORMAT_TENSORFLOW)
        tf_read_host_attributes(node);
}

Status model_take_host_ops(Model *model, const Table *ops, Error *err)
{
    model->host_ops = ops;
    Graphs graphs = model_graphs(model, model->arena);
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            if (node_host_op(node))
                read_attributes(node);
    return model_settle(model, err);
}

/* Beside the destination, where there must be room, unless that cannot be written to. */
static Status open_trial_folder(Staging **folder, const char *path, Arena *arena, Error *err)
{
    const char *resolved, *elsewhere = getenv("TMPDIR");
    if (!path_is_stream(path) && path_resolve(&resolved, path, arena, err) == GOPT_OK &&
        staging_open(folder, resolved, arena, err) == GOPT_OK)
        return GOPT_OK;
    return staging_open(folder, path_join(elsewhere && *elsewhere ? elsewhere : "/tmp", "graphopt", arena),
                        arena, err);
}

/* The folder goes at once; what was read from it stays mapped. */
Status model_read_back(Model **out, const Model *model, const char *path, Arena *scratch, Error *err)
{
    FileType type;
    *out = NULL;
    TRY(type_for_path(&type, model->format, path, err));
    if (type.kind == FILE_TEXT_FORM)
        return GOPT_OK;
    Arena *brief = arena_child(scratch);
    Staging *folder;
    TRY(open_trial_folder(&folder, path, brief, err));
    const char *leaf = type.kind == FILE_ONNX          ? "model.onnx"
                       : type.kind == FILE_SAVED_MODEL ? "model"
                                                       : path_leaf(path);
    const char *trial = path_join(folder->path, leaf, brief);
    Status status = model_write(model, trial, err);
    if (status == GOPT_OK && (status = model_read(out, trial, err)) != GOPT_OK && status != GOPT_NO_MEMORY)
        status = FAIL(err, GOPT_MISMATCH, "%s; that is a fault of the writer", err->message);
    if (status != GOPT_OK && strncmp(err->message, trial, strlen(trial)) == 0)
        error_set(err, "%s%s", path, err->message + strlen(trial));
    arena_free(brief);
    return status;
}
