/* Guards around the tensors that a kernel is given. */
#ifndef TESTS_SUPPORT_FENCES_H
#define TESTS_SUPPORT_FENCES_H

#include "executor/backend.h"

/* Runs the call on copies of its tensors. Each ends at a page that cannot be touched and follows NaNs that
 * must stay. The results start as NaNs, and the operands cannot be written. */
Status run_fenced(const Backend *backend, void *state, Call *call, bool *taken);

#endif
