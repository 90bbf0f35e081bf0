/* A generator of MNIST digits and its discriminator, which gives a high logit to what it takes for real. */
#include "networks.h"

static gopt_value *generate(Net *net, gopt_value *z)
{
    enter(net, "gen");
    gopt_value *h = elu(net, conv_norm(net, "deconv1", z, (Conv){256, 4, .transposed = true}));
    h = elu(net, conv_norm(net, "deconv2", h, (Conv){128, 4, .stride = 2, .pad = 1, .transposed = true}));
    h = elu(net, conv_norm(net, "deconv3", h, (Conv){64, 4, .stride = 2, .pad = 1, .transposed = true}));
    h = elu(net, conv_norm(net, "deconv4", h, (Conv){32, 4, .stride = 2, .pad = 3, .transposed = true}));
    return leave(net, APPLY(net, "Tanh", conv(net, "conv5", h, (Conv){1, 3, .same = true})));
}

static gopt_value *discriminate(Net *net, gopt_value *x)
{
    enter(net, "dis");
    x = elu(net, conv_norm(net, "conv1", x, (Conv){32, 3, .stride = 2, .pad = 3}));
    x = elu(net, conv_norm(net, "conv2", x, (Conv){64, 3, .stride = 2, .pad = 1}));
    x = elu(net, conv_norm(net, "conv3", x, (Conv){128, 3, .stride = 2, .pad = 1}));
    x = conv_norm(net, "conv4", x, (Conv){256, 3, .pad = 1});
    return leave(net, affine(net, "fc1", x, 1));
}

/* The cross-entropy of a logit whose label is "real". */
static gopt_value *surprise(Net *net, gopt_value *logit)
{
    return APPLY(net, "Softplus", APPLY(net, "Neg", logit));
}

/* In training, the generator's loss. The parameters under dis/ are to be frozen for it. */
void dcgan_generator(Net *net, gopt_value *z)
{
    if (net->training)
        minimize_mean(net, surprise(net, discriminate(net, generate(net, z))));
    else
        gopt_builder_output(net->builder, "image", generate(net, z));
}

/* In training, the discriminator's loss, on real images and on generated ones. */
void dcgan_discriminator(Net *net, gopt_value *x)
{
    gopt_value *real = discriminate(net, x);
    if (!net->training) {
        gopt_builder_output(net->builder, "logit", real);
        return;
    }
    gopt_value *image = generate(net, gopt_builder_input(net->builder, "z", "f32[N,100,1,1]"));
    gopt_value *fake = discriminate(net, GOPT_OP(net->builder, "Identity", "blocks_gradient=1", image));
    gopt_value *missed = surprise(net, real);
    minimize_mean(net, APPLY(net, "Add", missed, APPLY(net, "Softplus", fake)));
}
