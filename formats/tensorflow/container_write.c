#include "formats/tensorflow/container.h"

#include "formats/folder.h"
#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/graphdef.h"
#include "formats/tensorflow/meta_graph.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define FINGERPRINT_FILE "fingerprint.pb"

typedef enum { FOREIGN_PART, GRAPH_PART, KEPT_PART } Part;

/* What a SavedModel's folder holds. A fingerprint is a hash of the old graph, and TensorFlow loads without
 * one. */
static const struct {
    const char *name;
    Part part;
} parts[] = {
    {SAVED_MODEL_FILE, GRAPH_PART}, {SAVED_MODEL_TEXT_FILE, GRAPH_PART},
    {FINGERPRINT_FILE, GRAPH_PART}, {"variables", KEPT_PART},
    {"assets", KEPT_PART},          {"assets.extra", KEPT_PART},
    {"debug", KEPT_PART},           {"keras_metadata.pb", KEPT_PART},
    {"tfhub_module.pb", KEPT_PART},
};

typedef struct {
    const Model *model;
    Container source;
    FileType type;
    const char *path;
    const char *folder; /* resolved, if a SavedModel goes into one */
    FolderEntries kept; /* what goes along from the source's folder */
    Arena *scratch;
    Error *err;
} Plan;

static Part part_named(const char *name)
{
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (strcmp(parts[i].name, name) == 0)
            return parts[i].part;
    return FOREIGN_PART;
}

static bool is_graph_file(const char *name)
{
    return strcmp(name, SAVED_MODEL_FILE) == 0 || strcmp(name, SAVED_MODEL_TEXT_FILE) == 0;
}

static bool in_place(const Plan *plan)
{
    return plan->source.saved_model && strcmp(plan->folder, plan->source.folder) == 0;
}

/* NULL if `kind` can hold all of the source. */
static const char *what_is_lost(const Container *source, FileKind kind)
{
    const Tf__MetaGraphDef *meta = source->meta;
    if (!meta || kind == source->type.kind || kind == FILE_SAVED_MODEL)
        return NULL;
    if (source->saved_model && source->saved_model->n_meta_graphs > 1)
        return "its other graphs";
    if (source->saved_model && meta->n_asset_file_def)
        return "its assets";
    if (kind == FILE_META_GRAPH)
        return NULL;
    if (source->checkpoint && source->checkpoint->index.count > 1)
        return "its variables";
    if (meta->n_signature_def || meta->object_graph_def)
        return "its signatures";
    return meta->n_collection_def || meta->saver_def || meta->n_asset_file_def ? "its collections" : NULL;
}

static Status list_kept(Plan *plan)
{
    FolderEntries names = {0};
    if (plan->source.saved_model)
        TRY(folder_list(&names, plan->source.folder, plan->scratch, plan->err));
    EACH (name, names) {
        const char *path = path_join(plan->source.folder, *name, plan->scratch);
        Part part = part_named(*name);
        if (part == KEPT_PART && path_is_within(plan->folder, path))
            return FAIL(plan->err, GOPT_USAGE, "%s: that is a part of the model itself", plan->path);
        if (part == KEPT_PART ||
            (part == FOREIGN_PART && plan->source.owns_folder && !path_is_within(plan->folder, path)))
            PUSH(plan->scratch, plan->kept, *name);
    }
    return GOPT_OK;
}

/* Replacing a folder removes what is in it, so it must be empty or a SavedModel and nothing more. */
static Status check_replaceable(const Plan *plan)
{
    FolderEntries names;
    TRY(folder_list(&names, plan->folder, plan->scratch, plan->err));
    Table replaced = {.arena = plan->scratch};
    EACH (name, plan->kept)
        table_put(&replaced, *name, name);
    const char *stranger = NULL;
    bool has_graph = false;
    EACH (name, names) {
        has_graph |= is_graph_file(*name);
        if (!stranger && part_named(*name) == FOREIGN_PART && !table_get(&replaced, *name))
            stranger = *name;
    }
    if (names.count && !has_graph)
        return FAIL(plan->err, GOPT_INVALID, "%s: will not replace a folder that is not a SavedModel",
                    plan->path);
    if (stranger)
        return FAIL(plan->err, GOPT_INVALID,
                    "%s: will not replace it, because its '%s' is no part of a SavedModel", plan->path,
                    stranger);
    if (plan->source.folder && path_is_within(plan->source.folder, plan->folder))
        return FAIL(plan->err, GOPT_INVALID, "%s: will not replace the folder that the model came from",
                    plan->path);
    return access(plan->folder, W_OK) == 0 ? GOPT_OK : FAIL_SYSTEM(plan->err, plan->path, "write", errno);
}

