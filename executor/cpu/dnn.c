#include "executor/cpu/dnn.h"

#include "executor/cpu/dnn_versions.h"
#include "executor/cpu/space.h"

#include <oneapi/dnnl/dnnl_debug.h>
#include <string.h>

enum { SHAPES_PER_NODE = 4, SCRATCHPAD = DNN_ROLES };

struct Dnn {
    Arena *arena;
    dnnl_engine_t engine; /* NULL until a node needs it */
    dnnl_stream_t stream;
    Space spaces[DNN_ROLES + 1]; /* for reordered copies and the scratchpad, shared by all nodes */
};

/* One tensor of a primitive. Without a reorder, the primitive works on the caller's memory. */
typedef struct {
    int argument;
    MemoryDesc given;
    dnnl_memory_t inner, outer;
    size_t inner_size;
    dnnl_primitive_t reorder;
} Binding;

typedef struct {
    DnnProblem problem;
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    Binding bindings[DNN_ROLES + 1];
    Space packed; /* constant weights */
    bool ready;
} Prepared;

typedef struct {
    Prepared *at[SHAPES_PER_NODE];
    int next;
} Cache;

#define TRY_DNNL(expression)                                                                                 \
    do {                                                                                                     \
        dnnl_status_t dnnl_status = (expression);                                                            \
        if (dnnl_status != dnnl_success)                                                                     \
            return dnnl_status;                                                                              \
    } while (0)

static dnnl_status_t reserve(Space *space, size_t size)
{
    return space_reserve(space, size, &(Error){""}) == GOPT_OK ? dnnl_success : dnnl_out_of_memory;
}

static void dnn_free(void *object)
{
    Dnn *dnn = object;
    for (int i = 0; i < COUNT_OF(dnn->spaces); i++)
        space_release(&dnn->spaces[i]);
    if (dnn->stream)
        dnnl_stream_destroy(dnn->stream);
    if (dnn->engine)
        dnnl_engine_destroy(dnn->engine);
}

Dnn *dnn_new(Arena *arena)
{
    Dnn *dnn = NEW(arena, Dnn);
    dnn->arena = arena;
    arena_defer(arena, dnn_free, dnn);
    return dnn;
}

static void prepared_clear(void *object)
{
    Prepared *prepared = object;
    for (int i = 0; i < COUNT_OF(prepared->bindings); i++) {
        dnnl_primitive_destroy(prepared->bindings[i].reorder);
        dnnl_memory_destroy(prepared->bindings[i].inner);
        dnnl_memory_destroy(prepared->bindings[i].outer);
        dnnl_memory_desc_destroy(prepared->bindings[i].given);
    }
    dnnl_primitive_destroy(prepared->primitive);
    dnnl_primitive_desc_destroy(prepared->description);
    space_release(&prepared->packed);
    memset(prepared, 0, sizeof *prepared);
}

/* Without a `layout`, as the caller has it. NULL for an absent tensor. */
static dnnl_status_t describe_tensor(MemoryDesc *out, const DnnTensor *tensor, dnnl_format_tag_t layout,
                                     bool bf16)
{
    dnnl_data_type_t type = bf16 ? dnnl_bf16 : dnnl_f32;
    *out = NULL;
    if (tensor->rank == 0)
        return dnnl_success;
    if (layout != dnnl_format_tag_undef)
        return dnnl_memory_desc_create_with_tag(out, tensor->rank, tensor->sizes, type, layout);
    return dnnl_memory_desc_create_with_strides(out, tensor->rank, tensor->sizes, type, tensor->strides);
}

/* A pool cannot choose for itself, and is fast with the channels last. */
static dnnl_format_tag_t inner_layout(const DnnProblem *problem, int role)
{
    static const dnnl_format_tag_t channels_last[] = {[3] = dnnl_nwc, dnnl_nhwc, dnnl_ndhwc};
    const DnnTensor *tensor = &problem->tensors[role];
    if (!tensor->may_reorder)
        return dnnl_format_tag_undef;
    return problem->kind >= DNN_MAX_POOL ? channels_last[tensor->rank] : dnnl_format_tag_any;
}

