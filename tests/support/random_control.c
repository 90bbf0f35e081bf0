/* Steps of random graphs: bodies, dataflow branches, loop frames and variables. */
#include "support/random_builder.h"

static Region enter_region(Builder *b, const char *anchor)
{
    Region outer = b->region;
    b->region = (Region){.depth = outer.depth + 1, .anchor = anchor};
    return outer;
}

static const char *truth(Builder *b)
{
    const Tensor *tensor = tensor_int_scalar(b->graph->arena, DT_BOOL, below(b, 2));
    return b->region.depth == 0 ? fed(b, tensor) : fixed(b, tensor);
}

/* Until close_body(), lines go into a body. */
typedef struct {
    Region region;
    Text text;
} Outside;

static Outside open_body(Builder *b)
{
    Outside outside = {enter_region(b, NULL), b->text};
    b->text = (Text){.arena = b->graph->arena};
    return outside;
}

static const char *close_body(Builder *b, Outside outside, const char *outputs)
{
    const char *body = SAY(b, "{\n%sreturn %s }", b->text.chars, outputs);
    b->region = outside.region;
    b->text = outside.text;
    return body;
}

static Item body_input(Builder *b, Type type)
{
    return item(b, line(b, 1, "Input"), type);
}

static const char *branch(Builder *b, Type type)
{
    Outside outside = open_body(b);
    Item x = body_input(b, type);
    body_input(b, type);
    return close_body(b, outside, chain_back(b, x).name);
}

static Item choice(Builder *b, Item x)
{
    const char *operands = SAY(b, "%s, %s", x.name, shaped(b, x.type).name), *first = branch(b, x.type);
    if (onnx_style(b))
        return ITEM(b, x.type, "If(%s, %s) captures 2 %s %s", truth(b), operands, first, branch(b, x.type));
    if (one_in(b, 3))
        return ITEM(b, x.type, "Call(%s) %s", operands, first);
    if (one_in(b, 2))
        return ITEM(b, x.type, "Case(i32[]{%d}, %s) %s %s", below(b, 2), operands, first, branch(b, x.type));
    return ITEM(b, x.type, "If(%s, %s) by_size=1 %s %s", truth(b), operands, first, branch(b, x.type));
}

static Item while_loop(Builder *b, Item x)
{
    const char *other = shaped(b, x.type).name;
    Outside outside = open_body(b);
    const char *turn = line(b, 1, "Input");
    Item state = body_input(b, x.type), invariant = body_input(b, x.type);
    const char *outputs =
        SAY(b, "%s, %s, %s", NODE(b, "Add(%s, i32[]{1})", turn), chain_back(b, state).name, invariant.name);
    const char *step = close_body(b, outside, outputs);
    const char *test = "{ i = Input; x = Input; y = Input; more = Less(i, i32[]{2}) }";
    const char *loop = node_with(b, 3, SAY(b, "While(i32[]{0}, %s, %s) %s %s", x.name, other, test, step));
    item(b, result_of(b, loop, 2), x.type);
    return item(b, result_of(b, loop, 1), x.type);
}

static Item counted_loop(Builder *b, Item x)
{
    const char *other = shaped(b, x.type).name;
    Outside outside = open_body(b);
    line(b, 1, "Input : i64[]");
    const char *more = NODE(b, "Identity(%s)", line(b, 1, "Input : bool[]"));
    Item state = body_input(b, x.type), captured = body_input(b, x.type);
    Item next = chain_back(b, state), row = chain_back(b, captured);
    const char *body = close_body(b, outside, SAY(b, "%s, %s, %s", more, next.name, row.name));
    const char *loop = node_with(b, 2, SAY(b, "Loop(2, true, %s, %s) captures 1 %s", x.name, other, body));
    if (x.type.rank < HIGHEST_RANK)
        item(b, result_of(b, loop, 1), with_axis(x.type, 0, 2));
    return item(b, loop, x.type);
}

static Item scan(Builder *b, Item x)
{
    int sliced = below(b, x.type.rank + 1), stacked = below(b, x.type.rank + 1);
    const char *slices = shaped(b, with_axis(x.type, sliced, 2)).name, *other = shaped(b, x.type).name;
    Outside outside = open_body(b);
    Item state = body_input(b, x.type), slice = body_input(b, x.type), captured = body_input(b, x.type);
    Item next = chain_back(b, state), row = chain_back(b, slice);
    const char *body =
        close_body(b, outside, SAY(b, "%s, %s", next.name, NODE(b, "Add(%s, %s)", row.name, captured.name)));
    const char *both =
        node_with(b, 2,
                  SAY(b, "Scan(%s, %s, %s) scanned=1 input_axes=[%d] output_axes=[%d] captures 1 %s", x.name,
                      slices, other, sliced, stacked, body));
    item(b, result_of(b, both, 1), with_axis(x.type, stacked, 2));
    return item(b, both, x.type);
}

