#include "rewriters/pass.h"

Status register_builtin_passes(Registry *registry, Error *err)
{
    (void)registry, (void)err;
    return GOPT_OK;
}
