#include "formats/onnx/external.h"

#include "formats/protobuf/field.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCATION_EXTERNAL = 1,
    SMALLEST_EXTERNAL = 1024, /* shape inference in other tools cannot see into a data file */
    PAGE = 4096,
    CACHE_LINE = 64
};

/* Sets `tensor` to a changed copy, or leaves it. */
typedef Status TensorEdit(void *context, Onnx__Tensor **tensor);

typedef struct {
    TensorEdit *edit;
    void *context;
    Arena *arena;
} Walk;

/* Edits every tensor under `message`, at any depth. Only copies are changed: of what leads to an edit. */
static Status edit_tensors(const Walk *walk, ProtobufCMessage **message)
{
    const ProtobufCMessage *original = *message;
    if (RECORD_IS(original, tensor)) {
        Onnx__Tensor *tensor = (Onnx__Tensor *)*message;
        TRY(walk->edit(walk->context, &tensor));
        *message = &tensor->base;
        return GOPT_OK;
    }
    for (unsigned f = 0; f < original->descriptor->n_fields; f++) {
        const Field *field = &original->descriptor->fields[f];
        size_t count = field->type == PROTOBUF_C_TYPE_MESSAGE ? field_count(original, field) : 0;
        ProtobufCMessage **children = count ? field_elements(original, field) : NULL, **edited = NULL;
        for (size_t i = 0; i < count; i++) {
            ProtobufCMessage *child = children[i];
            TRY(edit_tensors(walk, &child));
            if (child == children[i])
                continue;
            if (!edited)
                edited = arena_copy(walk->arena, children, count * sizeof *children);
            edited[i] = child;
        }
        if (!edited)
            continue;
        if (*message == original)
            *message = message_copy(original, walk->arena);
        void *member = field_is_repeated(field) ? (void *)edited : (void *)edited[0];
        memcpy((char *)*message + field->offset, &member, sizeof member);
    }
    return GOPT_OK;
}

typedef struct {
    const char *model_path;
    Arena *arena;
    Table mapped; /* Bytes by location */
    Paths files;
    Error *err;
    Model *owner;
} Loader;

static bool climbs(const char *location)
{
    for (const char *at = location; (at = strstr(at, "..")); at++)
        if ((at == location || at[-1] == '/') && (at[2] == '\0' || at[2] == '/'))
            return true;
    return false;
}

static bool lies_under(const char *real_path, const char *folder, Arena *arena)
{
    for (const char *at = real_path; strcmp(at, "/") != 0;) {
        at = path_folder(at, arena);
        if (paths_are_one_file(at, folder))
            return true;
    }
    return false;
}

/* A download cache links both the model and its data into one folder of blobs. */
static bool lies_beside_real_model(const Loader *loader, const char *real_path)
{
    const char *real_model = path_followed(loader->model_path, loader->arena);
    return paths_are_one_file(path_folder(real_path, loader->arena), path_folder(real_model, loader->arena));
}

static Status map_location(Loader *loader, const char *location, const Bytes **out)
{
    if ((*out = table_get(&loader->mapped, location)))
        return GOPT_OK;
    const char *folder = path_folder(loader->model_path, loader->arena);
    const char *path = arena_printf(loader->arena, "%s/%s", folder, location);
    char real[PATH_MAX];
    struct stat info;
    bool leaves = location[0] == '/' || climbs(location);
    if (!leaves && (!realpath(path, real) || stat(real, &info) != 0))
        return FAIL_SYSTEM(loader->err, path, "read the external data", errno);
    if (leaves || !(lies_under(real, folder, loader->arena) || lies_beside_real_model(loader, real)))
        return FAIL(loader->err, GOPT_INVALID, "the external data '%s' is outside the model's folder",
                    location);
    if (!S_ISREG(info.st_mode))
        return FAIL(loader->err, GOPT_INVALID, "the external data '%s' is not a plain file", location);

    Bytes *bytes = NEW(loader->arena, Bytes);
    TRY(file_map_for(bytes, loader->owner, real, loader->err));
    table_put(&loader->mapped, location, bytes);
    PUSH(loader->arena, loader->files, arena_string(loader->arena, real, strlen(real)));
    *out = bytes;
    return GOPT_OK;
}

static const char *external_entry(const Onnx__Tensor *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external; i++)
        if (same_text(tensor->external[i]->key, key))
            return or_empty(tensor->external[i]->value);
    return NULL;
}

