#ifndef REWRITERS_FUSION_KERNELS_H
#define REWRITERS_FUSION_KERNELS_H

#include "rewriters/pass.h"

/* Makes the ops of graph/ops/fused.def, as far as the target has them. */
Status fuse_kernels_pass(PassRun *run);

#endif
