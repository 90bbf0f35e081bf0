#include "cuda/networks.h"

#include "graphopt/run.h"

#include <math.h>

const char *const precision_names[] = {[PRECISION_FP32] = "fp32",
                                       [PRECISION_TF32] = "tf32",
                                       [PRECISION_FP16] = "fp16",
                                       [PRECISION_BF16] = "bf16"};

typedef struct {
    NetworkSize size;
    Text text;
    int values;
} Network;

typedef struct {
    int number, channels;
} Image;

/* Begins the line of a new value. */
static Image next(Network *network, int channels)
{
    text_printf(&network->text, "\nv%d = ", network->values);
    return (Image){network->values++, channels};
}

static Image begin(Network *network, NetworkSize size)
{
    *network = (Network){size, {test_arena()}};
    Image x = next(network, 3);
    text_printf(&network->text, "Input : f32[%d,3,%d,%d]", size.batch, size.side, size.side);
    return x;
}

/* Weights are scaled by their number of inputs, which keeps the activations' size from layer to layer. */
static const Model *finish(const Network *network)
{
    Model *model = parse_model(network->text.chars);
    EACH_NODE (node, model->main) {
        bool weighs = op_is(node->op, CONVOLVES) || node->op == OP_GEMM;
        const Tensor *weights = weighs && network->size.weights ? node_operand(node, 1)->fact.constant : NULL;
        int64_t count = weights ? tensor_count(weights) : 0;
        float scale = weights ? sqrtf(3.F * (float)weights->type.dims[0] / (float)count) : 0;
        for (int64_t i = 0; i < count; i++)
            ((float *)weights->data)[i] *= scale;
    }
    return model;
}

static const char *elements(const Network *network)
{
    return network->size.weights ? arena_printf(test_arena(), "{random %d}", network->values) : "{0}";
}

static Image conv(Network *network, Image x, int channels, int kernel, int stride)
{
    Image y = next(network, channels);
    int pad = kernel / 2;
    text_printf(&network->text,
                "Conv(v%d, f32[%d,%d,%d,%d]%s, f32[%d]{random %d}) strides=[%d,%d] pads=[%d,%d,%d,%d]",
                x.number, channels, x.channels, kernel, kernel, elements(network), channels, y.number, stride,
                stride, pad, pad, pad, pad);
    return y;
}

static Image apply(Network *network, const char *op, Image x, const char *rest)
{
    Image y = next(network, x.channels);
    text_printf(&network->text, "%s(v%d%s", op, x.number, rest);
    return y;
}

static Image relu(Network *network, Image x)
{
    return apply(network, "Relu", x, ")");
}

static Image bottleneck(Network *network, Image x, int width, int stride)
{
    Image y = relu(network, conv(network, x, width, 1, 1));
    y = relu(network, conv(network, y, width, 3, stride));
    if (x.channels != 4 * width)
        x = conv(network, x, 4 * width, 1, stride);
    y = conv(network, y, 4 * width, 1, 1);
    return relu(network, apply(network, "Add", y, arena_printf(test_arena(), ", v%d)", x.number)));
}

const Model *resnet50(NetworkSize size)
{
    static const int blocks[] = {3, 4, 6, 3};
    Network network;
    Image x = begin(&network, size);
    x = relu(&network, conv(&network, x, size.width, 7, 2));
    x = apply(&network, "MaxPool", x, ", [1,1,3,3], [1,1,2,2]) pads=[1,1,1,1]");
    for (int stage = 0; stage < COUNT_OF(blocks); stage++)
        for (int block = 0; block < blocks[stage]; block++)
            x = bottleneck(&network, x, size.width << stage, stage > 0 && block == 0 ? 2 : 1);
    x = apply(&network, "Flatten", apply(&network, "GlobalPool", x, ")"), ", 1)");
    apply(&network, "Gemm", x,
          arena_printf(test_arena(), ", f32[1000,%d]%s, f32[1000]{random 1}) transpose_b=1", x.channels,
                       elements(&network)));
    return finish(&network);
}

static Image two_convs(Network *network, Image x, int channels)
{
    x = relu(network, conv(network, x, channels, 3, 1));
    return relu(network, conv(network, x, channels, 3, 1));
}

const Model *unet(NetworkSize size)
{
    enum { LEVELS = 4 };
    Network network;
    Image x = begin(&network, size), skips[LEVELS];
    for (int level = 0; level < LEVELS; level++) {
        skips[level] = two_convs(&network, x, size.width << level);
        x = apply(&network, "MaxPool", skips[level], ", [1,1,2,2], [1,1,2,2])");
    }
    x = two_convs(&network, x, size.width << LEVELS);
    for (int level = LEVELS - 1; level >= 0; level--) {
        x = apply(&network, "ConvTranspose", x,
                  arena_printf(test_arena(), ", f32[%d,%d,2,2]%s) strides=[2,2]", x.channels, x.channels / 2,
                               elements(&network)));
        x = apply(&network, "Concat", x, arena_printf(test_arena(), ", v%d, 1)", skips[level].number));
        x = two_convs(&network, x, size.width << level);
    }
    conv(&network, x, 2, 1, 1);
    return finish(&network);
}

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

const Model *optimized_for_cuda(const Model *model, Precision precision, gopt_layout layout)
{
    gopt_optimize_options options = {sizeof options, .layout = layout};
    gopt_optimization *optimization;
    assert_ok(gopt_backend_target(&options.target, "cuda", precision_names[precision], &err));
    assert_ok(gopt_optimize(&optimization, model, &options, &err));
    arena_defer(test_arena(), free_optimization, optimization);
    return optimization->model;
}
