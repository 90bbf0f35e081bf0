/* Running the passes that recognize and spell on graphs in their text form. */
#ifndef TESTS_SUPPORT_RECOGNITION_H
#define TESTS_SUPPORT_RECOGNITION_H

#include "support/testing.h"

#include "graph/target.h"

typedef struct {
    const char *passes;
    Format target;
    int opset;
} Recipe;

#define RECOGNIZED ((Recipe){"recognize", FORMAT_TEXT})
#define FOR_ONNX(opset) ((Recipe){"recognize,spell", FORMAT_ONNX, opset})
#define FOR_TENSORFLOW ((Recipe){"recognize,spell", FORMAT_TENSORFLOW})

/* The result has these ops besides inputs and constants, as in "Mul Add". It computes what the original does,
 * and a second run gives it again. */
const Model *assert_ops_become(Recipe recipe, const char *text, const char *ops);

/* Nothing changes, and a rule gives a reason that contains `reason`, unless that is NULL. */
void assert_unrecognized(Recipe recipe, const char *text, const char *reason);

#endif
