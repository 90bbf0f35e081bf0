/* The Trace Event format of chrome://tracing and Perfetto. Events are written one at a time, a line each. */
#include "formats/file.h"
#include "profiler/profile.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

typedef struct {
    Output *output;
    Arena *scratch; /* cleared after each event */
    int process;
    bool started, out_of_memory;
} Trace;

static int write_piece(const char *bytes, size_t size, void *output)
{
    output_write(output, bytes, size);
    return 0;
}

static void write_text(Trace *trace, const char *text)
{
    output_write(trace->output, text, strlen(text));
}

/* Takes the event over; NULL is one that could not be made. */
static void write_event(Trace *trace, json_t *event)
{
    write_text(trace, trace->started ? ",\n" : "\n");
    trace->started = true;
    if (!event || json_dump_callback(event, write_piece, trace->output, JSON_REAL_PRECISION(15)) != 0)
        trace->out_of_memory = true;
    json_decref(event);
    arena_clear(trace->scratch);
}

static void write_track_heading(Trace *trace, const char *name)
{
    write_event(trace, json_pack("{ss ss si si s{ss}}", "name", "process_name", "ph", "M", "pid",
                                 trace->process, "tid", 1, "args", "name", as_utf8(name, trace->scratch)));
    write_event(trace, json_pack("{ss ss si si s{si}}", "name", "process_sort_index", "ph", "M", "pid",
                                 trace->process, "tid", 1, "args", "sort_index", trace->process));
}

/* Both ends are rounded to nanoseconds, rather than the length, so that nested spans stay nested. */
static void write_span(Trace *trace, const char *category, const char *title, TraceSpan span)
{
    double start = round(1e9 * span.start), end = round(1e9 * (span.start + span.duration));
    title = as_utf8(title, trace->scratch);
    write_event(trace, json_pack("{ss ss ss si si sf sf s{ss}}", "name", title, "cat", category, "ph", "X",
                                 "pid", trace->process, "tid", 1, "ts", start / 1e3, "dur",
                                 (end - start) / 1e3, "args", "name", as_utf8(span.name, trace->scratch)));
}

static void write_profile(Trace *trace, const Profile *profile)
{
    double origin = INFINITY;
    EACH (event, profile->events)
        origin = fmin(origin, event->start);
    EACH (event, profile->events) {
        TraceSpan span = {event->cost->name, event->start - origin, event->duration};
        write_span(trace, "Op", node_kind(event->cost->node), span);
    }
}

static void write_spans(Trace *trace, const TraceSpan *spans, int count)
{
    double origin = INFINITY;
    for (int i = 0; i < count; i++)
        origin = fmin(origin, spans[i].start);
    for (int i = 0; i < count; i++) {
        TraceSpan span = {spans[i].name, spans[i].start - origin, spans[i].duration};
        write_span(trace, "Pass", span.name, span);
    }
}

Status trace_write(const TraceTrack *tracks, int count, const char *path, Arena *scratch, Error *err)
{
    Trace trace = {.scratch = arena_child(scratch)};
    TRY(output_open(&trace.output, scratch, path, err));
    write_text(&trace, "{\"traceEvents\": [");
    for (const TraceTrack *track = tracks; track < tracks + count; track++) {
        trace.process++;
        write_track_heading(&trace, track->name);
        if (track->profile)
            write_profile(&trace, track->profile);
        else
            write_spans(&trace, track->spans, track->span_count);
    }
    write_text(&trace, "\n]}\n");
    if (trace.out_of_memory)
        return FAIL(err, GOPT_NO_MEMORY, "%s: no memory to write the trace", path);
    return output_commit(trace.output, err);
}
