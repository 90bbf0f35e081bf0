/* How much memory the tensors of a run may take. */
#ifndef EXECUTOR_MEMORY_LIMIT_H
#define EXECUTOR_MEMORY_LIMIT_H

#include "graph/error.h"

#include <stdint.h>

/* `asked`, or for 0 what the machine or the container has. The system may grant more than that, and then kill
 * the process that uses it. */
int64_t memory_limit_or_default(int64_t asked);

/* For something of `bytes` that has been refused while `held` were in use. Gives GOPT_NO_MEMORY. */
Status refuse_memory(Error *err, const char *what, int64_t bytes, int64_t held, int64_t limit);

#endif
