#include "formats/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FOLDER_DEPTH = 32, MAX_ATTEMPTS = 1000 };

static void close_listing(void *listing)
{
    closedir(listing);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Status folder_list(FolderEntries *out, const char *path, Arena *arena, Error *err)
{
    *out = (FolderEntries){0};
    Arena *holder = arena_child(arena);
    DIR *listing = opendir(path);
    if (!listing)
        return FAIL_SYSTEM(err, path, "read", errno);
    arena_defer(holder, close_listing, listing);

    for (const struct dirent *entry; errno = 0, entry = readdir(listing);)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            PUSH(arena, *out, arena_printf(arena, "%s", entry->d_name));
    int failure = errno;
    arena_free(holder);
    if (out->count)
        qsort(out->at, out->count, sizeof *out->at, compare_names);
    return failure ? FAIL_SYSTEM(err, path, "read", failure) : GOPT_OK;
}

Status path_resolve(const char **out, const char *path, Arena *arena, Error *err)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved)) {
        *out = arena_printf(arena, "%s", resolved);
        return GOPT_OK;
    }
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    int failure = errno;
    const char *missing = path_followed(arena_string(arena, path, length), arena);
    if (failure != ENOENT || !length || !realpath(path_folder(missing, arena), resolved))
        return FAIL_SYSTEM(err, path, "write", failure);
    *out = arena_printf(arena, "%s/%s", resolved[1] ? resolved : "", path_leaf(missing));
    return GOPT_OK;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (length == 1 || path[length] == '/' || path[length] == '\0');
}

static Status file_copy(const char *from, const char *to, Arena *scratch, Error *err)
{
    Arena *arena = arena_child(scratch);
    Bytes bytes;
    Status status = file_map(&bytes, arena, from, err);
    if (status == GOPT_OK)
        status = file_write(to, bytes, arena, err);
    arena_free(arena);
    return status;
}

static Status copy_at_depth(const char *from, const char *to, int depth, Arena *scratch, Error *err)
{
    struct stat info;
    if (stat(from, &info) != 0)
        return FAIL_SYSTEM(err, from, "copy", errno);
    if (S_ISREG(info.st_mode))
        return file_copy(from, to, scratch, err);
    if (!S_ISDIR(info.st_mode))
        return FAIL(err, GOPT_INVALID, "%s: cannot copy what is neither a file nor a folder", from);
    if (depth == MAX_FOLDER_DEPTH)
        return FAIL(err, GOPT_INVALID, "%s: folders nest more than %d deep", from, MAX_FOLDER_DEPTH);

    FolderEntries names;
    TRY(folder_list(&names, from, scratch, err));
    TRY(folder_make(to, scratch, err));
    EACH (name, names)
        TRY(copy_at_depth(path_join(from, *name, scratch), path_join(to, *name, scratch), depth + 1, scratch,
                          err));
    return GOPT_OK;
}

Status tree_copy(const char *from, const char *to, Arena *scratch, Error *err)
{
    return copy_at_depth(from, to, 0, scratch, err);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

static void staging_remove(void *object)
{
    Staging *staging = object;
    if (staging->path)
        nftw(staging->path, remove_entry, MAX_FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    staging->path = NULL;
}

Status staging_open(Staging **out, const char *destination, Arena *arena, Error *err)
{
    Staging *staging = *out = NEW(arena, Staging);
    staging->destination = destination;
    arena_defer(arena, staging_remove, staging);
    for (int attempt = 0; !staging->path; attempt++) {
        const char *path = path_temporary(destination, attempt, arena);
        if (mkdir(path, 0777) == 0)
            staging->path = path;
        else if (errno != EEXIST || attempt == MAX_ATTEMPTS)
            return FAIL_SYSTEM(err, destination, "write", errno);
    }
    return GOPT_OK;
}

/* For file systems that cannot exchange two names in one step. */
static Status replace_in_two_steps(Staging *staging, Arena *scratch, Error *err)
{
    Staging *old;
    TRY(staging_open(&old, staging->destination, scratch, err));
    if (rename(staging->destination, old->path) != 0)
        return FAIL_SYSTEM(err, staging->destination, "replace", errno);
    if (rename(staging->path, staging->destination) != 0) {
        int failure = errno;
        (void)rename(old->path, staging->destination);
        old->path = NULL;
        return FAIL_SYSTEM(err, staging->destination, "replace", failure);
    }
    staging->path = NULL;
    staging_remove(old);
    return GOPT_OK;
}

Status staging_commit(Staging *staging, Arena *scratch, Error *err)
{
    struct stat old;
    if (stat(staging->destination, &old) != 0) {
        if (rename(staging->path, staging->destination) != 0)
            return FAIL_SYSTEM(err, staging->destination, "write", errno);
        staging->path = NULL;
        return GOPT_OK;
    }
    (void)chmod(staging->path, old.st_mode & 07777);
    if (renameat2(AT_FDCWD, staging->path, AT_FDCWD, staging->destination, RENAME_EXCHANGE) != 0)
        return replace_in_two_steps(staging, scratch, err);
    staging_remove(staging);
    return GOPT_OK;
}
