/* What every test includes: cmocka, and graphs from their text form. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "graph/text.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
/* main(), for a list of cmocka_unit_test(...). */
#define RUN_TESTS(...)                                                                                       \
    int main(void)                                                                                           \
    {                                                                                                        \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                     \
        return cmocka_run_group_tests(tests, NULL, free_test_memory);                                        \
    }

int free_test_memory(void **state);
Arena *test_arena(void);                    /* lives until the tests end */
Model *keep_model(Model *model);            /* released when the tests end */
const char *scratch_path(const char *name); /* in a folder that is removed when the tests end */

/* `call` may use `&err`. */
#define assert_ok(call) assert_fails(call, GOPT_OK, "")
#define assert_fails(call, status, part)                                                                     \
    do {                                                                                                     \
        Error err = {""};                                                                                    \
        expect_status(call, status, &err, part, __FILE__, __LINE__);                                         \
    } while (0)

void expect_status(Status actual, Status expected, const Error *err, const char *part, const char *file,
                   int line);
void assert_contains(const char *text, const char *part);

/* In graph text, `;` ends a line too, and without a `return` the last node's results are the outputs. */
Model *parse_model(const char *text); /* settled, checked and kept */
Tensor *parse_tensor(const char *text);
void assert_prints(const Model *model, const char *expected); /* whatever the indentation */

/* The outputs' inferred types, as in "f32[N,3], i64[2]". Known content follows: "i64[2]{N, 3}". */
void assert_infers(const char *text, const char *types);

/* Runs a graph without inputs or bodies on the reference kernels. `expected` is its outputs with `;` between
 * them. Floats may be off by a few units in their last place, or by 1e-5 of the largest. */
void assert_computes(const char *text, const char *expected);
void assert_refuses(const char *text, Status status, const char *part); /* in inference or in a kernel */

void assert_tensors_close(const Tensor *actual, const Tensor *expected, double share_of_largest);

#endif
