// A host in C++ that loads graphopt privately, as Python does, and then a plug-in: private_host LIBRARY
// PLUGIN MODEL
#include <graphopt/graphopt.h>

#include <dlfcn.h>
#include <stdio.h>

#define CALL(name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))

int main(int, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    gopt_error err = {"cannot load the library"};
    gopt_registry *registry = nullptr;
    gopt_model *model = nullptr;
    gopt_optimization *result = nullptr;
    if (!library || CALL(gopt_registry_new)(&registry, &err) ||
        CALL(gopt_registry_add_plugin)(registry, argv[2], &err) ||
        CALL(gopt_registry_add_plugin)(registry, argv[2], &err) ||
        CALL(gopt_model_load)(&model, argv[3], &err))
        return puts(err.message), 1;

    gopt_optimize_options options = {};
    options.size = sizeof options;
    options.registry = registry;
    options.log = [](void *, gopt_log_level, const char *line) { puts(line); };
    gopt_status status = CALL(gopt_optimize)(&result, model, &options, &err);
    CALL(gopt_optimization_free)(result);
    CALL(gopt_model_free)(model);
    CALL(gopt_registry_free)(registry);
    return status;
}
