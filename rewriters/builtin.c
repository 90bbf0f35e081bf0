#include "rewriters/layout/layout.h"
#include "rewriters/pass.h"

Status register_builtin_passes(Registry *registry, Error *err)
{
    return registry_add(registry, (Pass){"layout", layout_pass, true}, err);
}
