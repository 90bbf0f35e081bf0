/* RNN, GRU and LSTM, one sequence and one direction at a time. */
#include "executor/reference/layers.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_ACTIVATIONS = 3 };

/* The name, how many of alpha and beta it takes, their defaults, and the formula. */
#define ACTIVATIONS(X)                                                                                       \
    X(Relu, 0, 0, 0, x < 0 ? 0 : x)                                                                          \
    X(Tanh, 0, 0, 0, tanh(x))                                                                                \
    X(Sigmoid, 0, 0, 0, 1 / (1 + exp(-x)))                                                                   \
    X(Affine, 2, 1, 0, (alpha * x) + beta)                                                                   \
    X(LeakyRelu, 1, 0.01, 0, x < 0 ? alpha * x : x)                                                          \
    X(ThresholdedRelu, 1, 1, 0, x > alpha ? x : 0)                                                           \
    X(ScaledTanh, 2, 1, 1, (alpha * tanh(beta * x)))                                                         \
    X(HardSigmoid, 2, 0.2, 0.5, clamp((alpha * x) + beta, 0, 1))                                             \
    X(Elu, 1, 1, 0, x < 0 ? alpha * expm1(x) : x)                                                            \
    X(Softsign, 0, 0, 0, x / (1 + fabs(x)))                                                                  \
    X(Softplus, 0, 0, 0, fmax(x, 0) + log1p(exp(-fabs(x))))

typedef struct {
    const char *name;
    int parameters;
    double alpha, beta;
    double (*apply)(double x, double alpha, double beta);
} Activation;

#define DEFINE_FORMULA(name, parameters, alpha_default, beta_default, formula)                               \
    static double apply_##name(double x, double alpha, double beta)                                          \
    {                                                                                                        \
        (void)alpha, (void)beta;                                                                             \
        return formula;                                                                                      \
    }
