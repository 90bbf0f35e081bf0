/* Networks for points in the plane, MNIST and CIFAR-10. */
#include "networks.h"

/* The loss is softplus(logit) - label * logit, the cross-entropy of sigmoid(logit). */
void logistic(Net *net, gopt_value *x)
{
    gopt_value *logit = affine(net, "fc", x, 1);
    if (!net->training) {
        gopt_builder_output(net->builder, "probability", APPLY(net, "Sigmoid", logit));
        return;
    }
    gopt_value *agreement = APPLY(net, "Mul", gopt_builder_input(net->builder, "label", "f32[N,1]"), logit);
    minimize_mean(net, APPLY(net, "Sub", APPLY(net, "Softplus", logit), agreement));
}

void mlp(Net *net, gopt_value *x)
{
    x = relu(net, affine(net, "fc1", x, 128));
    x = relu(net, affine(net, "fc2", x, 32));
    classify(net, affine(net, "fc3", x, 10));
}

void lenet(Net *net, gopt_value *x)
{
    x = relu(net, max_pool(net, conv(net, "conv1", x, (Conv){16, 5}), 2, 2, 0));
    x = relu(net, max_pool(net, conv(net, "conv2", x, (Conv){16, 5}), 2, 2, 0));
    x = relu(net, affine(net, "fc3", x, 50));
    classify(net, affine(net, "fc4", x, 10));
}

static gopt_value *embed(Net *net, gopt_value *x)
{
    enter(net, "embedding");
    x = average_pool(net, elu(net, conv(net, "conv1", x, (Conv){20, 5})), 2);
    x = average_pool(net, elu(net, conv(net, "conv2", x, (Conv){50, 5})), 2);
    x = elu(net, affine(net, "fc3", x, 500));
    return leave(net, affine(net, "fc5", affine(net, "fc4", x, 10), 2));
}

/* Both images pass through the same parameters. The contrastive loss draws a pair with the label 1 together,
 * and pushes one with the label 0 to a distance of 1. */
void siamese(Net *net, gopt_value *x)
{
    gopt_value *first = embed(net, x);
    gopt_value *second = embed(net, gopt_builder_input(net->builder, "other", "f32[N,1,28,28]"));
    gopt_value *gap = APPLY(net, "Sub", first, second);
    gopt_value *squared = APPLY(net, "ReduceSum", APPLY(net, "Mul", gap, gap), literal(net, "[1]"));
    gopt_value *distance = APPLY(net, "Sqrt", APPLY(net, "Add", squared, literal(net, "1e-4")));
    if (!net->training) {
        gopt_builder_output(net->builder, "distance", distance);
        return;
    }
    gopt_value *alike = gopt_builder_input(net->builder, "label", "f32[N]"), *one = literal(net, "1.0");
    gopt_value *lack = relu(net, APPLY(net, "Sub", one, distance));
    gopt_value *pull = APPLY(net, "Mul", alike, squared), *unlike = APPLY(net, "Sub", one, alike);
    gopt_value *push = APPLY(net, "Mul", unlike, APPLY(net, "Mul", lack, lack));
    minimize_mean(net, APPLY(net, "Add", pull, push));
}

/* A bottleneck of half the maps. It is numbered after the convolution that the network starts with. */
static gopt_value *unit(Net *net, int number, gopt_value *x, int dropped_percent)
{
    int maps = (int)gopt_value_type(x).sizes[1];
    enter(net, "conv%d", number);
    gopt_value *h = elu(net, conv_norm(net, "conv1", x, (Conv){maps / 2, 1}));
    h = elu(net, conv_norm(net, "conv2", h, (Conv){maps / 2, 3, .same = true}));
    h = conv_norm(net, "conv3", dropped_percent ? dropout(net, h, dropped_percent) : h, (Conv){maps, 1});
    return leave(net, elu(net, APPLY(net, "Add", h, x)));
}

void mnist_resnet(Net *net, gopt_value *x)
{
    x = elu(net, conv_norm(net, "conv1", x, (Conv){64, 3, .pad = 3}));
    for (int number = 2; number <= 4; number++)
        x = max_pool(net, unit(net, number, x, 0), 2, 2, 0);
    x = unit(net, 6, unit(net, 5, x, 0), 0);
    classify(net, affine(net, "fc", average_pool(net, x, 4), 10));
}

/* Seven units of three convolutions, one before them and the classifier make 23 layers. */
void resnet23(Net *net, gopt_value *x)
{
    x = elu(net, conv_norm(net, "conv1", x, (Conv){64, 3, .same = true}));
    for (int number = 2; number <= 8; number++) {
        x = unit(net, number, x, 10);
        x = number % 2 ? max_pool(net, x, 2, 2, 0) : x;
    }
    classify(net, affine(net, "fc", average_pool(net, x, 4), 10));
}
