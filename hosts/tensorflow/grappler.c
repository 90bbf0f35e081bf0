#include "grappler.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    {"TF_SetStatus", offsetof(TensorFlow, set_status)},
    {"TF_GetCode", offsetof(TensorFlow, status_code)},
    {"TF_GetFetchNodesListSize", offsetof(TensorFlow, measure_fetches)},
    {"TF_GetFetchNodesList", offsetof(TensorFlow, list_fetches)},
    {"TF_GetNodesToPreserveListSize", offsetof(TensorFlow, measure_preserved)},
    {"TF_GetNodesToPreserveList", offsetof(TensorFlow, list_preserved)},
    {"TF_NewGraphProperties", offsetof(TensorFlow, new_properties)},
    {"TF_DeleteGraphProperties", offsetof(TensorFlow, delete_properties)},
    {"TF_InferStatically", offsetof(TensorFlow, infer)},
    {"TF_GetOutputPropertiesListSize", offsetof(TensorFlow, count_results)},
    {"TF_GetOutputPropertiesList", offsetof(TensorFlow, list_results)},
};

/* Python loads TensorFlow's library privately, so linking against it would find nothing. */
const char *tensorflow_find(TensorFlow *tf)
{
    void *library = dlopen("libtensorflow_cc.so.2", RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = dlsym(library ? library : RTLD_DEFAULT, functions[i].name);
        if (!function)
            return functions[i].name;
        memcpy((char *)tf + functions[i].offset, (void *)&function, sizeof function);
    }
    return NULL;
}

/* TensorFlow's strings lack their NUL, so the block holds each of them twice. */
bool names_get(Names *names, TfMeasureNames *measure, TfListNames *list, const TfItem *item, TfStatus *status)
{
    int count;
    size_t bytes;
    measure(item, &count, &bytes, status);
    char **strings = malloc(count * (sizeof(char *) + sizeof(size_t) + 1) + 2 * bytes + 1);
    if (!strings)
        return false;
    size_t *lengths = (size_t *)(strings + count);
    char *storage = (char *)(lengths + count), *copy = storage + bytes;
    list(item, strings, lengths, count, storage, bytes, status);
    for (int i = 0; i < count; i++) {
        strings[i] = memcpy(copy, strings[i], lengths[i]);
        copy[lengths[i]] = '\0';
        copy += lengths[i] + 1;
    }
    *names = (Names){(const char **)strings, count};
    return true;
}
