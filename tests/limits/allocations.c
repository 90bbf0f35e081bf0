/* Fails each of graphopt's and Jansson's allocations in turn. The job must say that memory ran out, or get
 * the same result anyway, and must hold nothing afterwards. Under AddressSanitizer every allocation from an
 * arena is one from the system, and so is tried too.
 *
 * The argument is how many to try in each job, evenly spaced; without it, all. */
#include "limits/jobs.h"

#include <errno.h>
#include <ftw.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static long calls, doomed = -1, held;

static bool may_allocate(void)
{
    if (calls++ != doomed)
        return true;
    errno = ENOMEM;
    return false;
}

static void *counted(void *memory)
{
    held += memory != NULL;
    return memory;
}

/* The linker sends the library's calls to `failing_NAME`. */
#define WRAPPED(result, name, ...)                                                                           \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                                \
    result failing_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                             \
    result failing_##name(__VA_ARGS__)

WRAPPED(void *, malloc, size_t size)
{
    return may_allocate() ? counted(real_malloc(size)) : NULL;
}

WRAPPED(void *, calloc, size_t count, size_t size)
{
    return may_allocate() ? counted(real_calloc(count, size)) : NULL;
}

WRAPPED(void *, aligned_alloc, size_t unit, size_t size)
{
    return may_allocate() ? counted(real_aligned_alloc(unit, size)) : NULL;
}

WRAPPED(int, posix_memalign, void **out, size_t unit, size_t size)
{
    int failure = may_allocate() ? real_posix_memalign(out, unit, size) : ENOMEM;
    held += !failure;
    return failure;
}

WRAPPED(void, free, void *memory)
{
    held -= memory != NULL;
    real_free(memory);
}

WRAPPED(void *, mmap, void *start, size_t size, int access, int flags, int file, off_t offset)
{
    void *mapping = may_allocate() ? real_mmap(start, size, access, flags, file, offset) : MAP_FAILED;
    held += mapping != MAP_FAILED;
    return mapping;
}

WRAPPED(int, munmap, void *start, size_t size)
{
    held--;
    return real_munmap(start, size);
}

static int first_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

static int is_temporary(const char *path, const struct stat *info, int kind)
{
    (void)info, (void)kind;
    return strstr(path, "/.graphopt-") != NULL;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

/* NULL if all is well. */
static const char *fault_of(const Job *job, Work *work, uint64_t digest)
{
    int descriptor = first_free_descriptor();
    calls = held = 0;
    Status status = job->run(work);
    if (held != 0 || first_free_descriptor() != descriptor)
        return "memory or a file is still held";
    if (ftw(work->folder, is_temporary, 8))
        return "a temporary file is left";
    if (status == GOPT_OK)
        return doomed < 0 || work->digest == digest ? NULL : "it gave another result";
    return status == GOPT_NO_MEMORY && *work->err.message && doomed >= 0 ? NULL : "it gave another status";
}

static bool withstands(const Job *job, const char *folder, long most)
{
    Work whole = {folder}, work = whole;
    doomed = -1;
    const char *fault = fault_of(job, &whole, 0);
    long total = calls, tried = 0, faults = 0;
    if (fault) {
        printf("%s: %s: %s\n", job->name, fault, whole.err.message);
        return false;
    }
    for (doomed = 0; doomed < total; doomed += most ? 1 + total / most : 1, tried++) {
        work = (Work){folder};
        fault = fault_of(job, &work, whole.digest);
        if (fault && faults++ < 10)
            printf("%s, without allocation %ld: %s: %s\n", job->name, doomed, fault, work.err.message);
    }
    printf("%s: %ld of %ld allocations failed in turn, with %ld faults\n", job->name, tried, total, faults);
    return tried > 0 && faults == 0;
}

int main(int count, char **arguments)
{
    char folder[] = "allocations-XXXXXX";
    bool passed = mkdtemp(folder) != NULL;
    json_set_alloc_funcs(failing_malloc, failing_free);
    for (const Job *job = jobs; job->name; job++)
        passed &= withstands(job, folder, count > 1 ? strtol(arguments[1], NULL, 10) : 0);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return !passed;
}
