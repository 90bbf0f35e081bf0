#include "graph/build/initializers.h"

#include "graph/random.h"

#include <math.h>

/* By rejection from the uniform distribution on (-2, 2). */
static double truncated_normal(uint64_t *state)
{
    for (;;) {
        double x = 2 * random_signed(state);
        if (fabs(random_signed(state)) < exp(-x * x / 2))
            return x;
    }
}

static double glorot_limit(const Type *type)
{
    double fans = (double)(type->rank > 0 ? type->dims[0] : 1) + (double)(type->rank > 1 ? type->dims[1] : 1);
    for (int axis = 2; axis < type->rank; axis++)
        fans *= (double)type->dims[axis];
    return sqrt(6 / fans);
}

void initialize(Tensor *tensor, gopt_initializer initializer, double scale, uint64_t seed, const char *name)
{
    uint64_t state = seed;
    for (const char *c = name; *c; c++)
        state = random_next(&state) ^ (unsigned char)*c;
    if (initializer == GOPT_INIT_GLOROT)
        scale *= glorot_limit(&tensor->type);

    float *elements = tensor->data;
    tensor_prepare_pages(tensor);
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        double draw = initializer == GOPT_INIT_CONSTANT           ? 1
                      : initializer == GOPT_INIT_TRUNCATED_NORMAL ? truncated_normal(&state)
                                                                  : random_signed(&state);
        elements[i] = (float)(scale * draw);
    }
}
