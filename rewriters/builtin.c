#include "rewriters/cleanup/cleanup.h"
#include "rewriters/fusion/fuse.h"
#include "rewriters/fusion/kernels.h"
#include "rewriters/fusion/recognize.h"
#include "rewriters/fusion/spell.h"
#include "rewriters/layout/layout.h"
#include "rewriters/pass.h"

#define AFTER_EARLY_PASSES ",recognize,fuse,cleanup,spell,cleanup,layout,fuse-kernels"

Status register_builtin_passes(Registry *registry, Error *err)
{
    static const Pass passes[] = {
        {"cleanup", cleanup_pass,
         .summary = "folds constants, inlines, merges equal nodes and drops what is not needed"},
        {"fuse", fuse_pass, .summary = "folds scales, biases and pads into the layers beside them"},
        {"layout", layout_pass,
         .summary = "chooses the order of every tensor's axes, and removes transposes"},
        {"fuse-kernels", fuse_kernels_pass, .keeps_layouts = true,
         .summary = "joins nodes that a back end runs as one"},
        {"recognize", recognize_pass,
         .summary = "finds the activations, norms and attention that an exporter spelled out"},
        {"spell", spell_pass, .summary = "respells ops in the forms that the target runs best"},
    };
    for (int i = 0; i < COUNT_OF(passes); i++)
        TRY(registry_add(registry, passes[i], err));
    registry->default_pipeline = "cleanup,layout,cleanup" AFTER_EARLY_PASSES;
    registry->after_early_passes = sizeof AFTER_EARLY_PASSES - 1;
    return GOPT_OK;
}
