#include "profiler/costs/recording.h"

#include "profiler/json.h"

#include <ctype.h>
#include <errno.h>

static Recording empty_recording(Arena *arena)
{
    return (Recording){arena, .by_name.arena = arena, .iterations = 1, .setting = ""};
}

Record *record_named(Recording *recording, const char *name)
{
    Record *record = table_get(&recording->by_name, name);
    if (record)
        return record;
    Arena *arena = recording->arena;
    record = NEW(arena, Record);
    *record = (Record){arena_printf(arena, "%s", name), "", .result = type_unranked(DT_UNKNOWN)};
    table_put(&recording->by_name, record->name, record);
    PUSH(arena, recording->records, record);
    return record;
}

/* Empty if it does not start as JSON does. */
static Bytes json_within(Bytes file)
{
    size_t start = bytes_start_with(file, BYTE_ORDER_MARK) ? 3 : 0, at = start;
    while (at < file.size && isspace(file.data[at]))
        at++;
    bool is_json = at < file.size && (file.data[at] == '{' || file.data[at] == '[');
    return is_json ? (Bytes){file.data + start, file.size - start} : (Bytes){0};
}

typedef struct {
    Bytes rest;
    bool starved;
} JsonSource;

/* Without memory Jansson reports bad syntax, or drops a character and goes on. Only errno tells, and only
 * until the next number is read, so it gets one byte at a time. */
static size_t next_byte(void *buffer, size_t room, void *context)
{
    (void)room;
    JsonSource *source = context;
    source->starved |= errno == ENOMEM;
    if (source->starved || source->rest.size == 0)
        return 0;
    *(uint8_t *)buffer = *source->rest.data++;
    source->rest.size--;
    return 1;
}

static Status read_json(Recording *recording, Bytes text, Error *err)
{
    json_error_t error;
    json_t *root = NULL;
    /* An allocation that succeeds may set errno too, so one failure proves nothing. */
    for (int attempt = 0;; attempt++) {
        JsonSource source = {text};
        errno = 0;
        root = json_load_callback(next_byte, &source, JSON_DECODE_INT_AS_REAL, &error);
        if (!source.starved && errno != ENOMEM)
            break;
        json_decref(root);
        if (attempt > 0)
            return FAIL(err, GOPT_NO_MEMORY, "out of memory");
    }
    json_keep(root, recording->arena);
    if (!root)
        return FAIL(err, GOPT_INVALID, "line %d: %s", error.line, error.text);
    return read_json_recording(recording, root, err);
}

/* Protobuf comes first, since its bytes can start like JSON: a line feed is a tag, and '{' a length. */
Status recording_read(Recording *recording, const char *path, Arena *arena, Error *err)
{
    Bytes file;
    *recording = empty_recording(arena);
    TRY(file_map(&file, arena, path, err));
    read_tensorflow_recording(recording, file);
    Bytes text = recording->time.median > 0 ? (Bytes){0} : json_within(file);
    Status status = text.size > 0 ? read_json(recording, text, err) : GOPT_OK;
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s", path);
    if (recording->time.median > 0)
        return GOPT_OK;
    return FAIL(err, GOPT_INVALID,
                "%s: it has no times: it is no cost graph, RunMetadata or profile of ONNX Runtime", path);
}

Status recording_of_subject(Recording *recording, const Study *study, const Subject *subject, Arena *arena,
                            Error *err)
{
    *recording = empty_recording(arena);
    json_t *root = json_keep(cost_graph_json(study, subject, arena), arena);
    return root ? read_json_recording(recording, root, err) : FAIL(err, GOPT_NO_MEMORY, "out of memory");
}
