/* Folders, written whole or not at all. Errors name the path. */
#ifndef FORMATS_FOLDER_H
#define FORMATS_FOLDER_H

#include "formats/file.h"

typedef LIST(const char *) FolderEntries;

Status folder_list(FolderEntries *out, const char *path, Arena *arena, Error *err); /* names, sorted */

/* The absolute path without links, of something that need not exist as long as its parent does. */
Status path_resolve(const char **out, const char *path, Arena *arena, Error *err);
bool path_is_within(const char *path, const char *folder); /* both resolved; a folder is within itself */

/* Copies a file, or a folder with all that is in it. What a link points at is copied, not the link. */
Status tree_copy(const char *from, const char *to, Arena *scratch, Error *err);

/* A temporary folder beside `destination`, which is resolved. If the arena goes first, it is removed. */
typedef struct {
    const char *path, *destination;
} Staging;

Status staging_open(Staging **out, const char *destination, Arena *arena, Error *err);
/* Puts it in the place of the destination, and removes what was there. */
Status staging_commit(Staging *staging, Arena *scratch, Error *err);

#endif
