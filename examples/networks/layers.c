#include "layers.h"

#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_TEXT = 160 };

void enter(Net *net, const char *format, ...)
{
    char name[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    gopt_builder_enter(net->builder, name);
}

gopt_value *leave(Net *net, gopt_value *result)
{
    gopt_builder_leave(net->builder);
    return result;
}

gopt_value *literal(Net *net, const char *format, ...)
{
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return gopt_builder_literal(net->builder, text);
}

static gopt_value *filled(Net *net, const char *name, int64_t count, double value)
{
    return gopt_builder_parameter(net->builder, name, &count, 1, GOPT_INIT_CONSTANT, value);
}

gopt_value *conv(Net *net, const char *name, gopt_value *x, Conv shape)
{
    int height = shape.kernel, width = shape.width ? shape.width : height;
    int stride = shape.stride ? shape.stride : 1, dilation = shape.dilation ? shape.dilation : 1;
    int top = shape.same ? height / 2 * dilation : shape.pad;
    int left = shape.same ? width / 2 * dilation : shape.pad;
    char clauses[LONGEST_TEXT];
    (void)snprintf(clauses, sizeof clauses, "strides=[%d,%d] dilations=[%d,%d] pads=[%d,%d,%d,%d]", stride,
                   stride, dilation, dilation, top, left, top, left);

    int64_t sizes[] = {shape.maps, shape.maps, height, width};
    sizes[shape.transposed ? 0 : 1] = gopt_value_type(x).sizes[1];
    enter(net, "%s/%s", name, shape.transposed ? "deconv" : "conv");
    gopt_value *w = gopt_builder_parameter(net->builder, "W", sizes, 4, GOPT_INIT_GLOROT, 1);
    gopt_value *operands[] = {x, w, shape.no_bias ? NULL : filled(net, "b", shape.maps, 0)};
    return leave(net, gopt_builder_op(net->builder, shape.transposed ? "ConvTranspose" : "Conv", clauses,
                                      operands, shape.no_bias ? 2 : 3));
}

gopt_value *conv_norm(Net *net, const char *name, gopt_value *x, Conv shape)
{
    shape.no_bias = true;
    x = conv(net, name, x, shape);
    enter(net, "%s/bn", name);
    gopt_value *beta = filled(net, "beta", shape.maps, 0), *gamma = filled(net, "gamma", shape.maps, 1);
    gopt_value *mean = filled(net, "mean", shape.maps, 0), *variance = filled(net, "var", shape.maps, 1);
    gopt_value *results[3];
    gopt_builder_node(net->builder, "BatchNorm", net->training ? "training=1 momentum=0.9" : NULL,
                      (gopt_value *[]){x, gamma, beta, mean, variance}, 5, results, net->training ? 3 : 1);
    return leave(net, results[0]);
}

gopt_value *affine(Net *net, const char *name, gopt_value *x, int outputs)
{
    enter(net, "%s/affine", name);
    if (gopt_value_type(x).rank > 2)
        x = APPLY(net, "Flatten", x, literal(net, "1"));
    int64_t sizes[] = {gopt_value_type(x).sizes[1], outputs};
    gopt_value *w = gopt_builder_parameter(net->builder, "W", sizes, 2, GOPT_INIT_GLOROT, 1);
    return leave(net, APPLY(net, "Gemm", x, w, filled(net, "b", outputs, 0)));
}

gopt_value *max_pool(Net *net, gopt_value *x, int window, int stride, int pad)
{
    char pads[LONGEST_TEXT];
    (void)snprintf(pads, sizeof pads, "pads=[%d,%d,%d,%d]", pad, pad, pad, pad);
    return GOPT_OP(net->builder, "MaxPool", pads, x, literal(net, "[1,1,%d,%d]", window, window),
                   literal(net, "[1,1,%d,%d]", stride, stride));
}

gopt_value *average_pool(Net *net, gopt_value *x, int window)
{
    gopt_value *sizes = literal(net, "[1,1,%d,%d]", window, window);
    return APPLY(net, "AvgPool", x, sizes, sizes);
}

gopt_value *dropout(Net *net, gopt_value *x, int percent)
{
    return net->training ? APPLY(net, "Dropout", x, literal(net, "%de-2", percent), literal(net, "true")) : x;
}

gopt_value *relu(Net *net, gopt_value *x)
{
    return APPLY(net, "Relu", x);
}

gopt_value *elu(Net *net, gopt_value *x)
{
    return APPLY(net, "Elu", x);
}

void classify(Net *net, gopt_value *logits)
{
    if (!net->training) {
        gopt_builder_output(net->builder, "logits", logits);
        return;
    }
    gopt_value *label = gopt_builder_input(net->builder, "label", "i64[N]");
    gopt_builder_output(net->builder, "loss", APPLY(net, "CrossEntropyLoss", logits, label));
}

void emit(Net *net, const char *name, gopt_value *y)
{
    if (net->training) /* in two steps, since a runtime's one sum of millions loses digits */
        minimize_mean(net, APPLY(net, "ReduceMean", APPLY(net, "Mul", y, y), literal(net, "[2,3]")));
    else
        gopt_builder_output(net->builder, name, y);
}

void minimize_mean(Net *net, gopt_value *losses)
{
    gopt_builder_output(net->builder, "loss", APPLY(net, "ReduceMean", losses));
}
