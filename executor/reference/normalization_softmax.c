/* Softmax, its relatives, and the losses. */
#include "executor/reference/layers.h"

#include <math.h>

typedef void LineFunction(double *values, int64_t count, int64_t stride);

static void apply_to_lines(double *values, Fold fold, LineFunction *function)
{
    for (int64_t line = 0; fold.size && line < fold.outer * fold.inner; line++)
        function(values + line / fold.inner * fold.size * fold.inner + line % fold.inner, fold.size,
                 fold.inner);
}

static void hardmax(double *values, int64_t count, int64_t stride)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (values[i * stride] > values[best * stride])
            best = i;
    for (int64_t i = 0; i < count; i++)
        values[i * stride] = i == best;
}

static Status run_along_axis(Call *call, LineFunction *function)
{
    const Type *type = &call->in[0]->type;
    int axis = call_axis(call, 1, type->rank);
    double *values = load_floats(call, call->in[0]);
    apply_to_lines(values, fold_axes(type, axis, attr_int(call->node, "trailing") ? type->rank : axis + 1),
                   function);
    store_floats(call->out[0], values);
    return GOPT_OK;
}

Status ref_softmax(Call *call)
{
    return run_along_axis(call, softmax);
}

Status ref_log_softmax(Call *call)
{
    return run_along_axis(call, log_softmax);
}

Status ref_hardmax(Call *call)
{
    return run_along_axis(call, hardmax);
}

static Status check_label(Call *call, int64_t label, int64_t classes)
{
    if (label < 0 || label >= classes)
        return FAIL(call->err, GOPT_INVALID, "label %lld is not one of %lld classes", (long long)label,
                    (long long)classes);
    return GOPT_OK;
}

/* CrossEntropyLoss is NllLoss after a LogSoftmax. */
Status ref_class_loss(Call *call)
{
    const Node *node = call->node;
    Fold fold = fold_axes(&call->in[0]->type, 1, 2);
    double *scores = load_floats(call, call->in[0]);
    if (node->op == OP_CROSS_ENTROPY_LOSS) {
        apply_to_lines(scores, fold, log_softmax);
        store_result(call, 1, scores);
    }

    const int64_t *labels = load_ints(call, call->in[1]);
    bool ignores = attr_find(node, "ignore");
    int64_t ignored = attr_int(node, "ignore");
    double *losses = zero_floats(call, fold.outer * fold.inner), total = 0, total_weight = 0;
    for (int64_t i = 0; i < fold.outer * fold.inner; i++) {
        if (ignores && labels[i] == ignored)
            continue;
        TRY(check_label(call, labels[i], fold.size));
        double weight = call_operand(call, 2) ? tensor_float(call->in[2], labels[i]) : 1;
        losses[i] = -weight * scores[(i / fold.inner * fold.size + labels[i]) * fold.inner + i % fold.inner];
        total += losses[i];
        total_weight += weight;
    }
    if (attr_is(node, "reduction", "mean"))
        total /= total_weight;
    store_floats(call->out[0], attr_is(node, "reduction", "none") ? losses : &total);
    return GOPT_OK;
}

Status ref_cross_entropy_with_grad(Call *call)
{
    Type type = TYPE_OF(DT_F64, call->out[0]->type.dims[0], call->out[1]->type.dims[1]);
    int64_t batch = type.dims[0], classes = type.dims[1];
    double *scores = load_broadcast(call, call->in[0], &type);
    bool sparse = dtype_is_integer(call->in[1]->type.dtype);
    double *shares = sparse ? zero_floats(call, batch * classes) : load_broadcast(call, call->in[1], &type);

    for (int64_t n = 0; n < batch; n++) {
        double *row = scores + n * classes, *share = shares + n * classes;
        int64_t label = sparse ? tensor_int(call->in[1], n) : 0;
        if (sparse) {
            TRY(check_label(call, label, classes));
            share[label] = 1;
        }
        log_softmax(row, classes, 1);
        tensor_set_float(call->out[0], n, sparse ? -row[label] : -dot_product(share, row, classes));
        for (int64_t c = 0; c < classes; c++)
            row[c] = exp(row[c]) - share[c];
    }
    store_floats(call->out[1], scores);
    return GOPT_OK;
}
