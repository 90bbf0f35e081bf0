#include "executor/cpu/space.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

Status space_reserve(Space *space, size_t size, Error *err)
{
    if (size <= space->size)
        return GOPT_OK;
    space_release(space);
    if (posix_memalign(&space->data, size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, size) != 0)
        return FAIL(err, GOPT_NO_MEMORY, "there is no memory for %zu bytes of working space", size);
    space->size = size;
#ifdef MADV_HUGEPAGE /* fewer faults while it is filled, and fewer misses while it is streamed */
    if (size >= HUGE_PAGE)
        madvise(space->data, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return GOPT_OK;
}

void space_release(void *space)
{
    free(((Space *)space)->data);
    *(Space *)space = (Space){0};
}
