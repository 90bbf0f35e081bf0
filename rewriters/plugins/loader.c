/* Loading a plug-in into a registry. */
#include "graph/handle.h"
#include "rewriters/plugins/registry.h"

#include <dlfcn.h>
#include <string.h>

typedef Status Start(gopt_registry *registry, Error *err);

typedef struct {
    const char *path;
    Start **start; /* stays NULL if the registry has the plug-in already */
} Opening;

/* A plug-in links no library, so that it cannot meet a second graphopt. A host such as Python may have loaded
 * this one privately. */
static void lend_own_functions(void)
{
    static const char landmark = 0;
    Dl_info library;
    void *own =
        dladdr(&landmark, &library) ? dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL) : NULL;
    if (own)
        dlclose(own);
}

static Status find_start(Start **start, void *plugin, const char *path, Error *err)
{
    const int *version = dlsym(plugin, "gopt_plugin_version");
    *start = (Start *)dlsym(plugin, "gopt_plugin_start");
    if (version && *version != GOPT_PLUGIN_VERSION)
        return FAIL(
            err, GOPT_UNSUPPORTED,
            "%s: it was built for version %d of the plug-in interface, and this graphopt has version %d",
            path, *version, GOPT_PLUGIN_VERSION);
    if (!version || !*start)
        return FAIL(err, GOPT_INVALID, "%s: it is no graphopt plug-in, as it lacks GOPT_PLUGIN()", path);
    return GOPT_OK;
}

/* Without a slash, dlopen() would search the system's folders instead. */
static Status open_plugin(void *object, Arena *arena, const void *request, Error *err)
{
    gopt_registry *registry = object;
    const Opening *opening = request;
    const char *path = opening->path, *file = strchr(path, '/') ? path : arena_printf(arena, "./%s", path);
    lend_own_functions();
    void *plugin = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!plugin)
        return FAIL(err, GOPT_INVALID, "cannot load the plug-in: %s", dlerror());
    Start *start;
    Status status = find_start(&start, plugin, path, err);
    dlclose(plugin);
    TRY(status);
    EACH (loaded, registry->plugins)
        if (*loaded == plugin)
            return GOPT_OK;
    PUSH(arena, registry->plugins, plugin);
    *opening->start = start;
    return GOPT_OK;
}

/* Lists only grow, so the registry as it was is still whole. */
Status gopt_registry_add_plugin(gopt_registry *registry, const char *path, Error *err)
{
    gopt_registry before = *registry;
    Start *start = NULL;
    TRY(handle_extend(registry, open_plugin, &(Opening){path, &start}, err));
    Error cause = {"the plug-in failed to start"};
    Status status = start ? start(registry, &cause) : GOPT_OK;
    if (status == GOPT_OK)
        return status;
    *registry = before;
    return FAIL(err, status, "%s: %s", path, cause.message);
}
