/* A block of the packed operand stays in the second-level cache while tiles of rows pass over it, and the
 * next block is prefetched meanwhile: at a batch of one, weights come from main memory on every run. */
#include "executor/cpu/kernels/product.h"

enum { BLOCK_FLOATS = 4096 * LANES, BLOCK_ROWS = 48 * TILE_ROWS };

typedef struct {
    const float *a[TILE_ROWS];
    int64_t y_at[TILE_ROWS];
    const int64_t *run_offsets;
    int64_t run_count, run_length;
    int64_t panel_stride;
    const float *bias, *addend; /* or NULL; the addend lies as `y` does */
    float *y;
    float low, high;
    const char *ahead; /* what to prefetch, and how fast to go through it */
    int64_t ahead_step;
} Tile;

VECTORIZABLE void accumulate(Vec sums[][TILE_VECTORS], Tile *tile, const float *b, int rows, int vectors)
{
    const char *ahead = tile->ahead;
    int64_t ahead_step = tile->ahead_step, length = tile->run_length;
    for (int64_t run = 0; run < tile->run_count; run++) {
        const float *a[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < rows; i++)
            a[i] = tile->a[i] + tile->run_offsets[run];
#pragma GCC unroll 2
        for (int64_t k = 0; k < length; k++, b += vectors * LANES, ahead += ahead_step) {
            Vec weights[TILE_VECTORS];
            __builtin_prefetch(ahead, 0, 2);
            UNROLLED
            for (int j = 0; j < vectors; j++)
                weights[j] = vec_load(b + j * LANES);
            UNROLLED
            for (int i = 0; i < rows; i++) {
                UNROLLED
                for (int j = 0; j < vectors; j++)
                    sums[i][j] += a[i][k] * weights[j];
            }
        }
    }
    tile->ahead = ahead;
}

/* The last vector has `last` columns. */
VECTORIZABLE void store_sums(Vec sums[][TILE_VECTORS], const Tile *tile, int64_t column, int rows,
                             int vectors, int64_t last)
{
    Vec low = vec_splat(tile->low), high = vec_splat(tile->high);
    const float *addend = tile->addend;
    float *y = tile->y;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        int64_t at = tile->y_at[i] + column;
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            int64_t left = j == vectors - 1 ? last : LANES;
            Vec sum = addend ? sums[i][j] + vec_load_some(addend + at + j * LANES, left) : sums[i][j];
            vec_store_some(y + at + j * LANES, vec_clamp(sum, low, high), left);
        }
    }
}

/* Every panel in `columns` is `vectors` wide. */
VECTORIZABLE void run_panels(Tile *tile, const float *b, Range columns, int rows, int vectors)
{
    for (int64_t column = columns.first; column < columns.end; column += PANEL, b += tile->panel_stride) {
        Vec sums[TILE_ROWS][TILE_VECTORS];
        int64_t last = columns.end - column - (vectors - 1) * LANES;
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            Vec bias = tile->bias
                           ? vec_load_some(tile->bias + column + j * LANES, j == vectors - 1 ? last : LANES)
                           : (Vec){0};
            UNROLLED
            for (int i = 0; i < rows; i++)
                sums[i][j] = bias;
        }
        accumulate(sums, tile, b, rows, vectors);
        if (last >= LANES)
            store_sums(sums, tile, column, rows, vectors, LANES);
        else
            store_sums(sums, tile, column, rows, vectors, last);
    }
}

typedef void TileKernel(Tile *tile, const float *b, Range columns);

#define EACH_HEIGHT(DO, vectors)                                                                             \
    DO(1, vectors) DO(2, vectors) DO(3, vectors) DO(4, vectors) DO(5, vectors) DO(6, vectors)
#if LANES == 16
#define EACH_TILE(DO) EACH_HEIGHT(DO, 1) EACH_HEIGHT(DO, 2) EACH_HEIGHT(DO, 3) EACH_HEIGHT(DO, 4)
#else
#define EACH_TILE(DO) EACH_HEIGHT(DO, 1) EACH_HEIGHT(DO, 2)
#endif

#define DEFINE(rows, vectors)                                                                                \
    static void tile_##rows##x##vectors(Tile *tile, const float *b, Range columns)                           \
    {                                                                                                        \
        run_panels(tile, b, columns, rows, vectors);                                                         \
    }
EACH_TILE(DEFINE)

#define NAME(rows, vectors) [rows][vectors] = tile_##rows##x##vectors,
static TileKernel *const tile_kernels[TILE_ROWS + 1][TILE_VECTORS + 1] = {EACH_TILE(NAME)};

typedef struct {
    int64_t index[GRID_RANK], a_at, y_at;
} Walker;

static Walker walker_at(const Product *product, int64_t row)
{
    Walker walker = {.y_at = product->y_offset};
    for (int axis = 0; row > 0; row /= product->grid[axis++].size) {
        walker.index[axis] = row % product->grid[axis].size;
        walker.a_at += walker.index[axis] * product->grid[axis].a_stride;
        walker.y_at += walker.index[axis] * product->grid[axis].y_stride;
    }
    return walker;
}

static inline void walker_step(Walker *walker, const GridAxis *grid)
{
    for (int axis = 0; axis < GRID_RANK; axis++) {
        walker->a_at += grid[axis].a_stride;
        walker->y_at += grid[axis].y_stride;
        if (++walker->index[axis] < grid[axis].size)
            return;
        walker->index[axis] = 0;
        walker->a_at -= grid[axis].size * grid[axis].a_stride;
        walker->y_at -= grid[axis].size * grid[axis].y_stride;
    }
}

