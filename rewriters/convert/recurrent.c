/* RNN, GRU and LSTM as products and gates. The input's share of all steps is one product. A short sequence is
 * unrolled, and any other becomes a While. */
#include "rewriters/convert/bodies.h"

#include <string.h>
#include <strings.h>

enum { SEQUENCE, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES };
enum { MOST_UNROLLED = 32, MOST_GATES = 4 };

/* What a step reads besides its share of the input; NULL where the layer has none. The first two change. */
enum { H, C, RECURRENCE, LATE_BIAS, PEEPS, ENDS, CELL_VALUES };

typedef struct {
    const Node *layer;
    const char *activations[3];
    int64_t hidden;
    int gates;
    Value *at[CELL_VALUES];
} Cell;

static const char *activation_formula(const char *name, size_t length)
{
    static const char *const known[][2] = {
        {"Sigmoid", "Sigmoid(x)"},     {"Tanh", "Tanh(x)"},
        {"Relu", "Relu(x)"},           {"Softsign", "Softsign(x)"},
        {"Softplus", "Softplus(x)"},   {"Elu", "Elu(x)"},
        {"LeakyRelu", "LeakyRelu(x)"}, {"HardSigmoid", "Min(Relu(Add(Mul(x, 0.2), 0.5)), 1)"}};
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strlen(known[i][0]) == length && strncasecmp(known[i][0], name, length) == 0)
            return known[i][1];
    return NULL;
}

static bool read_activations(Cell *cell, int direction)
{
    const Node *layer = cell->layer;
    int count = layer->op == OP_LSTM ? 3 : layer->op == OP_GRU ? 2 : 1;
    const char *names = attr_string(layer, "activations");
    if (!*names) {
        names = layer->op == OP_RNN ? "Tanh" : "Sigmoid,Tanh,Tanh";
        direction = 0;
    }
    for (int i = 0; i < (direction + 1) * count; i++) {
        size_t length = strcspn(names, ",");
        if (!(cell->activations[i % count] = activation_formula(names, length)))
            return false;
        names += length + (names[length] == ',');
    }
    return !attr_tensor(layer, "activation_alpha") && !attr_tensor(layer, "activation_beta");
}

static Value *emit_gate(Rewriter *rewriter, const Cell *cell, int activation, Value *x)
{
    double clip = attr_float(cell->layer, "clip");
    if (clip > 0)
        x = EMIT(rewriter, OP_CLIP, x, emit_like(rewriter, x, -clip), emit_like(rewriter, x, clip));
    return FORMULA(rewriter, cell->activations[activation], {"x", x});
}

/* The columns of some neighbouring gates. */
static Value *emit_columns(Rewriter *rewriter, const Cell *cell, Value *x, int first, int count)
{
    return emit_sliced(rewriter, x, rank_of(x) - 1, first * cell->hidden, (first + count) * cell->hidden, 1);
}

/* The gates come in the order update, reset, candidate. */
static void step_gru(Rewriter *rewriter, Cell *cell, Value *share)
{
    Value *h = cell->at[H], *weights = cell->at[RECURRENCE];
    bool is_late = attr_int(cell->layer, "linear_before_reset");
    Value *recurred =
        EMIT(rewriter, OP_MAT_MUL, h, is_late ? weights : emit_columns(rewriter, cell, weights, 0, 2));
    Value *early = is_late ? emit_columns(rewriter, cell, recurred, 0, 2) : recurred;
    Value *both = emit_gate(rewriter, cell, 0,
                            EMIT(rewriter, OP_ADD, emit_columns(rewriter, cell, share, 0, 2), early));
    Value *update = emit_columns(rewriter, cell, both, 0, 1),
          *reset = emit_columns(rewriter, cell, both, 1, 1), *past;
    if (is_late) {
        past = emit_columns(rewriter, cell, recurred, 2, 1);
        past = EMIT(rewriter, OP_MUL, reset,
                    cell->at[LATE_BIAS] ? EMIT(rewriter, OP_ADD, past, cell->at[LATE_BIAS]) : past);
    } else {
        Value *kept = EMIT(rewriter, OP_MUL, reset, h);
        past = EMIT(rewriter, OP_MAT_MUL, kept, emit_columns(rewriter, cell, weights, 2, 1));
    }
    Value *candidate =
        emit_gate(rewriter, cell, 1, EMIT(rewriter, OP_ADD, emit_columns(rewriter, cell, share, 2, 1), past));
    cell->at[H] = FORMULA(rewriter, "Add(x, Mul(update, Sub(old, x)))", {"x", candidate}, {"update", update},
                          {"old", h});
}

static Value *emit_lstm_gate(Rewriter *rewriter, const Cell *cell, const Node *sums, int gate)
{
    Value *sum = node_result(sums, gate);
    if (cell->at[PEEPS])
        sum =
            EMIT(rewriter, OP_ADD, sum,
                 EMIT(rewriter, OP_MUL, cell->at[C], emit_columns(rewriter, cell, cell->at[PEEPS], gate, 1)));
    return emit_gate(rewriter, cell, 0, sum);
}

