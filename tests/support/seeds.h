/* With GRAPHOPT_TEST_SEEDS set, the tests leave their files behind, and their models in every format, for the
 * fuzzers to start from. */
#ifndef TESTS_SUPPORT_SEEDS_H
#define TESTS_SUPPORT_SEEDS_H

#include "graph/ir.h"

bool keeps_seeds(void);
void keep_as_seed(const Model *model);

#endif