#define LIST_ACTIVATION(name, parameters, alpha, beta, formula)                                              \
    {#name, parameters, alpha, beta, apply_##name},

ACTIVATIONS(DEFINE_FORMULA)

static const Activation known_activations[] = {ACTIVATIONS(LIST_ACTIVATION)};

/* One direction's weights, and the state of the sequence that it is working on. */
typedef struct {
    int64_t width, hidden, rows;
    const double *w, *r, *w_bias, *r_bias, *peepholes;
    Activation activations[MAX_ACTIVATIONS];
    double clip;
    bool linear_before_reset, input_forget;
    double *h, *c;
    double *gates; /* a step finds the input's share in them */
} Cell;

static double activate(const Cell *cell, int which, double x)
{
    const Activation *activation = &cell->activations[which];
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a step uses only its own kind's activations */
    return activation->apply(x, activation->alpha, activation->beta);
}

static double open_gate(const Cell *cell, int which, double x)
{
    return activate(cell, which, clamp(x, -cell->clip, cell->clip));
}

static double recurrence(const Cell *cell, int64_t row, const double *state)
{
    return dot_product(cell->r + row * cell->hidden, state, cell->hidden) + cell->r_bias[row];
}

static void add_recurrence(Cell *cell, int64_t rows)
{
    for (int64_t row = 0; row < rows; row++)
        cell->gates[row] += recurrence(cell, row, cell->h);
}

static void step_rnn(Cell *cell)
{
    add_recurrence(cell, cell->rows);
    for (int64_t j = 0; j < cell->hidden; j++)
        cell->h[j] = open_gate(cell, 0, cell->gates[j]);
}

static void step_gru(Cell *cell)
{
    int64_t n = cell->hidden;
    double *update = cell->gates, *reset = update + n, *candidate = reset + n;
    add_recurrence(cell, 2 * n);
    for (int64_t j = 0; j < n; j++)
        reset[j] = open_gate(cell, 0, reset[j]) * (cell->linear_before_reset ? 1 : cell->h[j]);
    for (int64_t j = 0; j < n; j++)
        candidate[j] += cell->linear_before_reset ? reset[j] * recurrence(cell, 2 * n + j, cell->h)
                                                  : recurrence(cell, 2 * n + j, reset);
    for (int64_t j = 0; j < n; j++) {
        double kept = open_gate(cell, 0, update[j]);
        cell->h[j] = (1 - kept) * open_gate(cell, 1, candidate[j]) + kept * cell->h[j];
    }
}

/* The gates come in the order input, output, forget, cell. */
static void step_lstm(Cell *cell)
{
    int64_t n = cell->hidden;
    add_recurrence(cell, cell->rows);
    for (int64_t j = 0; j < n; j++) {
        const double *gate = cell->gates + j, *peephole = cell->peepholes + j;
        double input = open_gate(cell, 0, gate[0] + peephole[0] * cell->c[j]);
        double forget =
            cell->input_forget ? 1 - input : open_gate(cell, 0, gate[2 * n] + peephole[2 * n] * cell->c[j]);
        cell->c[j] = forget * cell->c[j] + input * open_gate(cell, 1, gate[3 * n]);
        cell->h[j] = open_gate(cell, 0, gate[n] + peephole[n] * cell->c[j]) * activate(cell, 2, cell->c[j]);
    }
}

typedef struct {
    void (*step)(Cell *cell);
    int activation_count;
    const char *activations;
} CellKind;

static CellKind cell_kind(Op op)
{
    if (op == OP_LSTM)
        return (CellKind){step_lstm, 3, "Sigmoid,Tanh,Tanh"};
    return op == OP_GRU ? (CellKind){step_gru, 2, "Sigmoid,Tanh"} : (CellKind){step_rnn, 1, "Tanh"};
}

static void take_parameter(const Node *node, const char *name, int64_t *taken, double *parameter)
{
    const Tensor *list = attr_tensor(node, name);
    if (list && *taken < tensor_count(list))
        *parameter = tensor_float(list, (*taken)++);
}

static const Activation *find_activation(const char *name, size_t length)
{
    for (int i = 0; i < COUNT_OF(known_activations); i++)
        if (strlen(known_activations[i].name) == length &&
            strncasecmp(known_activations[i].name, name, length) == 0)
            return &known_activations[i];
    return NULL;
}

/* The alphas and betas go in turn to the activations that take one. */
static Status read_activations(Call *call, Cell *cells, int directions)
{
    CellKind kind = cell_kind(call->node->op);
    const char *given = attr_string(call->node, "activations"), *names = given;
    int64_t alphas = 0, betas = 0;
    for (Cell *cell = cells; cell < cells + directions; cell++) {
        names = *given ? names : kind.activations;
        for (Activation *next = cell->activations; next < cell->activations + kind.activation_count; next++) {
            size_t length = strcspn(names, ",");
            const Activation *found = find_activation(names, length);
            if (!found)
                return FAIL(call->err, GOPT_INVALID, "the activations '%.200s' are unknown or too few",
                            given);
            *next = *found;
            if (found->parameters >= 1)
                take_parameter(call->node, "activation_alpha", &alphas, &next->alpha);
            if (found->parameters == 2)
                take_parameter(call->node, "activation_beta", &betas, &next->beta);
            names += length + (names[length] == ',');
        }
    }
    return GOPT_OK;
}

static Cell cell_of(Call *call, int direction, int directions)
{
    int64_t width = call->in[1]->type.dims[2], rows = call->in[2]->type.dims[1],
            hidden = call->in[2]->type.dims[2];
    const double *biases = load_floats_or_zeros(call, 3, directions * 2 * rows) + direction * 2 * rows;
    double clip = attr_float(call->node, "clip");
    return (Cell){
        width,
        hidden,
        rows,
        .w = load_floats(call, call->in[1]) + direction * rows * width,
        .r = load_floats(call, call->in[2]) + direction * rows * hidden,
        .w_bias = biases,
        .r_bias = biases + rows,
        .peepholes = load_floats_or_zeros(call, 7, directions * 3 * hidden) + direction * 3 * hidden,
        .clip = clip > 0 ? clip : INFINITY,
        .linear_before_reset = attr_int(call->node, "linear_before_reset"),
        .input_forget = attr_int(call->node, "input_forget"),
        .gates = zero_floats(call, rows),
    };
}

/* The operands and results, and how far apart their rows lie from one step to the next. */
typedef struct {
    const double *x;
    double *y;
    int64_t x_step, y_step, length;
    bool reverse;
} Sequence;

static void run_sequence(Cell *cell, CellKind kind, Sequence sequence)
{
    if (!sequence.length) {
        memset(cell->h, 0, cell->hidden * sizeof(double));
        memset(cell->c, 0, cell->hidden * sizeof(double));
    }
    for (int64_t i = 0; i < sequence.length; i++) {
        int64_t t = sequence.reverse ? sequence.length - 1 - i : i;
        for (int64_t row = 0; row < cell->rows; row++)
            cell->gates[row] = cell->w_bias[row] + dot_product(cell->w + row * cell->width,
                                                               sequence.x + t * sequence.x_step, cell->width);
        kind.step(cell);
        memcpy(sequence.y + t * sequence.y_step, cell->h, cell->hidden * sizeof(double));
    }
}

Status ref_recurrent(Call *call)
{
    bool batch_first = attr_int(call->node, "batch_first");
    int directions = attr_is(call->node, "direction", "bidirectional") ? 2 : 1;
    Cell cells[2] = {cell_of(call, 0, directions), cell_of(call, directions - 1, directions)};
    TRY(read_activations(call, cells, directions));

    int64_t steps = call->in[0]->type.dims[batch_first], batch = call->in[0]->type.dims[!batch_first];
    int64_t width = cells[0].width, hidden = cells[0].hidden, state_count = directions * batch * hidden;
    const double *x = load_floats(call, call->in[0]);
    double *h = load_floats_or_zeros(call, 5, state_count), *c = load_floats_or_zeros(call, 6, state_count);
    double *y = zero_floats(call, steps * state_count);

    for (int64_t n = 0; n < batch; n++) {
        int64_t length = call_operand(call, 4) ? tensor_int(call->in[4], n) : steps;
        if (length < 0 || length > steps)
            return FAIL(call->err, GOPT_INVALID, "a sequence of %lld steps has no length %lld",
                        (long long)steps, (long long)length);
        for (int d = 0; d < directions; d++) {
            int64_t state = (batch_first ? n * directions + d : d * batch + n) * hidden;
            cells[d].h = h + state;
            cells[d].c = c + state;
            Sequence sequence = {
                .x = x + (batch_first ? n * steps : n) * width,
                .y = y + (batch_first ? (n * steps * directions + d) * hidden : state),
                .x_step = (batch_first ? 1 : batch) * width,
                .y_step = batch_first ? directions * hidden : state_count,
                .length = length,
                .reverse = d == 1 || attr_is(call->node, "direction", "reverse"),
            };
            run_sequence(&cells[d], cell_kind(call->node->op), sequence);
        }
    }
    store_result(call, 0, y);
    store_result(call, 1, h);
    store_result(call, 2, c);
    return GOPT_OK;
}