static void step_lstm(Rewriter *rewriter, Cell *cell, Value *sum)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const Node *sums = emit_parts(rewriter, OP_SPLIT, sum, 1, MOST_GATES);
    Value *input = emit_lstm_gate(rewriter, cell, sums, INPUT);
    Value *forget = attr_int(cell->layer, "input_forget") ? FORMULA(rewriter, "Sub(1, x)", {"x", input})
                                                          : emit_lstm_gate(rewriter, cell, sums, FORGET);
    Value *candidate = emit_gate(rewriter, cell, 1, node_result(sums, CANDIDATE));
    cell->at[C] = FORMULA(rewriter, "Add(Mul(forget, old), Mul(input, x))", {"x", candidate},
                          {"forget", forget}, {"old", cell->at[C]}, {"input", input});
    Value *output = emit_lstm_gate(rewriter, cell, sums, OUTPUT);
    cell->at[H] = EMIT(rewriter, OP_MUL, output, FORMULA(rewriter, cell->activations[2], {"x", cell->at[C]}));
}

/* Gives the step's row of the result. Past its length, a sequence keeps its state and gives zeros. */
static Value *emit_step(Rewriter *rewriter, Cell *cell, Value *share, Value *time)
{
    Cell before = *cell;
    if (cell->layer->op == OP_GRU) {
        step_gru(rewriter, cell, share);
    } else {
        Value *sum =
            EMIT(rewriter, OP_ADD, share, EMIT(rewriter, OP_MAT_MUL, cell->at[H], cell->at[RECURRENCE]));
        if (cell->layer->op == OP_LSTM)
            step_lstm(rewriter, cell, sum);
        else
            cell->at[H] = emit_gate(rewriter, cell, 0, sum);
    }
    Value *row = cell->at[H];
    if (!cell->at[ENDS])
        return row;
    Value *is_live = EMIT(rewriter, OP_LESS, time, cell->at[ENDS]);
    for (int state = H; state <= C && cell->at[state]; state++)
        cell->at[state] = EMIT(rewriter, OP_WHERE, is_live, cell->at[state], before.at[state]);
    return EMIT(rewriter, OP_WHERE, is_live, row, emit_like(rewriter, row, 0));
}

static Value *emit_unrolled(Rewriter *rewriter, Cell *cell, Value *shares, bool backward)
{
    int steps = (int)size_of(shares, 0);
    const Node *parts = emit_parts(rewriter, OP_UNSTACK, shares, 0, steps);
    Value *rows[MOST_UNROLLED];
    for (int turn = 0; turn < steps; turn++) {
        int time = backward ? steps - 1 - turn : turn;
        rows[time] = emit_step(rewriter, cell, node_result(parts, time), INT(rewriter, time));
    }
    return emit_along_axis(rewriter, OP_STACK, steps, rows, 0);
}

static Value *emit_looped(Rewriter *rewriter, Cell *cell, Value *shares, bool backward)
{
    enum { SHARES = COUNTERS, ROWS, CELL };
    Arena *scratch = rewriter->run->scratch;
    Values states = counted_states(rewriter, emit_size(rewriter, shares, 0), NULL);
    Value *shape = JOIN(rewriter, emit_sizes(rewriter, shares, 0, 2), INTS(rewriter, cell->hidden));
    PUSH(scratch, states, shares);
    PUSH(scratch, states, EMIT(rewriter, OP_FILL, shape, emit_like(rewriter, shares, 0)));
    for (int i = 0; i < CELL_VALUES; i++)
        if (cell->at[i])
            PUSH(scratch, states, cell->at[i]);

    Body step = body_open(rewriter, states);
    Rewriter *inner = &step.rewriter;
    Cell inside = *cell;
    for (int i = 0, input = CELL; i < CELL_VALUES; i++)
        inside.at[i] = cell->at[i] ? step.inputs.at[input++] : NULL;
    Value *time = step.inputs.at[TURN];
    if (backward)
        time = FORMULA(inner, "Sub(Sub(steps, 1), x)", {"x", time}, {"steps", step.inputs.at[LIMIT]});
    Value *row = emit_step(inner, &inside, emit_gathered(inner, step.inputs.at[SHARES], time, 0), time);
    count_turn(&step, NULL);
    PUSH(scratch, step.outputs, step.inputs.at[SHARES]);
    Value *place = RESHAPE(inner, time, INTS(inner, 1, 1));
    PUSH(scratch, step.outputs,
         EMIT(inner, OP_SCATTER_ND, step.inputs.at[ROWS], place, emit_unsqueezed(inner, row, 0)));
    for (int i = 0; i < CELL_VALUES; i++)
        if (inside.at[i])
            PUSH(scratch, step.outputs, inside.at[i]);

    const Node *loop = emit_counted_loop(rewriter, states, &step);
    for (int state = H; state <= C && cell->at[state]; state++)
        cell->at[state] = node_result(loop, CELL + state);
    return node_result(loop, ROWS);
}

