/* Non-maximum suppression. ONNX's takes every class of every image, and TensorFlow's one list of boxes. */
#include "rewriters/convert/expansions.h"

enum { BOXES, SCORES, LIMIT, OVERLAP, THRESHOLD, SIGMA, MOST_LISTS = 256 };

static Value *emit_number(Rewriter *rewriter, int slot, DType dtype)
{
    Value *given = root_operand(rewriter, slot);
    if (!given)
        return slot == THRESHOLD ? NULL : emit_scalar(rewriter, dtype, 0);
    if (dtype == DT_I32) /* exporters say "all" with the largest i64 */
        given = EMIT(rewriter, OP_MIN, given, emit_like(rewriter, given, INT32_MAX));
    return emit_single(rewriter, emit_cast(rewriter, given, dtype));
}

static Value *emit_corners(Rewriter *rewriter, Value *boxes)
{
    Value *center = emit_sliced(rewriter, boxes, 2, 0, 2, 1);
    Value *half = FORMULA(rewriter, "Mul(x, 0.5)", {"x", emit_sliced(rewriter, boxes, 2, 2, 4, 1)});
    Value *corners[] = {EMIT(rewriter, OP_SUB, center, half), EMIT(rewriter, OP_ADD, center, half)};
    return emit_along_axis(rewriter, OP_CONCAT, 2, corners, 2);
}

Verdict expand_non_max_suppression(Rewriter *rewriter)
{
    Value *boxes = root_operand(rewriter, BOXES), *scores = root_operand(rewriter, SCORES), *rows[MOST_LISTS];
    Dim lists = dim_product(NULL, scores->fact.type.dims, 2);
    if (!dim_is_number(lists))
        return decline(rewriter, UNKNOWN_SIZE);
    if (lists < 1 || lists > MOST_LISTS)
        return decline(rewriter, "it has no classes, or too many for a node each");
    if (attr_int(rewriter->root, "centered"))
        boxes = emit_corners(rewriter, boxes);
    Value *limit = emit_number(rewriter, LIMIT, DT_I32), *overlap = emit_number(rewriter, OVERLAP, DT_F32);
    Value *threshold = emit_number(rewriter, THRESHOLD, DT_F32);
    for (int list = 0; list < lists; list++) {
        int64_t image = list / size_of(scores, 1), class = list % size_of(scores, 1);
        Value *own = emit_gathered(rewriter, emit_gathered(rewriter, scores, INT(rewriter, image), 0),
                                   INT(rewriter, class), 0);
        Value *best = EMIT(rewriter, OP_BEST_BOXES, emit_gathered(rewriter, boxes, INT(rewriter, image), 0),
                           own, limit, overlap, threshold);
        best = emit_unsqueezed(rewriter, emit_cast(rewriter, best, DT_I64), 1);
        rows[list] = EMIT(rewriter, OP_ADD, EMIT(rewriter, OP_MUL, best, INTS(rewriter, 0, 0, 1)),
                          INTS(rewriter, image, class, 0));
    }
    return replace_root(rewriter, emit_along_axis(rewriter, OP_CONCAT, (int)lists, rows, 0));
}

Verdict expand_best_boxes(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    bool scored = root->op == OP_BEST_SCORED_BOXES;
    if (scored && !is_uniform(root_operand(rewriter, SIGMA), 0))
        return decline(rewriter, "ONNX has no soft suppression");
    Value *boxes = emit_cast(rewriter, root_operand(rewriter, BOXES), DT_F32),
          *scores = root_operand(rewriter, SCORES);
    Value *limit = emit_entry(rewriter, root_operand(rewriter, LIMIT), 0);
    Value *rows =
        EMIT(rewriter, OP_NON_MAX_SUPPRESSION, emit_unsqueezed(rewriter, boxes, 0),
             RESHAPE(rewriter, emit_cast(rewriter, scores, DT_F32), INTS(rewriter, 1, 1, -1)), limit,
             emit_number(rewriter, OVERLAP, DT_F32), emit_number(rewriter, THRESHOLD, DT_F32));
    Value *best = emit_gathered(rewriter, rows, INT(rewriter, 2), 1), *count = emit_size(rewriter, best, 0);
    Value *results[3] = {emit_cast(rewriter, best, DT_I32),
                         scored ? emit_gathered(rewriter, scores, best, 0) : NULL};
    for (int port = 0; attr_int(root, "padded") && port <= scored; port++)
        results[port] = EMIT(rewriter, OP_PAD, results[port],
                             JOIN(rewriter, INTS(rewriter, 0), EMIT(rewriter, OP_SUB, limit, count)));
    results[1 + scored] = emit_single(rewriter, emit_cast(rewriter, count, DT_I32));
    return replace_results(rewriter, results);
}
