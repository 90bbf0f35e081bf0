#include "cuda/double.h"

#include "executor/cuda/queue.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { ENGINE_COUNT = 3, FASTEST_ENGINE = 1, WORKSPACE_BYTES = 300 };

struct Bench bench;

typedef struct {
    Convolution convolution;
    int number, rivals;
} Engine;

typedef struct {
    Launch launch;
    const Engine *engine;
} Deed;

typedef LIST(Deed) Deeds;

typedef struct {
    char *start;
    int64_t bytes;
    MemoryKind kind;
} Region;

struct Device {
    Arena *arena;
    LIST(Region) regions;
    Deeds pending, *captured;
    double seconds;
    pthread_t thread;
};

static Status count_call(const Device *device, const char *name, Error *err)
{
    bench.strays += device && !pthread_equal(device->thread, pthread_self());
    if (++bench.calls != bench.failing_call)
        return GOPT_OK;
    bench.failed = name;
    bench.failed_in_capture = device && device->captured;
    return FAIL(err, GOPT_DEVICE_FAILED, "%s was made to fail", name);
}

#define ENTER(device) TRY(count_call(device, __func__, err))

static Region *region_of(const Device *device, const void *address)
{
    EACH (region, device->regions)
        if ((uintptr_t)address - (uintptr_t)region->start < (uintptr_t)region->bytes)
            return region;
    return NULL;
}

static void assert_lies_in(const Device *device, MemoryKind kind, const void *address, int64_t bytes)
{
    const Region *region = region_of(device, address);
    assert_true(region && region->kind == kind &&
                (const char *)address + bytes <= region->start + region->bytes);
    assert_true(region && ((const char *)address - region->start) % DEVICE_ALIGNMENT == 0);
}

static void carry_out(Device *device, const Deed *deed)
{
    const Work *work = &deed->launch.work;
    const Addresses *data = &deed->launch.data;
    bool copies = work->kind == WORK_UPLOAD || work->kind == WORK_DOWNLOAD;
    for (int i = 0; i < MAX_ADDRESSES; i++)
        if (data->at[i] && (!copies || i == (work->kind == WORK_DOWNLOAD)))
            assert_lies_in(device, ON_DEVICE, data->at[i], copies ? work->bytes : 1);
    if (bench.computes_nothing)
        return;
    if (work->kind == WORK_KERNEL) {
        run_grid(&work->kernel, data);
    } else if (work->kind == WORK_PRODUCT) {
        multiply_plainly(&work->product, data);
    } else if (work->kind == WORK_CONVOLUTION) {
        memset(data->at[CONVOLUTION_WORKSPACE], 0xff, WORKSPACE_BYTES + deed->engine->number);
        convolve_plainly(&deed->engine->convolution, data);
        device->seconds += deed->engine->number == FASTEST_ENGINE ? 1 : 2;
    } else {
        memcpy(data->at[0], data->at[1], work->bytes);
    }
}

static void catch_up(Device *device)
{
    assert_null(device->captured);
    EACH (deed, device->pending)
        carry_out(device, deed);
    device->pending.count = 0;
}

static Status put_off(Device *device, Work work, const Addresses *data, const Engine *engine)
{
    Deeds *deeds = device->captured ? device->captured : &device->pending;
    PUSH(device->arena, *deeds, (Deed){{work, *data}, engine});
    return GOPT_OK;
}

static Status open_device(Device **out, Error *err)
{
    ENTER(NULL);
    Arena *arena = arena_new();
    assert_non_null(arena);
    *out = NEW(arena, Device);
    (*out)->arena = arena;
    (*out)->thread = pthread_self();
    bench.held++;
    return GOPT_OK;
}

static void close_device(Device *device)
{
    assert_null(device->captured);
    arena_free(device->arena);
    bench.held--;
}

static Status attach(Device *device, Error *err)
{
    device->thread = pthread_self();
    ENTER(device);
    return GOPT_OK;
}

static Status allocate(Device *device, MemoryKind kind, int64_t bytes, void **out, Error *err)
{
    assert_true(bytes > 0 && !device->captured);
    ENTER(device);
    if (kind == ON_DEVICE && bench.memory_limit && bench.device_bytes + bytes > bench.memory_limit)
        return FAIL(err, GOPT_DEVICE_FAILED, "the double has no room");
    *out = malloc(bytes);
    assert_non_null(*out);
    if (!bench.computes_nothing)
        memset(*out, 0xff, bytes); /* NaNs */
    PUSH(device->arena, device->regions, (Region){*out, bytes, kind});
    bench.device_bytes += kind == ON_DEVICE ? bytes : 0;
    bench.held++;
    bench.tally.allocations++;
    return GOPT_OK;
}

