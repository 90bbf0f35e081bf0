/* What surrounds a kernel: the shape rule, memory for the results, and aligned operands. */
#include "executor/reference/reference.h"
#include "executor/task.h"

#include <string.h>

/* Comparing more than this would cost more than the shape rule does. */
enum { MOST_COMPARED_BYTES = 4096 };

/* What a shape rule may have seen of an operand. */
struct Seen {
    Type type;
    void *elements;
    size_t capacity;
};

static bool is_fixed(const Value *value)
{
    return !value->producer || (value->producer->op == OP_CONST && value->fact.constant);
}

static size_t bytes_that_rules_read(const Tensor *tensor)
{
    DType dtype = tensor->type.dtype;
    bool is_data =
        (dtype_is_float(dtype) || dtype_is_complex(dtype)) && tensor_count(tensor) > MAX_FLOATS_READ;
    return is_data || dtype_size(dtype) == 0 ? 0 : tensor_bytes(tensor);
}

/* Notes the operand, and tells whether it is as it was. */
static bool see_again(Task *task, int slot)
{
    const Tensor *tensor = task->in_tensors[slot];
    const Value *value = node_operand(task->node, slot);
    if (!tensor || is_fixed(value))
        return true;
    Seen *seen = &task->seen[slot];
    bool same = types_identical(&seen->type, &tensor->type);
    size_t bytes =
        reads_only_shapes(task->node->op) || may_be_away(task, slot) ? 0 : bytes_that_rules_read(tensor);
    if (!same)
        seen->type = tensor->type;
    if (bytes == 0 || bytes > MOST_COMPARED_BYTES)
        return same && bytes == 0;
    if (same && bytes <= seen->capacity && memcmp(seen->elements, tensor->data, bytes) == 0)
        return true;
    if (bytes > seen->capacity) {
        seen->elements = arena_alloc(task->session->arena, 2, bytes);
        seen->capacity = 2 * bytes;
    }
    memcpy(seen->elements, tensor->data, bytes);
    return false;
}

static Status run_shape_rule(Task *task)
{
    const Node *node = task->node;
    Arena *scratch = task->session->scratch;
    Fact *facts = NEW_ARRAY(scratch, Fact, node->operands.count);
    const Fact **in = NEW_ARRAY(scratch, const Fact *, node->operands.count);
    for (int slot = 0; slot < node->operands.count; slot++) {
        const Tensor *tensor = task->in_tensors[slot];
        if (!tensor)
            continue;
        facts[slot] =
            (Fact){.type = tensor->type, .constant = dtype_size(tensor->type.dtype) ? tensor : NULL};
        in[slot] = &facts[slot];
    }
    Fact *out = NEW_ARRAY(scratch, Fact, node->results.count);
    TRY(infer_node(&(Inference){.node = node, .in = in, .out = out, .arena = scratch, .err = task->err}));
    for (int port = 0; port < node->results.count; port++)
        task->inferred[port].type = out[port].type;
    return GOPT_OK;
}

Status task_infer(Task *task, const Fact **results)
{
    const Node *node = task->node;
    if (!task->inferred) {
        task->seen = NEW_ARRAY(task->session->arena, Seen, node->operands.count);
        task->inferred = NEW_ARRAY(task->session->arena, Fact, node->results.count);
    }
    *results = task->inferred;
    bool same = task->accepted;
    task->accepted = false;
    for (int slot = 0; slot < node->operands.count; slot++)
        same &= see_again(task, slot);
    if (!same) {
        task->served = task->offered = false;
        TRY(run_shape_rule(task));
    }
    task->accepted = true;
    return GOPT_OK;
}

static Status check_computable(const Type *type, Error *err)
{
    if (dtype_size(type->dtype) == 0)
        return FAIL(err, GOPT_UNSUPPORTED, "graphopt cannot compute with %s", type_text(type).chars);
    return GOPT_OK;
}

