/* Scaled dot-product attention that was written as two products and a softmax. A MatMul is read as an Einsum,
 * so the operands may come in any order, and so may their axes. */
#include "rewriters/fusion/recognize.h"

#include "graph/census.h"
#include "graph/shapes/einsum.h"

#include <math.h>

/* tf2onnx has the heads in the batch for the products, and reshapes around the softmax. */
/* clang-format off */
#define SCALED(of, name) "Mul?(Div?(" of ", $" name "_over), $" name "_times)"
#define PRODUCT "product=MatMul|Einsum(" SCALED("a", "a") ", " SCALED("b", "b") ")"
#define SCORES "Add?(" SCALED("Reshape?(" PRODUCT ", _)", "scores") ", mask)"
#define WEIGHTS "weights=Reshape?(softmax=Softmax(" SCORES ", $axis), _)"
#define ATTENTION "{MatMul|Einsum(" WEIGHTS ", v) / MatMul|Einsum(v, " WEIGHTS ")}"
/* clang-format on */

#define NOT_OVER_KEYS "the softmax is not over the keys"

enum { QUERIES, KEYS, VALUES, INPUTS };
enum { ABSENT = EINSUM_LABELS }; /* neither a label nor an axis */

/* Each Perm leads to the order that the op has: the batch and the heads, then rows, then columns. */
typedef struct {
    Value *inputs[INPUTS];
    Perm orders[INPUTS], scores, result;
    double scale;
} Attention;

typedef struct {
    Term operands[2], result;
} Product;

static bool read_product(Product *product, const Node *node, int rank, Arena *scratch)
{
    const Fact *in[] = {&node->operands.at[0]->value->fact, &node->operands.at[1]->value->fact};
    if (in[0]->type.rank != rank || in[1]->type.rank != rank || node_result(node, 0)->fact.type.rank != rank)
        return false;
    if (node->op == OP_EINSUM) {
        Equation equation;
        Inference inference = {node, in, .symbols = &node->graph->model->symbols, scratch, &(Error){""}};
        if (equation_infer(&inference, &equation) != GOPT_OK)
            return false;
        *product = (Product){{equation.operands[0], equation.operands[1]}, equation.result};
        return true;
    }
    Term term = {rank, {0, 1, 2, 3}};
    *product = (Product){{term, term}, term};
    int row = rank - 2, column = rank - 1, inner = rank;
    bool swaps_a = attr_int(node, "transpose_a"), swaps_b = attr_int(node, "transpose_b");
    product->operands[0].label[row + swaps_a] = row;
    product->operands[0].label[column - swaps_a] = inner;
    product->operands[1].label[row + swaps_b] = inner;
    product->operands[1].label[column - swaps_b] = column;
    return true;
}

static int place_of(const Term *term, int label)
{
    for (int axis = 0; axis < term->rank; axis++)
        if (term->label[axis] == label)
            return axis;
    return ABSENT;
}

/* The first label of `term` that `other` lacks. */
static int own_label(const Term *term, const Term *other)
{
    for (int axis = 0; axis < term->rank; axis++)
        if (place_of(other, term->label[axis]) == ABSENT)
            return term->label[axis];
    return ABSENT;
}

/* False unless the term has just the labels of `batch`, a row and a column. */
static bool find_order(Perm *order, const Term *term, const Term *batch, int row, int column)
{
    int64_t axes[MAX_RANK] = {0};
    for (int i = 0; i < term->rank - 2; i++)
        axes[i] = place_of(term, batch->label[i]);
    axes[term->rank - 2] = place_of(term, row);
    axes[term->rank - 1] = place_of(term, column);
    return perm_from_ints(order, axes, term->rank);
}

static const char *read_scores(Attention *attention, const Match *match, const Product *product, int key_axis)
{
    int key = product->result.label[key_axis], slot = place_of(&product->operands[1], key) != ABSENT;
    const Term *k = &product->operands[slot], *q = &product->operands[!slot];
    if (place_of(q, key) != ABSENT)
        return NOT_OVER_KEYS;
    int query = own_label(q, k), depth = own_label(q, &product->result);
    Term batch = {0};
    for (int axis = 0; axis < product->result.rank; axis++)
        if (axis != key_axis && product->result.label[axis] != query)
            batch.label[batch.rank++] = product->result.label[axis];
    attention->inputs[QUERIES] = matched(match, slot ? "a" : "b");
    attention->inputs[KEYS] = matched(match, slot ? "b" : "a");
    bool found = find_order(&attention->orders[QUERIES], q, &batch, query, depth) &&
                 find_order(&attention->orders[KEYS], k, &batch, key, depth) &&
                 find_order(&attention->scores, &product->result, &batch, query, key);
    return found ? NULL : "its Einsums are no matrix products";
}

