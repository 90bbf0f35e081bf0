/* nnabla's .protobuf files. */
#include "formats/parameters/nnabla.pb-c.h"
#include "formats/parameters/parameters.h"
#include "formats/protobuf/message.h"
#include "graph/handle.h"

static Status take_record(Parameters *set, const Nnabla__Parameter *record, Arena *arena, Error *err)
{
    size_t rank = record->shape ? record->shape->n_sizes : 0;
    if (!record->name || !*record->name)
        return FAIL(err, GOPT_INVALID, "parameter %d has no name", set->all.count);
    if (parameters_get(set, record->name))
        return FAIL(err, GOPT_INVALID, "parameter '%s' occurs twice", record->name);
    if (rank > MAX_RANK)
        return FAIL(err, GOPT_INVALID, "parameter '%s' has more than %d axes", record->name, MAX_RANK);
    Tensor tensor = {type_shaped(DT_F32, (int)rank, rank ? record->shape->sizes : NULL), record->elements};
    if (type_count(&tensor.type) != (int64_t)record->n_elements)
        return FAIL(err, GOPT_INVALID, "parameter '%s' is %s, but has %zu elements", record->name,
                    type_text(&tensor.type).chars, record->n_elements);
    parameters_put(set, record->name, &tensor, record->need_grad, arena);
    return GOPT_OK;
}

Status parameters_unpack(Parameters *set, Bytes wire, Arena *arena, Error *err)
{
    Arena *scratch = arena_child(arena);
    ProtobufCMessage *message;
    TRY(message_unpack(&message, &nnabla__file__descriptor, wire, scratch, err));
    const Nnabla__File *file = (const Nnabla__File *)message;
    if (file->n_parameters == 0 && wire.size > 0)
        return FAIL(err, GOPT_INVALID, "it holds no parameters");
    for (size_t i = 0; i < file->n_parameters; i++)
        TRY(take_record(set, file->parameters[i], arena, err));
    arena_free(scratch);
    return GOPT_OK;
}

Status parameters_write(const Parameters *set, Output *output, Arena *scratch, Error *err)
{
    Nnabla__File *file = message_new(&nnabla__file__descriptor, scratch);
    file->parameters = NEW_ARRAY(scratch, Nnabla__Parameter *, set->all.count);
    EACH (parameter, set->all) {
        Tensor *tensor = &(*parameter)->tensor;
        Nnabla__Parameter *record = message_new(&nnabla__parameter__descriptor, scratch);
        record->name = (char *)(*parameter)->public.name;
        record->shape = message_new(&nnabla__shape__descriptor, scratch);
        record->shape->sizes = tensor->type.dims;
        record->shape->n_sizes = tensor->type.rank;
        record->elements = tensor->data;
        record->n_elements = tensor_count(tensor);
        record->has_need_grad = record->need_grad = (*parameter)->public.need_grad;
        file->parameters[file->n_parameters++] = record;
    }
    return message_write(&file->base, output, err);
}

static Status load(void *object, Arena *arena, const void *path, Error *err)
{
    Parameters *set = object;
    Arena *scratch = arena_child(arena);
    Bytes file;
    set->path = arena_printf(arena, "%s", (const char *)path);
    TRY(file_map(&file, scratch, path, err));
    if (bytes_start_with(file, CHECKPOINT_MAGIC))
        return FAIL(err, GOPT_USAGE,
                    "%s: a checkpoint, which only train resumes from; its weights go to parameters.protobuf "
                    "when training ends",
                    set->path);
    if (bytes_start_with(file, "\x89HDF"))
        return FAIL(err, GOPT_UNSUPPORTED, "%s: an HDF5 file; save the parameters as .protobuf", set->path);
    Status status = parameters_unpack(set, file, arena, err);
    arena_free(scratch);
    return status == GOPT_OK ? GOPT_OK : FAIL_IN(err, status, "%s", set->path);
}

Status gopt_parameters_load(Parameters **out, const char *path, Error *err)
{
    return handle_make(out, sizeof **out, load, path, err);
}

typedef struct {
    const Parameters *set;
    const char *path;
} Saving;

static Status save(void *object, Arena *arena, const void *request, Error *err)
{
    (void)object;
    const Saving *saving = request;
    if (path_ends_with(saving->path, ".h5"))
        return FAIL(err, GOPT_UNSUPPORTED, "%s: the library writes parameters as .protobuf only",
                    saving->path);
    Output *output;
    TRY(output_open(&output, arena, saving->path, err));
    output_comes_from(output, saving->path);
    Status status = parameters_write(saving->set, output, arena, err);
    return status == GOPT_OK ? output_commit(output, err) : FAIL_IN(err, status, "%s", saving->path);
}

Status gopt_parameters_save(const Parameters *parameters, const char *path, Error *err)
{
    return with_arena(save, &(Saving){parameters, path}, err);
}
