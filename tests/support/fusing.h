/* Running the pass "fuse" on graph text, for the runtimes of a format. Each of these also verifies the result
 * against the original on the reference kernels, and checks that a second run changes nothing. */
#ifndef TESTS_SUPPORT_FUSING_H
#define TESTS_SUPPORT_FUSING_H

#include "support/testing.h"

const Model *fused(Format runtime, const char *text);
const Model *fused_model(Format runtime, const Model *model);

/* `ops` are those of the result but for inputs and constants, in order, as in "Conv Relu". */
void assert_fuses_to(Format runtime, const char *text, const char *ops);

/* Nothing changes, and a rule gives a reason that has `reason` in it; with "" none need give one. */
void assert_declines(Format runtime, const char *text, const char *reason);

#define TEXT(...) arena_printf(test_arena(), __VA_ARGS__)

#endif
