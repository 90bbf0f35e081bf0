/* Reading files by mapping them, and writing them whole or not at all. Errors name the path. */
#ifndef FORMATS_FILE_H
#define FORMATS_FILE_H

#include "graph/arena.h"

#include <stdint.h>
#include <string.h>

typedef struct gopt_model Model;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of_text(const char *text)
{
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_start_with(Bytes bytes, const char *text)
{
    return bytes.size >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

extern const char in_memory[]; /* the path of what has none; known by its address */

Status file_map(Bytes *out, Arena *arena, const char *path, Error *err); /* until the arena goes */
Status file_map_for(Bytes *out, Model *model, const char *path,
                    Error *err); /* and notes it for model_evict() */

/* A temporary file beside `path`, which output_commit() renames. If the arena goes first, it is removed. */
typedef struct Output Output;

Status output_open(Output **out, Arena *arena, const char *path, Error *err);
Output *output_into(Text *text); /* no file, and nothing to commit */
/* An output that replaces its own source cannot be made again, so it reaches the disk before it does. */
void output_comes_from(Output *output, const char *source);
void output_must_reach_disk(Output *output);      /* for a part of such an output */
void output_reserve(Output *output, size_t size); /* optional: so many more bytes will come */
void output_write(Output *output, const void *bytes, size_t size); /* a failure waits for output_commit() */
Status output_close(Output *output,
                    Error *err); /* optional: for outputs that must all succeed before any is committed */
Status output_commit(Output *output, Error *err);
Status output_check(const char *path, Arena *scratch,
                    Error *err); /* whether it could open, touching nothing */

static inline void output_print(Output *output, const char *text)
{
    output_write(output, text, strlen(text));
}

Status file_write(const char *path, Bytes bytes, Arena *scratch, Error *err);
Status folder_make(const char *path, Arena *scratch, Error *err); /* and its parents, where missing */
bool path_ends_with(const char *path, const char *extension);     /* in any letter case */
const char *path_folder(const char *path, Arena *arena);          /* "." for a bare name */
const char *path_join(const char *folder, const char *name, Arena *arena);
const char *path_leaf(const char *path);
const char *path_followed(const char *path, Arena *arena); /* through symbolic links, dangling ones too */
const char *path_temporary(const char *beside, int attempt, Arena *arena);
bool path_is_folder(const char *path);
bool path_is_stream(const char *path); /* a device or a pipe */
bool path_exists(const char *path);
bool paths_are_one_file(const char *a, const char *b);

/* "PATH: cannot VERB: the system's reason". */
#define FAIL_SYSTEM(err, path, verb, number)                                                                 \
    (error_from_system(err, path, verb, number) ? GOPT_NO_MEMORY : GOPT_INVALID)
bool error_from_system(Error *err, const char *path, const char *verb, int number); /* true for ENOMEM */

#endif
