/* Moves that follow a list: what the gathers, scatters and pads come to. */
#ifndef EXECUTOR_REFERENCE_ROWS_H
#define EXECUTOR_REFERENCE_ROWS_H

#include "executor/reference/reference.h"

enum { NO_ROW = -1 };

/* Pairs row i of one tensor with row at[i] of another, or with NO_ROW. A row is `width` consecutive elements.
 */
typedef struct {
    int64_t *at;
    int64_t count, width;
} Rows;

/* Room to pair each row of `type`, where a row spans the axes from `row_axis` on. An empty tensor has none.
 */
Rows rows_new(Call *call, const Type *type, int row_axis);

/* Row i of `y` becomes row at[i] of `x`; for NO_ROW, the one element of `fill`, or zeros if that is NULL. */
void take_rows(Tensor *y, const Tensor *x, Rows rows, const Tensor *fill);

typedef enum { PUT_NONE, PUT_ADD, PUT_SUB, PUT_MUL, PUT_MAX, PUT_MIN } PutReduction;

/* Combines row i of `updates` into row at[i] of `y`, in order. */
Status put_rows(Call *call, Tensor *y, const Tensor *updates, Rows rows, PutReduction reduction);

/* `y` has as many bytes as `x`. */
void copy_elements(Tensor *y, const Tensor *x);
void clear_elements(Tensor *y);

#endif
