/* Attention, a few queries at a time, so that their scores never leave the cache. */
#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/product.h"
#include "graph/view.h"

#include <omp.h>

enum { QUERIES_AT_ONCE = 8 * TILE_ROWS, MASK_SLOT = 3 };

typedef struct {
    float *data;
    int64_t count, length, width;
    int64_t head_stride, row_stride;
} Heads;

static Heads heads_of(const Tensor *tensor, int64_t count)
{
    const Dim *dims = tensor->type.dims;
    if (tensor->type.rank == 3)
        return (Heads){tensor->data, count, dims[1], dims[2] / count, dims[2] / count, dims[2]};
    return (Heads){tensor->data, dims[1], dims[2], dims[3], dims[2] * dims[3], dims[3]};
}

/* `head` counts through the batch. */
static float *head_at(const Heads *heads, int64_t head)
{
    return heads->data + head / heads->count * heads->count * heads->length * heads->width +
           head % heads->count * heads->head_stride;
}

typedef struct {
    Heads q, k, v, y;
    Matrix keys, values; /* the first head's */
    const float *mask;   /* or NULL */
    View mask_view;
    float scale;
    bool is_causal;
} Attention;

/* Turns products into weights. The row has room for whole vectors, and only `visible` keys count. */
static void weigh(float *row, const float *mask, float scale, int64_t visible, int64_t room)
{
    Vec hidden = vec_splat(-INFINITY), peak = hidden, sums = {0};
    for (int64_t i = 0; i < room; i += LANES) {
        Vec added = mask && i < visible ? vec_load_some(mask + i, visible - i) : (Vec){0};
        Vec scores = vec_first(vec_load(row + i) * scale + added, visible - i, hidden);
        peak = vec_max(scores, peak);
        vec_store(row + i, scores);
    }
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        peak = vec_max(peak, vec_swapped(peak, distance));

    /* A weight below e^-64 is dropped: products with it could be denormal, which is very slow. */
    for (int64_t i = 0; i < room; i += LANES) {
        Vec x = vec_load(row + i) - peak, weights = quick_exp(vec_select(x < -64, hidden, x));
        sums += weights;
        vec_store(row + i, weights);
    }
    float factor = 1 / vec_total(sums);
    for (int64_t i = 0; i < room; i += LANES)
        vec_store(row + i, vec_load(row + i) * factor);
}

static int64_t space_needed(const Attention *all)
{
    return packed_count(&all->keys) + packed_count(&all->values) +
           QUERIES_AT_ONCE * round_up(all->k.length, LANES);
}

static void attend(const Attention *all, int64_t head, Range queries, float *space)
{
    int64_t length = all->k.length, room = round_up(length, LANES),
            shared = head / (all->q.count / all->k.count);
    Matrix keys = all->keys, values = all->values;
    float *packed_values = space + packed_count(&keys), *scores = packed_values + packed_count(&values);
    keys.data = head_at(&all->k, shared);
    values.data = head_at(&all->v, shared);
    pack_matrix(space, &keys);
    pack_matrix(packed_values, &values);

    Product scoring = product_of_matrices(0, all->q.width, room),
            mixing = product_of_matrices(0, length, all->v.width);
    scoring.packed = space;
    mixing.packed = packed_values;
    mixing.a = scoring.y = scores;
    const int64_t *strides = all->mask_view.strides;
    int64_t mask_at = head / all->q.count * strides[0] + head % all->q.count * strides[1];
    int64_t count = queries.end - queries.first, blocks = divide_up(count, QUERIES_AT_ONCE);
    for (int64_t block = 0; block < blocks; block++) {
        Range some = part_of(count, block, blocks);
        int64_t first = queries.first + some.first, rows = some.end - some.first;
        scoring.a = head_at(&all->q, head) + first * all->q.row_stride;
        scoring.grid[0] = (GridAxis){rows, all->q.row_stride, room};
        product_run(&scoring, 0, 1);
        for (int64_t query = first; query < first + rows; query++)
            weigh(scores + (query - first) * room,
                  all->mask ? all->mask + mask_at + query * strides[2] : NULL, all->scale,
                  all->is_causal ? smaller(query + 1, length) : length, room);
        mixing.y = head_at(&all->y, head) + first * all->y.row_stride;
        mixing.grid[0] = (GridAxis){rows, room, all->y.row_stride};
        product_run(&mixing, 0, 1);
    }
}

static bool is_plain(const Call *call)
{
    for (int slot = MASK_SLOT + 1; slot < call->node->operands.count; slot++)
        if (call->in[slot])
            return false;
    return call->node->results.count == 1 && attr_float(call->node, "softcap") <= 0;
}

Status cpu_attention(Cpu *cpu, Call *call)
{
    const Node *node = call->node;
    const Tensor *mask = call_operand(call, MASK_SLOT);
    int64_t batch = call->in[0]->type.dims[0], shared = attr_int(node, "kv_num_heads");
    Attention all = {heads_of(call->in[0], attr_int(node, "q_num_heads")), heads_of(call->in[1], shared),
                     heads_of(call->in[2], shared)};
    if (!is_plain(call) || (mask && mask->type.dims[mask->type.rank - 1] != all.k.length))
        return DECLINED;
    all.y = heads_of(call->out[0], all.q.count);
    all.keys = (Matrix){NULL, 1, all.k.width, all.k.length, 0, 1, all.k.row_stride};
    all.values = (Matrix){NULL, 1, all.v.length, all.v.width, 0, all.v.row_stride, 1};
    all.scale =
        (float)(attr_float(node, "scale") != 0 ? attr_float(node, "scale") : 1 / sqrt((double)all.q.width));
    all.is_causal = attr_int(node, "is_causal");
    if (mask) {
        Type scores = TYPE_OF(DT_F32, batch, all.q.count, all.q.length, all.k.length);
        all.mask = mask->data;
        all.mask_view = view_broadcast(&mask->type, &scores);
    }

    int64_t threads = omp_get_max_threads(), heads = batch * all.q.count, parts = divide_up(threads, heads);
    TRY(space_reserve(&cpu->workspace, threads * space_needed(&all) * sizeof(float), call->err));
    SHARED_LOOP(task, heads * parts,
                attend(&all, task / parts, part_of(all.q.length, task % parts, parts),
                       (float *)cpu->workspace.data + omp_get_thread_num() * space_needed(&all)));
    return GOPT_OK;
}
