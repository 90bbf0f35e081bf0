/* The pass that turns layers which exporters spelled out into single ops. */
#ifndef REWRITERS_FUSION_RECOGNIZE_H
#define REWRITERS_FUSION_RECOGNIZE_H

#include "rewriters/rules/rules.h"

Status recognize_pass(PassRun *run);

/* Its parts. */
Status recognize_activations(PassRun *run);
Status recognize_means(PassRun *run);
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

/* Some size is known to be zero. Runtimes refuse that in more ops than the standard does. */
bool is_empty(const Value *value);

/* For two types with the same number of elements. */
bool has_same_sizes(const Type *a, const Type *b);

/* Sets of axes. */
unsigned axis_range(int begin, int end);
Type type_along(const Type *type, unsigned axes); /* with size 1 on all the others */
/* Those of a reduction or a global average; 0 unless they are known. */
unsigned reduced_axes(const Node *reduction);

/* Every element is that number, whatever the shape. */
bool is_uniform(const Value *value, double number);

Value *emit_filled(Rewriter *rewriter, Type type, double number);
Value *emit_transposed(Rewriter *rewriter, Value *x, Perm perm);
Value *emit_reshaped(Rewriter *rewriter, Value *x, int rank, const int64_t *sizes); /* 0 keeps a size */
Value *emit_reshaped_like(Rewriter *rewriter, Value *x, Value *like);

enum { MOST_UPSAMPLED = 64 };

typedef struct {
    int64_t at[MAX_RANK];
} Factors;

/* True for a Resize that repeats each element so many times along each axis. */
bool upsampling_factors(const Node *resize, Factors *factors);
Value *emit_upsampled(Rewriter *rewriter, Value *x, const Factors *factors);

#endif