static Value *emit_of_direction(Rewriter *rewriter, int slot, int direction, int axis)
{
    Value *all = root_operand(rewriter, slot);
    return all ? emit_gathered(rewriter, all, INT(rewriter, direction), axis) : NULL;
}

/* All biases go to the input's share, but for one that a GRU's reset gate scales. */
static Value *emit_shares(Rewriter *rewriter, Cell *cell, Value *x, int direction)
{
    Value *weights = emit_moved(rewriter, emit_of_direction(rewriter, INPUT_WEIGHTS, direction, 0), 0, 1);
    Value *shares = EMIT(rewriter, OP_MAT_MUL, x, weights),
          *biases = emit_of_direction(rewriter, BIASES, direction, 0);
    if (!biases)
        return shares;
    bool is_late = attr_int(cell->layer, "linear_before_reset");
    Value *of_state = emit_columns(rewriter, cell, biases, cell->gates, cell->gates - is_late);
    if (is_late) {
        cell->at[LATE_BIAS] = emit_columns(rewriter, cell, biases, 2 * cell->gates - 1, 1);
        of_state = emit_padded(rewriter, of_state, &(int64_t){0}, &cell->hidden, NULL);
    }
    return EMIT(rewriter, OP_ADD, shares,
                EMIT(rewriter, OP_ADD, emit_columns(rewriter, cell, biases, 0, cell->gates), of_state));
}

/* Gives the rows of one direction as [time, batch, hidden], and leaves its last states in the cell. */
static Value *emit_direction(Rewriter *rewriter, Cell *cell, Value *x, int direction)
{
    const Node *layer = cell->layer;
    bool backward = direction == 1 || attr_is(layer, "direction", "reverse");
    Value *shares = emit_shares(rewriter, cell, x, direction), *zero = emit_like(rewriter, x, 0);
    for (int state = H; state <= (layer->op == OP_LSTM ? C : H); state++) {
        cell->at[state] =
            emit_of_direction(rewriter, FIRST_H + state, direction, (int)attr_int(layer, "batch_first"));
        if (!cell->at[state])
            cell->at[state] =
                EMIT(rewriter, OP_FILL,
                     JOIN(rewriter, emit_size(rewriter, x, 1), INTS(rewriter, cell->hidden)), zero);
    }
    cell->at[RECURRENCE] =
        emit_moved(rewriter, emit_of_direction(rewriter, STATE_WEIGHTS, direction, 0), 0, 1);
    cell->at[PEEPS] = emit_of_direction(rewriter, PEEPHOLES, direction, 0);
    if (node_operand(layer, LENGTHS))
        cell->at[ENDS] =
            emit_unsqueezed(rewriter, emit_cast(rewriter, node_operand(layer, LENGTHS), DT_I64), 1);

    bool is_short = size_of(x, 0) >= 1 && size_of(x, 0) <= MOST_UNROLLED;
    Value *rows = (is_short ? emit_unrolled : emit_looped)(rewriter, cell, shares, backward);
    for (int state = H; cell->at[ENDS] && state <= C && cell->at[state]; state++)
        cell->at[state] =
            EMIT(rewriter, OP_WHERE, EMIT(rewriter, OP_GREATER, cell->at[ENDS], INT(rewriter, 0)),
                 cell->at[state], zero);
    return rows;
}

static Value *emit_by_direction(Rewriter *rewriter, Value *const *parts, int directions, int axis)
{
    if (!parts[0])
        return NULL;
    return directions == 1 ? emit_unsqueezed(rewriter, parts[0], axis)
                           : emit_along_axis(rewriter, OP_STACK, directions, parts, axis);
}

Verdict expand_recurrent(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    int directions = attr_is(root, "direction", "bidirectional") ? 2 : 1,
        batch_first = attr_int(root, "batch_first") != 0;
    Cell cells[2];
    for (int direction = 0; direction < directions; direction++) {
        cells[direction] = (Cell){root, .hidden = size_of(node_operand(root, STATE_WEIGHTS), 2),
                                  .gates = root->op == OP_LSTM  ? MOST_GATES
                                           : root->op == OP_GRU ? 3
                                                                : 1};
        if (!dim_is_number(cells[direction].hidden))
            return decline(rewriter, UNKNOWN_SIZE);
        if (!read_activations(&cells[direction], direction))
            return decline(rewriter, "an activation has parameters");
    }
    Value *x = emit_moved(rewriter, root_operand(rewriter, SEQUENCE), batch_first, 0), *parts[3][2];
    for (int direction = 0; direction < directions; direction++) {
        parts[0][direction] =
            emit_moved(rewriter, emit_direction(rewriter, &cells[direction], x, direction), 0, batch_first);
        parts[1][direction] = cells[direction].at[H];
        parts[2][direction] = cells[direction].at[C];
    }
    Value *results[3];
    for (int port = COUNT_OF(results); port-- > 0;)
        results[port] = emit_by_direction(rewriter, parts[port], directions, batch_first + (port == 0));
    return replace_results(rewriter, results);
}
