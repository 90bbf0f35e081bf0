#include "executor/backends/module.h"

#include "formats/file.h"

#include <dlfcn.h>

Status module_load(const void **table, const char *name, Arena *scratch, Error *err)
{
    static const char landmark = 0;
    Dl_info library;
    *table = NULL;
    if (!dladdr(&landmark, &library) || !library.dli_fname)
        return FAIL(err, GOPT_UNSUPPORTED, "cannot load the %s module: the library's own folder is unknown",
                    name);
    const char *folder = path_folder(path_followed(library.dli_fname, scratch), scratch);
    void *module = dlopen(arena_printf(scratch, "%s/graphopt-" GRAPHOPT_VERSION "/%s.so", folder, name),
                          RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *table = module ? dlsym(module, "gopt_module") : NULL;
    if (!*table)
        error_set(err, "cannot load the %s module: %s", name, dlerror());
    if (module)
        dlclose(module);
    return *table ? GOPT_OK : GOPT_UNSUPPORTED;
}