static dnnl_status_t describe_op(dnnl_primitive_desc_t *op, dnnl_engine_t engine, const DnnProblem *problem,
                                 const MemoryDesc *tensors, const_dnnl_primitive_attr_t attributes)
{
    static const dnnl_alg_kind_t pools[] = {[DNN_MAX_POOL] = dnnl_pooling_max,
                                            [DNN_AVG_POOL] = dnnl_pooling_avg_exclude_padding,
                                            [DNN_AVG_POOL_WITH_PADDING] = dnnl_pooling_avg_include_padding};
    ConstMemoryDesc source = tensors[DNN_SOURCE], weights = tensors[DNN_WEIGHTS], bias = tensors[DNN_BIAS],
                    destination = tensors[DNN_DESTINATION];
    dnnl_dims_t kernel = {0}, strides = {0}, gaps = {0}, before = {0}, after = {0};
    for (int i = 0; i < MAX_SPATIAL; i++) {
        const WindowAxis *axis = &problem->axis[i];
        kernel[i] = axis->kernel;
        strides[i] = axis->stride;
        gaps[i] = axis->dilation - 1;
        before[i] = axis->before;
        after[i] = axis->after;
    }
    switch (problem->kind) {
    case DNN_CONV:
        return dnnl_convolution_forward_primitive_desc_create(
            op, engine, dnnl_forward_inference, dnnl_convolution_direct, source, weights, bias, destination,
            strides, gaps, before, after, attributes);
    case DNN_CONV_INPUT_GRAD:
        return dnnl_convolution_backward_data_primitive_desc_create(op, engine, dnnl_convolution_direct,
                                                                    source, weights, destination, strides,
                                                                    gaps, before, after, NULL, attributes);
    case DNN_CONV_FILTER_GRAD:
        return dnnl_convolution_backward_weights_primitive_desc_create(
            op, engine, dnnl_convolution_direct, source, weights, NULL, destination, strides, gaps, before,
            after, NULL, attributes);
    default:
        return dnnl_pooling_forward_primitive_desc_create(op, engine, dnnl_forward_inference,
                                                          pools[problem->kind], source, destination, strides,
                                                          kernel, gaps, before, after, attributes);
    }
}

static dnnl_status_t choose_primitive(const Dnn *dnn, Prepared *prepared)
{
    const DnnProblem *problem = &prepared->problem;
    MemoryDesc tensors[DNN_ROLES] = {0};
    dnnl_primitive_attr_t attributes = NULL;
    TRY_DNNL(dnnl_primitive_attr_create(&attributes));

    /* The library's own scratchpad belongs to the thread that made the primitive. */
    dnnl_status_t status = dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user);
    for (int role = 0; role < DNN_ROLES && status == dnnl_success; role++)
        status = describe_tensor(&tensors[role], &problem->tensors[role], inner_layout(problem, role),
                                 problem->bf16 && role <= DNN_WEIGHTS);
    if (status == dnnl_success)
        status = describe_op(&prepared->description, dnn->engine, problem, tensors, attributes);
    for (int role = 0; role < DNN_ROLES; role++)
        dnnl_memory_desc_destroy(tensors[role]);
    dnnl_primitive_attr_destroy(attributes);
    TRY_DNNL(status);
    return dnnl_primitive_create(&prepared->primitive, prepared->description);
}

static DnnRole result_role(const DnnProblem *problem)
{
    if (problem->kind == DNN_CONV_INPUT_GRAD)
        return DNN_SOURCE;
    return problem->kind == DNN_CONV_FILTER_GRAD ? DNN_WEIGHTS : DNN_DESTINATION;
}

static int argument_of(const DnnProblem *problem, DnnRole role)
{
    static const int values[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST};
    static const int gradients[] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS,
                                    DNNL_ARG_DIFF_DST};
    bool backward = result_role(problem) != DNN_DESTINATION;
    return backward && (role == DNN_DESTINATION || role == result_role(problem)) ? gradients[role]
                                                                                 : values[role];
}

static dnnl_status_t make_reorder(const Dnn *dnn, dnnl_primitive_t *out, ConstMemoryDesc from,
                                  ConstMemoryDesc to)
{
    dnnl_primitive_desc_t description = NULL;
    TRY_DNNL(dnnl_reorder_primitive_desc_create(&description, from, dnn->engine, to, dnn->engine, NULL));
    dnnl_status_t status = dnnl_primitive_create(out, description);
    dnnl_primitive_desc_destroy(description);
    return status;
}

static dnnl_status_t bind(const Dnn *dnn, Prepared *prepared, int role)
{
    const DnnProblem *problem = &prepared->problem;
    Binding *binding = &prepared->bindings[role];
    binding->argument = role == SCRATCHPAD ? DNNL_ARG_SCRATCHPAD : argument_of(problem, role);
    ConstMemoryDesc inner =
        dnnl_primitive_desc_query_md(prepared->description, dnnl_query_exec_arg_md, binding->argument);
    binding->inner_size = inner ? dnnl_memory_desc_get_size(inner) : 0;
    if (binding->inner_size == 0)
        return dnnl_success;
    TRY_DNNL(dnnl_memory_create(&binding->inner, inner, dnn->engine, DNNL_MEMORY_NONE));
    if (role == SCRATCHPAD)
        return dnnl_success;

    TRY_DNNL(describe_tensor(&binding->given, &problem->tensors[role], dnnl_format_tag_undef, false));
    ConstMemoryDesc outer = binding->given;
    if (dnnl_memory_desc_equal(inner, outer))
        return dnnl_success;
    TRY_DNNL(dnnl_memory_create(&binding->outer, outer, dnn->engine, DNNL_MEMORY_NONE));
    bool is_result = role == (int)result_role(problem);
    return make_reorder(dnn, &binding->reorder, is_result ? inner : outer, is_result ? outer : inner);
}

