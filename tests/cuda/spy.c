#include "cuda/spy.h"

#include "support/testing.h"

#include <string.h>

typedef cudnnBackendDescriptor_t Handle;
typedef cudnnBackendAttributeName_t Name;

struct Spy spy;

static LIST(struct Attribute {
    Handle handle;
    Name name;
    int64_t count;
    const void *values;
}) attributes;
static Handle latest_graph, latest_plan;

static const struct Attribute *find(Handle handle, Name name)
{
    for (int i = attributes.count - 1; i >= 0; i--)
        if (attributes.at[i].handle == handle && attributes.at[i].name == name)
            return &attributes.at[i];
    return NULL;
}

#define VALUES(T, handle, name) ((T const *)find(handle, CUDNN_ATTR_##name)->values)

typedef struct {
    int rank;
    const int64_t *sizes, *strides;
    int64_t count;
    float *data;
} Operand;

/* Every virtual tensor is the one at `passed`, since each is read once, where the next is written. */
static Operand operand(Handle operation, Name name, Handle pack, float *passed)
{
    Handle tensor = *(const Handle *)find(operation, name)->values;
    Operand found = {(int)find(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS)->count,
                     VALUES(int64_t, tensor, TENSOR_DIMENSIONS), VALUES(int64_t, tensor, TENSOR_STRIDES), 1,
                     *VALUES(bool, tensor, TENSOR_IS_VIRTUAL) ? passed : NULL};
    for (int axis = 0; axis < found.rank; axis++)
        found.count *= found.sizes[axis];
    for (int i = 0; i < find(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)->count; i++)
        if (VALUES(int64_t, pack, VARIANT_PACK_UNIQUE_IDS)[i] == *VALUES(int64_t, tensor, TENSOR_UNIQUE_ID))
            found.data = VALUES(float *, pack, VARIANT_PACK_DATA_POINTERS)[i];
    assert_true(found.data && found.count <= SPY_ELEMENTS);
    return found;
}

static void split_index(const Operand *tensor, int64_t index, int64_t *at)
{
    for (int axis = tensor->rank - 1; axis >= 0; index /= tensor->sizes[axis--])
        at[axis] = index % tensor->sizes[axis];
}

/* An axis of size 1 broadcasts. */
static float *element(const Operand *tensor, const int64_t *at)
{
    float *data = tensor->data;
    for (int axis = 0; axis < tensor->rank; axis++)
        data += tensor->sizes[axis] > 1 ? at[axis] * tensor->strides[axis] : 0;
    return data;
}

static void convolve(const Operand *tensors, int made, Handle window)
{
    const Operand *x = &tensors[0], *w = &tensors[1], *y = &tensors[2];
    int64_t taps = w->count / w->sizes[0], groups = x->sizes[1] / w->sizes[1], in[5], tap[5], out[5];
    assert_int_equal(*VALUES(int, window, CONVOLUTION_CONV_MODE), CUDNN_CROSS_CORRELATION);
    memset(tensors[made].data, 0, tensors[made].count * sizeof(float));
    for (int64_t i = 0; i < y->count * taps; i++) {
        split_index(y, i / taps, out);
        split_index(w, out[1] * taps + i % taps, tap);
        in[0] = out[0];
        in[1] = out[1] / (y->sizes[1] / groups) * w->sizes[1] + tap[1];
        bool inside = true;
        for (int axis = 2; axis < x->rank; axis++) {
            in[axis] = out[axis] * VALUES(int64_t, window, CONVOLUTION_FILTER_STRIDES)[axis - 2] +
                       tap[axis] * VALUES(int64_t, window, CONVOLUTION_DILATIONS)[axis - 2] -
                       VALUES(int64_t, window, CONVOLUTION_PRE_PADDINGS)[axis - 2];
            inside &= in[axis] >= 0 && in[axis] < x->sizes[axis];
        }
        if (inside) {
            float *three[] = {element(x, in), element(w, tap), element(y, out)};
            *three[made] += *three[(made + 1) % 3] * *three[(made + 2) % 3];
        }
    }
}

