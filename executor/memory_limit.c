#include "executor/memory_limit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A container sees its own control group at the root. "max", or no such file, sets no limit. */
static int64_t lowered_by_group(int64_t limit, const char *path)
{
    char text[32] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return limit;
    int64_t allowed = read(file, text, sizeof text - 1) > 0 ? strtoll(text, NULL, 10) : 0;
    close(file);
    return allowed > 0 && allowed < limit ? allowed : limit;
}

int64_t memory_limit_or_default(int64_t asked)
{
    if (asked > 0)
        return asked;
    int64_t machine = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = lowered_by_group(machine > 0 ? machine : INT64_C(1) << 40, "/sys/fs/cgroup/memory.max");
    return lowered_by_group(limit, "/sys/fs/cgroup/memory/memory.limit_in_bytes");
}

Status refuse_memory(Error *err, const char *what, int64_t bytes, int64_t held, int64_t limit)
{
    if (bytes < 0)
        return FAIL(err, GOPT_NO_MEMORY, "%s does not fit in any machine's memory", what);
    if (bytes <= limit - held)
        return FAIL(err, GOPT_NO_MEMORY, "out of memory for %s", what);
    return FAIL(err, GOPT_NO_MEMORY,
                "%s does not fit in the memory limit of %" PRId64 " bytes: it needs %" PRId64 ", and %" PRId64
                " are in use",
                what, limit, bytes, held);
}