static void finish_tile(const Product *product, const Tile *tile, int rows, Range columns)
{
    int64_t width = columns.end - columns.first;
    if (product->grid[0].y_stride == width && tile->y_at[rows - 1] - tile->y_at[0] == (rows - 1) * width) {
        width *= rows;
        rows = 1;
    }
    for (int i = 0; i < rows; i++)
        finish_span(&product->finish, product->y, tile->y_at[i] + columns.first, width);
}

/* Some whole runs, or a piece of one. */
typedef struct {
    Range runs, within;
} Slice;

static void run_block(const Product *product, Range rows, Range columns, Slice slice)
{
    const Finish *finish = &product->finish;
    int64_t depth = product->run_count * product->run_length;
    int64_t first = slice.runs.first * product->run_length + slice.within.first,
            end = (slice.runs.end - 1) * product->run_length + slice.within.end;
    Tile tile = {.run_offsets = product->run_offsets + slice.runs.first,
                 .run_count = slice.runs.end - slice.runs.first,
                 .run_length = slice.within.end - slice.within.first,
                 .panel_stride = depth * PANEL,
                 .bias = first == 0 ? finish->bias : NULL,
                 .addend = first == 0 ? finish->residual : product->y,
                 .y = product->y,
                 .low = end == depth ? finish->low : -INFINITY,
                 .high = end == depth ? finish->high : INFINITY};

    int64_t last = (columns.end - 1) / PANEL * PANEL, last_width = panel_width(product->columns, last);
    int64_t wide_end = last_width == PANEL ? columns.end : last;
    const float *wide = product->packed + columns.first * depth + first * PANEL,
                *narrow = product->packed + last * depth + first * last_width;
    int64_t count = rows.end - rows.first, tiles = divide_up(count, TILE_ROWS);
    tile.ahead = (const char *)(narrow + (end - first) * last_width);
    tile.ahead_step = smaller(CACHE_LINE, divide_up(PANEL * sizeof(float), tiles));

    /* Tiles are of nearly equal height, since a low one cannot keep the multipliers busy. */
    Walker walker = walker_at(product, rows.first);
    for (int64_t t = 0, least = count / tiles, taller = count % tiles; t < tiles; t++) {
        int height = (int)least + (t < taller);
        for (int i = 0; i < height; i++, walker_step(&walker, product->grid)) {
            tile.a[i] = product->a + walker.a_at + slice.within.first;
            tile.y_at[i] = walker.y_at;
        }
        if (wide_end > columns.first)
            tile_kernels[height][TILE_VECTORS](&tile, wide, (Range){columns.first, wide_end});
        if (wide_end < columns.end)
            tile_kernels[height][last_width / LANES](&tile, narrow, (Range){last, columns.end});
        if (end == depth && finish_has_rest(finish))
            finish_tile(product, &tile, height, columns);
    }
}

/* A panel that is larger than a block goes in slices. */
static void run_slices(const Product *product, Range rows, Range columns)
{
    int64_t deepest = BLOCK_FLOATS / PANEL, length = product->run_length;
    int64_t runs = larger(1, deepest / length), piece = divide_up(length, divide_up(length, deepest));
    for (int64_t run = 0; run < product->run_count; run += runs)
        for (int64_t k = 0; k < length; k += piece)
            run_block(
                product, rows, columns,
                (Slice){{run, smaller(run + runs, product->run_count)}, {k, smaller(k + piece, length)}});
}

/* How many ways the columns are divided: the least work for the busiest thread, counting what it must fetch.
 */
static int column_parts(int64_t rows, int64_t columns, int parts)
{
    enum { PRODUCTS_PER_FETCH = 8 };
    int best = 1;
    int64_t least = INT64_MAX;
    for (int across = 1; across <= parts; across++) {
        int64_t height = divide_up(rows, parts / across),
                width = smaller(columns, divide_up(divide_up(columns, PANEL), across) * PANEL);
        int64_t cost = height * width + (height + width) * PRODUCTS_PER_FETCH;
        if (parts % across == 0 && cost < least) {
            least = cost;
            best = across;
        }
    }
    return best;
}

void product_run(const Product *product, int part, int parts)
{
    int64_t all_rows = 1;
    for (int axis = 0; axis < GRID_RANK; axis++)
        all_rows *= product->grid[axis].size;
    int across = parts > 1 ? column_parts(all_rows, product->columns, parts) : 1;
    Range rows = part_of(all_rows, part / across, parts / across),
          panels = part_of(divide_up(product->columns, PANEL), part % across, across);
    int64_t count = rows.end - rows.first, blocks = divide_up(count, BLOCK_ROWS);
    int64_t width = larger(1, BLOCK_FLOATS / PANEL / (product->run_count * product->run_length)) * PANEL;
    int64_t end = smaller(panels.end * PANEL, product->columns);
    for (int64_t block = 0; block < blocks; block++) {
        Range some = part_of(count, block, blocks);
        for (int64_t column = panels.first * PANEL; column < end; column += width)
            run_slices(product, (Range){rows.first + some.first, rows.first + some.end},
                       (Range){column, smaller(column + width, end)});
    }
}

Product product_of_matrices(int64_t rows, int64_t depth, int64_t columns)
{
    static const int64_t one_run[] = {0};
    return (Product){.grid = {{rows, depth, columns}, {1}, {1}, {1}},
                     .run_offsets = one_run,
                     .run_count = 1,
                     .run_length = depth,
                     .columns = columns,
                     .finish = FINISH_NOTHING};
}
