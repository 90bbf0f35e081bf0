/* Convolutions through cuDNN's graph API. */
#include "executor/cuda/module/module.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONFIGURATIONS = 256, /* the heuristics name about 40, and those for strict fp32 last */
    MOST_WORKSPACE = 1 << 30,
    TENSOR_ALIGNMENT_PROMISED = 16,
    FIRST_VIRTUAL = 100
};

typedef cudnnBackendDescriptor_t Handle;

struct Descriptor {
    Handle handle;
    struct Descriptor *next;
};

/* A tensor's unique id is its place among the addresses, plus one. */
struct DnnPlan {
    Handle handle;
    int64_t ids[CONVOLUTION_WORKSPACE], count;
    struct DnnPlan *next;
};

/* After a failure its functions do nothing, so a run of them needs one check at the end. */
typedef struct {
    const Dnn *dnn;
    struct Descriptor *made; /* the latest first */
    cudnnStatus_t status;
    const char *failed;
} Builder;

Status dnn_check(cudnnStatus_t status, const char *what, Error *err)
{
    if (status == CUDNN_STATUS_SUCCESS)
        return GOPT_OK;
    char detail[512] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    return FAIL(err, GOPT_DEVICE_FAILED, "%s failed on the GPU: %s%s%.*s", what, cudnnGetErrorString(status),
                *detail ? ": " : "", (int)strcspn(detail, "\n"), detail);
}

