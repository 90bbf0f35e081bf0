#include "rewriters/cleanup/cleanup.h"
#include "rewriters/fusion/fuse.h"
#include "rewriters/fusion/kernels.h"
#include "rewriters/fusion/recognize.h"
#include "rewriters/fusion/spell.h"
#include "rewriters/layout/layout.h"
#include "rewriters/pass.h"

Status register_builtin_passes(Registry *registry, Error *err)
{
    static const Pass passes[] = {
        {"cleanup", cleanup_pass},     {"fuse", fuse_pass},
        {"layout", layout_pass},       {"fuse-kernels", fuse_kernels_pass, .keeps_layouts = true},
        {"recognize", recognize_pass}, {"spell", spell_pass},
    };
    for (int i = 0; i < COUNT_OF(passes); i++)
        TRY(registry_add(registry, passes[i], err));
    registry->default_pipeline =
        "cleanup,layout,cleanup,recognize,fuse,cleanup,spell,cleanup,layout,fuse-kernels";
    return GOPT_OK;
}
