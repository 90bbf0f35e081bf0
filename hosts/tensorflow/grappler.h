/* As much of TensorFlow's C interface as a Grappler plug-in needs, so that it builds without TensorFlow. */
#ifndef HOSTS_TENSORFLOW_GRAPPLER_H
#define HOSTS_TENSORFLOW_GRAPPLER_H

#include <graphopt/graphopt.h>
#include <stdbool.h>

typedef struct TfStatus TfStatus;
typedef struct TfItem TfItem; /* a graph, with its fetches and feeds */
typedef struct TfProperties TfProperties;

enum { TF_OK = 0, TF_ABORTED = 10 /* to Grappler: nothing was done */, TF_INTERNAL = 13 };

typedef struct {
    const void *data;
    size_t size;
    void (*release)(void *data, size_t size);
} TfBuffer;

/* TensorFlow fills in the size of each of these two, and zeroes the rest. */
typedef struct {
    size_t size;
    void *reserved;
    void *(*create)(void);
    void (*optimize)(void *self, const TfBuffer *graph, const TfItem *item, TfBuffer *result,
                     TfStatus *status);
    void (*destroy)(void *self);
} TfOptimizer;

typedef struct {
    size_t size;
    void *reserved;
    int32_t version[3];
    const char *device_type;
    void *switches; /* for Grappler's own passes */
    TfOptimizer *optimizer;
} TfRegistration;

typedef void TfMeasureNames(const TfItem *item, int *count, size_t *bytes, TfStatus *status);
typedef void TfListNames(const TfItem *item, char **names, size_t *lengths, int count, void *storage,
                         size_t bytes, TfStatus *status);

typedef struct {
    void (*set_status)(TfStatus *status, int code, const char *message);
    int (*status_code)(const TfStatus *status);
    TfMeasureNames *measure_fetches, *measure_preserved;
    TfListNames *list_fetches, *list_preserved;
    TfProperties *(*new_properties)(const TfItem *item);
    void (*delete_properties)(TfProperties *properties);
    void (*infer)(TfProperties *properties, unsigned char trust_feeds, unsigned char aggressive,
                  unsigned char input_values, unsigned char output_values, TfStatus *status);
    void (*count_results)(TfProperties *properties, const char *node, int *count, TfStatus *status);
    void (*list_results)(TfProperties *properties, const char *node, TfBuffer **results, int count,
                         TfStatus *status);
} TensorFlow;

/* grappler.c. Finds the functions in the TensorFlow of this process. Gives the name of one it lacks, or NULL.
 */
const char *tensorflow_find(TensorFlow *tf);

typedef struct {
    const char **at; /* one block for free(), strings and all */
    size_t count;
} Names;

bool names_get(Names *names, TfMeasureNames *measure, TfListNames *list, const TfItem *item,
               TfStatus *status);

/* shapes.c. A gopt_shape_source that answers from TensorFlow's inference, which knows every op. */
typedef struct {
    const TensorFlow *tf;
    TfProperties *properties;
    TfStatus *status;
} Shapes;

void shapes_tell(void *context, const char *node, int port, gopt_type *type);

#endif
