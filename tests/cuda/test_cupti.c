/* From CUPTI's buffers to node times and tracks. The functions here stand in for CUPTI's recording and build
 * the buffers, which the real CUPTI then reads. */
#include "cuda/cases.h"
#include "cuda/double.h"
#include "executor/backends/module.h"
#include "profiler/cupti/records.h"
#include "profiler/race.h"
#include "profiler/study.h"
#include "support/documents.h"

#include <string.h>

enum { MICROSECOND = 1000, STREAM = 13, SIDE_STREAM = 7 };

static const uint64_t epoch = UINT64_C(1790000000000000000);

extern const Recorder gopt_module;

typedef struct {
    uint8_t *bytes;
    size_t size, used;
} Lent;

static struct Tape {
    CUpti_BuffersCallbackRequestFunc lend;
    CUpti_BuffersCallbackCompleteFunc take;
    Lent work, links; /* the links are read last, and each has its records backwards */
    uint64_t tags[8], time;
    int depth, subscribers, kinds, calls, failing_call;
    uint32_t correlation;
    size_t dropped;
    bool loses_records;
    const char *failed;
} tape;

/* Records grow at their ends from release to release, so the parser is asked where it expects the next. */
static size_t room_for(const CUpti_Activity *record, size_t size)
{
    for (; record->kind != CUPTI_ACTIVITY_KIND_INVALID; size += 8) {
        _Alignas(8) uint8_t pair[1024] = {0};
        CUpti_Activity *next = (CUpti_Activity *)pair;
        assert_true(2 * size <= sizeof pair);
        memcpy(pair, record, sizeof record->kind);
        memcpy(pair + size, record, sizeof record->kind);
        if (cuptiActivityGetNextRecord(pair, sizeof pair, &next) == CUPTI_SUCCESS)
            break;
    }
    return size;
}

static void prepend(Lent *buffer, const void *record, size_t size)
{
    if (tape.kinds == 0)
        return;
    if (!buffer->bytes)
        tape.lend(&buffer->bytes, &buffer->size, &(size_t){0});
    size_t room = room_for(record, size);
    assert_true((uintptr_t)buffer->bytes % 8 == 0 && buffer->used + room <= buffer->size);
    memmove(buffer->bytes + room, buffer->bytes, buffer->used);
    memcpy(memset(buffer->bytes, 0, room), record, size);
    buffer->used += room;
}

#define PREPEND(buffer, T, ...) prepend(buffer, &(T){__VA_ARGS__}, sizeof(T))
#define TIMED(microseconds, stream)                                                                          \
    .start = tape.time - (microseconds) * (uint64_t)MICROSECOND, .end = tape.time, .streamId = (stream),     \
    .correlationId = tape.correlation

static void record_call(int microseconds)
{
    tape.correlation++;
    tape.time += microseconds * (uint64_t)MICROSECOND;
    PREPEND(&tape.links, CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_RUNTIME, .correlationId = tape.correlation);
    PREPEND(&tape.links, CUpti_ActivityExternalCorrelation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
            CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 0, tape.correlation);
    if (tape.depth > 0)
        PREPEND(&tape.links, CUpti_ActivityExternalCorrelation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                TAG_KIND, tape.tags[tape.depth - 1], tape.correlation);
}

static void record_kernel(const char *name, int microseconds)
{
    record_call(microseconds);
    PREPEND(&tape.work, CUpti_ActivityKernel10, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            TIMED(microseconds, STREAM), .name = name);
}

static Status launch(Device *device, const KernelJob *job, const Addresses *data, Error *err)
{
    record_kernel("graphopt_map", 20);
    tape.dropped += tape.loses_records;
    if (tape.loses_records)
        PREPEND(&tape.work, CUpti_ActivityKernel10, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                .correlationId = tape.correlation);
    return double_calls.launch(device, job, data, err);
}

static const char *converter; /* or NULL */

