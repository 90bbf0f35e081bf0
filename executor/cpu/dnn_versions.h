/* The calls of oneDNN 3 that dnn.c makes and oneDNN 2 lacks. There, a memory descriptor is a struct rather
 * than a handle, and an op is described in a step of its own. */
#ifndef EXECUTOR_CPU_DNN_VERSIONS_H
#define EXECUTOR_CPU_DNN_VERSIONS_H

#include <oneapi/dnnl/dnnl.h>
#include <stdlib.h>

#if DNNL_VERSION_MAJOR >= 3

typedef dnnl_memory_desc_t MemoryDesc;
typedef const_dnnl_memory_desc_t ConstMemoryDesc;

#else

typedef dnnl_memory_desc_t *MemoryDesc;
typedef const dnnl_memory_desc_t *ConstMemoryDesc;

#define MEMORY_DESC(out, init, ...)                                                                          \
    ((*(out) = malloc(sizeof **(out))) ? init(*(out), __VA_ARGS__) : dnnl_out_of_memory)
#define dnnl_memory_desc_create_with_tag(out, ...) MEMORY_DESC(out, dnnl_memory_desc_init_by_tag, __VA_ARGS__)
#define dnnl_memory_desc_create_with_strides(out, ...)                                                       \
    MEMORY_DESC(out, dnnl_memory_desc_init_by_strides, __VA_ARGS__)
#define dnnl_memory_desc_destroy free

/* `init` fills an `Op` from the remaining arguments. */
#define PRIMITIVE_DESC(out, engine, attributes, Op, init, ...)                                               \
    __extension__({                                                                                          \
        Op op_description;                                                                                   \
        dnnl_status_t described = init(&op_description, __VA_ARGS__);                                        \
        described != dnnl_success                                                                            \
            ? described                                                                                      \
            : dnnl_primitive_desc_create(out, &op_description, attributes, engine, NULL);                    \
    })

#define dnnl_convolution_forward_primitive_desc_create(out, engine, kind, algorithm, x, w, bias, y, strides, \
                                                       gaps, before, after, attributes)                      \
    PRIMITIVE_DESC(out, engine, attributes, dnnl_convolution_desc_t,                                         \
                   dnnl_dilated_convolution_forward_desc_init, kind, algorithm, x, w, bias, y, strides,      \
                   gaps, before, after)

#define dnnl_convolution_backward_data_primitive_desc_create(out, engine, algorithm, x, w, y, strides, gaps, \
                                                             before, after, hint, attributes)                \
    PRIMITIVE_DESC(out, engine, attributes, dnnl_convolution_desc_t,                                         \
                   dnnl_dilated_convolution_backward_data_desc_init, algorithm, x, w, y, strides, gaps,      \
                   before, after)

#define dnnl_convolution_backward_weights_primitive_desc_create(                                             \
    out, engine, algorithm, x, w, bias, y, strides, gaps, before, after, hint, attributes)                   \
    PRIMITIVE_DESC(out, engine, attributes, dnnl_convolution_desc_t,                                         \
                   dnnl_dilated_convolution_backward_weights_desc_init, algorithm, x, w, bias, y, strides,   \
                   gaps, before, after)

#define dnnl_pooling_forward_primitive_desc_create(out, engine, kind, algorithm, x, y, strides, kernel,      \
                                                   gaps, before, after, attributes)                          \
    PRIMITIVE_DESC(out, engine, attributes, dnnl_pooling_v2_desc_t, dnnl_pooling_v2_forward_desc_init, kind, \
                   algorithm, x, y, strides, kernel, gaps, before, after)

#endif
#endif
