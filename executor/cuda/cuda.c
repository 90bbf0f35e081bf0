/* Carries out the planner's programs: gives their places addresses, and queues their work. */
#include "executor/cuda/cuda.h"

#include "executor/backends/module.h"
#include "executor/cuda/engines.h"
#include "executor/cuda/twins.h"
#include "graph/shape.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    CudaSettings settings;
    Queue queue;
    Memory memory;
    EngineCache engines;
    Twins tensors, constants;
    bool running;     /* a run has begun and not finished */
    int64_t failures; /* each may have left work undone */
} Cuda;

/* A temporary that outlasts the call: a table, or a constant in another form. */
typedef struct {
    Block block;
    const void *made_from; /* NULL while it holds nothing */
    int64_t failures;      /* as of then */
} Kept;

typedef struct {
    Arena *arena; /* the program's */
    bool planned;
    Program program;
    LIST(Kept) kept; /* by temporary */
} NodeState;

/* One call's addresses. */
typedef struct {
    void **operands, **results;
    struct Room {
        void *address;
        bool filled;
        Lease lease; /* unless it is kept */
    } * temporaries;
} Binding;

Status cuda_load(const DeviceCalls **out, Arena *scratch, Error *err)
{
    const void *table;
    if (module_load(&table, "cuda", scratch, err) != GOPT_OK)
        return FAIL(err, GOPT_UNSUPPORTED,
                    "the cuda back end needs the CUDA toolkit and cuDNN, both when graphopt is built and "
                    "when it runs: %s",
                    err->message);
    *out = table;
    return (*out)->probe(err);
}

static void close_cuda(void *state)
{
    Cuda *cuda = state;
    Queue *queue = &cuda->queue;
    Error unheard;
    (void)queue->calls->attach(queue->device, &unheard);
    (void)queue->calls->wait(queue->device, &unheard);
    queue_close(queue);
    memory_close(&cuda->memory);
    queue->calls->close(queue->device);
}

static Status engines_wanted(int *wanted, Error *err)
{
    const char *way = getenv("GRAPHOPT_CUDA_ENGINES");
    bool timing = way && strcmp(way, "timing") == 0;
    *wanted = timing ? MAX_ENGINES : 1;
    if (way && *way && !timing && strcmp(way, "heuristics") != 0)
        return FAIL(err, GOPT_USAGE, "GRAPHOPT_CUDA_ENGINES is '%s'; choose heuristics or timing", way);
    return GOPT_OK;
}

static Status open_cuda(void **state, Arena *arena, const void *settings, Error *err)
{
    Cuda *cuda = *state = NEW(arena, Cuda);
    Queue *queue = cuda->memory.queue = cuda->engines.queue = &cuda->queue;
    cuda->settings = *(const CudaSettings *)settings;
    queue->arena = cuda->tensors.arena = cuda->constants.arena = arena;
    queue->calls = cuda->settings.calls;
    TRY(engines_wanted(&cuda->engines.wanted, err));
    if (!queue->calls)
        TRY(cuda_load(&queue->calls, arena, err));
    TRY(queue->calls->open(&queue->device, err));
    arena_defer(arena, close_cuda, cuda);
    return GOPT_OK;
}

static Status begin_run(void *state, bool watched, Error *err)
{
    Cuda *cuda = state;
    TRY(cuda->queue.calls->attach(cuda->queue.device, err));
    twins_clear(&cuda->tensors);
    if (cuda->running) {
        cuda->failures++;
        TRY(cuda->queue.calls->wait(cuda->queue.device, err));
    }
    cuda->running = true;
    queue_restart(&cuda->queue, watched);
    return memory_restart(&cuda->memory, err);
}

static Status finish_run(void *state, Error *err)
{
    Cuda *cuda = state;
    TRY(queue_drain(&cuda->queue, err));
    memory_note_finished_run(&cuda->memory);
    cuda->running = false;
    return GOPT_OK;
}

