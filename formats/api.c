/* The public functions that load and save models, and choose their outputs. */
#include "formats/formats.h"
#include "graph/handle.h"
#include "graph/names.h"
#include "graphopt/model.h"

#include <string.h>

const char *gopt_version(void)
{
    return GRAPHOPT_VERSION;
}

Status gopt_model_load(Model **out, const char *path, Error *err)
{
    return model_read(out, path, err);
}

Status gopt_model_load_memory(Model **out, const void *data, size_t size, Error *err)
{
    return model_read_memory(out, (Bytes){size ? data : "", size}, err);
}

void gopt_model_free(Model *model)
{
    model_release(model);
}

Status gopt_model_save(const Model *model, const char *path, Error *err)
{
    return model_write(model, path, err);
}

Status gopt_model_can_save(const Model *model, const char *path, Error *err)
{
    return model_can_write(model, path, err);
}

typedef struct {
    const Model *model;
    const char *extension;
} Packing;

static Status fill_buffer(void *object, Arena *arena, const void *request, Error *err)
{
    const Packing *packing = request;
    Bytes bytes;
    TRY(model_write_memory(&bytes, packing->model, packing->extension, arena, err));
    *(gopt_buffer *)object = (gopt_buffer){bytes.data, bytes.size};
    return GOPT_OK;
}

Status gopt_model_save_memory(gopt_buffer **out, const Model *model, const char *extension, Error *err)
{
    return handle_make(out, sizeof **out, fill_buffer, &(Packing){model, extension}, err);
}

void gopt_buffer_free(gopt_buffer *buffer)
{
    handle_free(buffer);
}

const char *gopt_model_saved_name(const Model *model, const char *name, const char *path)
{
    int port;
    if (model->format == FORMAT_TENSORFLOW ? !model_find_node(model, name, &port) : !model_find(model, name))
        return NULL;
    const char *file = path && strrchr(path, '/') ? strrchr(path, '/') : path;
    return model->converted || (file && strchr(file, '.')) ? resolve_alias(model, name) : name;
}

typedef struct {
    Model *model;
    const char *const *names;
    size_t count;
    Error *err;
} Fetching;

/* More than any op has. An opaque node has only as many results as its file was seen to read. */
enum { MOST_OPAQUE_RESULTS = 4096 };

static Status fetch(Model *model, const char *given, Error *err)
{
    int port = 0;
    Node *node = model->format == FORMAT_TENSORFLOW ? model_find_node(model, given, &port) : NULL;
    if (node &&
        (*given == '^' || (node->results.count == 0 && node->op != OP_OPAQUE && !strchr(given, ':')))) {
        node_add_control(model->main->sink, node);
        return GOPT_OK;
    }
    while (node && node->op == OP_OPAQUE && node->results.count <= port && port < MOST_OPAQUE_RESULTS)
        node_add_result(node);

    Value *value = model_find(model, given);
    if (value)
        graph_add_output(model->main, value_name(value, model->arena), value);
    else if (node)
        return FAIL(err, GOPT_USAGE, "%s: cannot fetch '%s': %s has %d result%s", model->path, given,
                    node_text(node).chars, node->results.count, node->results.count == 1 ? "" : "s");
    else
        return FAIL(err, GOPT_USAGE,
                    "%s: there is no tensor '%s' to fetch; `graphopt inspect` lists the outputs", model->path,
                    given);
    return GOPT_OK;
}

static Status fetch_all(void *context)
{
    const Fetching *fetching = context;
    graph_clear_outputs(fetching->model->main);
    for (size_t i = 0; i < fetching->count; i++)
        TRY(fetch(fetching->model, fetching->names[i], fetching->err));
    return model_settle(fetching->model, fetching->err);
}

Status gopt_model_fetch(Model **out, const Model *model, const char *const *names, size_t count, Error *err)
{
    TRY(model_clone(out, model, err));
    Status status = arena_try((*out)->arena, fetch_all, &(Fetching){*out, names, count, err}, err);
    if (status != GOPT_OK) {
        model_release(*out);
        *out = NULL;
    }
    return status;
}
