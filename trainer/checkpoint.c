/* Checkpoints: a line with the version, a head of numbers, and two sets of parameters in nnabla's form. */
#include "formats/protobuf/wire.h"
#include "formats/tensorflow/checkpoint/crc.h"
#include "graph/handle.h"
#include "trainer/trainer.h"

#define FIRST_LINE CHECKPOINT_MAGIC "1\n"

enum { NUMBER = 8, HEAD = 2 * NUMBER, CHECKSUM = 4 }; /* in bytes */

typedef struct {
    Trainer *trainer;
    const char *path;
} Request;

static void put_number(void *place, uint64_t number, int size)
{
    for (int i = 0; i < size; i++)
        ((uint8_t *)place)[i] = (uint8_t)(number >> 8 * i);
}

static Status save(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const Request *request = context;
    const Trainer *trainer = request->trainer;
    Text file = {.arena = arena};
    text_append(&file, FIRST_LINE, strlen(FIRST_LINE));
    text_append(&file, (char[HEAD]){0}, HEAD);
    size_t head = strlen(FIRST_LINE);
    TRY(parameters_write(&trainer->parameters, output_into(&file), arena, err));
    put_number(file.chars + head, trainer->global_step, NUMBER);
    put_number(file.chars + head + NUMBER, file.length - head - HEAD, NUMBER);
    TRY(parameters_write(&trainer->velocities, output_into(&file), arena, err));
    uint8_t checksum[CHECKSUM];
    put_number(checksum, crc_masked(crc_new(arena), (Bytes){(uint8_t *)file.chars, file.length}), CHECKSUM);

    Output *output;
    TRY(folder_make(path_folder(request->path, arena), arena, err));
    TRY(output_open(&output, arena, request->path, err));
    output_comes_from(output, request->path);
    output_write(output, file.chars, file.length);
    output_write(output, checksum, CHECKSUM);
    return output_commit(output, err);
}

Status gopt_trainer_save(const Trainer *trainer, const char *path, Error *err)
{
    return with_arena(save, &(Request){(Trainer *)trainer, path}, err);
}

static Status unpack(int64_t *step, Parameters *parameters, Parameters *velocities, Bytes file, Arena *arena,
                     Error *err)
{
    if (!bytes_start_with(file, CHECKPOINT_MAGIC))
        return FAIL(err, GOPT_INVALID, "not a checkpoint of graphopt's");
    if (file.size < strlen(FIRST_LINE) + HEAD + CHECKSUM)
        return FAIL(err, GOPT_INVALID, "truncated");
    if (!bytes_start_with(file, FIRST_LINE))
        return FAIL(err, GOPT_UNSUPPORTED,
                    "a checkpoint in another version than 1, which this graphopt reads");
    Bytes rest = bytes_take(&file, file.size - CHECKSUM);
    if (!crc_matches(crc_new(arena), rest, little_endian(file.data, CHECKSUM)))
        return FAIL(err, GOPT_INVALID, "damaged or truncated: its checksum is wrong");
    bytes_take(&rest, strlen(FIRST_LINE));
    const uint8_t *head = bytes_take(&rest, HEAD).data;
    *step = (int64_t)little_endian(head, NUMBER);
    if (*step < 0 || *step == INT64_MAX)
        return FAIL(err, GOPT_INVALID, "its global step is out of range");
    TRY(parameters_unpack(parameters, bytes_take(&rest, little_endian(head + NUMBER, NUMBER)), arena, err));
    return parameters_unpack(velocities, rest, arena, err);
}

/* What was frozen then has no velocity yet. */
static Status check_fit(const Parameters *own, const Parameters *saved, bool may_lack, Error *err)
{
    const Parameter *found;
    EACH (parameter, own->all)
        if (!may_lack || parameters_get(saved, (*parameter)->public.name))
            TRY(parameters_find(&found, saved, (*parameter)->public.name, &(*parameter)->tensor.type, err));
    return GOPT_OK;
}

static void take_over(Parameters *own, const Parameters *saved)
{
    EACH (parameter, own->all) {
        Tensor *tensor = &(*parameter)->tensor;
        const Parameter *found = parameters_get(saved, (*parameter)->public.name);
        if (found)
            memcpy(tensor->data, found->tensor.data, tensor_bytes(tensor));
        else
            memset(tensor->data, 0, tensor_bytes(tensor));
    }
}

static Status restore(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const Request *request = context;
    Trainer *trainer = request->trainer;
    Parameters parameters = {.path = request->path}, velocities = parameters;
    int64_t step;
    Bytes file;
    TRY(file_map(&file, arena, request->path, err));
    Status status = unpack(&step, &parameters, &velocities, file, arena, err);
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s", request->path);
    TRY(check_fit(&trainer->parameters, &parameters, false, err));
    TRY(check_fit(&trainer->velocities, &velocities, true, err));
    if (parameters.all.count != trainer->parameters.all.count)
        return FAIL(err, GOPT_USAGE, "%s: it is another model's, with %d parameters instead of %d",
                    request->path, parameters.all.count, trainer->parameters.all.count);
    take_over(&trainer->parameters, &parameters);
    take_over(&trainer->velocities, &velocities);
    trainer->global_step = step;
    return GOPT_OK;
}

Status gopt_trainer_restore(Trainer *trainer, const char *path, Error *err)
{
    return with_arena(restore, &(Request){trainer, path}, err);
}