/* Only a control edge keeps a constant in its branch. */
static const char *dataflow_branch(Builder *b, const char *source, Type type)
{
    const char *pivot = line(b, 1, SAY(b, "Identity(%s)", source));
    Region outer = enter_region(b, pivot);
    Item x = item(b,
                  one_in(b, 4)   ? weights(b, type)
                  : one_in(b, 2) ? pivot
                                 : line(b, 1, SAY(b, "Neg(%s)", source)),
                  type);
    Item y = chain_back(b, x);
    b->region = outer;
    return y.name;
}

static Item switch_and_merge(Builder *b, Item x)
{
    const char *ways = node_with(b, 2,
                                 one_in(b, 4) ? SAY(b, "SwitchN(%s, i32[]{%d})", x.name, below(b, 2))
                                              : SAY(b, "Switch(%s, %s)", x.name, truth(b)));
    const char *no = dataflow_branch(b, ways, x.type),
               *yes = dataflow_branch(b, result_of(b, ways, 1), x.type);
    return item(b, line(b, 2, SAY(b, "Merge(%s, %s)", no, yes)), x.type);
}

static Item loop_frame(Builder *b, Item x)
{
    int id = b->names++;
    const char *zero = line(b, 1, SAY(b, "Const(i32[]{0}) after [%s]", x.name));
    const char *first = line(b, 1, SAY(b, "Enter(%s) frame=f%d", zero, id));
    const char *start = line(b, 1, SAY(b, "Enter(%s) frame=f%d", x.name, id));
    const char *invariant =
        line(b, 1, SAY(b, "Enter(%s) frame=f%d is_constant=1", shaped(b, x.type).name, id));
    const char *turn = line(b, 2, SAY(b, "Merge(%s, turn%d)", first, id));
    const char *state = line(b, 2, SAY(b, "Merge(%s, state%d)", start, id));
    const char *more = line(b, 1, SAY(b, "LoopCond(%s)", line(b, 1, SAY(b, "Less(%s, i32[]{2})", turn))));
    const char *turns = line(b, 2, SAY(b, "Switch(%s, %s)", turn, more));
    const char *states = line(b, 2, SAY(b, "Switch(%s, %s)", state, more));
    const char *pivot = line(b, 1, SAY(b, "Identity(%s)", result_of(b, turns, 1)));

    Region outer = enter_region(b, pivot);
    Item next = chain_back(b, ITEM(b, x.type, "Add(%s, %s)", result_of(b, states, 1), invariant));
    b->region = outer;
    const char *counted = line(b, 1, SAY(b, "Add(%s, i32[]{1})", pivot));
    text_printf(&b->text, "turn%d = NextIteration(%s)\nstate%d = NextIteration(%s)\n", id, counted, id,
                next.name);
    return item(b, line(b, 1, SAY(b, "Exit(%s)", states)), x.type);
}

/* The variable is read by reference, once it has been set. */
static Item variable(Builder *b, Item x)
{
    const char *name = line(b, 1, SAY(b, "Variable key=v%d : %s", b->names, type_text(&x.type).chars));
    const char *set = line(b, 1, SAY(b, "Assign(%s, %s)", name, x.name));
    Perm perm = some_perm(b, x.type.rank);
    const char *axes = fixed(b, tensor_of_perm(b->graph->arena, DT_I64, perm));
    if (one_in(b, 2))
        return item(b, line(b, 1, SAY(b, "Neg(%s) after [%s]", name, set)), x.type);
    return item(b, line(b, 1, SAY(b, "Transpose(%s, %s) after [%s]", name, axes, set)),
                type_permuted(&x.type, perm));
}

enum { WRAPS = KEEPS_SIZES | NESTING };

const Step control_steps[] = {
    {choice, 4, 2, 5, IN_BOTH | WRAPS | TAKES_EMPTY},
    {while_loop, 2, 2, 5, IN_TF | WRAPS | TAKES_EMPTY},
    {counted_loop, 2, 2, 5, IN_ONNX | WRAPS},
    {scan, 1, 2, 4, IN_ONNX | WRAPS},
    {switch_and_merge, 3, 2, 5, IN_TF | WRAPS | TAKES_EMPTY},
    {loop_frame, 3, 2, 5, IN_TF | WRAPS | OUTERMOST},
    {variable, 2, 2, 5, KEEPS_SIZES | OUTERMOST},
    {0},
};
