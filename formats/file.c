#include "formats/file.h"

#include "graph/ir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_ATTEMPTS = 1000, STREAM_BUFFER = 1 << 16 };

const char in_memory[] = "<memory>";

bool error_from_system(Error *err, const char *path, const char *verb, int number)
{
    char reason[128];
    error_set(err, "%s: cannot %s: %s", path, verb, strerror_r(number, reason, sizeof reason));
    return number == ENOMEM;
}

bool path_ends_with(const char *path, const char *extension)
{
    size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

const char *path_leaf(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(const char *path, Arena *arena)
{
    size_t length = path_leaf(path) - path;
    return length ? arena_string(arena, path, length > 1 ? length - 1 : 1) : ".";
}

const char *path_join(const char *folder, const char *name, Arena *arena)
{
    return arena_printf(arena, "%s%s%s", folder, *path_leaf(folder) ? "/" : "", name);
}

const char *path_followed(const char *path, Arena *arena)
{
    char target[PATH_MAX];
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            break;
        int kept = target[0] == '/' ? 0 : (int)(path_leaf(path) - path);
        path = arena_printf(arena, "%.*s%.*s", kept, path, (int)length, target);
    }
    return path;
}

const char *path_temporary(const char *beside, int attempt, Arena *arena)
{
    return arena_printf(arena, "%s/.graphopt-%ld-%d.tmp", path_folder(beside, arena), (long)getpid(),
                        attempt);
}

bool path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool path_is_stream(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && !S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode);
}

bool paths_are_one_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

Status folder_make(const char *path, Arena *scratch, Error *err)
{
    size_t length = strlen(path);
    char *part = arena_string(scratch, path, length);
    for (size_t end = length ? 1 : 0; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        part[end] = '\0';
        if (!path_is_folder(part) && mkdir(part, 0777) != 0) {
            int number = errno == EEXIST ? ENOTDIR : errno;
            if (!path_is_folder(part))
                return FAIL_SYSTEM(err, path, "make the folder", number);
        }
        part[end] = path[end];
    }
    return GOPT_OK;
}

typedef struct {
    int descriptor;
    void *mapping;
    size_t size;
} Source;

static void source_close(Source *source)
{
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
}

static void source_release(void *object)
{
    Source *source = object;
    source_close(source);
    if (source->mapping != MAP_FAILED)
        munmap(source->mapping, source->size);
}

/* For what cannot be mapped, such as a pipe. The limit ends an endless one. */
static int source_drain(Bytes *out, const Source *source, Arena *arena)
{
    Text all = {.arena = arena};
    char chunk[1 << 14];
    for (ssize_t got; (got = read(source->descriptor, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno != EINTR)
            return errno;
        if (all.length > INT_MAX - sizeof chunk)
            return EFBIG;
        if (got > 0)
            text_append(&all, chunk, got);
    }
    *out = (Bytes){(const uint8_t *)(all.length ? all.chars : ""), all.length};
    return 0;
}

static int source_load(Bytes *out, Source *source, Arena *arena)
{
    struct stat info;
    if (fstat(source->descriptor, &info) != 0)
        return errno;
    if (S_ISDIR(info.st_mode))
        return EISDIR;
    if (!S_ISREG(info.st_mode) || info.st_size == 0)
        return source_drain(out, source, arena);

    source->size = info.st_size;
    source->mapping = mmap(NULL, source->size, PROT_READ, MAP_PRIVATE, source->descriptor, 0);
    if (source->mapping == MAP_FAILED)
        return errno == ENODEV ? source_drain(out, source, arena) : errno;
    *out = (Bytes){source->mapping, source->size};
    return 0;
}

static Status map_and_note(Bytes *out, Arena *arena, Model *model, const char *path, Error *err)
{
    *out = (Bytes){(const uint8_t *)"", 0};
    Source *source = NEW(arena, Source);
    *source = (Source){-1, MAP_FAILED, 0};
    arena_defer(arena, source_release, source);

    source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int failure = source->descriptor < 0 ? errno : source_load(out, source, arena);
    source_close(source);
    if (model && source->mapping != MAP_FAILED)
        PUSH(arena, model->mappings, (Mapping){source->mapping, source->size});
    return failure ? FAIL_SYSTEM(err, path, "read", failure) : GOPT_OK;
}

Status file_map(Bytes *out, Arena *arena, const char *path, Error *err)
{
    return map_and_note(out, arena, NULL, path, err);
}

Status file_map_for(Bytes *out, Model *model, const char *path, Error *err)
{
    return map_and_note(out, model->arena, model, path, err);
}

struct Output {
    const char *path;        /* as given, for messages */
    const char *destination; /* after symbolic links */
    const char *temporary;   /* NULL for a device or a pipe, and once renamed */
    FILE *stream;
    Text *text;  /* stands in for the stream, if it goes to memory */
    int failure; /* the first errno */
    bool must_sync;
};

static void output_release(void *object)
{
    Output *output = object;
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    output->stream = NULL;
    output->temporary = NULL;
}

/* Gives an errno. `mode` is that of what is there now, or 0. */
static int inspect_destination(mode_t *mode, const char *path, Arena *scratch)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    *mode = exists ? info.st_mode : 0;
    if (!exists && (errno != ENOENT || !*path))
        return errno;
    if (S_ISDIR(*mode))
        return EISDIR;
    if (exists && access(path, W_OK) != 0)
        return errno;
    if (exists && !S_ISREG(*mode))
        return 0;
    return access(path_folder(path_followed(path, scratch), scratch), W_OK | X_OK) == 0 ? 0 : errno;
}

