/* Saving the tensors of a run. A file's name is made of harmless characters alone, whatever its tensor is
 * called. */
#include "formats/npy.h"
#include "graph/census.h"
#include "graph/handle.h"
#include "graph/names.h"
#include "graphopt/debug.h"
#include "profiler/json.h"
#include "profiler/watch.h"

#include <ctype.h>
#include <fnmatch.h>

enum { INDEX_VERSION = 1, LONGEST_STEM = 160, MOST_TURNS = 100 };

typedef struct {
    Watch watch;
    const char *folder, *const *patterns;
    size_t pattern_count;
} DumpRequest;

typedef struct {
    const char *name, *node, *stem;
    int turns;
} Wanted;

typedef struct {
    const char *folder;
    Arena *arena, *scratch;
    Wanted ***wanted; /* by graph id and value id */
    Table stems;      /* in lower case, for file systems that ignore it */
    json_t *index;
    const Node *node; /* the one in hand */
    const Tensor *const *results;
    Error *err;
} Dump;

static const char *tensor_name(const Value *value, Arena *arena)
{
    const Graph *graph = value->producer->graph;
    const char *name = value_name(value, arena);
    return graph->owner
               ? arena_printf(arena, "%s/%d/%s", node_path(graph->owner, arena), body_index(graph), name)
               : name;
}

/* It keeps the end of a long name, which tells more than the start. It has no dots, so a turn can follow one.
 */
static const char *stem_for(Dump *dump, const char *name)
{
    size_t length = strlen(name);
    char *stem = arena_printf(dump->arena, "%s",
                              !length ? "_" : name + (length > LONGEST_STEM ? length - LONGEST_STEM : 0));
    char *lower = arena_printf(dump->arena, "%s", stem);
    for (size_t i = 0; stem[i]; i++) {
        bool is_plain = !(stem[i] & 0x80) && (isalnum(stem[i]) || (stem[i] == '-' && i > 0));
        stem[i] = is_plain ? stem[i] : '_';
        lower[i] = (char)tolower(stem[i]);
    }
    return arena_printf(dump->arena, "%s%s", stem,
                        table_claim(&dump->stems, dump->arena, lower) + strlen(stem));
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static Status choose_tensors(Dump *dump, const DumpRequest *request, Error *err)
{
    const Model *model = request->watch.model;
    Arena *arena = dump->arena;
    Graphs graphs = model_graphs(model, arena);
    Nodes nodes = model_needed_nodes(model, arena);
    bool *was_matched = NEW_ARRAY(arena, bool, request->pattern_count);
    dump->wanted = NEW_ARRAY(arena, Wanted **, graphs.count);
    EACH (graph, graphs)
        dump->wanted[(*graph)->id] = NEW_ARRAY(arena, Wanted *, (*graph)->value_limit);
    EACH (node, nodes) {
        EACH (value, (*node)->results) {
            Wanted wanted = {tensor_name(*value, arena), node_path(*node, arena)};
            bool is_wanted = request->pattern_count == 0 && !(*value)->fact.constant;
            for (size_t i = 0; i < request->pattern_count; i++)
                if (matches(request->patterns[i], wanted.name) || matches(request->patterns[i], wanted.node))
                    is_wanted = was_matched[i] = true;
            if (!is_wanted)
                continue;
            wanted.stem = stem_for(dump, wanted.name);
            dump->wanted[(*node)->graph->id][(*value)->id] = arena_copy(arena, &wanted, sizeof wanted);
        }
    }
    for (size_t i = 0; i < request->pattern_count; i++)
        if (!was_matched[i])
            return FAIL(err, GOPT_USAGE, "%s: the outputs need no tensor or node like '%s'", model->path,
                        request->patterns[i]);
    return GOPT_OK;
}

static Status save_results(void *context)
{
    Dump *dump = context;
    Arena *scratch = dump->scratch;
    EACH (value, dump->node->results) {
        Wanted *wanted = dump->wanted[dump->node->graph->id][(*value)->id];
        const Tensor *tensor = dump->results[(*value)->port];
        if (!wanted || !tensor || dtype_size(tensor->type.dtype) == 0 || wanted->turns == MOST_TURNS)
            continue;
        int turn = wanted->turns++;
        const char *file = turn ? arena_printf(scratch, "%s.%d.npy", wanted->stem, turn)
                                : arena_printf(scratch, "%s.npy", wanted->stem);
        TRY(npy_write(tensor, path_join(dump->folder, file, scratch), scratch, dump->err));
        json_push(&dump->index,
                  json_pack("{ss ss ss ss ss si}", "file", file, "name", as_utf8(wanted->name, scratch),
                            "node", as_utf8(wanted->node, scratch), "op",
                            as_utf8(node_kind(dump->node), scratch), "type", type_text(&tensor->type).chars,
                            "turn", turn));
        arena_clear(scratch);
    }
    return GOPT_OK;
}

static Status node_ended(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                         Error *err)
{
    (void)in;
    Dump *dump = context;
    dump->node = node;
    dump->results = out;
    dump->err = err;
    return arena_try(dump->arena, save_results, dump, err);
}

/* A run that fails leaves what came before the failure, which is when it is wanted most. */
static Status dump_run(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const DumpRequest *request = context;
    Dump dump = {request->folder, arena, arena_child(arena), .stems.arena = arena};
    TRY(choose_tensors(&dump, request, err));
    TRY(folder_make(request->folder, arena, err));
    const char *path = path_join(request->folder, "index.json", arena);
    Session *session;
    Error later;
    dump.index = json_array();
    Status ran = watch_run(&session, &request->watch, &(Observer){NULL, node_ended, &dump}, arena, err);
    Status listed = json_save(json_pack("{ss si so}", "format", "graphopt-tensors", "version", INDEX_VERSION,
                                        "tensors", dump.index),
                              path, arena, ran == GOPT_OK ? err : &later);
    return ran == GOPT_OK ? listed : ran;
}

Status gopt_dump_tensors(const Model *model, const char *folder, const char *const *patterns, size_t count,
                         const gopt_inputs *inputs, const gopt_run_options *options, Error *err)
{
    return with_arena(dump_run, &(DumpRequest){{model, inputs, options}, folder, patterns, count}, err);
}
