/* The ops that put elements in order: ArgMax, ArgMin, TopK and Unique. */
#include "executor/reference/lanes.h"
#include "graph/shapes/reduction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAN_KEY UINT64_MAX
#define SIGN_BIT (UINT64_C(1) << 63)

/* Keys are in the order of their elements, whatever the type. The two zeros are equal, and NaN comes last. */
static uint64_t order_key(Domain domain, Lane lane)
{
    if (domain != DOMAIN_FLOAT)
        return domain == DOMAIN_SIGNED ? lane.bits ^ SIGN_BIT : lane.bits;
    if (isnan(lane.real))
        return NAN_KEY;
    return lane.real < 0 ? ~lane.bits : lane.bits | SIGN_BIT;
}

static Status ordered_domain(Call *call, Domain *domain)
{
    DType dtype = call->in[0]->type.dtype;
    *domain = dtype_domain(dtype);
    return *domain == DOMAIN_NONE ? refuse_dtype(call, dtype) : GOPT_OK;
}

static Fold fold_along_operand(const Call *call)
{
    const Type *type = &call->in[0]->type;
    int axis = call_axis(call, 1, type->rank);
    return fold_axes(type, axis, axis + 1);
}

static void copy_elements(Tensor *to, int64_t place, const Tensor *from, int64_t first, int64_t count)
{
    size_t size = dtype_size(from->type.dtype);
    memcpy((char *)to->data + place * size, (const char *)from->data + first * size, count * size);
}

/* A NaN is passed over. */
Status ref_arg_extreme(Call *call)
{
    Domain domain;
    TRY(ordered_domain(call, &domain));
    Fold fold = fold_along_operand(call);
    bool last = attr_int(call->node, "last");
    uint64_t flip = call->node->op == OP_ARG_MIN ? UINT64_MAX : 0;
    Lane lanes[LANES];
    for (int64_t line = 0, lines = tensor_count(call->out[0]); line < lines; line++) {
        uint64_t best = 0;
        int64_t winner = 0;
        EACH_BATCH (first, count, fold.size) {
            read_lanes(lanes, domain, call->in[0], line_start(fold, line) + first * fold.inner, fold.inner,
                       count);
            for (int64_t i = 0; i < count; i++) {
                uint64_t key = order_key(domain, lanes[i]) ^ flip;
                if ((key > best || (last && key == best)) &&
                    !(domain == DOMAIN_FLOAT && isnan(lanes[i].real))) {
                    best = key;
                    winner = first + i;
                }
            }
        }
        tensor_set_int(call->out[0], line, winner);
    }
    return GOPT_OK;
}

typedef struct {
    uint64_t key;
    int64_t index;
} Candidate;

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The `k` lowest keys of all that were offered. It has room for twice as many, and sorts when that runs out.
 */
typedef struct {
    Candidate *at;
    int64_t k, count;
    bool trimmed;
} Shortlist;

static void shortlist_trim(Shortlist *list)
{
    qsort(list->at, list->count, sizeof *list->at, compare_candidates);
    list->count = list->k;
    list->trimmed = true;
}

static void shortlist_offer(Shortlist *list, uint64_t key, int64_t index)
{
    if (list->trimmed && key >= list->at[list->k - 1].key)
        return;
    list->at[list->count++] = (Candidate){key, index};
    if (list->count == 2 * list->k)
        shortlist_trim(list);
}

Status ref_top_k(Call *call)
{
    Domain domain;
    TRY(ordered_domain(call, &domain));
    const Tensor *x = call->in[0];
    Tensor *y = call->out[0], *indices = call_result(call, 1);
    if (tensor_count(y) == 0)
        return GOPT_OK;
    Fold fold = fold_along_operand(call), top = {fold.outer, tensor_int(call->in[2], 0), fold.inner};
    uint64_t flip = attr_int(call->node, "largest") ? UINT64_MAX : 0;
    Candidate *room =
        NEW_ARRAY(call->scratch, Candidate, 2 * top.size < fold.size ? 2 * top.size : fold.size);

    Lane lanes[LANES];
    for (int64_t line = 0; line < fold.outer * fold.inner; line++) {
        int64_t from = line_start(fold, line), to = line_start(top, line);
        Shortlist list = {room, top.size};
        EACH_BATCH (first, count, fold.size) {
            read_lanes(lanes, domain, x, from + first * fold.inner, fold.inner, count);
            for (int64_t i = 0; i < count; i++)
                shortlist_offer(&list, order_key(domain, lanes[i]) ^ flip, first + i);
        }
        shortlist_trim(&list);
        for (int64_t i = 0; i < top.size; i++) {
            copy_elements(y, to + i * fold.inner, x, from + room[i].index * fold.inner, 1);
            if (indices)
                tensor_set_int(indices, to + i * fold.inner, room[i].index);
        }
    }
    return GOPT_OK;
}

