/* The pass "fuse": what stands around a convolution or a dense layer goes into it. */
#ifndef REWRITERS_FUSION_FUSE_H
#define REWRITERS_FUSION_FUSE_H

#include "rewriters/pass.h"

Status fuse_pass(PassRun *run);

#endif
