/* Networks for ImageNet's thousand classes. */
#include "networks.h"

static void classify_densely(Net *net, gopt_value *x, int first_width)
{
    x = dropout(net, relu(net, affine(net, "fc6", x, first_width)), 50);
    x = dropout(net, relu(net, affine(net, "fc7", x, 4096)), 50);
    classify(net, affine(net, "fc8", x, 1000));
}

static gopt_value *normalize_and_pool(Net *net, gopt_value *x)
{
    return max_pool(net, GOPT_OP(net->builder, "LRN", "size=5 alpha=1e-4 beta=0.75 bias=2.0", x), 3, 2, 0);
}

void alexnet(Net *net, gopt_value *x)
{
    x = normalize_and_pool(net, relu(net, conv(net, "conv1", x, (Conv){64, 11, .stride = 4, .pad = 2})));
    x = normalize_and_pool(net, relu(net, conv(net, "conv2", x, (Conv){192, 5, .same = true})));
    x = relu(net, conv(net, "conv3", x, (Conv){384, 3, .same = true}));
    x = relu(net, conv(net, "conv4", x, (Conv){256, 3, .same = true}));
    x = relu(net, conv(net, "conv5", x, (Conv){256, 3, .same = true}));
    classify_densely(net, max_pool(net, x, 3, 2, 0), 4096);
}

void overfeat(Net *net, gopt_value *x)
{
    x = max_pool(net, relu(net, conv(net, "conv1", x, (Conv){96, 11, .stride = 4})), 2, 2, 0);
    x = max_pool(net, relu(net, conv(net, "conv2", x, (Conv){256, 5})), 2, 2, 0);
    x = relu(net, conv(net, "conv3", x, (Conv){512, 3, .same = true}));
    x = relu(net, conv(net, "conv4", x, (Conv){1024, 3, .same = true}));
    x = relu(net, conv(net, "conv5", x, (Conv){1024, 3, .same = true}));
    classify_densely(net, max_pool(net, x, 2, 2, 0), 3072);
}

void vgg16(Net *net, gopt_value *x)
{
    static const char *const names[] = {"a", "b", "c"};
    static const int maps[] = {64, 128, 256, 512, 512}, depths[] = {2, 2, 3, 3, 3};
    for (int stage = 0; stage < 5; stage++) {
        enter(net, "stage%d", stage + 1);
        for (int i = 0; i < depths[stage]; i++)
            x = relu(net, conv(net, names[i], x, (Conv){maps[stage], 3, .same = true}));
        x = leave(net, max_pool(net, x, 2, 2, 0));
    }
    classify_densely(net, x, 4096);
}

static gopt_value *bottleneck(Net *net, gopt_value *x, bool projects, Conv middle)
{
    gopt_value *h = relu(net, conv_norm(net, "conv1", x, (Conv){middle.maps, 1}));
    h = relu(net, conv_norm(net, "conv2", h, middle));
    h = conv_norm(net, "conv3", h, (Conv){4 * middle.maps, 1});
    if (projects)
        x = conv_norm(net, "shortcut", x, (Conv){4 * middle.maps, 1, .stride = middle.stride});
    return relu(net, APPLY(net, "Add", h, x));
}

gopt_value *resnet_features(Net *net, gopt_value *x, const int units[4], int maps, int output_stride)
{
    x = max_pool(net, relu(net, conv_norm(net, "conv1", x, (Conv){maps, 7, .stride = 2, .pad = 3})), 3, 2, 1);
    int shrunk = 4, dilation = 1;
    for (int stage = 0; stage < 4; stage++) {
        for (int unit = 0; unit < units[stage]; unit++) {
            int wanted = stage > 0 && unit == 0 ? 2 : 1, stride = shrunk < output_stride ? wanted : 1;
            Conv middle = {maps << stage, 3, .stride = stride, .dilation = dilation, .same = true};
            enter(net, "block%d/unit%d", stage + 1, unit + 1);
            x = leave(net, bottleneck(net, x, unit == 0, middle));
            shrunk *= stride;
            dilation *= wanted / stride;
        }
    }
    return x;
}

void resnet50(Net *net, gopt_value *x)
{
    x = resnet_features(net, x, (int[]){3, 4, 6, 3}, 64, 32);
    classify(net, affine(net, "fc", APPLY(net, "GlobalPool", x), 1000));
}

/* The features of resnet50, at four times the resolution. */
void resnet50_atrous(Net *net, gopt_value *x)
{
    emit(net, "features", resnet_features(net, x, (int[]){3, 4, 6, 3}, 64, 8));
}