static bool read_weighing(Attention *attention, const Match *match, const Product *product)
{
    int slot = node_operand(match->root, 1) == matched(match, "weights"), rank = product->result.rank;
    const Term *v = &product->operands[!slot];
    Term weights = {rank};
    for (int axis = 0; axis < rank; axis++)
        weights.label[axis] = product->operands[slot].label[attention->scores.axis[axis]];
    int query = weights.label[rank - 2], key = weights.label[rank - 1], width = own_label(v, &weights);
    attention->inputs[VALUES] = matched(match, "v");
    return query != key && find_order(&attention->orders[VALUES], v, &weights, key, width) &&
           find_order(&attention->result, &product->result, &weights, query, width);
}

static bool read_scale(const Match *match, double *scale)
{
    static const char *const names[] = {"a_times", "a_over",       "b_times",
                                        "b_over",  "scores_times", "scores_over"};
    *scale = 1;
    for (int i = 0; i < COUNT_OF(names); i++) {
        double factor = 1;
        if (matched(match, names[i]) && !is_scalar_constant(matched(match, names[i]), &factor))
            return false;
        *scale *= i % 2 ? 1 / factor : factor;
    }
    return *scale > 0 && isfinite(*scale);
}

static bool is_reshaped(const Match *match)
{
    for (int i = 0; i < match->node_count; i++)
        if (match->nodes[i]->op == OP_RESHAPE)
            return true;
    return false;
}

/* The axis of the first product that the softmax runs along. Reshapes may only regroup whole matrices. */
static const char *read_key_axis(int *axis, const Match *match)
{
    const Type *scores = &matched(match, "product")->fact.type, *soft = &matched(match, "softmax")->fact.type;
    int64_t given = tensor_int(matched_tensor(match, "axis"), 0);
    int back = (int)(given < 0 ? -given : soft->rank - given);
    if (is_reshaped(match) &&
        (soft->rank < 2 || back > 2 || !has_same_sizes(scores, &matched(match, "weights")->fact.type) ||
         !dims_equal(soft->dims[soft->rank - 1], scores->dims[scores->rank - 1]) ||
         !dims_equal(soft->dims[soft->rank - 2], scores->dims[scores->rank - 2])))
        return "a reshape mixes the scores";
    *axis = scores->rank - back;
    bool is_one_axis = back == 1 || !attr_int(matched_node(match, "softmax"), "trailing");
    return is_one_axis && back > 0 && *axis >= 0 ? NULL : NOT_OVER_KEYS;
}

/* Runtimes broadcast a mask over the batch and the heads only. */
static bool mask_fits(const Type *mask, const Type *scores)
{
    if (mask->rank < 2 || mask->rank > scores->rank || (scores->rank == 3 && mask->rank == 3))
        return false;
    for (int i = 1; i <= mask->rank; i++)
        if (!dims_equal(mask->dims[mask->rank - i], scores->dims[scores->rank - i]) &&
            (i <= 2 || mask->dims[mask->rank - i] != 1))
            return false;
    return true;
}

/* An Einsum broadcasts even along the axis that it sums over. */
static const char *size_obstacle(const Attention *attention, const Match *match)
{
    const Node *product = matched_node(match, "product");
    const Value *mask = matched(match, "mask");
    Type types[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        types[i] = type_permuted(&attention->inputs[i]->fact.type, attention->orders[i]);
        if (is_empty(attention->inputs[i]))
            return "it is empty";
    }
    const Dim *q = types[QUERIES].dims, *k = types[KEYS].dims, *v = types[VALUES].dims;
    int row = types[QUERIES].rank - 2;
    bool fits = (product->op != OP_EINSUM || dims_equal(q[row + 1], k[row + 1])) &&
                (match->root->op != OP_EINSUM || dims_equal(k[row], v[row]));
    for (int axis = 0; axis < row; axis++)
        fits &= dims_equal(q[axis], k[axis]) && dims_equal(q[axis], v[axis]);
    if (!fits)
        return "its products may broadcast";
    if (mask && (!perm_is_identity(attention->scores) || (is_reshaped(match) && mask->fact.type.rank != 2) ||
                 !mask_fits(&mask->fact.type, &node_result(product, 0)->fact.type)))
        return "the mask does not have a row for each query and a column for each key";
    return NULL;
}

