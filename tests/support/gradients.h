/* Holding gradients against finite differences. */
#ifndef TESTS_SUPPORT_GRADIENTS_H
#define TESTS_SUPPORT_GRADIENTS_H

#include "support/testing.h"

#include "graphopt/gradient.h"

enum { IN_ONNX = 1, IN_TENSORFLOW = 2, IN_BOTH = 3, ROUNDS_TO_F32 = 4, FILES_IN_F32_ONLY = 8 };

/* `inputs` is like "x[2?,3] +w[3] i:i64[2]{0,1}": one with + is positive, and one with a value is fed but has
 * no gradient. A size with ? is also tried as unknown. The graph's last result is y, and $ is its float type.
 */
typedef struct {
    unsigned flags;
    const char *inputs, *graph;
} GradientCase;

/* The gradient of a weighted sum of y, in f64, must be what finite differences give, and in f32 and f16 close
 * to that. It is built for the cpu back end, and through a file of each format in the flags. */
void check_gradients(const GradientCase *cases, int count);
#define CHECK_GRADIENTS(...)                                                                                 \
    do {                                                                                                     \
        static const GradientCase cases[] = {__VA_ARGS__};                                                   \
        check_gradients(cases, COUNT_OF(cases));                                                             \
    } while (0)

/* `wrt` has spaces between its names. The result is kept until the tests end. */
Status try_gradients(const Model **out, const Model *model, const char *of, const char *wrt,
                     const gopt_target *target, Error *err);
const Model *with_gradients(const Model *model, const char *of, const char *wrt, const gopt_target *target);
const Model *optimized_for(const Model *model, gopt_optimize_options options);
const gopt_target *cpu_target(void);

#endif