Status output_check(const char *path, Arena *scratch, Error *err)
{
    mode_t mode;
    int failure = inspect_destination(&mode, path, scratch);
    return failure ? FAIL_SYSTEM(err, path, "write", failure) : GOPT_OK;
}

static int open_temporary(Output *output, mode_t mode, Arena *arena)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const char *name = path_temporary(output->destination, attempt, arena);
        output->stream = fopen(name, "wxe");
        if (output->stream) {
            output->temporary = name;
            if (mode) /* some file systems have no modes, which is no reason to fail */
                (void)fchmod(fileno(output->stream), mode & 0777);
            return 0;
        }
        if (errno != EEXIST)
            return errno;
    }
    return EEXIST;
}

Status output_open(Output **out, Arena *arena, const char *path, Error *err)
{
    Output *output = *out = NEW(arena, Output);
    char *buffer = NEW_ARRAY(arena, char, STREAM_BUFFER);
    output->path = arena_string(arena, path, strlen(path));
    output->destination = path_followed(output->path, arena);
    arena_defer(arena, output_release, output);

    mode_t mode;
    int failure = inspect_destination(&mode, path, arena);
    if (!failure && (!mode || S_ISREG(mode)))
        failure = open_temporary(output, mode, arena);
    else if (!failure && !(output->stream = fopen(path, "we")))
        failure = errno;
    if (failure)
        return FAIL_SYSTEM(err, path, "write", failure);
    setvbuf(output->stream, buffer, _IOFBF, STREAM_BUFFER);
    return GOPT_OK;
}

Output *output_into(Text *text)
{
    return arena_copy(text->arena, &(Output){.path = in_memory, .text = text}, sizeof(Output));
}

void output_reserve(Output *output, size_t size)
{
    if (output->temporary && size > STREAM_BUFFER)
        (void)fallocate(fileno(output->stream), FALLOC_FL_KEEP_SIZE, ftello(output->stream), (off_t)size);
}

void output_must_reach_disk(Output *output)
{
    output->must_sync = output->temporary != NULL;
}

void output_comes_from(Output *output, const char *source)
{
    if (output->temporary && paths_are_one_file(output->destination, source))
        output_must_reach_disk(output);
}

void output_write(Output *output, const void *bytes, size_t size)
{
    if (output->text)
        text_append(output->text, bytes, size);
    else if (size && !output->failure && fwrite_unlocked(bytes, 1, size, output->stream) != size)
        output->failure = errno;
}

Status output_close(Output *output, Error *err)
{
    if (output->stream && output->must_sync && !output->failure &&
        (fflush(output->stream) != 0 || fsync(fileno(output->stream)) != 0))
        output->failure = errno;
    if (output->stream && fclose(output->stream) != 0 && !output->failure)
        output->failure = errno;
    output->stream = NULL;
    if (!output->failure)
        return GOPT_OK;
    output_release(output);
    return FAIL_SYSTEM(err, output->path, "write", output->failure);
}

Status output_commit(Output *output, Error *err)
{
    TRY(output_close(output, err));
    if (output->temporary && rename(output->temporary, output->destination) != 0)
        output->failure = errno;
    else
        output->temporary = NULL;
    return output_close(output, err);
}

Status file_write(const char *path, Bytes bytes, Arena *scratch, Error *err)
{
    Output *output;
    TRY(output_open(&output, scratch, path, err));
    output_write(output, bytes.data, bytes.size);
    return output_commit(output, err);
}