#define CALL(builder, function, ...)                                                                         \
    ((builder)->status ? (void)0                                                                             \
                       : (void)((builder)->failed = #function, (builder)->status = function(__VA_ARGS__)))

static Handle create(Builder *builder, cudnnBackendDescriptorType_t type)
{
    struct Descriptor *descriptor = builder->status ? NULL : calloc(1, sizeof *descriptor);
    if (!descriptor && !builder->status) {
        builder->status = CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
        builder->failed = "planning a convolution";
    }
    CALL(builder, cudnnBackendCreateDescriptor, type, &descriptor->handle);
    if (builder->status) {
        free(descriptor);
        return NULL;
    }
    descriptor->next = builder->made;
    builder->made = descriptor;
    return descriptor->handle;
}

/* Those made after `kept`. Destroying fails only for what is no descriptor. */
static void destroy(struct Descriptor **list, const struct Descriptor *kept)
{
    while (*list != kept) {
        struct Descriptor *descriptor = *list;
        *list = descriptor->next;
        (void)cudnnBackendDestroyDescriptor(descriptor->handle);
        free(descriptor);
    }
}

#define SET(builder, handle, name, type, count, values)                                                      \
    CALL(builder, cudnnBackendSetAttribute, handle, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values)
#define GET(builder, handle, name, type, room, count, values)                                                \
    CALL(builder, cudnnBackendGetAttribute, handle, CUDNN_ATTR_##name, CUDNN_TYPE_##type, room, count, values)

static void link_to(Builder *builder, Handle handle, cudnnBackendAttributeName_t name, Handle other)
{
    CALL(builder, cudnnBackendSetAttribute, handle, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &other);
}

static Handle finalize(Builder *builder, Handle handle)
{
    CALL(builder, cudnnBackendFinalize, handle);
    return handle;
}

static cudnnDataType_t data_type(const Convolution *convolution)
{
    Precision precision = convolution->precision;
    return precision == PRECISION_FP16   ? CUDNN_DATA_HALF
           : precision == PRECISION_BF16 ? CUDNN_DATA_BFLOAT16
                                         : CUDNN_DATA_FLOAT;
}

typedef enum { INPUT, FILTER, OUTPUT, BIAS } Role;

/* cuDNN lists the sizes as N, C and then the spatial ones in any layout; the strides tell the layout. A
 * filter with fewer channels than the input makes the convolution a grouped one. */
static Handle tensor(Builder *builder, const Convolution *convolution, Role role, int64_t id)
{
    int rank = convolution->spatial + 2;
    int64_t sizes[2 + WINDOW_AXES] = {role == FILTER ? convolution->output_channels
                                      : role == BIAS ? 1
                                                     : convolution->batch,
                                      role == FILTER  ? convolution->input_channels / convolution->groups
                                      : role == INPUT ? convolution->input_channels
                                                      : convolution->output_channels};
    int64_t strides[2 + WINDOW_AXES] = {0}, stride = convolution->channels_last ? sizes[1] : 1;
    for (int i = rank - 1; i >= 2; stride *= sizes[i--]) {
        const struct ConvolutionAxis *axis = &convolution->axis[i - 2];
        sizes[i] = role == INPUT    ? axis->input
                   : role == FILTER ? axis->kernel
                   : role == OUTPUT ? axis->output
                                    : 1;
        strides[i] = stride;
    }
    strides[1] = convolution->channels_last ? 1 : stride;
    strides[0] = convolution->channels_last ? stride : stride * sizes[1];

    Handle handle = create(builder, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    SET(builder, handle, TENSOR_DATA_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){data_type(convolution)});
    SET(builder, handle, TENSOR_DIMENSIONS, INT64, rank, sizes);
    SET(builder, handle, TENSOR_STRIDES, INT64, rank, strides);
    SET(builder, handle, TENSOR_UNIQUE_ID, INT64, 1, &id);
    SET(builder, handle, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){TENSOR_ALIGNMENT_PROMISED});
    SET(builder, handle, TENSOR_IS_VIRTUAL, BOOLEAN, 1, &(bool){id >= FIRST_VIRTUAL});
    return finalize(builder, handle);
}

static Handle window(Builder *builder, const Convolution *convolution)
{
    int64_t spatial = convolution->spatial, pads[WINDOW_AXES], strides[WINDOW_AXES], dilations[WINDOW_AXES];
    for (int i = 0; i < spatial; i++) {
        pads[i] = convolution->axis[i].pad;
        strides[i] = convolution->axis[i].stride;
        dilations[i] = convolution->axis[i].dilation;
    }
    Handle handle = create(builder, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    SET(builder, handle, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(builder, handle, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1,
        &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION});
    SET(builder, handle, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &spatial);
    SET(builder, handle, CONVOLUTION_PRE_PADDINGS, INT64, spatial, pads);
    SET(builder, handle, CONVOLUTION_POST_PADDINGS, INT64, spatial, pads);
    SET(builder, handle, CONVOLUTION_DILATIONS, INT64, spatial, dilations);
    SET(builder, handle, CONVOLUTION_FILTER_STRIDES, INT64, spatial, strides);
    return finalize(builder, handle);
}

#define DIRECTION(type, name, x, w, y, made)                                                                 \
    {                                                                                                        \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR,                                             \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_CONV_DESC,                                             \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_BETA, \
            {CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##x, CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##w,   \
             CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##y},                                                 \
            made                                                                                             \
    }

static const struct {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t window, alpha, beta, tensors[3];
    Role made;
} directions[] = {
    [CONVOLVE_FORWARD] = DIRECTION(FORWARD, FORWARD, X, W, Y, OUTPUT),
    [CONVOLVE_TO_INPUT] = DIRECTION(BACKWARD_DATA, BWD_DATA, DX, W, DY, INPUT),
    [CONVOLVE_TO_FILTER] = DIRECTION(BACKWARD_FILTER, BWD_FILTER, X, DW, DY, FILTER),
};

static Handle convolving(Builder *builder, const Convolution *convolution, Handle made)
{
    const __typeof__(*directions) *direction = &directions[convolution->direction];
    Handle handle = create(builder, direction->type);
    int64_t id = FIRST_FACTOR + 1;
    for (Role role = INPUT; role <= OUTPUT; role++)
        link_to(builder, handle, direction->tensors[role],
                role == direction->made ? made : tensor(builder, convolution, role, id++));
    link_to(builder, handle, direction->window, window(builder, convolution));
    CALL(builder, cudnnBackendSetAttribute, handle, direction->alpha, CUDNN_TYPE_FLOAT, 1, &(float){1});
    CALL(builder, cudnnBackendSetAttribute, handle, direction->beta, CUDNN_TYPE_FLOAT, 1, &(float){0});
    return finalize(builder, handle);
}

/* y = x + addend or, without one, Relu(x). */
static Handle pointwise(Builder *builder, Handle x, Handle addend, Handle y)
{
    Handle formula = create(builder, CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    SET(builder, formula, POINTWISE_MODE, POINTWISE_MODE, 1,
        &(cudnnPointwiseMode_t){addend ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD});
    SET(builder, formula, POINTWISE_MATH_PREC, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    if (!addend)
        SET(builder, formula, POINTWISE_NAN_PROPAGATION, NAN_PROPOGATION, 1,
            &(cudnnNanPropagation_t){CUDNN_PROPAGATE_NAN});
    finalize(builder, formula);

    Handle handle = create(builder, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    link_to(builder, handle, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, formula);
    link_to(builder, handle, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x);
    if (addend)
        link_to(builder, handle, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, addend);
    link_to(builder, handle, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
    return finalize(builder, handle);
}

/* Each operation makes a virtual tensor for the next, and the last makes the result. */
static Handle operation_graph(Builder *builder, const Convolution *convolution)
{
    Handle operations[4], values[4] = {0};
    int count = 1 + convolution->has_residual + convolution->fused + convolution->has_relu, i = 0;
    for (int j = 0; j < count; j++)
        values[j] = tensor(builder, convolution, directions[convolution->direction].made,
                           j == count - 1 ? CONVOLVED + 1 : FIRST_VIRTUAL + j);
    operations[0] = convolving(builder, convolution, values[0]);
    Handle addends[3] = {0};
    if (convolution->has_residual)
        addends[i++] = tensor(builder, convolution, OUTPUT, CONVOLUTION_RESIDUAL + 1);
    if (convolution->fused)
        addends[i] = tensor(builder, convolution, BIAS, CONVOLUTION_BIAS + 1);
    for (i = 1; i < count; i++)
        operations[i] = pointwise(builder, values[i - 1], addends[i - 1], values[i]);

    Handle graph = create(builder, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    SET(builder, graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, count, operations);
    if (builder->dnn->handle)
        SET(builder, graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &builder->dnn->handle);
    return finalize(builder, graph);
}

/* A lack of memory, or a broken installation. Going on would leave the work to the CPU and hide the cause. */
static bool is_no_fault_of_the_engine(cudnnStatus_t status)
{
    return status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
           status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
           status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE ||
           status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED ||
           status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH;
}

/* cuDNN says "not supported" of what it has no engine for, which is no failure. */
static bool was_refused(Builder *builder)
{
    bool refused = CUDNN_STATUS_CATEGORY(builder->status) == CUDNN_STATUS_NOT_SUPPORTED &&
                   !is_no_fault_of_the_engine(builder->status);
    builder->status = refused ? CUDNN_STATUS_SUCCESS : builder->status;
    return refused;
}

/* Tensor cores multiply floats as TF32, so strict fp32 leaves their engines out. An engine that adds
 * atomically would round differently in each run. */
static bool is_precise_enough(Builder *builder, Handle configuration, Precision precision)
{
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count = 0;
    Handle engine = create(builder, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    GET(builder, configuration, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &(int64_t){0}, &engine);
    GET(builder, engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT, &count,
        notes);
    for (int64_t i = 0; !builder->status && i < count && i < CUDNN_NUMERICAL_NOTE_TYPE_COUNT; i++)
        if (notes[i] == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
            notes[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
            notes[i] == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
            (notes[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && precision == PRECISION_FP32))
            return false;
    return true;
}

static void add_engine(Builder *builder, Handle configuration, Engines *engines)
{
    const Dnn *dnn = builder->dnn;
    struct Descriptor *before = builder->made;
    struct Engine engine = {create(builder, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)};
    link_to(builder, engine.plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    if (dnn->handle)
        SET(builder, engine.plan, EXECUTION_PLAN_HANDLE, HANDLE, 1, &dnn->handle);
    else
        link_to(builder, engine.plan, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, dnn->properties);
    if (builder->status)
        return;
    /* The heuristics may name an engine that does not fit or compile, and there is more than one status for
     * that. */
    finalize(builder, engine.plan);
    if (builder->status && !is_no_fault_of_the_engine(builder->status)) {
        builder->status = CUDNN_STATUS_SUCCESS;
        destroy(&builder->made, before);
        return;
    }
    GET(builder, engine.plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &(int64_t){0},
        &engine.workspace_bytes);
    if (!builder->status && engine.workspace_bytes <= MOST_WORKSPACE)
        engines->at[engines->count++] = engine;
}

static void add_engines(Builder *builder, Handle graph, cudnnBackendHeurMode_t mode, Precision precision,
                        int wanted, Engines *engines)
{
    Handle heuristics = create(builder, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR),
           configurations[MOST_CONFIGURATIONS];
    link_to(builder, heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    SET(builder, heuristics, ENGINEHEUR_MODE, HEUR_MODE, 1, &mode);
    if (!builder->dnn->handle)
        link_to(builder, heuristics, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, builder->dnn->properties);
    finalize(builder, heuristics);
    int64_t room = 0, count = 0;
    GET(builder, heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 0, &room, NULL);
    room = room < MOST_CONFIGURATIONS ? room : MOST_CONFIGURATIONS;
    for (int i = 0; i < room; i++)
        configurations[i] = create(builder, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    if (room > 0)
        GET(builder, heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, room, &count, configurations);
    if (was_refused(builder))
        return;
    for (int i = 0; i < count && i < room && engines->count < wanted && !builder->status; i++)
        if (is_precise_enough(builder, configurations[i], precision))
            add_engine(builder, configurations[i], engines);
}

static Status keep_plan(Dnn *dnn, const Convolution *convolution, struct Engine *engine, Error *err)
{
    struct DnnPlan *plan = malloc(sizeof *plan);
    if (!plan)
        return FAIL(err, GOPT_NO_MEMORY, "out of memory");
    *plan =
        (struct DnnPlan){engine->plan, {CONVOLVED + 1, FIRST_FACTOR + 1, SECOND_FACTOR + 1}, 3, dnn->plans};
    if (convolution->fused)
        plan->ids[plan->count++] = CONVOLUTION_BIAS + 1;
    if (convolution->has_residual)
        plan->ids[plan->count++] = CONVOLUTION_RESIDUAL + 1;
    engine->plan = dnn->plans = plan;
    return GOPT_OK;
}

Status dnn_find_engines(Dnn *dnn, const Convolution *convolution, int wanted, Engines *out, Error *err)
{
    Builder builder = {dnn, dnn->descriptors};
    *out = (Engines){0};
    Handle graph = operation_graph(&builder, convolution);
    if (!was_refused(&builder)) {
        add_engines(&builder, graph, CUDNN_HEUR_MODE_A, convolution->precision, wanted, out);
        if (out->count == 0)
            add_engines(&builder, graph, CUDNN_HEUR_MODE_FALLBACK, convolution->precision, wanted, out);
    }
    Status status = dnn_check(builder.status, builder.failed, err);
    if (status != GOPT_OK || out->count == 0)
        destroy(&builder.made, dnn->descriptors);
    dnn->descriptors = builder.made;
    for (int i = 0; status == GOPT_OK && i < out->count; i++)
        status = keep_plan(dnn, convolution, &out->at[i], err);
    return status;
}

Status dnn_convolve(const Dnn *dnn, const struct DnnPlan *plan, const Addresses *data, Error *err)
{
    void *addresses[CONVOLUTION_WORKSPACE];
    for (int i = 0; i < plan->count; i++)
        addresses[i] = data->at[plan->ids[i] - 1];
    Builder builder = {dnn};
    Handle pack = create(&builder, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    SET(&builder, pack, VARIANT_PACK_UNIQUE_IDS, INT64, plan->count, plan->ids);
    SET(&builder, pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, plan->count, addresses);
    SET(&builder, pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &data->at[CONVOLUTION_WORKSPACE]);
    finalize(&builder, pack);
    CALL(&builder, cudnnBackendExecute, dnn->handle, plan->handle, pack);
    Status status = dnn_check(builder.status, builder.failed, err);
    destroy(&builder.made, NULL);
    return status;
}

void dnn_forget_plans(Dnn *dnn)
{
    destroy(&dnn->descriptors, NULL);
    for (struct DnnPlan *plan; (plan = dnn->plans); free(plan))
        dnn->plans = plan->next;
}
