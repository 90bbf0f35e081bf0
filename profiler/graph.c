/* The measured graph as DOT or GraphML, which igraph writes. */
#include "formats/file.h"
#include "profiler/study.h"

#include <math.h>
#include <stdlib.h>

/* XML has no way to say control characters, U+FFFE or U+FFFF. */
static const char *printable(const char *text, Arena *arena)
{
    char *copy = arena_printf(arena, "%s", text);
    for (char *c = copy; *c; c++) {
        if ((unsigned char)*c < ' ')
            *c = '?';
        else if (strncmp(c, "\xef\xbf\xbe", 3) == 0 || strncmp(c, "\xef\xbf\xbf", 3) == 0)
            c[2] = '\xbd';
    }
    return copy;
}

/* Graphviz reads entities in a label, so there an ampersand must be one. */
static const char *label_of(const NodeCost *cost, const char *name, const char *op, bool as_graphml,
                            Arena *arena)
{
    Text label = {.arena = arena};
    for (const char *c = arena_printf(arena, "%s\n%s, %lld us", name, op, llround(1e6 * cost->time.median));
         *c; c++)
        text_printf(&label, *c == '&' && !as_graphml ? "%camp;" : "%c", *c);
    return label.chars;
}

enum { NAME, OP, LAYOUT, RESULT, LABEL, SHAPE, TEXT_COLUMNS };
enum { TIME, FLOPS, BYTES, CRITICAL, NUMBER_COLUMNS };

typedef LIST(Column) Columns;

static Columns columns_of(const Dataflow *flow, const CriticalPath *path, bool as_graphml, Arena *arena)
{
    static const char *const text_names[] = {"name", "op", "data_layout", "result", "label", "shape"};
    static const char *const number_names[] = {"time_ns", "flops", "bytes", "critical"};
    const char **texts[TEXT_COLUMNS];
    double *numbers[NUMBER_COLUMNS];
    int count = flow->vertices.count;
    Columns columns = {0};
    for (int i = 0; i < TEXT_COLUMNS; i++) {
        texts[i] = NEW_ARRAY(arena, const char *, count);
        if (i != SHAPE || !as_graphml)
            PUSH(arena, columns, (Column){text_names[i], .texts = texts[i]});
    }
    for (int i = 0; i < NUMBER_COLUMNS; i++)
        PUSH(arena, columns,
             (Column){number_names[i], .numbers = numbers[i] = NEW_ARRAY(arena, double, count)});
    PUSH(arena, columns, (Column){"bytes", true, flow->bytes});

    for (int i = 0, on_path = 0; i < count; i++) {
        const NodeCost *cost = flow->vertices.at[i];
        texts[NAME][i] = printable(cost->name, arena);
        texts[OP][i] = printable(cost->op, arena);
        texts[LAYOUT][i] = layout_name(cost->node) ? layout_name(cost->node) : "";
        texts[RESULT][i] =
            cost->node->results.count ? arena_printf(arena, "%s", type_text(cost->results).chars) : "";
        texts[LABEL][i] = label_of(cost, texts[NAME][i], texts[OP][i], as_graphml, arena);
        texts[SHAPE][i] = cost->node->op == OP_TRANSPOSE ? "hexagon" : "box";
        numbers[TIME][i] = round(1e9 * cost->time.median);
        numbers[FLOPS][i] = cost->flops;
        numbers[BYTES][i] = cost->bytes;
        numbers[CRITICAL][i] = on_path < path->nodes.count && path->nodes.at[on_path] == cost;
        on_path += numbers[CRITICAL][i] > 0;
    }
    return columns;
}

Status save_graph(const Study *study, const char *path, Arena *scratch, Error *err)
{
    const Analysis *analysis;
    CriticalPath critical;
    TRY(analysis_load(&analysis, scratch, err));
    Dataflow flow = dataflow_of(study->result.profile, analysis, scratch);
    TRY(find_critical_path(&critical, &flow, scratch, err));
    bool as_graphml = path_ends_with(path, ".graphml");
    Columns columns = columns_of(&flow, &critical, as_graphml, scratch);

    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    const char *complaint =
        memory ? analysis->write(&flow.dag, columns.at, columns.count, as_graphml, memory) : NULL;
    bool written = memory && fclose(memory) == 0;
    arena_defer(scratch, free, text);
    TRY(analysis_outcome(complaint, err));
    if (!written)
        return FAIL(err, GOPT_NO_MEMORY, "%s: no memory to write it", path);
    return file_write(path, (Bytes){(const uint8_t *)text, size}, scratch, err);
}