/* Leaves `number` as it is if the entry is absent. */
static Status external_number(const Onnx__Tensor *tensor, const char *key, uint64_t *number, Error *err)
{
    const char *text = external_entry(tensor, key);
    if (!text)
        return GOPT_OK;
    if (!text[0] || text[strspn(text, "0123456789")])
        return FAIL(err, GOPT_INVALID, "the external data's %s '%s' is no number of bytes", key, text);
    *number = strtoull(text, NULL, 10);
    return GOPT_OK;
}

static Status find_data(Loader *loader, const Onnx__Tensor *tensor, ProtobufCBinaryData *data)
{
    const char *location = external_entry(tensor, "location");
    if (same_text(location, ""))
        return FAIL(loader->err, GOPT_INVALID, "the external data has no location");
    if (loader->model_path == in_memory)
        return FAIL(loader->err, GOPT_USAGE, "its data is in '%s'; load the model from its path", location);
    const Bytes *file;
    TRY(map_location(loader, location, &file));

    Type type = type_of_dims(dtype_of_element(tensor->element), tensor->dims, tensor->n_dims);
    uint64_t offset = 0;
    TRY(external_number(tensor, "offset", &offset, loader->err));
    uint64_t length =
        type_bytes(&type) >= 0 && dtype_size(type.dtype) ? (uint64_t)type_bytes(&type) : file->size - offset;
    TRY(external_number(tensor, "length", &length, loader->err));
    if (offset > file->size || length > file->size - offset)
        return FAIL(loader->err, GOPT_INVALID, "the external data runs past the end of '%s' (%zu bytes)",
                    location, file->size);
    *data = (ProtobufCBinaryData){length, length ? (uint8_t *)file->data + offset : NULL};
    return GOPT_OK;
}

static Status load_tensor(void *context, Onnx__Tensor **tensor)
{
    Loader *loader = context;
    if ((*tensor)->location != LOCATION_EXTERNAL)
        return GOPT_OK;
    Onnx__Tensor *loaded = message_copy(*tensor, loader->arena);
    Status status = find_data(loader, *tensor, &loaded->raw);
    if (status != GOPT_OK)
        return FAIL_IN(loader->err, status, "tensor '%s'", or_empty(loaded->name));
    loaded->has_raw = true;
    loaded->has_location = false;
    loaded->n_external = 0;
    *tensor = loaded;
    return GOPT_OK;
}

Status external_load(OnnxFile *out, const Onnx__Model *model, Model *owner, Error *err)
{
    Arena *arena = owner->arena;
    Loader loader = {
        .owner = owner, .model_path = owner->path, .arena = arena, .mapped = {.arena = arena}, .err = err};
    ProtobufCMessage *loaded = (ProtobufCMessage *)model;
    TRY(edit_tensors(&(Walk){load_tensor, &loader, arena}, &loaded));
    *out = (OnnxFile){(const Onnx__Model *)loaded, loader.files};
    return GOPT_OK;
}

typedef struct {
    const char *path;
    Onnx__Entry *location; /* shared by all tensors */
    Output *output;        /* opened by the first tensor */
    size_t size;
    Arena *arena;
    Error *err;
} DataFile;

static Onnx__Entry *entry_new(Arena *arena, const char *key, const char *value)
{
    Onnx__Entry *entry = NEW_RECORD(arena, entry);
    entry->key = (char *)key;
    entry->value = (char *)value;
    return entry;
}

static Status store_tensor(void *context, Onnx__Tensor **tensor)
{
    static const char zeros[PAGE];
    DataFile *file = context;
    ProtobufCBinaryData raw = (*tensor)->raw;
    if (!(*tensor)->has_raw || raw.len < SMALLEST_EXTERNAL)
        return GOPT_OK;
    if (!file->output)
        TRY(output_open(&file->output, file->arena, file->path, file->err));

    /* Whole pages let other tools map a tensor, and are not worth their padding for a small one. */
    size_t alignment = raw.len >= (size_t)16 * PAGE ? PAGE : CACHE_LINE;
    size_t offset = (file->size + alignment - 1) / alignment * alignment;
    output_write(file->output, zeros, offset - file->size);
    output_write(file->output, raw.data, raw.len);
    file->size = offset + raw.len;

    Onnx__Entry *entries[] = {file->location,
                              entry_new(file->arena, "offset", arena_printf(file->arena, "%zu", offset)),
                              entry_new(file->arena, "length", arena_printf(file->arena, "%zu", raw.len))};
    Onnx__Tensor *stored = *tensor = message_copy(*tensor, file->arena);
    stored->has_raw = false;
    stored->has_location = true;
    stored->location = LOCATION_EXTERNAL;
    stored->external = arena_copy(file->arena, entries, sizeof entries);
    stored->n_external = COUNT_OF(entries);
    return GOPT_OK;
}

