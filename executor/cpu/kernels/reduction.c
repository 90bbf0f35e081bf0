/* Sums, means and extremes. A long axis is folded in pieces, and then the pieces' results are, which spreads
 * the work and keeps the rounding error small. */
#include "executor/cpu/kernels/reduction.h"
#include "executor/cpu/kernels/functions.h"
#include "graph/shapes/reduction.h"

enum { ROW_PIECE = 2048, COLUMN_PIECE = 64, AT_ONCE = 4 };

typedef struct {
    FoldKind kind;
    float *y; /* [outer, pieces, inner] */
    const float *x, *centers;
    Slabs slabs;
    int64_t piece, pieces;
} Folding;

VECTORIZABLE Vec neutral(FoldKind kind)
{
    return vec_splat(kind == FOLD_MAX ? -INFINITY : kind == FOLD_MIN ? INFINITY : 0);
}

VECTORIZABLE Vec join(FoldKind kind, Vec a, Vec b)
{
    return kind == FOLD_MAX ? vec_larger(a, b) : kind == FOLD_MIN ? vec_smaller(a, b) : a + b;
}

VECTORIZABLE Vec term(FoldKind kind, Vec x, Vec center)
{
    return kind == FOLD_SQUARES ? (x - center) * (x - center) : x;
}

VECTORIZABLE float fold_row(FoldKind kind, const float *x, int64_t count, Vec center)
{
    Vec even = neutral(kind), odd = even;
    int64_t i = 0;
    for (; i + 2L * LANES <= count; i += 2L * LANES) {
        even = join(kind, even, term(kind, vec_load(x + i), center));
        odd = join(kind, odd, term(kind, vec_load(x + i + LANES), center));
    }
    for (; i < count; i += LANES)
        even = join(kind, even,
                    vec_first(term(kind, vec_load_some(x + i, count - i), center), count - i, neutral(kind)));
    even = join(kind, even, odd);
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        even = join(kind, even, vec_swapped(even, distance));
    return even[0];
}

/* `vectors` of the columns, of which there are `left`. */
VECTORIZABLE void fold_columns(FoldKind kind, float *y, const float *x, const float *centers, Slabs piece,
                               int vectors, int64_t left)
{
    Vec folded[AT_ONCE], center[AT_ONCE];
    UNROLLED
    for (int64_t k = 0; k < vectors; k++) {
        folded[k] = neutral(kind);
        center[k] = kind == FOLD_SQUARES ? vec_load_some(centers + k * LANES, left) : folded[k];
    }
    for (int64_t row = 0; row < piece.size; row++, x += piece.inner) {
        UNROLLED
        for (int64_t k = 0; k < vectors; k++)
            folded[k] = join(kind, folded[k], term(kind, vec_load_some(x + k * LANES, left), center[k]));
    }
    UNROLLED
    for (int64_t k = 0; k < vectors; k++)
        vec_store_some(y + k * LANES, folded[k], left);
}

VECTORIZABLE void fold_pieces(FoldKind kind, const Folding *folding, int64_t first, int64_t end)
{
    int64_t size = folding->slabs.size, inner = folding->slabs.inner;
    for (int64_t job = first, slab = first / folding->pieces, top = first % folding->pieces * folding->piece;
         job < end; job++) {
        Slabs piece = {1, at_most(folding->piece, size - top), inner};
        const float *x = folding->x + (slab * size + top) * inner;
        float *y = folding->y + job * inner;
        const float *centers = kind == FOLD_SQUARES ? folding->centers + slab * inner : y;
        if (inner == 1) {
            *y = fold_row(kind, x, piece.size, vec_splat(kind == FOLD_SQUARES ? *centers : 0));
        } else {
            int64_t i = 0;
            for (; i + (int64_t)AT_ONCE * LANES <= inner; i += (int64_t)AT_ONCE * LANES)
                fold_columns(kind, y + i, x + i, centers + i, piece, AT_ONCE, LANES);
            for (; i < inner; i += LANES)
                fold_columns(kind, y + i, x + i, centers + i, piece, 1, inner - i);
        }
        top = top + piece.size < size ? top + piece.size : 0;
        slab += top == 0;
    }
}

static void fold_share(const void *context, int64_t first, int64_t end)
{
    const Folding *folding = context;
    switch (folding->kind) {
    case FOLD_SUM: fold_pieces(FOLD_SUM, folding, first, end); break;
    case FOLD_SQUARES: fold_pieces(FOLD_SQUARES, folding, first, end); break;
    case FOLD_MAX: fold_pieces(FOLD_MAX, folding, first, end); break;
    case FOLD_MIN: fold_pieces(FOLD_MIN, folding, first, end); break;
    }
}

void fold_floats(FoldKind kind, float *y, const float *x, Slabs slabs, const float *centers, Arena *scratch)
{
    int64_t piece = slabs.inner == 1 ? ROW_PIECE : COLUMN_PIECE;
    for (;;) {
        int64_t pieces = (slabs.size - 1) / piece + 1;
        float *folded = pieces == 1 ? y : NEW_ARRAY(scratch, float, slabs.outer *pieces *slabs.inner);
        share_out(slabs.outer * pieces, fold_share,
                  &(Folding){kind, folded, x, centers, slabs, piece, pieces});
        if (pieces == 1)
            return;
        x = folded;
        slabs.size = pieces;
        kind = kind == FOLD_SQUARES ? FOLD_SUM : kind;
    }
}

/* The first run of axes on which the sizes differ; axes of size 1 do not end it. */
static Slabs next_run(Type *type, const Type *kept)
{
    int first = 0;
    while (first < type->rank && type->dims[first] == kept->dims[first])
        first++;
    int end = first;
    while (end < type->rank && kept->dims[end] == 1)
        end++;
    Slabs slabs = slabs_of(type, first, end);
    for (int axis = first; axis < end; axis++)
        type->dims[axis] = 1;
    return slabs;
}

/* `kept` is the operand's type with size 1 on the reduced axes. */
static Status reduce_to(Call *call, const Type *kept, FoldKind kind, bool mean)
{
    Type type = call->in[0]->type;
    Tensor *y = call->out[0];
    float count = (float)type_count(&type) / (float)tensor_count(y);
    for (const float *x = call->in[0]->data; x != y->data;) {
        Slabs slabs = next_run(&type, kept);
        int64_t left = type_count(&type);
        float *folded = left == tensor_count(y) ? y->data : NEW_ARRAY(call->scratch, float, left);
        fold_floats(kind, folded, x, slabs, NULL, call->scratch);
        x = folded;
    }
    if (mean)
        combine_floats(OP_DIV, y, &(Tensor){TYPE_SCALAR(DT_F32), &count}, y);
    return GOPT_OK;
}

Status cpu_reduce(Cpu *cpu, Call *call)
{
    (void)cpu;
    Op op = call->node->op;
    const Tensor *axes = call_operand(call, 1);
    Type kept = reduced_in_place(call->node, &call->in[0]->type, axes ? &(Fact){axes->type, axes} : NULL);
    FoldKind kind = op == OP_REDUCE_MAX ? FOLD_MAX : op == OP_REDUCE_MIN ? FOLD_MIN : FOLD_SUM;
    return reduce_to(call, &kept, kind, op == OP_REDUCE_MEAN);
}

Status cpu_global_pool(Cpu *cpu, Call *call)
{
    (void)cpu;
    bool mean = attr_is(call->node, "kind", "average");
    if (!mean && !attr_is(call->node, "kind", "max"))
        return DECLINED;
    return reduce_to(call, &call->out[0]->type, mean ? FOLD_SUM : FOLD_MAX, mean);
}