static void run_convolution(Handle operation, Handle pack, float *passed)
{
#define NAME(name) CUDNN_ATTR_OPERATION_CONVOLUTION_##name
#define FORM(kind, x, w, y)                                                                                  \
    {                                                                                                        \
        NAME(kind##_##x), NAME(kind##_##w), NAME(kind##_##y), NAME(kind##_CONV_DESC)                         \
    }
    /* By the tensor that it makes. */
    static const Name forms[][4] = {FORM(BWD_DATA, DX, W, DY), FORM(BWD_FILTER, X, DW, DY),
                                    FORM(FORWARD, X, W, Y)};
    int made = 0;
    while (made < 2 && !find(operation, forms[made][3]))
        made++;
    Operand tensors[3];
    for (int i = 0; i < 3; i++)
        tensors[i] = operand(operation, forms[made][i], pack, passed);
    convolve(tensors, made, *(const Handle *)find(operation, forms[made][3])->values);
}

static void run_pointwise(Handle operation, Handle pack, float *passed)
{
    int mode = *VALUES(int, *VALUES(Handle, operation, OPERATION_POINTWISE_PW_DESCRIPTOR), POINTWISE_MODE);
    bool adds = mode == CUDNN_POINTWISE_ADD;
    assert_true(adds || mode == CUDNN_POINTWISE_RELU_FWD);
    Operand x = operand(operation, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, pack, passed),
            y = operand(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, pack, passed),
            b = adds ? operand(operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, pack, passed) : x;
    for (int64_t i = 0, at[5] = {0}; i < y.count; i++) {
        split_index(&y, i, at);
        float value = *element(&x, at);
        *element(&y, at) = adds ? value + *element(&b, at) : value < 0 ? 0 : value;
    }
}

static void interpret(Handle pack)
{
    static float passed[SPY_ELEMENTS];
    const Handle *operations = VALUES(Handle, latest_graph, OPERATIONGRAPH_OPS);
    run_convolution(operations[0], pack, passed);
    for (int i = 1; i < find(latest_graph, CUDNN_ATTR_OPERATIONGRAPH_OPS)->count; i++)
        run_pointwise(operations[i], pack, passed);
    attributes.count = 0; /* cuDNN may give their handles to others */
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define REAL(name) __real_cudnnBackend##name
#define WRAP(name, ...)                                                                                      \
    __typeof__(cudnnBackend##name) REAL(name), __wrap_cudnnBackend##name;                                    \
    cudnnStatus_t __wrap_cudnnBackend##name(__VA_ARGS__)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define UNLESS_IT_FAILS(call) (++spy.calls == spy.failing_call ? spy.failure : (call))

WRAP(CreateDescriptor, cudnnBackendDescriptorType_t type, Handle *out)
{
    cudnnStatus_t status = UNLESS_IT_FAILS(REAL(CreateDescriptor)(type, out));
    if (status)
        return status;
    spy.held++;
    latest_graph = type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR ? *out : latest_graph;
    latest_plan = type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR ? *out : latest_plan;
    return status;
}

WRAP(DestroyDescriptor, Handle handle)
{
    spy.held--;
    return REAL(DestroyDescriptor)(handle);
}

WRAP(GetAttribute, Handle handle, Name name, cudnnBackendAttributeType_t type, int64_t room, int64_t *count,
     void *values)
{
    return UNLESS_IT_FAILS(REAL(GetAttribute)(handle, name, type, room, count, values));
}

static void take_notes(Handle configuration)
{
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count = 0;
    Handle engine;
    assert_false(REAL(CreateDescriptor)(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
    assert_false(REAL(GetAttribute)(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                    1, &count, &engine));
    assert_false(REAL(GetAttribute)(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                    COUNT_OF(notes), &count, notes));
    for (int i = 0; i < count; i++)
        spy.notes |= 1U << notes[i];
    assert_false(REAL(DestroyDescriptor)(engine));
}

WRAP(SetAttribute, Handle handle, Name name, cudnnBackendAttributeType_t type, int64_t count,
     const void *values)
{
    bool wide =
        type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    size_t bytes = count * (wide ? 8 : type == CUDNN_TYPE_BOOLEAN ? 1 : 4);
    if (spy.interprets)
        PUSH(test_arena(), attributes,
             (struct Attribute){handle, name, count, arena_copy(test_arena(), values, bytes)});
    if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
        take_notes(*(const Handle *)values);
    return UNLESS_IT_FAILS(REAL(SetAttribute)(handle, name, type, count, values));
}

WRAP(Finalize, Handle handle)
{
    spy.plan_call = handle == latest_plan ? spy.calls + 1 : spy.plan_call;
    return UNLESS_IT_FAILS(REAL(Finalize)(handle));
}

WRAP(Execute, cudnnHandle_t library, Handle plan, Handle pack)
{
    (void)library;
    assert_ptr_equal(plan, latest_plan);
    if (spy.interprets)
        interpret(pack);
    return UNLESS_IT_FAILS(CUDNN_STATUS_SUCCESS);
}