static void forget(void *state, const void *data)
{
    Cuda *cuda = state;
    const Twin *twin = twin_find(&cuda->tensors, data);
    if (!twin)
        return;
    memory_return(&cuda->memory, &twin->lease);
    twin_remove(&cuda->tensors, twin);
}

static Twin *twin_if_away(Cuda *cuda, const Tensor *tensor)
{
    Twin *twin = tensor ? twin_find(&cuda->tensors, tensor->data) : NULL;
    return twin && twin->away ? twin : NULL;
}

static Status fetch(void *state, const Tensor *const *tensors, int count, bool *any, Error *err)
{
    Cuda *cuda = state;
    *any = false;
    for (int i = 0; i < count; i++) {
        Twin *twin = twin_if_away(cuda, tensors[i]);
        if (!twin)
            continue;
        TRY(queue_download(&cuda->queue, tensors[i]->data, twin->lease.block.address, twin->lease.block.bytes,
                           err));
        twin->away = false;
        *any = true;
    }
    return *any ? queue_drain(&cuda->queue, err) : GOPT_OK;
}

/* Its memory is new and its source lasts, so the copy need not wait its turn. */
static Status bind_constant(Cuda *cuda, const void *elements, int64_t bytes, void **address, Error *err)
{
    const Twin *twin = twin_find(&cuda->constants, elements);
    if (!twin || twin->lease.block.bytes < bytes) {
        Lease lease = {0};
        TRY(memory_keep(&cuda->memory, &lease.block, bytes, err));
        TRY(cuda->queue.calls->upload(cuda->queue.device, lease.block.address, elements, bytes, err));
        twin = twin_add(&cuda->constants, elements, lease);
    }
    *address = twin->lease.block.address;
    return GOPT_OK;
}

static Status bind_tensor(Cuda *cuda, const Tensor *tensor, bool is_result, void **address, Error *err)
{
    Twin *twin = twin_find(&cuda->tensors, tensor->data);
    if (!twin) {
        Lease lease;
        TRY(memory_lease(&cuda->memory, (int64_t)tensor_bytes(tensor), &lease, err));
        twin = twin_add(&cuda->tensors, tensor->data, lease);
        twin->away = is_result;
        if (!is_result)
            TRY(queue_upload(&cuda->queue, lease.block.address, tensor->data, lease.block.bytes, err));
    }
    *address = twin->lease.block.address;
    return GOPT_OK;
}

static Status bind_temporary(Cuda *cuda, const Call *call, const Temporary *temporary, Kept *kept,
                             struct Room *room)
{
    const void *source =
        temporary->repacks == NO_SLOT ? temporary->table : call->constant(call, temporary->repacks);
    if (!source) {
        TRY(memory_lease(&cuda->memory, temporary->bytes, &room->lease, call->err));
        room->address = room->lease.block.address;
        return GOPT_OK;
    }
    TRY(memory_keep(&cuda->memory, &kept->block, temporary->bytes, call->err));
    room->address = kept->block.address;
    room->filled = kept->made_from == source && kept->failures == cuda->failures;
    *kept = (Kept){kept->block, source, cuda->failures};
    return temporary->table && !room->filled
               ? queue_upload(&cuda->queue, room->address, source, temporary->bytes, call->err)
               : GOPT_OK;
}

static Status bind_places(Cuda *cuda, const Call *call, NodeState *state, Binding *binding)
{
    const Node *node = call->node;
    int temporaries = state->program.temporaries.count;
    *binding = (Binding){NEW_ARRAY(call->scratch, void *, node->operands.count),
                         NEW_ARRAY(call->scratch, void *, node->results.count),
                         NEW_ARRAY(call->scratch, struct Room, temporaries)};
    for (int slot = 0; slot < node->operands.count; slot++) {
        const Tensor *tensor = call->in[slot];
        if (!tensor || !is_device_operand(node, slot))
            continue;
        const void *constant = call->constant(call, slot);
        TRY(constant ? bind_constant(cuda, constant, (int64_t)tensor_bytes(tensor), &binding->operands[slot],
                                     call->err)
                     : bind_tensor(cuda, tensor, false, &binding->operands[slot], call->err));
    }
    for (int port = 0; port < node->results.count; port++)
        TRY(bind_tensor(cuda, call->out[port], true, &binding->results[port], call->err));
    for (int i = 0; i < temporaries; i++)
        TRY(bind_temporary(cuda, call, &state->program.temporaries.at[i], &state->kept.at[i],
                           &binding->temporaries[i]));
    return GOPT_OK;
}