/* Work that is still pending finds the memory gone. */
static Status release(Device *device, MemoryKind kind, void *memory, Error *err)
{
    Region *region = region_of(device, memory);
    assert_true(region && region->start == memory && region->kind == kind && !device->captured);
    bench.device_bytes -= kind == ON_DEVICE ? region->bytes : 0;
    *region = device->regions.at[--device->regions.count];
    free(memory);
    bench.held--;
    ENTER(device);
    return GOPT_OK;
}

static Status find_engines(Device *device, const Convolution *convolution, int wanted, Engines *out,
                           Error *err)
{
    ENTER(device);
    out->count = wanted < ENGINE_COUNT ? wanted : ENGINE_COUNT;
    if (bench.find_engines)
        TRY(bench.find_engines(convolution, wanted, out, err));
    for (int i = 0; i < out->count; i++)
        out->at[i] = (struct Engine){
            arena_copy(device->arena, &(Engine){*convolution, i, out->count - 1}, sizeof(Engine)),
            WORKSPACE_BYTES + i};
    return GOPT_OK;
}

static Status upload(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    ENTER(device);
    if (device->captured)
        assert_lies_in(device, PINNED_ON_HOST, from, bytes);
    bench.tally.uploads++;
    return put_off(device, (Work){WORK_UPLOAD, .bytes = bytes}, &(Addresses){{to, (void *)from}}, NULL);
}

static Status download(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    ENTER(device);
    assert_lies_in(device, PINNED_ON_HOST, to, bytes);
    bench.tally.downloads++;
    return put_off(device, (Work){WORK_DOWNLOAD, .bytes = bytes}, &(Addresses){{to, (void *)from}}, NULL);
}

static Status launch(Device *device, const KernelJob *job, const Addresses *data, Error *err)
{
    ENTER(device);
    bench.tally.kernels++;
    bench.tally.tiled += job->kind == KERNEL_TRANSPOSE;
    return put_off(device, (Work){WORK_KERNEL, .kernel = *job}, data, NULL);
}

static Status multiply(Device *device, const MatrixProduct *product, const Addresses *data, Error *err)
{
    ENTER(device);
    bench.tally.products++;
    return put_off(device, (Work){WORK_PRODUCT, .product = *product}, data, NULL);
}

static Status convolve(Device *device, void *plan, const Addresses *data, Error *err)
{
    ENTER(device);
    const Engine *engine = plan;
    bench.tally.convolutions++;
    bench.tally.fused += engine->convolution.fused;
    bench.tally.slow_engines += engine->rivals > 0 && engine->number != FASTEST_ENGINE;
    return put_off(device, (Work){WORK_CONVOLUTION}, data, engine);
}

static Status wait_for_work(Device *device, Error *err)
{
    catch_up(device);
    ENTER(device);
    bench.tally.waits++;
    return GOPT_OK;
}

static Status begin_capture(Device *device, Error *err)
{
    assert_null(device->captured);
    ENTER(device);
    device->captured = NEW(device->arena, Deeds);
    return GOPT_OK;
}

static Status end_capture(Device *device, void **graph, Error *err)
{
    assert_non_null(device->captured);
    Status status = count_call(device, __func__, err);
    if (status == GOPT_OK) {
        *graph = device->captured;
        bench.held++;
    }
    device->captured = NULL;
    return status;
}

static Status replay(Device *device, void *graph, Error *err)
{
    ENTER(device);
    bench.tally.replays++;
    EACH (deed, *(Deeds *)graph)
        PUSH(device->arena, device->pending, *deed);
    return GOPT_OK;
}

static Status drop_graph(Device *device, void *graph, Error *err)
{
    assert_int_not_equal(((Deeds *)graph)->count, -1);
    ((Deeds *)graph)->count = -1;
    bench.held--;
    ENTER(device);
    return GOPT_OK;
}

static Status start_timer(Device *device, Error *err)
{
    catch_up(device);
    ENTER(device);
    device->seconds = 0;
    return GOPT_OK;
}

static Status stop_timer(Device *device, double *seconds, Error *err)
{
    catch_up(device);
    ENTER(device);
    *seconds = device->seconds;
    return GOPT_OK;
}

const DeviceCalls double_calls = {
    .open = open_device,
    .close = close_device,
    .attach = attach,
    .allocate = allocate,
    .release = release,
    .find_engines = find_engines,
    .upload = upload,
    .download = download,
    .launch = launch,
    .multiply = multiply,
    .convolve = convolve,
    .wait = wait_for_work,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .replay = replay,
    .drop_graph = drop_graph,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};
