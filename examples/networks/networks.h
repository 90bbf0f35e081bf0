/* The example networks. The command takes each as the model example:NAME, or example:NAME:train. */
#ifndef EXAMPLES_NETWORKS_H
#define EXAMPLES_NETWORKS_H

#include "layers.h"

/* Builds a network on its first input. */
typedef void Network(Net *net, gopt_value *x);

Network logistic, mlp, lenet, siamese, mnist_resnet, resnet23; /* small.c */
Network dcgan_generator, dcgan_discriminator;                  /* dcgan.c */
Network alexnet, overfeat, vgg16, resnet50, resnet50_atrous;   /* imagenet.c */
Network inception_a, inception_b, inception_c;                 /* inception.c */

/* The body of a ResNet with so many units in each stage; 64 `maps` is the usual width. Once it has shrunk the
 * image by `output_stride`, it dilates its convolutions where it would stride. */
gopt_value *resnet_features(Net *net, gopt_value *x, const int units[4], int maps, int output_stride);

typedef struct {
    const char *name;
    Network *build;
    const char *input, *type;
} ExampleNetwork;

extern const ExampleNetwork example_networks[]; /* the last has no name */

const char *example_named_by(const char *path); /* what follows "example:", or NULL */
gopt_status build_example(gopt_model **out, const char *name, gopt_error *err); /* NAME or NAME:train */

#endif
