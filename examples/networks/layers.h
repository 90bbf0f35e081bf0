/* Layers on channels-first images, made with the builder. Parameters have the names that nnabla gives them.
 */
#ifndef EXAMPLES_LAYERS_H
#define EXAMPLES_LAYERS_H

#include <graphopt/build.h>
#include <stdbool.h>

typedef struct {
    gopt_builder *builder;
    bool training; /* batch norm takes the batch's statistics, dropout drops, and the output is a loss */
} Net;

#define APPLY(net, op, ...) GOPT_OP((net)->builder, op, NULL, __VA_ARGS__)

typedef struct {
    int maps, kernel;
    int width;  /* of the kernel, if it is not square */
    int stride; /* 0 means 1, here and in `dilation` */
    int dilation;
    int pad;
    bool same; /* pad by half of the dilated kernel instead */
    bool no_bias, transposed;
} Conv;

void enter(Net *net, const char *format, ...) __attribute__((format(printf, 2, 3)));
gopt_value *leave(Net *net, gopt_value *result); /* gives `result` back */
gopt_value *literal(Net *net, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each of these works in a scope called `name`. */
gopt_value *conv(Net *net, const char *name, gopt_value *x, Conv shape);
gopt_value *conv_norm(Net *net, const char *name, gopt_value *x, Conv shape); /* and batch norm */
gopt_value *affine(Net *net, const char *name, gopt_value *x, int outputs);   /* flattens an image */

gopt_value *max_pool(Net *net, gopt_value *x, int window, int stride, int pad);
gopt_value *average_pool(Net *net, gopt_value *x, int window);
gopt_value *dropout(Net *net, gopt_value *x, int percent);
gopt_value *relu(Net *net, gopt_value *x);
gopt_value *elu(Net *net, gopt_value *x);

/* The output `logits`; or in training, the input `label` and the output `loss`. */
void classify(Net *net, gopt_value *logits);
/* The output `name`; or in training, the mean of its squares as `loss`. */
void emit(Net *net, const char *name, gopt_value *y);
void minimize_mean(Net *net, gopt_value *losses);

#endif
