#include "support/random_builder.h"

#include "graph/random.h"

#include <string.h>

enum { MOST_ELEMENTS = 400, DEEPEST = 2 };

int below(Builder *b, int limit)
{
    return (int)(random_next(&b->state) % (uint64_t)limit);
}

bool one_in(Builder *b, int odds)
{
    return below(b, odds) == 0;
}

bool spells(const Builder *b, unsigned formats, int first_opset)
{
    return b->format == FORMAT_TEXT ||
           (formats >> b->format & 1 && (b->format != FORMAT_ONNX || b->opset >= first_opset));
}

bool onnx_style(Builder *b)
{
    return b->format == FORMAT_TEXT ? one_in(b, 2) : b->format == FORMAT_ONNX;
}

const char *one_of(Builder *b, const char *words)
{
    const char *chosen = words;
    for (int seen = 1; *words; words += strcspn(words, " "), words += strspn(words, " "))
        chosen = one_in(b, seen++) ? words : chosen;
    return arena_string(b->graph->arena, chosen, strcspn(chosen, " "));
}

const char *op_of(Builder *b, const char *both, const char *onnx, const char *tensorflow)
{
    return one_of(b, SAY(b, "%s %s %s", both, spells(b, IN_ONNX, 21) ? onnx : "",
                         spells(b, IN_TF, 0) ? tensorflow : ""));
}

Perm some_perm(Builder *b, int rank)
{
    if (rank > 2 && !one_in(b, 3))
        return one_in(b, 2) ? perm_to_channels_first(rank) : perm_to_channels_last(rank);
    Perm perm = perm_identity(rank);
    for (int i = 1; i < rank; i++) {
        int other = below(b, i + 1);
        perm.axis[i] = perm.axis[other];
        perm.axis[other] = i;
    }
    return perm;
}

int some_axis(Builder *b, int axis, int rank)
{
    return spells(b, IN_BOTH, 11) && one_in(b, 3) ? axis - rank : axis;
}

const char *result_of(Builder *b, const char *node, int port)
{
    return port ? SAY(b, "\"%s:%d\"", node, port) : node;
}

const char *line(Builder *b, int results, const char *text)
{
    const char *name = SAY(b, "t%d", b->names++);
    for (int port = 0; port < results; port++)
        text_printf(&b->text, "%s%s", port ? ", " : "", result_of(b, name, port));
    text_printf(&b->text, " = %s\n", text);
    return name;
}

const char *node_with(Builder *b, int results, const char *text)
{
    const Region *region = &b->region;
    if (b->placed && one_in(b, 2))
        text = SAY(b, "%s on \"/device:%s:0\"", text, one_of(b, "CPU GPU"));
    if (b->format != FORMAT_ONNX && region->items.count > 0 && one_in(b, 16))
        text = SAY(b, "%s after [%s]", text, region->items.at[below(b, region->items.count)].name);
    return line(b, results, text);
}

Item item(Builder *b, const char *name, Type type)
{
    PUSH(b->graph->arena, b->region.items, (Item){name, type});
    return (Item){name, type};
}

static const char *constant(Builder *b, const Tensor *tensor)
{
    const char *text = SAY(b, "Const(%s)", tensor_print(tensor, b->graph->arena));
    const char *name = b->region.anchor ? line(b, 1, SAY(b, "%s after [%s]", text, b->region.anchor))
                                        : node_with(b, 1, text);
    return b->format != FORMAT_ONNX && one_in(b, 6) ? NODE(b, "Identity(%s)", name) : name;
}

const char *fixed(Builder *b, const Tensor *tensor)
{
    return b->format != FORMAT_ONNX && one_in(b, 3) ? constant(b, tensor)
                                                    : tensor_print(tensor, b->graph->arena);
}

/* Equal sizes share a symbol, as they would in an exported model. */
const char *fed(Builder *b, const Tensor *tensor)
{
    const Type *type = &tensor->type;
    bool vague = b->symbolic && type->dtype == DT_F32 && type->rank > 1;
    const char *sizes = "";
    for (int axis = 0; axis < type->rank; axis++) {
        int size = (int)type->dims[axis];
        const char *known = SAY(b, "%s%d", vague && one_in(b, 3) ? "S" : "", size);
        sizes = SAY(b, "%s%s%s", sizes, axis ? "," : "", vague && one_in(b, 10) ? "?" : known);
    }
    if (vague && b->format != FORMAT_ONNX && one_in(b, 12))
        sizes = "*";
    const char *name = line(b, 1, SAY(b, "Input : %s[%s]", dtype_name(type->dtype), sizes));
    PUSH(b->graph->arena, b->graph->feeds, (NamedTensor){name, tensor});
    return name;
}

const char *maybe_fed(Builder *b, const Tensor *tensor)
{
    return b->region.depth == 0 && spells(b, IN_BOTH, 18) && one_in(b, 5) ? fed(b, tensor) : fixed(b, tensor);
}

Tensor *ints(Builder *b, int count, const int64_t *values)
{
    return tensor_int_vector(b->graph->arena, b->format == FORMAT_TENSORFLOW ? DT_I32 : DT_I64, count,
                             values);
}