static bool is_data_of(const Model *source, const char *path)
{
    const OnnxFile *file = source->format == FORMAT_ONNX ? source->record : NULL;
    for (int i = 0; file && i < file->data_files.count; i++)
        if (paths_are_one_file(file->data_files.at[i], path))
            return true;
    return false;
}

/* The source's data is replaced only along with the source itself. */
static const char *data_path(const char *path, const Model *source, Arena *arena)
{
    const char *candidate = arena_printf(arena, "%s.data", path);
    for (int n = 1; !paths_are_one_file(path, source->path) && is_data_of(source, candidate); n++)
        candidate = arena_printf(arena, "%s.%d.data", path, n);
    return candidate;
}

static const char *unused_data_path(const char *path, Arena *arena)
{
    for (int n = 1;; n++) {
        const char *candidate = arena_printf(arena, "%s.%d.data", path, n);
        if (!path_exists(candidate))
            return candidate;
    }
}

static Status prepare_model(Output **out, const ProtobufCMessage *message, const char *path,
                            const Model *source, Arena *scratch, Error *err)
{
    TRY(output_open(out, scratch, path, err));
    output_comes_from(*out, source->path);
    TRY(message_write(message, *out, err));
    return output_close(*out, err);
}

/* Two files cannot change at once, and an old model would read new data as if it were its own. So the data
 * first takes a spare name, and a model that says so stands at `path` until the proper name is free to be
 * replaced. */
static Status replace_both(const DataFile *data, const char *proper, const ProtobufCMessage *message,
                           Output *interim, const char *path, const Model *source)
{
    Output *final;
    struct stat old;
    data->location->value = (char *)path_leaf(proper);
    TRY(output_check(proper, data->arena, data->err));
    TRY(prepare_model(&final, message, path, source, data->arena, data->err));
    TRY(output_commit(data->output, data->err));
    if (stat(proper, &old) == 0)
        (void)chmod(data->path, old.st_mode & 0777);

    Status status = output_commit(interim, data->err);
    if (status != GOPT_OK) {
        (void)unlink(data->path);
        return status;
    }
    (void)unlink(proper);
    /* Without hard links, the model names a missing file for a moment. */
    if (link(data->path, proper) != 0 && rename(data->path, proper) != 0)
        return FAIL_SYSTEM(data->err, proper, "write", errno);
    TRY(output_commit(final, data->err));
    (void)unlink(data->path);
    return GOPT_OK;
}

Status external_save(const Onnx__Model *model, const char *path, const Model *source, Arena *scratch,
                     Error *err)
{
    const OnnxFile *origin = source->format == FORMAT_ONNX ? source->record : NULL;
    ProtobufCMessage *message = (ProtobufCMessage *)model;
    const char *proper = data_path(path, source, scratch);
    struct stat old;
    bool replaces =
        path_exists(path) && !path_is_stream(path) && lstat(proper, &old) == 0 && S_ISREG(old.st_mode);
    DataFile data = {
        .path = replaces ? unused_data_path(path, scratch) : proper, .arena = scratch, .err = err};
    data.location = entry_new(scratch, "location", path_leaf(data.path));

    Output *output;
    TRY(output_check(path, scratch, err));
    if ((origin && origin->data_files.count) || protobuf_c_message_get_packed_size(message) >= INT32_MAX)
        TRY(edit_tensors(&(Walk){store_tensor, &data, scratch}, &message));
    if (data.output && paths_are_one_file(path, source->path))
        output_must_reach_disk(data.output);

    /* No file takes its place until all are whole. */
    TRY(prepare_model(&output, message, path, source, scratch, err));
    if (data.output && replaces)
        return replace_both(&data, proper, message, output, path, source);
    if (data.output)
        TRY(output_commit(data.output, err));
    return output_commit(output, err);
}
