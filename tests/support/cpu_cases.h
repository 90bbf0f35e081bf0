/* Holding the cpu back end against the reference kernels. */
#ifndef TESTS_SUPPORT_CPU_CASES_H
#define TESTS_SUPPORT_CPU_CASES_H

#include "support/sessions.h"

/* In a case, #[2,3] is a float32 tensor of that shape with seeded values. */
const char *with_random_tensors(const char *text);

/* Sessions opened from now on use the next instruction set that this processor has. False after the last. */
bool force_next_isa(int *index);

Runner open_on_cpu(const char *text, int threads);
bool cpu_took_last_node(void);
void assert_agrees(const Runner *fast, const Runner *plain, const char *inputs);

/* Runs each case twice with every instruction set, on one thread and on three. */
void check_cases(const char *const *cases, int count, bool taken, double share_of_largest);

#define ROUNDING 2e-6
#define CHECK_CASES(cases, taken) check_cases(cases, COUNT_OF(cases), taken, ROUNDING)

#endif
