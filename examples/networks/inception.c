/* The three residual blocks of Inception-ResNet-v2, for maps of 35x35, 17x17 and 8x8. */
#include "networks.h"

#define BRANCH(net, x, number, ...) branch(net, x, number, (Conv[]){__VA_ARGS__, {0}})

static gopt_value *branch(Net *net, gopt_value *x, int number, Conv *shapes)
{
    static const char *const names[] = {"a", "b", "c"};
    enter(net, "branch%d", number);
    for (int i = 0; shapes[i].maps; i++) {
        shapes[i].same = true;
        x = relu(net, conv_norm(net, names[i], x, shapes[i]));
    }
    return leave(net, x);
}

static void add_scaled(Net *net, gopt_value *x, gopt_value *mixed, const char *scale)
{
    gopt_value *up = conv(net, "up", mixed, (Conv){(int)gopt_value_type(x).sizes[1], 1});
    emit(net, "y", relu(net, APPLY(net, "Add", x, APPLY(net, "Mul", up, literal(net, "%s", scale)))));
}

void inception_a(Net *net, gopt_value *x)
{
    gopt_value *first = BRANCH(net, x, 1, {32, 1}), *second = BRANCH(net, x, 2, {32, 1}, {32, 3});
    gopt_value *third = BRANCH(net, x, 3, {32, 1}, {48, 3}, {64, 3});
    add_scaled(net, x, APPLY(net, "Concat", first, second, third, literal(net, "1")), "0.17");
}

void inception_b(Net *net, gopt_value *x)
{
    gopt_value *first = BRANCH(net, x, 1, {192, 1});
    gopt_value *second = BRANCH(net, x, 2, {128, 1}, {160, 1, 7}, {192, 7, 1});
    add_scaled(net, x, APPLY(net, "Concat", first, second, literal(net, "1")), "0.1");
}

void inception_c(Net *net, gopt_value *x)
{
    gopt_value *first = BRANCH(net, x, 1, {192, 1});
    gopt_value *second = BRANCH(net, x, 2, {192, 1}, {224, 1, 3}, {256, 3, 1});
    add_scaled(net, x, APPLY(net, "Concat", first, second, literal(net, "1")), "0.2");
}
