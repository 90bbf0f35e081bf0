/* The pass that turns layers which exporters spelled out into single ops. */
#ifndef REWRITERS_FUSION_RECOGNIZE_H
#define REWRITERS_FUSION_RECOGNIZE_H

#include "rewriters/rules/rules.h"

Status recognize_pass(PassRun *run);

/* Its parts. */
Status recognize_activations(PassRun *run);
Status recognize_norms(PassRun *run);
Status recognize_images(PassRun *run);
Status recognize_attention(PassRun *run);

#define SQUARE_OF(first, again) "{Square(" first ") / Pow(" first ", 2) / Mul(" first ", " again ")}"

bool has_op(const Rewriter *rewriter, Op op);

/* The target has the op, or the spell pass will write it well. */
bool is_wanted(const Rewriter *rewriter, Op op);

/* Whether a node of a layout-sensitive op, placed like the root, may have that layout. */
bool takes_layout(const Rewriter *rewriter, Op op, bool channels_last);

/* Why the matched arithmetic on `x` cannot become one op; NULL if it can. */
const char *arithmetic_obstacle(const Match *match, const Value *x);

/* For two types with the same number of elements. */
bool has_same_sizes(const Type *a, const Type *b);

/* The axes that a reduction names, as a set; 0 unless that is known. */
unsigned reduced_axes(const Node *reduction);

bool is_filled_with(const Tensor *tensor, double number);
Value *emit_transposed(Rewriter *rewriter, Value *x, Perm perm);
Value *emit_reshaped(Rewriter *rewriter, Value *x, int rank, const int64_t *sizes); /* 0 keeps a size */
Value *emit_reshaped_like(Rewriter *rewriter, Value *x, Value *like);

#endif
