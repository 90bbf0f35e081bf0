#include "rewriters/fusion/fuse.h"
#include "rewriters/layout/layout.h"
#include "rewriters/pass.h"

Status register_builtin_passes(Registry *registry, Error *err)
{
    static const Pass passes[] = {
        {"fuse", fuse_pass},
        {"layout", layout_pass},
    };
    for (int i = 0; i < COUNT_OF(passes); i++)
        TRY(registry_add(registry, passes[i], err));
    registry->default_pipeline = "layout,fuse,layout";
    return GOPT_OK;
}