/* The slices of a tensor along an axis, each as a row of keys. */
typedef struct {
    uint64_t *keys;
    int64_t count, length;
    Domain domain;
} Slices;

static Slices read_slices(Call *call, Domain domain, Fold fold)
{
    int64_t elements = tensor_count(call->in[0]);
    Slices slices = {NEW_ARRAY(call->scratch, uint64_t, elements), fold.size, 0, domain};
    slices.length = elements ? elements / fold.size : 0;
    Lane lanes[LANES];
    for (int64_t line = 0; line < slices.length; line++) {
        EACH_BATCH (first, count, fold.size) {
            read_lanes(lanes, domain, call->in[0], line_start(fold, line) + first * fold.inner, fold.inner,
                       count);
            for (int64_t i = 0; i < count; i++)
                slices.keys[(first + i) * slices.length + line] = order_key(domain, lanes[i]);
        }
    }
    return slices;
}

static int compare_slices(const void *left, const void *right, void *context)
{
    const Slices *slices = context;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    const uint64_t *a_keys = slices->keys + a * slices->length, *b_keys = slices->keys + b * slices->length;
    for (int64_t i = 0; i < slices->length; i++)
        if (a_keys[i] != b_keys[i])
            return a_keys[i] < b_keys[i] ? -1 : 1;
    return (a > b) - (a < b);
}

static bool slices_equal(const Slices *slices, int64_t a, int64_t b)
{
    for (int64_t i = 0; i < slices->length; i++) {
        uint64_t key = slices->keys[a * slices->length + i];
        if (key != slices->keys[b * slices->length + i] || (slices->domain == DOMAIN_FLOAT && key == NAN_KEY))
            return false;
    }
    return true;
}

/* Equal slices form a group. The arrays are Unique's last three results. */
typedef struct {
    int64_t count;
    int64_t *firsts, *of_slice, *sizes;
} Groups;

static Groups group_slices(Arena *arena, Slices *slices, bool sorted)
{
    int64_t count = slices->count;
    int64_t *order = NEW_ARRAY(arena, int64_t, count), *leader = NEW_ARRAY(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_slices, slices);
    for (int64_t i = 0; i < count; i++)
        leader[order[i]] =
            i > 0 && slices_equal(slices, order[i - 1], order[i]) ? leader[order[i - 1]] : order[i];

    Groups groups = {0, NEW_ARRAY(arena, int64_t, count), NEW_ARRAY(arena, int64_t, count),
                     NEW_ARRAY(arena, int64_t, count)};
    for (int64_t i = 0; i < count; i++) { /* in either order a leader comes before the rest of its group */
        int64_t slice = sorted ? order[i] : i;
        if (leader[slice] == slice) {
            groups.firsts[groups.count] = slice;
            groups.of_slice[slice] = groups.count++;
        }
        groups.of_slice[slice] = groups.of_slice[leader[slice]];
        groups.sizes[groups.of_slice[slice]]++;
    }
    return groups;
}

static Status store_indices(Call *call, int port, int64_t count, const int64_t *values)
{
    if (port >= call->node->results.count)
        return GOPT_OK;
    if (port != inverse_port(call->node))
        TRY(call_allocate(call, port, TYPE_OF(attr_dtype(call->node, "to"), count)));
    store_ints(call->out[port], values);
    return GOPT_OK;
}

/* Unique and Distinct. */
Status ref_unique(Call *call)
{
    if (!call_result(call, 0))
        return GOPT_OK;
    Domain domain;
    TRY(ordered_domain(call, &domain));
    const Tensor *x = call->in[0];
    bool has_axis = call_operand(call, 1) && tensor_count(call->in[1]) > 0;
    Type type = has_axis ? x->type : TYPE_OF(x->type.dtype, tensor_count(x));
    int axis = has_axis ? call_axis(call, 1, type.rank) : 0;
    Fold fold = fold_axes(&type, axis, axis + 1);
    Slices slices = read_slices(call, domain, fold);
    bool is_unique = call->node->op == OP_UNIQUE;
    Groups groups = group_slices(call->scratch, &slices, is_unique && attr_int(call->node, "sorted"));

    type.dims[axis] = groups.count;
    TRY(call_allocate(call, 0, type));
    for (int64_t outer = 0; slices.length > 0 && outer < fold.outer; outer++)
        for (int64_t group = 0; group < groups.count; group++)
            copy_elements(call->out[0], (outer * groups.count + group) * fold.inner, x,
                          (outer * fold.size + groups.firsts[group]) * fold.inner, fold.inner);
    int inverse = inverse_port(call->node);
    if (is_unique)
        TRY(store_indices(call, 1, groups.count, groups.firsts));
    TRY(store_indices(call, inverse, slices.count, groups.of_slice));
    return store_indices(call, inverse + 1, groups.count, groups.sizes);
}
