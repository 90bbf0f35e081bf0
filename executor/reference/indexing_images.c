/* Kernels of the ops that index an image by its blocks or its boxes. */
#include "executor/reference/rows.h"
#include "graph/geometry.h"

#include <math.h>
#include <stdlib.h>

Status ref_col2im(Call *call)
{
    Tensor *y = call->out[0];
    const Dim *image = y->type.dims + 2;
    const int64_t *block = load_ints(call, call->in[2]);
    int spatial = y->type.rank - 2;

    /* The operand's elements go by plane, then by the taps of the block, then by its stops. */
    Sliding slidings[MAX_RANK];
    Dim sizes[2 * MAX_RANK] = {y->type.dims[0] * y->type.dims[1]};
    for (int axis = 0; axis < spatial; axis++) {
        slidings[axis] = sliding_of(call->node, axis, image[axis], block[axis]);
        sizes[1 + axis] = block[axis];
        sizes[1 + spatial + axis] = slidings[axis].stops;
    }

    Rows elements = rows_new(call, &call->in[0]->type, 3);
    int64_t index[2 * MAX_RANK] = {0};
    for (int64_t i = 0; i < elements.count; i++, next_index(index, sizes, 1 + 2 * spatial)) {
        int64_t target = index[0];
        for (int axis = 0; axis < spatial && target != NO_ROW; axis++) {
            Sliding sliding = slidings[axis];
            int64_t place = index[1 + spatial + axis] * sliding.stride + index[1 + axis] * sliding.dilation -
                            sliding.before;
            target = place >= 0 && place < image[axis] ? target * image[axis] + place : NO_ROW;
        }
        elements.at[i] = target;
    }
    clear_elements(y);
    return put_rows(call, y, call->in[0], elements, PUT_ADD);
}

/* In f32, so that a box right at the limit fares as it does in other runtimes. */
typedef struct {
    float low[2], high[2], score;
    int64_t index;
} Box;

static Box read_box(const Call *call, int64_t position)
{
    Box box = {0};

    for (int axis = 0; axis < 2; axis++) {
        float a = (float)tensor_float(call->in[0], 4 * position + axis);
        float b = (float)tensor_float(call->in[0], 4 * position + axis + 2);
        bool centered = attr_int(call->node, "centered");
        box.low[axis] = centered ? a - b / 2 : fminf(a, b);
        box.high[axis] = centered ? a + b / 2 : fmaxf(a, b);
    }
    return box;
}

static float intersection(const Box *a, const Box *b)
{
    float area = 1;

    for (int axis = 0; axis < 2; axis++)
        area *= fmaxf(0, fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]));
    return area;
}

static bool overlaps(const Box *a, const Box *b, float most)
{
    float shared = intersection(a, b);

    return shared > 0 && shared / (intersection(a, a) + intersection(b, b) - shared) > most;
}

static int better_first(const void *left, const void *right)
{
    const Box *a = left, *b = right;

    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Fills `boxes` with those of one sample and class that pass the threshold, best first; gives their number.
 */
static int64_t rank_boxes(const Call *call, int64_t sample, int64_t list, Box *boxes)
{
    const Tensor *scores = call->in[1], *threshold = call_operand(call, 4);
    int64_t all = scores->type.dims[scores->type.rank - 1], count = 0;

    for (int64_t i = 0; i < all; i++) {
        double score = tensor_float(scores, list * all + i);
        if (isnan(score) || (threshold && score <= tensor_float(threshold, 0)))
            continue;
        boxes[count] = read_box(call, sample * all + i);
        boxes[count].score = (float)score;
        boxes[count++].index = i;
    }
    qsort(boxes, count, sizeof *boxes, better_first);
    return count;
}

/* Moves the boxes that no better one suppresses to the front; gives their number. */
static int64_t suppress(const Call *call, Box *boxes, int64_t count)
{
    int64_t limit = call_operand(call, 2) ? tensor_int(call->in[2], 0) : 0, kept = 0;
    float overlap = call_operand(call, 3) ? (float)tensor_float(call->in[3], 0) : 0;

    for (int64_t i = 0; i < count && kept < limit; i++) {
        int64_t better = 0;
        while (better < kept && !overlaps(&boxes[better], &boxes[i], overlap))
            better++;
        if (better == kept)
            boxes[kept++] = boxes[i];
    }
    return kept;
}

Status ref_non_max_suppression(Call *call)
{
    const Type *scores = &call->in[1]->type;
    int64_t classes = scores->dims[1], lists = type_count(scores) ? scores->dims[0] * classes : 0, count = 0;
    Box *boxes = NEW_ARRAY(call->scratch, Box, lists ? scores->dims[2] : 0);
    int64_t *selected = NEW_ARRAY(call->scratch, int64_t, 3 * type_count(scores));

    for (int64_t list = 0; list < lists; list++) {
        int64_t sample = list / classes, class = list % classes;
        int64_t kept = suppress(call, boxes, rank_boxes(call, sample, list, boxes));
        for (int64_t i = 0; i < kept; i++) {
            selected[count++] = sample;
            selected[count++] = class;
            selected[count++] = boxes[i].index;
        }
    }
    TRY(call_allocate(call, 0, TYPE_OF(DT_I64, count / 3, 3)));
    store_ints(call->out[0], selected);
    return GOPT_OK;
}

Status ref_best_boxes(Call *call)
{
    bool scored = call->node->op == OP_BEST_SCORED_BOXES;
    if (scored && tensor_float(call->in[5], 0) != 0)
        return FAIL(call->err, GOPT_UNSUPPORTED, "graphopt does not run soft suppression");
    Box *boxes = NEW_ARRAY(call->scratch, Box, tensor_count(call->in[1]));
    int64_t kept = suppress(call, boxes, rank_boxes(call, 0, 0, boxes));

    for (int port = 0; port <= scored; port++) {
        Tensor *y = call->out[port];
        if (!attr_int(call->node, "padded"))
            TRY(call_allocate(call, port, TYPE_OF(y->type.dtype, kept)));
        clear_elements(y);
        for (int64_t i = 0; i < kept; i++)
            tensor_set_float(y, i, port ? tensor_float(call->in[1], boxes[i].index) : (double)boxes[i].index);
    }
    if (call_result(call, 1 + scored))
        tensor_set_int(call->out[1 + scored], 0, kept);
    return GOPT_OK;
}