static void *address_of(const Binding *binding, Place place)
{
    switch (place.kind) {
    case IN_OPERAND: return binding->operands[place.index];
    case IN_RESULT: return binding->results[place.index];
    case IN_TEMPORARY: return binding->temporaries[place.index].address;
    default: return NULL;
    }
}

static Status run_command(Cuda *cuda, const Call *call, const Command *command, const Binding *binding)
{
    Place written = command->places[0];
    if (written.kind == IN_TEMPORARY && binding->temporaries[written.index].filled)
        return GOPT_OK;
    Addresses data;
    for (int i = 0; i < MAX_ADDRESSES; i++)
        data.at[i] = address_of(binding, command->places[i]);
    if (command->work.kind == WORK_CONVOLUTION && command->work.engines->count > 1)
        TRY(engines_race(&cuda->queue, command->work.engines, &data, call->err));
    return queue_add(&cuda->queue, &command->work, &data, call->node, call->err);
}

static Status run_program(Cuda *cuda, const Call *call, NodeState *state)
{
    Binding binding;
    TRY(bind_places(cuda, call, state, &binding));
    EACH (command, state->program.commands)
        TRY(run_command(cuda, call, command, &binding));
    for (int i = 0; i < state->program.temporaries.count; i++)
        if (binding.temporaries[i].lease.block.address)
            memory_return(&cuda->memory, &binding.temporaries[i].lease);
    return GOPT_OK;
}

static Status plan_node(Cuda *cuda, const Call *call, NodeState *state)
{
    if (!state->arena)
        state->arena = arena_child(call->lasting);
    arena_recycle(state->arena);
    PlanOptions options = {cuda->settings.precision, engines_find, &cuda->engines};
    TRY(plan_program(&state->program, call, &options, state->arena));
    while (state->kept.count < state->program.temporaries.count)
        PUSH(call->lasting, state->kept, (Kept){0});
    EACH (kept, state->kept)
        kept->made_from = NULL;
    state->planned = true;
    return GOPT_OK;
}

/* Scales and sizes are often worked out in floats. On the device they would have to be waited for. */
static bool may_be_shape_arithmetic(Cuda *cuda, const Call *call)
{
    for (int slot = 0; slot < call->node->operands.count; slot++)
        if (call->in[slot] &&
            (type_count(&call->in[slot]->type) > MAX_FLOATS_READ || twin_if_away(cuda, call->in[slot])))
            return false;
    for (int port = 0; port < call->node->results.count; port++)
        if (type_count(&call->out[port]->type) > MAX_FLOATS_READ)
            return false;
    return !cuda->settings.takes_tiny_nodes;
}

static Status run_node(void *context, Call *call, bool *taken)
{
    Cuda *cuda = context;
    if (!*call->memo)
        *call->memo = NEW(call->lasting, NodeState);
    NodeState *state = *call->memo;
    state->planned &= call->repeats;
    if (may_be_shape_arithmetic(cuda, call))
        return GOPT_OK;
    if (!state->planned)
        TRY(plan_node(cuda, call, state));
    *taken = state->program.commands.count > 0;
    return *taken ? run_program(cuda, call, state) : GOPT_OK;
}

const Accelerator cuda_accelerator = {open_cuda, is_device_operand, begin_run, run_node, finish_run, fetch,
                                      forget};