const Tensor *scalar(Builder *b, int64_t value)
{
    return tensor_int_scalar(b->graph->arena, b->format == FORMAT_TENSORFLOW ? DT_I32 : DT_I64, value);
}

Tensor *floats(Builder *b, Type type)
{
    Tensor *tensor = tensor_new(b->graph->arena, type);
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        tensor_set_float(tensor, i, b->ties ? (below(b, 5) - 2) / 2.0 : random_signed(&b->state));
    return tensor;
}

const char *weights(Builder *b, Type type)
{
    const char *elements = type_count(&type) ? SAY(b, "random %d", below(b, 1000)) : "";
    const char *text = SAY(b, "Const(%s{%s})", type_text(&type).chars, elements);
    return b->region.anchor ? line(b, 1, SAY(b, "%s after [%s]", text, b->region.anchor))
                            : node_with(b, 1, text);
}

Item turned(Builder *b, Item x, Perm perm)
{
    if (x.type.rank < 2 || (perm_is_identity(perm) && !one_in(b, 8)))
        return x;
    const char *axes = fixed(b, ints(b, perm.rank, tensor_of_perm(b->graph->arena, DT_I64, perm)->data));
    bool conjugates = spells(b, IN_TF, 0) && one_in(b, 30);
    return ITEM(b, type_permuted(&x.type, perm), "Transpose(%s, %s)%s", x.name, axes,
                conjugates ? " conjugate=1" : "");
}

/* A permutation that takes the sizes of `from` to those of `to`. */
static bool find_perm(Builder *b, const Type *from, const Type *to, Perm *perm)
{
    if (from->rank != to->rank)
        return false;
    *perm = one_in(b, 2) ? perm_identity(to->rank) : some_perm(b, to->rank);
    for (int i = 0; i < to->rank; i++) {
        int at = i;
        while (at < to->rank && from->dims[perm->axis[at]] != to->dims[i])
            at++;
        if (at == to->rank)
            return false;
        int axis = perm->axis[at];
        perm->axis[at] = perm->axis[i];
        perm->axis[i] = axis;
    }
    return true;
}

Item shaped(Builder *b, Type type)
{
    Perm perm;
    for (int tries = 0; tries < 4 && b->region.items.count > 0; tries++) {
        Item earlier = b->region.items.at[below(b, b->region.items.count)];
        if (find_perm(b, &earlier.type, &type, &perm))
            return turned(b, earlier, perm);
    }
    perm = one_in(b, 2) ? perm_identity(type.rank) : some_perm(b, type.rank);
    Type source = type_permuted(&type, perm_inverse(perm));
    const char *name = b->region.depth == 0 && one_in(b, 2) ? fed(b, floats(b, source)) : weights(b, source);
    return turned(b, item(b, name, source), perm);
}

static bool step_fits(const Builder *b, const Step *step, const Type *type, unsigned flags)
{
    flags |= type_count(type) == 0 ? TAKES_EMPTY : 0;
    flags |= type_count(type) > MOST_ELEMENTS ? KEEPS_SIZES : 0;
    return (step->flags & flags) == flags && spells(b, step->flags, step->first_opset) &&
           type->rank >= step->lowest_rank && type->rank <= step->highest_rank &&
           !(step->flags & OUTERMOST && b->region.depth > 0) &&
           !(step->flags & NESTING && b->region.depth == DEEPEST);
}

static Item take_step(Builder *b, Item x, unsigned flags)
{
    static const Step *const lists[] = {arithmetic_steps, movement_steps, layer_steps, control_steps,
                                        rare_steps};
    if (b->whole_table && type_count(&x.type) <= MOST_ELEMENTS && one_in(b, 2))
        return by_recipe(b, x, flags);
    const Step *chosen = NULL;
    for (int list = 0, total = 0; list < COUNT_OF(lists); list++)
        for (const Step *step = lists[list]; step->write; step++)
            if (step_fits(b, step, &x.type, flags) && below(b, total += step->weight) < step->weight)
                chosen = step;
    return chosen ? chosen->write(b, x) : x;
}

Item chain(Builder *b, Item x, unsigned flags)
{
    Perm perm = one_in(b, b->whole_table ? 2 : 4) ? perm_identity(x.type.rank) : some_perm(b, x.type.rank);
    Item y = take_step(b, turned(b, x, perm), flags);
    if (one_in(b, 3))
        y = take_step(b, y, flags);
    if (one_in(b, 4))
        return y;
    return turned(b, y, y.type.rank == perm.rank ? perm_inverse(perm) : some_perm(b, y.type.rank));
}

Item chain_back(Builder *b, Item x)
{
    Item y = chain(b, x, KEEPS_SIZES);
    Perm perm = {0};
    assert_true(find_perm(b, &y.type, &x.type, &perm));
    return turned(b, y, perm);
}

Type without_axis(Type type, int axis)
{
    memmove(&type.dims[axis], &type.dims[axis + 1], (--type.rank - axis) * sizeof(Dim));
    return type;
}

Type with_axis(Type type, int axis, Dim size)
{
    memmove(&type.dims[axis + 1], &type.dims[axis], (type.rank++ - axis) * sizeof(Dim));
    return resized(type, axis, size);
}

Type resized(Type type, int axis, Dim size)
{
    type.dims[axis] = size;
    return type;
}
