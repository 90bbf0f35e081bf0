#include "networks.h"

#include <stdio.h>
#include <string.h>

#define PREFIX "example:"

const ExampleNetwork example_networks[] = {
    {"logistic", logistic, "x", "f32[N,2]"},
    {"mlp", mlp, "x", "f32[N,1,28,28]"},
    {"lenet", lenet, "x", "f32[N,1,28,28]"},
    {"siamese", siamese, "x", "f32[N,1,28,28]"},
    {"mnist-resnet", mnist_resnet, "x", "f32[N,1,28,28]"},
    {"resnet23", resnet23, "x", "f32[N,3,32,32]"},
    {"dcgan-generator", dcgan_generator, "z", "f32[N,100,1,1]"},
    {"dcgan-discriminator", dcgan_discriminator, "x", "f32[N,1,28,28]"},
    {"alexnet", alexnet, "x", "f32[N,3,224,224]"},
    {"overfeat", overfeat, "x", "f32[N,3,231,231]"},
    {"vgg16", vgg16, "x", "f32[N,3,224,224]"},
    {"resnet50", resnet50, "x", "f32[N,3,224,224]"},
    {"resnet50-atrous", resnet50_atrous, "x", "f32[N,3,224,224]"},
    {"inception-resnet-a", inception_a, "x", "f32[N,320,35,35]"},
    {"inception-resnet-b", inception_b, "x", "f32[N,1088,17,17]"},
    {"inception-resnet-c", inception_c, "x", "f32[N,2080,8,8]"},
    {NULL},
};

const char *example_named_by(const char *path)
{
    return strncmp(path, PREFIX, strlen(PREFIX)) == 0 ? path + strlen(PREFIX) : NULL;
}

static gopt_status list_examples(const char *name, gopt_error *err)
{
    char *end = err->message + sizeof err->message;
    char *at =
        err->message + snprintf(err->message, sizeof err->message,
                                "there is no " PREFIX "%.80s; these are, each also with :train:", name);
    for (const ExampleNetwork *example = example_networks; example->name && at < end; example++)
        at += snprintf(at, end - at, " %s", example->name);
    return GOPT_USAGE;
}

gopt_status build_example(gopt_model **out, const char *name, gopt_error *err)
{
    *out = NULL;
    size_t length = strcspn(name, ":");
    Net net = {.training = strcmp(name + length, ":train") == 0};
    const ExampleNetwork *example = example_networks;
    while (example->name && (strlen(example->name) != length || strncmp(example->name, name, length) != 0))
        example++;
    if (!example->name || (name[length] && !net.training))
        return list_examples(name, err);

    gopt_builder_options options = {.size = sizeof options, .name = example->name};
    gopt_status status = gopt_builder_new(&net.builder, &options, err);
    if (status != GOPT_OK)
        return status;
    example->build(&net, gopt_builder_input(net.builder, example->input, example->type));
    status = gopt_builder_finish(out, net.builder, err);
    gopt_builder_free(net.builder);
    return status;
}