static const char *graph_file(const Plan *plan, const char *folder)
{
    return path_join(folder, plan->type.is_text ? SAVED_MODEL_TEXT_FILE : SAVED_MODEL_FILE, plan->scratch);
}

static Status plan_folder(Plan *plan, const char *folder)
{
    plan->type.kind = FILE_SAVED_MODEL;
    TRY(path_resolve(&plan->folder, folder, plan->scratch, plan->err));
    if (in_place(plan))
        return output_check(graph_file(plan, folder), plan->scratch, plan->err);
    TRY(list_kept(plan));
    if (path_is_folder(plan->folder))
        TRY(check_replaceable(plan));
    else if (path_exists(plan->folder))
        return FAIL(plan->err, GOPT_INVALID, "%s: a file is in the way of the SavedModel's folder",
                    plan->path);
    bool writable = access(path_folder(plan->folder, plan->scratch), W_OK | X_OK) == 0;
    return writable ? GOPT_OK : FAIL_SYSTEM(plan->err, plan->path, "write", errno);
}

static Status plan_file(Plan *plan)
{
    if (plan->source.type.kind == FILE_META_GRAPH && !plan->source.has_meta_extension)
        plan->type.kind = FILE_META_GRAPH;
    const char *lost = what_is_lost(&plan->source, plan->type.kind);
    if (lost)
        return FAIL(plan->err, GOPT_UNSUPPORTED, "%s: such a file cannot hold %s; write %s", plan->path, lost,
                    plan->source.saved_model ? "a SavedModel, to a name without an extension"
                                             : "a .meta file");
    return GOPT_OK;
}

static Status make_plan(Plan *plan, const Model *model, FileType type, const char *path, Arena *scratch,
                        Error *err)
{
    *plan = (Plan){model, {{FILE_GRAPH_DEF}}, type, path, .scratch = scratch, .err = err};
    if (model->format == FORMAT_TENSORFLOW && model->record)
        plan->source = *(const Container *)model->record;
    if (path == in_memory && (plan->source.saved_model || plan->source.checkpoint))
        return FAIL(err, GOPT_UNSUPPORTED, "%s: the model has several files; save it to a path", model->path);
    if (path == in_memory)
        return plan_file(plan);
    if (path_is_stream(path) && type.kind == FILE_SAVED_MODEL) {
        plan->type = plan->source.type;
        return output_check(path, scratch, err);
    }
    if (type.kind == FILE_SAVED_MODEL) {
        plan->type.is_text = plan->source.saved_model && plan->source.type.is_text;
        return plan_folder(plan, path);
    }
    if (plan->source.saved_model && is_graph_file(path_leaf(path)))
        return plan_folder(plan, path_folder(path, scratch));

    TRY(plan_file(plan));
    return output_check(path, scratch, err);
}

static Tf__SavedModel *saved_model_with(const Plan *plan, Tf__MetaGraphDef *meta)
{
    const Tf__SavedModel *old = plan->source.saved_model;
    if (!old) {
        Tf__SavedModel *saved = message_new(&tf__saved_model__descriptor, plan->scratch);
        meta_graph_make_servable(meta, plan->model, plan->scratch);
        saved->has_saved_model_schema_version = true;
        saved->saved_model_schema_version = 1;
        saved->n_meta_graphs = 1;
        saved->meta_graphs = arena_copy(plan->scratch, &meta, sizeof meta);
        return saved;
    }
    Tf__SavedModel *saved = message_copy(old, plan->scratch);
    saved->meta_graphs = NEW_ARRAY(plan->scratch, Tf__MetaGraphDef *, old->n_meta_graphs);
    for (size_t i = 0; i < old->n_meta_graphs; i++)
        saved->meta_graphs[i] = old->meta_graphs[i] == plan->source.meta ? meta : old->meta_graphs[i];
    return saved;
}

