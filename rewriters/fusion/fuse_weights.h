/* The weights of a convolution or a dense layer, by the channels that each of them connects. */
#ifndef REWRITERS_FUSION_FUSE_WEIGHTS_H
#define REWRITERS_FUSION_FUSE_WEIGHTS_H

#include "rewriters/fusion/fuse_affine.h"

typedef enum { INPUT_SIDE, OUTPUT_SIDE } Side;

/* In memory either [groups, wide, narrow, taps] or [taps, narrow, groups, wide]. A Conv's wide side is its
 * output, and a ConvTranspose's its input. */
typedef struct {
    const Tensor *tensor;
    int64_t groups, taps;
    int64_t per_group[2]; /* channels, by Side */
    Side wide;
    bool taps_first;
} Weights;

/* Of a layer whose second operand is a constant. False unless its geometry is known, and nothing is empty. */
bool weights_read(Weights *weights, const Node *layer);

static inline int64_t weights_channels(const Weights *weights, Side side)
{
    return weights->groups * weights->per_group[side];
}

/* Writes each weight times the scales of its two channels. Gives the reason if those do not fit, or NULL. */
const char *weights_scale(Tensor *scaled, const Weights *weights, const Affine sides[2], Arena *scratch);

/* For each output channel, what the layer makes of an input that is `shift` everywhere. */
double *weights_response(const Weights *weights, const double *shift, Arena *scratch);

#endif
