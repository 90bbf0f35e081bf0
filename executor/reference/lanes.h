/* Works through tensors of any type and size a few elements at a time, each widened to a 64-bit lane. */
#ifndef EXECUTOR_REFERENCE_LANES_H
#define EXECUTOR_REFERENCE_LANES_H

#include "executor/reference/reference.h"

enum { LANES = 256 };

typedef enum { DOMAIN_NONE, DOMAIN_FLOAT, DOMAIN_SIGNED, DOMAIN_UNSIGNED, DOMAIN_BOOL, DOMAIN_COUNT } Domain;

typedef union {
    double real;
    int64_t integer;
    uint64_t bits;
} Lane;

Domain dtype_domain(DType dtype); /* DOMAIN_NONE for complex numbers and what is no number */
Status refuse_dtype(Call *call, DType dtype);
double round_to_dtype(DType dtype, double value);

/* `first` steps through the elements of a tensor, and `count` says how many of them to take now. */
#define EACH_BATCH(first, count, total)                                                                      \
    for (int64_t first = 0, first##_end = (total), count;                                                    \
         (count = first##_end - first < LANES ? first##_end - first : LANES) > 0; first += count)

/* Floats are read into DOMAIN_FLOAT only; anything is written from any domain, as Cast does it. */
void read_lanes(Lane *lanes, Domain domain, const Tensor *tensor, int64_t first, int64_t stride,
                int64_t count);
void write_lanes(const Lane *lanes, Domain domain, Tensor *tensor, int64_t first, int64_t stride,
                 int64_t count);

/* Where one of the `outer * inner` lines along the middle of a fold begins. Its elements are `inner` apart.
 */
static inline int64_t line_start(Fold fold, int64_t line)
{
    return line / fold.inner * fold.size * fold.inner + line % fold.inner;
}

/* Goes through a broadcast in row-major order, and knows where in one operand each element comes from. */
typedef struct {
    int rank;
    struct {
        int64_t size, stride, index;
    } axes[MAX_RANK]; /* innermost first, neighbours merged where they can be */
    int64_t offset;
} Cursor;

Cursor cursor_over(const Type *part, const Type *whole);
void cursor_offsets(Cursor *cursor, int64_t *offsets, int64_t count);
void cursor_read(Cursor *cursor, Lane *lanes, Domain domain, const Tensor *tensor, int64_t count);

#endif
