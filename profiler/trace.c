/* The Trace Event format of chrome://tracing and Perfetto. Events are written one at a time, a line each. */
#include "profiler/json.h"
#include "profiler/study.h"

#include <math.h>

enum { NODES_THREAD = 1, FLOW_INSET = 5 }; /* nanoseconds, so that rounding leaves an arrow inside its span */

typedef struct {
    Output *output;
    Arena *scratch; /* cleared after each event */
    int process;
    json_int_t flows;
    bool started, out_of_memory;
} Trace;

/* Takes the event over. */
static void write_event(Trace *trace, int thread, const char *phase, json_t *event)
{
    json_put(&event, "ph", json_string(phase));
    json_put(&event, "pid", json_integer(trace->process));
    json_put(&event, "tid", json_integer(thread));
    output_print(trace->output, trace->started ? ",\n" : "\n");
    trace->started = true;
    trace->out_of_memory |= !json_write(event, trace->output);
    json_decref(event);
    arena_clear(trace->scratch);
}

static void write_label(Trace *trace, int thread, const char *kind, const char *name)
{
    write_event(trace, thread, "M",
                json_pack("{ss s{so}}", "name", kind, "args", "name", json_name(name, trace->scratch)));
}

static void start_process(Trace *trace, const char *name)
{
    trace->process++;
    write_label(trace, NODES_THREAD, "process_name", name);
    write_event(trace, NODES_THREAD, "M",
                json_pack("{ss s{si}}", "name", "process_sort_index", "args", "sort_index", trace->process));
}

static double nanoseconds(double seconds)
{
    return round(1e9 * seconds);
}

/* Both ends are rounded, rather than the length, so that nested spans stay nested. Takes `args` over. */
static void write_span(Trace *trace, int thread, Span span, json_t *args)
{
    double start = nanoseconds(span.start), end = nanoseconds(span.end);
    json_put(&args, "name", json_name(span.node, trace->scratch));
    write_event(trace, thread, "X",
                json_pack("{so ss sf sf so}", "name", json_name(span.title, trace->scratch), "cat",
                          span.category, "ts", start / 1e3, "dur", (end - start) / 1e3, "args", args));
}

static void write_track(Trace *trace, int thread, const Track *track)
{
    write_label(trace, thread, "thread_name", track->name);
    EACH (span, track->spans)
        write_span(trace, thread, *span, json_object());
}

static void write_node(Trace *trace, const NodeEvent *event)
{
    const NodeCost *cost = event->cost;
    json_t *args = json_object();
    if (cost->node->results.count > 0)
        json_put(&args, "result", json_string(type_text(&cost->results[0]).chars));
    if (layout_name(cost->node))
        json_put(&args, "layout", json_string(layout_name(cost->node)));
    write_span(trace, NODES_THREAD, (Span){cost->op, "Op", cost->name, event->start, event->end}, args);
}

static double inset(const NodeEvent *event)
{
    return fmin(FLOW_INSET, floor((nanoseconds(event->end) - nanoseconds(event->start)) / 2));
}

static void write_flow(Trace *trace, const NodeEvent *from, const NodeEvent *to, int port)
{
    trace->flows++;
    for (int is_end = 0; is_end < 2; is_end++) {
        double time = is_end ? nanoseconds(to->start) + inset(to) : nanoseconds(from->end) - inset(from);
        json_t *event =
            json_pack("{ss ss sI sf}", "name", arena_printf(trace->scratch, "%s:%d", from->cost->name, port),
                      "cat", "Tensor", "id", trace->flows, "ts", time / 1e3);
        if (is_end) /* to the span around it, not to the next */
            json_put(&event, "bp", json_string("e"));
        write_event(trace, NODES_THREAD, is_end ? "f" : "s", event);
    }
}

/* An arrow comes from the latest run of the producer. Those from constants would only hide the others. */
static void write_nodes(Trace *trace, const Profile *profile, Arena *arena)
{
    const NodeEvent **latest = NEW_ARRAY(arena, const NodeEvent *, profile->nodes.count);
    write_label(trace, NODES_THREAD, "thread_name", "nodes");
    EACH (event, profile->events) {
        write_node(trace, event);
        EACH (use, event->cost->node->operands) {
            const NodeCost *source = cost_behind(event->cost, (*use)->value);
            if (source && latest[source->index] && !(*use)->value->fact.constant)
                write_flow(trace, latest[source->index], event, (*use)->value->port);
        }
        latest[event->cost->index] = event;
    }
}

static void write_profile(Trace *trace, const char *name, const Profile *profile, Arena *arena)
{
    start_process(trace, name);
    write_nodes(trace, profile, arena);
    for (int i = 0; i < profile->tracks.count; i++)
        write_track(trace, NODES_THREAD + 1 + i, &profile->tracks.at[i]);
    EACH (level, profile->memory)
        write_event(trace, NODES_THREAD, "C",
                    json_pack("{ss sf s{sI}}", "name", "live memory", "ts", nanoseconds(level->time) / 1e3,
                              "args", "bytes", (json_int_t)level->bytes));
}

static void write_passes(Trace *trace, const gopt_optimization *optimization, Arena *arena)
{
    Track track = {"passes"};
    double time = 0;
    for (size_t i = 0; i < optimization->pass_count; i++) {
        const gopt_pass_record *pass = optimization->passes[i];
        PUSH(arena, track.spans, (Span){pass->name, "Pass", pass->name, time, time + pass->seconds});
        time += pass->seconds;
    }
    start_process(trace, "passes");
    write_track(trace, NODES_THREAD, &track);
}

Status save_trace(const Study *study, const char *path, Arena *scratch, Error *err)
{
    Trace trace = {.scratch = arena_child(scratch)};
    TRY(output_open(&trace.output, scratch, path, err));
    output_print(trace.output, "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [");
    if (study->original.profile)
        write_profile(&trace, "original", study->original.profile, scratch);
    write_profile(&trace, "optimized", study->result.profile, scratch);
    if (study->options.optimization)
        write_passes(&trace, study->options.optimization, scratch);
    output_print(trace.output, "\n]}\n");
    if (trace.out_of_memory)
        return FAIL(err, GOPT_NO_MEMORY, "%s: no memory to write the trace", path);
    return output_commit(trace.output, err);
}