static bool is_own_transpose(const Value *value, Perm *perm)
{
    return value_is(value, OP_TRANSPOSE) && !value->uses->next && value->producer->controls.count == 0 &&
           transpose_perm(value->producer, perm);
}

/* Layers often project to all three inputs at once, and transpose them before they take them apart. */
static bool follows_transpose(const Value *value)
{
    enum { FARTHEST = 4 };
    for (int steps = 0; steps < FARTHEST && value->producer; steps++) {
        Op op = value->producer->op;
        if (op != OP_RESHAPE && op != OP_SQUEEZE && op != OP_GATHER && op != OP_SPLIT && op != OP_SLICE)
            break;
        value = node_operand(value->producer, 0);
    }
    return value_is(value, OP_TRANSPOSE);
}

static bool precedes_transpose(const Value *value)
{
    if (value->uses && !value->uses->next && value->uses->reader->op == OP_RESHAPE)
        value = node_result(value->uses->reader, 0);
    return value->uses && !value->uses->next && value->uses->reader->op == OP_TRANSPOSE;
}

/* One costs nothing where it can join another, or where an Einsum made it unseen. */
static bool needs_transposes(const Attention *attention, const Match *match)
{
    for (int i = 0; i < INPUTS; i++)
        if ((i == VALUES ? match->root : matched_node(match, "product"))->op != OP_EINSUM &&
            !perm_is_identity(attention->orders[i]) && !follows_transpose(attention->inputs[i]))
            return true;
    return match->root->op != OP_EINSUM && !perm_is_identity(attention->result) &&
           !precedes_transpose(node_result(match->root, 0));
}

/* Gives the reason if the match cannot become the op, or NULL. */
static const char *read_attention(Attention *attention, const Match *match, Arena *scratch)
{
    Product first, second;
    int rank = matched(match, "a")->fact.type.rank, key_axis = 0;
    if ((rank != 3 && rank != 4) || matched(match, "b")->fact.type.rank != rank ||
        !read_product(&first, matched_node(match, "product"), rank, scratch) ||
        !read_product(&second, match->root, rank, scratch))
        return "the queries, keys and values do not all have rank 3 or 4";
    const char *obstacle = read_key_axis(&key_axis, match);
    if (obstacle || (obstacle = read_scores(attention, match, &first, key_axis)))
        return obstacle;
    if (!read_weighing(attention, match, &second))
        return NOT_OVER_KEYS;
    obstacle = size_obstacle(attention, match);
    if (obstacle || (obstacle = arithmetic_obstacle(match, attention->inputs[QUERIES])))
        return obstacle;
    if (!read_scale(match, &attention->scale))
        return "its scale is not one positive number";
    return needs_transposes(attention, match) ? "the op would need transposes" : NULL;
}

static Value *emit_in_order(Rewriter *rewriter, Value *value, Perm order)
{
    Perm earlier;
    if (!perm_is_identity(order) && is_own_transpose(value, &earlier)) {
        order = perm_then(earlier, order);
        value = node_operand(value->producer, 0);
    }
    return perm_is_identity(order) ? value : emit_transposed(rewriter, value, order);
}

static Verdict become_attention(Rewriter *rewriter, const Match *match)
{
    Attention attention = {0};
    const char *obstacle = read_attention(&attention, match, rewriter->run->scratch);
    if (obstacle)
        return decline(rewriter, rewriter->reason ? rewriter->reason : obstacle); /* of the longest match */
    Value **in = attention.inputs;
    for (int i = 0; i < INPUTS; i++)
        in[i] = emit_in_order(rewriter, in[i], attention.orders[i]);
    Node *node = BUILD(rewriter, OP_ATTENTION, in[QUERIES], in[KEYS], in[VALUES], matched(match, "mask"));
    attr_set_float(node, "scale", attention.scale);
    if (attention.result.rank == 3) {
        attr_set_int(node, "q_num_heads", 1);
        attr_set_int(node, "kv_num_heads", 1);
    }
    return replace_root(rewriter, emit_in_order(rewriter, built(node), perm_inverse(attention.result)));
}

Status recognize_attention(PassRun *run)
{
    static const Rule rule = {"attention", ATTENTION, become_attention};
    return has_op(&(Rewriter){run}, OP_ATTENTION) ? rules_run(run, &rule, 1) : GOPT_OK;
}