static Status convolve(Device *device, void *plan, const Addresses *data, Error *err)
{
    record_kernel(converter ? converter : "_ZN5cudnn16nchwToNhwcKernelIfEEvPT_", 30);
    record_kernel("sm90_xmma_fprop_implicit_gemm_nhwckrsc_nhwc", 400);
    record_call(2);
    PREPEND(&tape.work, CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_MEMSET, TIMED(2, SIDE_STREAM));
    record_call(3);
    PREPEND(&tape.work, CUpti_ActivityMemcpy6, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
            TIMED(3, SIDE_STREAM));
    return double_calls.convolve(device, plan, data, err);
}

static Status download(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    record_call(1000);
    PREPEND(&tape.work, CUpti_ActivityMemcpy6, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
            TIMED(1000, STREAM));
    return double_calls.download(device, to, from, bytes, err);
}

static CUptiResult outcome(const char *function)
{
    if (++tape.calls != tape.failing_call)
        return CUPTI_SUCCESS;
    tape.failed = function;
    return CUPTI_ERROR_UNKNOWN;
}

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STAND_IN(name, effect, ...)                                                                          \
    CUptiResult name(__VA_ARGS__)                                                                            \
    {                                                                                                        \
        CUptiResult result = outcome(#name);                                                                 \
        if (result == CUPTI_SUCCESS)                                                                         \
            (void)(effect);                                                                                  \
        return result;                                                                                       \
    }

static void deliver(Lent *buffer)
{
    if (buffer->bytes)
        tape.take(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    *buffer = (Lent){0};
}

STAND_IN(cuptiActivityRegisterCallbacks, (tape.lend = lend, tape.take = take),
         CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take)
STAND_IN(cuptiActivityEnable, tape.kinds++, CUpti_ActivityKind kind)
STAND_IN(cuptiActivityDisable, tape.kinds--, CUpti_ActivityKind kind)
STAND_IN(cuptiActivityFlushAll, (deliver(&tape.links), deliver(&tape.work)), uint32_t flags)
STAND_IN(cuptiActivityGetNumDroppedRecords, (*out = tape.dropped, tape.dropped = 0), CUcontext context,
         uint32_t stream, size_t *out)
STAND_IN(cuptiActivityPushExternalCorrelationId, tape.tags[tape.depth++] = tag,
         CUpti_ExternalCorrelationKind kind, uint64_t tag)
STAND_IN(cuptiActivityPopExternalCorrelationId, tape.depth--, CUpti_ExternalCorrelationKind kind,
         uint64_t *out)
STAND_IN(cuptiGetTimestamp, *out = tape.time = epoch, uint64_t *out)
STAND_IN(cuptiUnsubscribe, tape.subscribers--, CUpti_SubscriberHandle subscriber)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *context)
{
    CUptiResult result =
        tape.subscribers ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : outcome(__func__);
    tape.subscribers += result == CUPTI_SUCCESS;
    *out = NULL;
    return result;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

static Status profile_on_double(Profile **profile, Error *err)
{
    DeviceCalls calls = double_calls;
    calls.launch = launch;
    calls.convolve = convolve;
    calls.download = download;
    CudaSettings settings = {PRECISION_FP32, &calls};
    Race race = {.iterations = 3, .recorder = &gopt_module};
    expect_status(run_options_read(&race.options, NULL, err), GOPT_OK, err, "", __FILE__, __LINE__);
    race.options.session.accelerator = &cuda_accelerator;
    race.options.session.accelerator_settings = &settings;
    const Model *model =
        parse_model(with_random_tensors("x = Input : f32[1,3,6,6]; c = Conv(x, #[4,3,3,3]);"
                                        "y = Call(c) { p = Input; q = Exp(p); r = Neg(q); return r }"));
    Arena *arena = arena_child(test_arena());
    Status status = race_run(profile, &model, 1, &race, arena, err);
    if (status != GOPT_OK)
        arena_free(arena);
    return status;
}

static void assert_microseconds(double seconds, double expected)
{
    assert_float_equal(seconds * 1e6, expected, 1e-3);
}

static void assert_node_times(const Profile *profile)
{
    int found = 0;
    EACH (cost, profile->nodes) {
        Op op = (*cost)->node->op;
        if (op == OP_CONV || op == OP_EXP || op == OP_NEG) {
            assert_microseconds((*cost)->time.median, op == OP_CONV ? 435 : 20);
            found++;
        }
    }
    assert_int_equal(found, 3);
}

TEST(kernels_go_to_their_nodes_and_streams)
{
    Profile *profile;
    assert_ok(profile_on_double(&profile, &err));
    assert_node_times(profile);
    assert_true(profile->dropped_records == 0 && tape.subscribers == 0 && tape.kinds == 0 && tape.depth == 0);
    Text listing = {test_arena()};
    EACH (track, profile->tracks)
        EACH (span, track->spans)
            text_printf(&listing, "%s %.0f-%.0f %s '%s' %s\n", track->name, span->start * 1e6,
                        span->end * 1e6, span->category, span->node, span->title);
    assert_string_equal(listing.chars,
                        "GPU stream 7 430-432 Kernel 'c' fill\n"
                        "GPU stream 7 432-435 Kernel 'c' copy within the device\n"
                        "GPU stream 13 0-30 LayoutConversion 'c' layout conversion: void "
                        "cudnn::nchwToNhwcKernel<float>(float*)\n"
                        "GPU stream 13 30-430 Kernel 'c' sm90_xmma_fprop_implicit_gemm_nhwckrsc_nhwc\n"
                        "GPU stream 13 435-455 Kernel 'y/0/q' graphopt_map\n"
                        "GPU stream 13 455-475 Kernel 'y/0/r' graphopt_map\n"
                        "GPU stream 13 475-1475 Copy '' copy to the host\n");
}

/* The names are those in the libraries of cuDNN 9.19. */
TEST(cudnns_kernels_that_change_a_layout_are_known)
{
    static const char *const names[] = {"nhwcToNchwKernel",
                                        "nchwToFoldedNhwcKernel",
                                        "foldedNchwToNchwKernel",
                                        "foldedNhwcToNhwcKernel",
                                        "nhwcAddPaddingKernel",
                                        "tensorTransformGeneric",
                                        "convertTensor_kernel",
                                        "genericTranspose_kernel",
                                        "cubeTransposeDeviceGeneric_kernel",
                                        "transposeDirect_kernel",
                                        "transposeBlock_kernel",
                                        "transposeWarp_kernel",
                                        "transpose_readWrite_alignment_kernel(cudnnTransposeParams<float>)"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        Profile *profile;
        converter = names[i];
        assert_ok(profile_on_double(&profile, &err));
        converter = NULL;
        assert_string_equal(profile->tracks.at[1].spans.at[0].category, "LayoutConversion");
    }
}

TEST(the_files_show_what_ran_on_the_gpu)
{
    Profile *profile;
    assert_ok(profile_on_double(&profile, &err));
    Study study = {.result = {profile}, .backend = "cuda", .precision = "fp32"};
    const char *trace = scratch_path("trace.json"), *costs = scratch_path("costs.pbtxt");
    assert_ok(save_trace(&study, trace, test_arena(), &err));
    assert_ok(save_cost_graph(&study, costs, test_arena(), &err));
    assert_contains(file_text(trace), "GPU stream 13");
    assert_contains(file_text(trace), "layout conversion: void cudnn::nchwToNhwcKernel");
    assert_contains(file_text(costs), "name: \"x\"\n  device: \"/device:CPU:0\"");
    assert_contains(file_text(costs), "name: \"c\"\n  device: \"/device:GPU:0\"");
    assert_contains(file_text(costs), "compute_cost: 435");
}

TEST(records_that_are_lost_or_lack_times_count_as_dropped)
{
    Profile *profile;
    tape.loses_records = true;
    assert_ok(profile_on_double(&profile, &err));
    tape.loses_records = false;
    assert_int_equal(profile->dropped_records, 2 * 2 * (1 + 3)); /* for each of two kernels in four laps */
    assert_node_times(profile);
}

TEST(an_unfinished_record_ends_its_buffer_alone)
{
    assert_ok(gopt_module.start(&err));
    assert_ok(gopt_module.now(&tape.time, &err));
    record_kernel("hidden", 1);
    PREPEND(&tape.work, CUpti_ActivityKernel10, CUPTI_ACTIVITY_KIND_INVALID);
    record_kernel("seen", 1);
    PREPEND(&tape.links, CUpti_ActivityExternalCorrelation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
            TAG_KIND, 5, 6);
    assert_ok(gopt_module.collect(&err));
    int64_t dropped = 0;
    Activity read[3];
    for (int i = 0; i < COUNT_OF(read); i++)
        assert_ok(gopt_module.read(&read[i], &dropped, &err));
    assert_string_equal(read[0].name, "seen");
    assert_true(read[1].kind == ACTIVITY_LINK && read[1].tag == 5 && read[2].kind == ACTIVITY_NONE);
    assert_int_equal(dropped, 1);
    gopt_module.stop();
}

TEST(a_second_subscriber_is_told_so)
{
    assert_ok(gopt_module.start(&err));
    assert_fails(profile_on_double(&(Profile *){NULL}, &err), GOPT_UNSUPPORTED, "one profiler at a time");
    assert_true(tape.subscribers == 1 && tape.kinds > 0 && bench.held == 0); /* the first goes on */
    gopt_module.stop();
}

/* All but those that end the recording, where nobody is left to tell. */
TEST(any_call_may_fail)
{
    tape = (struct Tape){0};
    assert_ok(gopt_module.start(&err));
    int starting = tape.calls;
    gopt_module.stop();
    int ending = tape.calls - starting;
    tape = (struct Tape){0};
    assert_ok(profile_on_double(&(Profile *){NULL}, &err));
    for (int call = tape.calls - ending; call > 0; call--) {
        tape = (struct Tape){.failing_call = call};
        Error why;
        Status status = profile_on_double(&(Profile *){NULL}, &why);
        expect_status(status, GOPT_DEVICE_FAILED, &why, tape.failed, __FILE__, __LINE__);
        assert_true(tape.subscribers == 0 && tape.kinds == 0 && !tape.work.bytes && bench.held == 0);
    }
}

TEST(both_modules_load_and_a_missing_gpu_is_named)
{
    const void *table;
    assert_ok(module_load(&table, "cupti", test_arena(), &err));
    Error why;
    Status status = cuda_load(&(const DeviceCalls *){NULL}, test_arena(), &why);
    if (status != GOPT_OK)
        expect_status(status, GOPT_UNSUPPORTED, &why, "there is no GPU here", __FILE__, __LINE__);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_go_to_their_nodes_and_streams),
                                       cmocka_unit_test(cudnns_kernels_that_change_a_layout_are_known),
                                       cmocka_unit_test(the_files_show_what_ran_on_the_gpu),
                                       cmocka_unit_test(records_that_are_lost_or_lack_times_count_as_dropped),
                                       cmocka_unit_test(an_unfinished_record_ends_its_buffer_alone),
                                       cmocka_unit_test(a_second_subscriber_is_told_so),
                                       cmocka_unit_test(any_call_may_fail),
                                       cmocka_unit_test(both_modules_load_and_a_missing_gpu_is_named)};
    if (CUPTI_API_VERSION < 130200 ||
        cuda_load(&(const DeviceCalls *){NULL}, test_arena(), &(Error){""}) == GOPT_OK)
        return cmocka_run_group_tests(tests, NULL, free_test_memory);
    print_message("From 13.2 on, CUPTI's parser may crash without a driver.\n");
    return SKIPPED;
}