static Status allocate_result(Call *call, int port, const Type *type)
{
    Task *task = call->executor;
    if (port >= task->node->results.count)
        return GOPT_OK;
    Type wanted = *type; /* it may be the result's own */
    TRY(check_computable(&wanted, task->err));
    return place_result(task, port, &wanted);
}

/* A misaligned constant that only this node reads is copied here, so that the copy can go once it is packed.
 */
static void align_operands(Task *task)
{
    for (int slot = 0; slot < task->node->operands.count && slot < MOST_PACKED; slot++) {
        const Tensor *tensor = task->in_tensors[slot];
        if (!tensor || tensor_is_aligned(tensor) || task->packed >> slot & 1)
            continue;
        if (!task->copies)
            task->copies = NEW_ARRAY(task->session->arena, Copy, MOST_PACKED);
        Copy *copy = &task->copies[slot];
        if (!copy->arena)
            copy->arena = arena_child(task->session->arena);
        if (!copy->tensor) {
            copy->tensor = tensor_view(copy->arena, tensor->type,
                                       arena_copy(copy->arena, tensor->data, tensor_bytes(tensor)));
            model_evict(task->node->graph->model, tensor);
        }
        task->in_tensors[slot] = copy->tensor;
    }
}

static void drop_packed_operands(Task *task)
{
    for (int slot = 0; slot < MOST_PACKED; slot++) {
        if (!(task->packed >> slot & 1))
            continue;
        task->in_tensors[slot] = &task->in[slot]->tensor;
        model_evict(task->node->graph->model, task->in_tensors[slot]);
        if (task->copies && task->copies[slot].tensor) {
            arena_clear(task->copies[slot].arena);
            task->copies[slot].tensor = NULL;
        }
    }
}

static Status prepare_call(Task *task, Call *call)
{
    const Node *node = task->node;
    Session *session = task->session;
    for (int slot = 0; slot < node->operands.count; slot++)
        if (task->in_tensors[slot] && !reads_only_shapes(node->op))
            TRY(check_computable(&task->in_tensors[slot]->type, task->err));
    const Fact *results = NULL;
    TRY(task_infer(task, &results));
    Tensor **out = NEW_ARRAY(session->scratch, Tensor *, node->results.count);
    *call = (Call){.node = node,
                   .in = task->in_tensors,
                   .out = out,
                   .scratch = session->scratch,
                   .lasting = session->arena,
                   .memo = &task->memo,
                   .err = task->err,
                   .allocate = allocate_result,
                   .borrow = places_results(session) ? borrow_operand : NULL,
                   .executor = task,
                   .repeats = task->served,
                   .run_number = session->options.run_number,
                   .packed = &task->packed};
    task->packed = task->served ? task->packed : 0;
    task->served = false;
    for (int port = 0; port < node->results.count; port++) {
        out[port] = &task->out[port].tensor;
        out[port]->type = results[port].type;
        if (type_count(&results[port].type) >= 0)
            TRY(allocate_result(call, port, &results[port].type));
    }
    return GOPT_OK;
}

Status run_kernel(Task *task)
{
    Session *session = task->session;
    Call call;
    bool taken = false;
    TRY(prepare_call(task, &call));
    if (is_vast_and_empty(&call)) {
        task->served = false;
        return GOPT_OK;
    }
    if (session->options.accelerator)
        TRY(offer_to_accelerator(task, &call, &taken));
    if (taken)
        return GOPT_OK;
    align_operands(task);
    TRY(session->options.backend->run(session->backend_state, &call, &taken));
    if (!taken) {
        task->packed = 0;
        align_operands(task);
        TRY(reference_kernel(task->node->op)(&call));
    }
    for (int port = 0; port < task->node->results.count; port++)
        if (!task->out[port].live)
            return FAIL(task->err, GOPT_UNSUPPORTED, "graphopt cannot compute its result %d", port);
    if (!call.repeats)
        drop_packed_operands(task);
    task->served = taken;
    return GOPT_OK;
}
