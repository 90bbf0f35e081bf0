/* What the steps of a random graph are written with. They write its text form. */
#ifndef TESTS_SUPPORT_RANDOM_BUILDER_H
#define TESTS_SUPPORT_RANDOM_BUILDER_H

#include "support/random_graphs.h"

enum { HIGHEST_RANK = 5 };

/* A tensor of floats, with the sizes that it has in a run. */
typedef struct {
    const char *name;
    Type type;
} Item;

/* A graph, a body, a branch or a loop frame. */
typedef struct {
    LIST(Item) items;
    int depth;
    const char *anchor; /* what keeps a constant in the branch or frame, or NULL */
} Region;

typedef struct {
    RandomGraph *graph;
    Format format;
    int opset, names;
    uint64_t state;
    bool cubes, symbolic, placed, whole_table, ties;
    Text text;
    Region region;
} Builder;

/* The formats that can spell a step or an op. The text form has them all. */
enum { IN_ONNX = 1 << FORMAT_ONNX, IN_TF = 1 << FORMAT_TENSORFLOW, IN_BOTH = IN_ONNX | IN_TF };
enum { KEEPS_SIZES = 1 << 3, TAKES_EMPTY = 1 << 4, OUTERMOST = 1 << 5, NESTING = 1 << 6 };

/* `write` gives a tensor that depends on `x`. The lists end with an empty row. */
typedef struct {
    Item (*write)(Builder *b, Item x);
    int weight, lowest_rank, highest_rank;
    unsigned flags;
    int first_opset;
} Step;

extern const Step arithmetic_steps[], movement_steps[], layer_steps[], control_steps[], rare_steps[];

int below(Builder *b, int limit);
bool one_in(Builder *b, int odds);
bool spells(const Builder *b, unsigned formats, int first_opset);
bool onnx_style(Builder *b); /* where the formats differ; the text form takes either */
const char *one_of(Builder *b, const char *words);
/* From the words of both formats, and those of the format in hand. */
const char *op_of(Builder *b, const char *both, const char *onnx, const char *tensorflow);
Perm some_perm(Builder *b, int rank);
int some_axis(Builder *b, int axis, int rank); /* that one, counted from either end */

#define SAY(b, ...) arena_printf((b)->graph->arena, __VA_ARGS__)

/* These write a node, and give its name, which is its first result's. line() adds no device or control edge.
 */
const char *line(Builder *b, int results, const char *text);
const char *node_with(Builder *b, int results, const char *text);
#define NODE(b, ...) node_with(b, 1, SAY(b, __VA_ARGS__))
const char *result_of(Builder *b, const char *node, int port);

/* Later steps may read it. */
Item item(Builder *b, const char *name, Type type);
#define ITEM(b, type, ...) item(b, NODE(b, __VA_ARGS__), type)

/* Operands. A `fixed` one is a literal or a Const; the others may be fed too. */
const char *fixed(Builder *b, const Tensor *tensor);
const char *maybe_fed(Builder *b, const Tensor *tensor);
const char *fed(Builder *b, const Tensor *tensor);
Tensor *ints(Builder *b, int count, const int64_t *values);
const Tensor *scalar(Builder *b, int64_t value);
Tensor *floats(Builder *b, Type type);
const char *weights(Builder *b, Type type);

Item turned(Builder *b, Item x, Perm perm);
Item shaped(Builder *b, Type type);                 /* an earlier tensor, a new input or a constant */
Item chain(Builder *b, Item x, unsigned flags);     /* a few steps with these flags */
Item by_recipe(Builder *b, Item x, unsigned flags); /* `x` if none fits */
Item chain_back(Builder *b, Item x);                /* ends with the sizes of `x` */

Type without_axis(Type type, int axis);
Type with_axis(Type type, int axis, Dim size);
Type resized(Type type, int axis, Dim size);

#endif
