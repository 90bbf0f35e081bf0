#include "formats/tensorflow/container.h"

#include "formats/folder.h"
#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/graphdef.h"
#include "formats/tensorflow/meta_graph.h"

#include <string.h>

static const ProtobufCMessageDescriptor *const descriptors[] = {
    [FILE_GRAPH_DEF] = &tf__graph_def__descriptor,
    [FILE_META_GRAPH] = &tf__meta_graph_def__descriptor,
    [FILE_SAVED_MODEL] = &tf__saved_model__descriptor,
};

static int fitness_to_serve(const Tf__MetaGraphDef *meta)
{
    const Tf__MetaInfoDef *info = meta->meta_info_def;
    for (size_t i = 0; info && i < info->n_tags; i++)
        if (strcmp(info->tags[i], SERVING_TAG) == 0)
            return info->n_tags == 1 ? 2 : 1;
    return 0;
}

static const Tf__MetaGraphDef *serving_graph(const Tf__SavedModel *saved)
{
    const Tf__MetaGraphDef *best = NULL;
    for (size_t i = 0; i < saved->n_meta_graphs; i++)
        if (!best || fitness_to_serve(saved->meta_graphs[i]) > fitness_to_serve(best))
            best = saved->meta_graphs[i];
    return best;
}

static Status read_variables(Model *model, Container *container, const char *path, Arena *scratch, Error *err)
{
    const char *prefix;
    if (container->saved_model)
        prefix = path_join(path_folder(path, scratch), SAVED_MODEL_CHECKPOINT, scratch);
    else if (container->has_meta_extension)
        prefix = arena_string(scratch, path, strlen(path) - strlen(".meta"));
    else
        return GOPT_OK;

    Checkpoint *checkpoint;
    TRY(checkpoint_open(&checkpoint, prefix, model->arena, err));
    container->checkpoint = checkpoint;
    return checkpoint ? checkpoint_restore(checkpoint, container->meta, model, scratch, err) : GOPT_OK;
}

Status container_read(Model *model, FileType type, Bytes file, const char *path, Error *err)
{
    if (path == in_memory && type.kind == FILE_SAVED_MODEL)
        return FAIL(err, GOPT_USAGE, "a SavedModel is a folder; load it from its path");
    ProtobufCMessage *message;
    TRY((type.is_text ? message_parse : message_unpack)(&message, descriptors[type.kind], file, model->arena,
                                                        err));
    Container *container = NEW(model->arena, Container);
    container->type = type;
    model->record = container;
    if (type.kind == FILE_GRAPH_DEF)
        return graphdef_import(model, (Tf__GraphDef *)message, NULL, err);

    container->saved_model = type.kind == FILE_SAVED_MODEL ? (Tf__SavedModel *)message : NULL;
    container->meta =
        container->saved_model ? serving_graph(container->saved_model) : (Tf__MetaGraphDef *)message;
    container->has_meta_extension = path_ends_with(path, ".meta");
    container->owns_folder = path_is_folder(model->path);
    if (!container->meta)
        return FAIL(err, GOPT_INVALID, "truncated, or saved without a graph");
    if (path != in_memory)
        TRY(path_resolve(&container->folder, path_folder(path, model->arena), model->arena, err));

    Arena *scratch = arena_child(model->arena);
    Status status = meta_graph_import(model, container->meta, scratch, err);
    if (status == GOPT_OK)
        status = read_variables(model, container, path, scratch, err);
    arena_free(scratch);
    return status;
}
