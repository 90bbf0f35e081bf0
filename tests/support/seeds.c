#include "support/seeds.h"

#include "formats/formats.h"
#include "support/testing.h"

#include <stdlib.h>

bool keeps_seeds(void)
{
    return getenv("GRAPHOPT_TEST_SEEDS") != NULL;
}

void keep_as_seed(const Model *model)
{
    static const char *const extensions[] = {"gopt", "onnx", "pb", "pbtxt"};
    static int count;
    for (int i = 0; keeps_seeds() && i < COUNT_OF(extensions); i++)
        (void)model_write(model,
                          scratch_path(arena_printf(test_arena(), "seed-%d.%s", count++, extensions[i])),
                          &(Error){0});
}