static dnnl_status_t prepare(Dnn *dnn, Prepared *prepared, const DnnProblem *problem)
{
    if (!dnn->engine)
        TRY_DNNL(dnnl_engine_create(&dnn->engine, dnnl_cpu, 0));
    if (!dnn->stream)
        TRY_DNNL(dnnl_stream_create(&dnn->stream, dnn->engine, dnnl_stream_default_flags));
    prepared_clear(prepared);
    prepared->problem = *problem;
    TRY_DNNL(choose_primitive(dnn, prepared));
    for (int role = 0; role < COUNT_OF(prepared->bindings); role++)
        TRY_DNNL(bind(dnn, prepared, role));
    prepared->ready = true;
    return dnnl_success;
}

static dnnl_status_t reorder(const Dnn *dnn, const Binding *binding, bool inward)
{
    dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, inward ? binding->outer : binding->inner},
                                   {DNNL_ARG_TO, inward ? binding->inner : binding->outer}};
    return dnnl_primitive_execute(binding->reorder, dnn->stream, COUNT_OF(arguments), arguments);
}

/* Points the binding at its memory, and brings an operand into the primitive's layout. */
static dnnl_status_t load(Dnn *dnn, Prepared *prepared, int role, void *data)
{
    const Binding *binding = &prepared->bindings[role];
    if (role != SCRATCHPAD && !binding->reorder)
        return dnnl_memory_set_data_handle(binding->inner, data);
    bool packs = role == DNN_WEIGHTS && prepared->problem.constant_weights;
    if (packs && prepared->packed.data)
        return dnnl_success;
    Space *space = packs ? &prepared->packed : &dnn->spaces[role];
    TRY_DNNL(reserve(space, binding->inner_size));
    TRY_DNNL(dnnl_memory_set_data_handle(binding->inner, space->data));
    if (role == SCRATCHPAD)
        return dnnl_success;
    TRY_DNNL(dnnl_memory_set_data_handle(binding->outer, data));
    return role == (int)result_role(&prepared->problem) ? dnnl_success : reorder(dnn, binding, true);
}

static dnnl_status_t execute(Dnn *dnn, Prepared *prepared, void *const *data)
{
    dnnl_exec_arg_t arguments[COUNT_OF(prepared->bindings)];
    int count = 0;
    for (int role = 0; role < COUNT_OF(prepared->bindings); role++) {
        const Binding *binding = &prepared->bindings[role];
        if (!binding->inner)
            continue;
        TRY_DNNL(load(dnn, prepared, role, role == SCRATCHPAD ? NULL : data[role]));
        arguments[count++] = (dnnl_exec_arg_t){binding->argument, binding->inner};
    }
    TRY_DNNL(dnnl_primitive_execute(prepared->primitive, dnn->stream, count, arguments));
    const Binding *result = &prepared->bindings[result_role(&prepared->problem)];
    if (result->reorder)
        TRY_DNNL(reorder(dnn, result, false));
    return dnnl_stream_wait(dnn->stream);
}

/* The node's entry for this problem, or else its oldest, which is then no longer ready. */
static Prepared *cache_entry(Dnn *dnn, Call *call, const DnnProblem *problem)
{
    if (!*call->memo)
        *call->memo = NEW(dnn->arena, Cache);
    Cache *cache = *call->memo;
    for (int i = 0; i < SHAPES_PER_NODE; i++)
        if (cache->at[i] && memcmp(&cache->at[i]->problem, problem, sizeof *problem) == 0)
            return cache->at[i];
    Prepared **entry = &cache->at[cache->next];
    cache->next = (cache->next + 1) % SHAPES_PER_NODE;
    if (!*entry) {
        Prepared *made = NEW(dnn->arena, Prepared);
        arena_defer(dnn->arena, prepared_clear, made);
        *entry = made;
    }
    (*entry)->ready = false;
    return *entry;
}

Status dnn_run(Dnn *dnn, Call *call, const DnnProblem *problem, void *const data[DNN_ROLES])
{
    Prepared *prepared = cache_entry(dnn, call, problem);
    dnnl_status_t status = prepared->ready ? dnnl_success : prepare(dnn, prepared, problem);
    if (status == dnnl_success)
        status = execute(dnn, prepared, data);
    if (status == dnnl_success)
        return GOPT_OK;
    prepared->ready = false;
    return FAIL(call->err, status == dnnl_out_of_memory ? GOPT_NO_MEMORY : GOPT_UNSUPPORTED,
                "oneDNN failed: %s", dnnl_status2str(status));
}
