/* A profile as a file tells it, whoever wrote that. Times are in seconds. */
#ifndef PROFILER_COSTS_RECORDING_H
#define PROFILER_COSTS_RECORDING_H

#include "formats/file.h"
#include "graph/timings.h"
#include "profiler/study.h"

typedef struct {
    const char *name, *op; /* the op is "" if the file does not say */
    const char *source;    /* the node whose first result is its first operand, or NULL */
    Layouts layout;        /* or 0 */
    Type result;           /* the first; unranked if the file does not say */
    Spread time;
    double flops;
    int64_t runs;
    LIST(const char *) origins;
} Record;

typedef struct {
    Arena *arena;
    LIST(Record *) records;
    Table by_name;
    Spread time;         /* of whole runs */
    int iterations;      /* 1 if the file tells nothing of noise */
    Machine machine;     /* all zero if it was not measured */
    const char *setting; /* back end, precision and threads; "" if the file does not say */
} Recording;

/* The kind of file is told from its content. */
Status recording_read(Recording *recording, const char *path, Arena *arena, Error *err);
Status recording_of_subject(Recording *recording, const Study *study, const Subject *subject, Arena *arena,
                            Error *err);

/* For the readers. They leave a recording without a time if the content is not theirs. */
Record *record_named(Recording *recording, const char *name); /* made if need be */
Status read_json_recording(Recording *recording, const json_t *root, Error *err);
void read_tensorflow_recording(Recording *recording, Bytes file);

#endif
