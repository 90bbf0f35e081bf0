/* The rules of exact simplification. */
#ifndef REWRITERS_CLEANUP_SIMPLIFY_H
#define REWRITERS_CLEANUP_SIMPLIFY_H

#include "rewriters/rules/rules.h"

typedef Verdict Simplify(Rewriter *rewriter, const Match *match);

/* simplify.c */
Status simplify(PassRun *run);
bool same_shape(const Type *a, const Type *b);      /* certainly */
bool holds_only(const Value *value, double number); /* a constant; the sign of a zero counts */

/* Every operand of the matched nodes that is no part of the match may be dropped in favour of `kept`. */
bool match_may_drop(Rewriter *rewriter, const Match *match, const Value *kept);
/* Replaces the root by `value`, which is part of the match, if the rest may be dropped. */
Verdict keep_only(Rewriter *rewriter, const Match *match, Value *value);

/* simplify_math.c */
Simplify drop_neutral_operand, drop_all_but_x, drop_repeated_op, drop_needless_cast, join_casts, join_clamps,
    drop_idle_dropout, take_known_side;

/* simplify_shapes.c */
Simplify drop_same_shape, drop_idle_reshape, drop_empty_pad, drop_idle_transpose, drop_lone_operand,
    drop_empty_parts, join_reshapes, fix_reshape_sizes, join_tensordot;

/* simplify_slices.c */
Simplify drop_whole_slice, join_slices;

#endif
