#include "profiler/device_clock.h"

#include "executor/backends/module.h"
#include "graph/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One run of one node. Its tag is its place in the lap. */
typedef struct {
    NodeCost *cost;
    double start, own, *sample;
    double computed, last_end; /* on the device */
} Visit;

typedef LIST(Activity) Activities;

struct DeviceClock {
    const Recorder *recorder;
    Arena *arena, *lap;
    uint64_t origin;
    LIST(Visit) visits;
    int open[MAX_NESTING + 3], depth; /* the visits whose tags are pushed */
    Status status;                    /* of entering, which cannot say */
    Error err;
};

static Status pop_tags(DeviceClock *clock, Error *err)
{
    for (; clock->depth > 0; clock->depth--)
        TRY(clock->recorder->pop_tag(err));
    return GOPT_OK;
}

static void stop(void *object)
{
    DeviceClock *clock = object;
    (void)pop_tags(clock, &clock->err);
    clock->recorder->stop();
}

Status device_clock_start(DeviceClock **out, const Recorder *recorder, Arena *arena, Error *err)
{
    const void *table = recorder;
    if (!table)
        TRY(module_load(&table, "cupti", arena, err));
    DeviceClock *clock = *out = NEW(arena, DeviceClock);
    *clock = (DeviceClock){table, arena, arena_child(arena)};
    TRY(clock->recorder->start(err));
    arena_defer(arena, stop, clock);
    return GOPT_OK;
}

Status device_clock_begin_lap(DeviceClock *clock, double *origin, Error *err)
{
    clock->visits.count = 0;
    TRY(clock->recorder->collect(err)); /* what ran between two laps is never read */
    TRY(clock->recorder->now(&clock->origin, err));
    *origin = clock_seconds();
    return GOPT_OK;
}

static Status enter(void *context)
{
    DeviceClock *clock = context;
    PUSH(clock->arena, clock->visits, (Visit){0});
    TRY(clock->recorder->push_tag(clock->visits.count - 1, &clock->err));
    clock->open[clock->depth++] = clock->visits.count - 1;
    return GOPT_OK;
}

/* A lack of memory must not unwind through the session. */
void device_clock_enter(DeviceClock *clock)
{
    if (clock->status == GOPT_OK)
        clock->status = arena_try(clock->arena, enter, clock, &clock->err);
}

Status device_clock_leave(DeviceClock *clock, NodeCost *cost, double start, double own, double *sample,
                          Error *err)
{
    if (clock->status != GOPT_OK)
        return FAIL(err, clock->status, "%s", clock->err.message);
    clock->visits.at[clock->open[--clock->depth]] = (Visit){cost, start, own, sample};
    return clock->recorder->pop_tag(err);
}

static int by_correlation(const void *left, const void *right)
{
    const Activity *a = left, *b = right;
    return (a->correlation > b->correlation) - (a->correlation < b->correlation);
}

static int by_stream_and_start(const void *left, const void *right)
{
    const Activity *a = left, *b = right;
    return a->stream != b->stream ? (a->stream > b->stream ? 1 : -1)
                                  : (a->start > b->start) - (a->start < b->start);
}

static Status read_all(DeviceClock *clock, Activities *links, Activities *work, int64_t *dropped, Error *err)
{
    TRY(clock->recorder->collect(err));
    for (;;) {
        Activity activity;
        TRY(clock->recorder->read(&activity, dropped, err));
        if (activity.kind == ACTIVITY_NONE)
            break;
        activity.name = activity.name ? arena_printf(clock->lap, "%s", activity.name) : NULL;
        Activities *list = activity.kind == ACTIVITY_LINK ? links : work;
        PUSH(clock->lap, *list, activity);
    }
    if (links->at)
        qsort(links->at, links->count, sizeof(Activity), by_correlation);
    if (work->at)
        qsort(work->at, work->count, sizeof(Activity), by_stream_and_start);
    return GOPT_OK;
}

/* NULL for what no node asked for, such as the copies of the outputs. */
static Visit *visit_behind(const DeviceClock *clock, const Activities *links, const Activity *work)
{
    const Activity *link =
        links->at ? bsearch(work, links->at, links->count, sizeof *work, by_correlation) : NULL;
    return link && link->tag < (uint64_t)clock->visits.count ? &clock->visits.at[link->tag] : NULL;
}

/* cuDNN starts these on its own, around an engine that wants another layout. */
static bool converts_layout(const char *kernel)
{
    static const char *const marks[] = {
        "nchwTo",          "nhwcTo",        "foldedNchwTo",        "foldedNhwcTo",  "AddPaddingKernel",
        "tensorTransform", "convertTensor", "genericTranspose",    "cubeTranspose", "transposeDirect",
        "transposeBlock",  "transposeWarp", "cudnnTransposeParams"};
    for (int i = 0; i < COUNT_OF(marks); i++)
        if (strstr(kernel, marks[i]))
            return true;
    return false;
}

static Span span_of(const Activity *work, const Visit *visit, double start, double end, Arena *arena)
{
    bool converts = work->kind == ACTIVITY_KERNEL && converts_layout(work->name);
    const char *category = converts ? "LayoutConversion" : work->kind == ACTIVITY_COPY ? "Copy" : "Kernel";
    return (Span){arena_printf(arena, "%s%s", converts ? "layout conversion: " : "", work->name), category,
                  visit ? visit->cost->name : "", start, end};
}

static double seconds_at(const DeviceClock *clock, uint64_t time)
{
    return (double)(int64_t)(time - clock->origin) * 1e-9;
}

Status device_clock_end_lap(DeviceClock *clock, Tracks *tracks, int64_t *dropped, Arena *arena, Error *err)
{
    Activities links = {0}, all = {0};
    arena_clear(clock->lap);
    TRY(read_all(clock, &links, &all, dropped, err));
    EACH (work, all) {
        Visit *visit = visit_behind(clock, &links, work);
        double start = seconds_at(clock, work->start), end = seconds_at(clock, work->end);
        if (visit) {
            visit->computed += work->kind == ACTIVITY_COPY ? 0 : end - start;
            visit->last_end = fmax(visit->last_end, end);
        }
        if (tracks && (work == all.at || work->stream != work[-1].stream))
            PUSH(arena, *tracks, (Track){arena_printf(arena, "GPU stream %u", work->stream)});
        if (tracks)
            PUSH(arena, tracks->at[tracks->count - 1].spans, span_of(work, visit, start, end, arena));
    }
    EACH (visit, clock->visits) {
        double waited = fmin(fmax(visit->last_end - visit->start, 0), visit->own);
        *visit->sample += visit->computed > 0 ? visit->computed - visit->own : -waited;
        visit->cost->on_gpu |= visit->computed > 0;
    }
    return GOPT_OK;
}
