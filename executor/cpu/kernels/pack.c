/* Weights in the order that a product reads them. */
#include "executor/cpu/kernels/product.h"

#include <omp.h>

/* A few rows at a time, so that a transposed matrix too is read in whole cache lines. */
static void pack_rows(float *to, int64_t width, const float *from, const Matrix *matrix, int64_t columns)
{
    enum { ROWS_AT_ONCE = 16 };
    if (matrix->column_stride == 1) {
        for (int64_t row = 0; row < matrix->rows; row++)
            for (int64_t j = 0; j < width; j += LANES)
                vec_store(to + row * width + j,
                          vec_load_some(from + row * matrix->row_stride + j, columns - j));
        return;
    }
    for (int64_t first = 0; first < matrix->rows; first += ROWS_AT_ONCE) {
        int64_t end = smaller(first + ROWS_AT_ONCE, matrix->rows);
        for (int64_t row = first; row < end; row++)
            vec_store(to + (row + 1) * width - LANES, (Vec){0});
        for (int64_t j = 0; j < columns; j++)
            for (int64_t row = first; row < end; row++)
                to[row * width + j] = from[row * matrix->row_stride + j * matrix->column_stride];
    }
}

static void pack_panels(float *packed, const Matrix *matrix, Range panels)
{
    for (int64_t first = panels.first * PANEL; first < panels.end * PANEL; first += PANEL) {
        int64_t width = panel_width(matrix->columns, first);
        for (int64_t tap = 0; tap < matrix->taps; tap++)
            pack_rows(packed + (first * matrix->taps + tap * width) * matrix->rows, width,
                      matrix->data + tap * matrix->tap_stride + first * matrix->column_stride, matrix,
                      smaller(PANEL, matrix->columns - first));
    }
}

void pack_matrix(float *packed, const Matrix *matrix)
{
    pack_panels(packed, matrix, (Range){0, divide_up(matrix->columns, PANEL)});
}

void pack_on_every_thread(float *packed, const Matrix *matrix)
{
    ON_EVERY_THREAD(
        pack_panels(packed, matrix,
                    part_of(divide_up(matrix->columns, PANEL), omp_get_thread_num(), omp_get_num_threads())));
}

/* Which form a node needs can change with the size of its images. */
typedef struct {
    Space forms[PACKED_FORMS];
    void *dnn;
} Memo;

static Memo *memo_of(Call *call)
{
    if (!*call->memo) {
        Memo *memo = NEW(call->lasting, Memo);
        for (int form = 0; form < PACKED_FORMS; form++)
            arena_defer(call->lasting, space_release, &memo->forms[form]);
        *call->memo = memo;
    }
    return *call->memo;
}

void **memo_for_dnn(Call *call)
{
    return &memo_of(call)->dnn;
}

Status packed_weights(Cpu *cpu, Call *call, int form, int64_t count, float **packed, bool *stale)
{
    bool is_constant = node_operand(call->node, 1)->fact.constant;
    Space *space = is_constant ? &memo_of(call)->forms[form] : &cpu->changing_weights;
    *stale = !is_constant || !space->data;
    TRY(space_reserve(space, count * sizeof(float), call->err));
    *packed = space->data;
    if (is_constant)
        call_packed(call, 1);
    return GOPT_OK;
}