static const ProtobufCMessage *wrapped(const Plan *plan, Tf__GraphDef *def)
{
    if (plan->type.kind == FILE_GRAPH_DEF)
        return &def->base;
    Tf__MetaGraphDef *meta = plan->source.meta ? message_copy(plan->source.meta, plan->scratch)
                                               : message_new(&tf__meta_graph_def__descriptor, plan->scratch);
    meta->graph_def = def;
    return plan->type.kind == FILE_META_GRAPH ? &meta->base : &saved_model_with(plan, meta)->base;
}

/* Nothing takes its place until the checkpoint and the message have all been written. */
static Status save_with_checkpoint(const Plan *plan, const ProtobufCMessage *message, const char *path,
                                   const char *prefix)
{
    LIST(Output *) outputs = {0};
    EACH (file, plan->source.checkpoint->files) {
        const char *copy = arena_printf(plan->scratch, "%s%s", prefix, file->suffix);
        if (strcmp(copy, file->path) == 0)
            continue;
        Output *output;
        TRY(output_open(&output, plan->scratch, copy, plan->err));
        output_write(output, file->bytes.data, file->bytes.size);
        TRY(output_close(output, plan->err));
        PUSH(plan->scratch, outputs, output);
    }
    TRY(message_save(message, plan->type.is_text, path, plan->model->path, plan->scratch, plan->err));
    EACH (output, outputs)
        TRY(output_commit(*output, plan->err));
    return GOPT_OK;
}

static Status save_in_place(const Plan *plan, const ProtobufCMessage *message)
{
    const char *fingerprint = path_join(plan->folder, FINGERPRINT_FILE, plan->scratch);
    const char *file = graph_file(plan, plan->folder);
    TRY(message_save(message, plan->type.is_text, file, file, plan->scratch, plan->err));
    return unlink(fingerprint) == 0 || errno == ENOENT ? GOPT_OK
                                                       : FAIL_SYSTEM(plan->err, fingerprint, "remove", errno);
}

static Status fill_folder(const Plan *plan, const ProtobufCMessage *message, const char *folder)
{
    Arena *scratch = plan->scratch;
    EACH (name, plan->kept)
        TRY(tree_copy(path_join(plan->source.folder, *name, scratch), path_join(folder, *name, scratch),
                      scratch, plan->err));
    if (plan->source.saved_model || !plan->source.checkpoint)
        return message_save(message, plan->type.is_text, graph_file(plan, folder), "", scratch, plan->err);

    const char *prefix = path_join(folder, SAVED_MODEL_CHECKPOINT, scratch);
    TRY(folder_make(path_folder(prefix, scratch), scratch, plan->err));
    return save_with_checkpoint(plan, message, graph_file(plan, folder), prefix);
}

static Status save_folder(const Plan *plan, const ProtobufCMessage *message)
{
    Staging *staging;
    TRY(staging_open(&staging, plan->folder, plan->scratch, plan->err));
    Status status = fill_folder(plan, message, staging->path);
    return status == GOPT_OK ? staging_commit(staging, plan->scratch, plan->err)
                             : FAIL_IN(plan->err, status, "%s", plan->path);
}

Status container_can_write(const Model *model, FileType type, const char *path, Arena *scratch, Error *err)
{
    Plan plan;
    return make_plan(&plan, model, type, path, scratch, err);
}

Status container_write(const Model *model, FileType type, const char *path, Arena *scratch, Error *err)
{
    Plan plan;
    Tf__GraphDef *def;
    TRY(make_plan(&plan, model, type, path, scratch, err));
    Status status = graphdef_export(&def, model, scratch, err);
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s", path);

    const ProtobufCMessage *message = wrapped(&plan, def);
    if (plan.folder)
        return in_place(&plan) ? save_in_place(&plan, message) : save_folder(&plan, message);
    if (plan.source.checkpoint && path_ends_with(path, ".meta"))
        return save_with_checkpoint(&plan, message, path,
                                    arena_string(scratch, path, strlen(path) - strlen(".meta")));
    return message_save(message, plan.type.is_text, path, plan.model->path, scratch, err);
}

Status container_pack(Bytes *out, const Model *model, FileType type, Arena *arena, Error *err)
{
    Plan plan;
    Tf__GraphDef *def;
    TRY(make_plan(&plan, model, type, in_memory, arena, err));
    TRY(graphdef_export(&def, model, arena, err));
    return message_save_memory(out, wrapped(&plan, def), plan.type.is_text, arena, err);
}
