/* Matrix products, and attention. */
#include "rewriters/convert/expansions.h"

#include <math.h>
#include <string.h>

/* TensorFlow's CPU multiplies a stack by one matrix slice by slice, which is far slower than all rows at
 * once. */
static Verdict multiply_all_rows(Rewriter *rewriter)
{
    Value *a = root_operand(rewriter, 0), *b = root_operand(rewriter, 1);
    int last = rank_of(a) - 1;
    if (last < 2 || rank_of(b) != 2 || attr_int(rewriter->root, "transpose_a") ||
        type_count(&b->fact.type) <= 0)
        return NO_MATCH;
    Value *rows =
        RESHAPE(rewriter, a, INTS(rewriter, -1, size_of(b, attr_int(rewriter->root, "transpose_b") != 0)));
    Value *y = built(build_like(rewriter, rewriter->root, 2, (Value *[]){rows, b}));
    return replace_root(rewriter,
                        RESHAPE(rewriter, y, emit_sizes(rewriter, a, 0, last), emit_size(rewriter, y, 1)));
}

/* TensorFlow's has no vectors, and ONNX's no flags. */
Verdict expand_mat_mul(Rewriter *rewriter)
{
    static const char *const flags[] = {"transpose_a", "transpose_b"};
    if (root_can_be_written(rewriter))
        return multiply_all_rows(rewriter);
    Value *factors[2];
    bool is_vector[2];
    for (int i = 0; i < 2; i++) {
        Value *factor = root_operand(rewriter, i);
        int rank = rank_of(factor);
        is_vector[i] = rank == 1;
        factors[i] = is_vector[i]                         ? emit_unsqueezed(rewriter, factor, i)
                     : attr_int(rewriter->root, flags[i]) ? emit_moved(rewriter, factor, rank - 1, rank - 2)
                                                          : factor;
    }
    Value *y = EMIT(rewriter, OP_MAT_MUL, factors[0], factors[1]);
    if (is_vector[0])
        y = emit_squeezed(rewriter, y, rank_of(y) - 2);
    return replace_root(rewriter, is_vector[1] ? emit_squeezed(rewriter, y, rank_of(y) - 1) : y);
}

Verdict expand_gemm(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Node *product = BUILD(rewriter, OP_MAT_MUL, root_operand(rewriter, 0), root_operand(rewriter, 1));
    attr_set_int(product, "transpose_a", attr_int(root, "transpose_a"));
    attr_set_int(product, "transpose_b", attr_int(root, "transpose_b"));
    Value *y = built(product), *addend = attr_float(root, "beta") == 0 ? NULL : root_operand(rewriter, 2);
    if (attr_float(root, "alpha") != 1)
        y = FORMULA(rewriter, "Mul(x, alpha)", {"x", y});
    if (!addend)
        return replace_root(rewriter, y);
    if (attr_float(root, "beta") != 1)
        addend = FORMULA(rewriter, "Mul(c, beta)", {0});
    bool is_bias = rank_of(addend) == 1 && dims_equal(size_of(addend, 0), size_of(y, 1));
    return replace_root(rewriter, EMIT(rewriter, is_bias ? OP_BIAS_ADD : OP_ADD, y, addend));
}

/* Without an arrow, the result has the ellipsis and then the letters that occur once, in order. */
static const char *explicit_equation(const char *given, Arena *arena)
{
    Text text = {.arena = arena};
    for (const char *c = given; *c; c++)
        text_append(&text, c, *c != ' ');
    if (strstr(given, "->"))
        return text.chars;
    text_printf(&text, "->%s", strchr(given, '.') ? "..." : "");
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (strchr(given, letter) && strchr(given, letter) == strrchr(given, letter))
            text_printf(&text, "%c", letter);
    return text.chars;
}

/* TensorFlow's takes one or two operands. The first two of more give every letter that they have. */
Verdict expand_einsum(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    const char *equation = explicit_equation(attr_string(root, "equation"), rewriter->arena);
    attr_set_string(root, "equation", equation);
    if (root->operands.count <= 2)
        return NO_MATCH;
    const char *rest = strchr(strchr(equation, ',') + 1, ',');
    const char *pair = arena_string(rewriter->arena, equation, rest - equation);
    Text kept = {.arena = rewriter->arena};
    text_printf(&kept, "%s", strchr(pair, '.') ? "..." : "");
    for (const char *c = pair; *c; c++)
        text_append(&kept, c, *c != '.' && *c != ',' && strchr(pair, *c) == c && strchr(rest, *c));
    Node *first = BUILD(rewriter, OP_EINSUM, node_operand(root, 0), node_operand(root, 1));
    attr_set_string(first, "equation", arena_printf(rewriter->arena, "%s->%s", pair, kept.chars));
    Node *second = BUILD(rewriter, OP_EINSUM, built(first));
    for (int slot = 2; slot < root->operands.count; slot++)
        node_add_operand(second, node_operand(root, slot));
    attr_set_string(second, "equation", arena_printf(rewriter->arena, "%s%s", kept.chars, rest));
    return replace_root(rewriter, built(second));
}

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, LENGTHS };

/* [batch, heads, length, width], after those of the past. */
static Value *emit_heads(Rewriter *rewriter, int slot)
{
    Value *x = root_operand(rewriter, slot),
          *past = slot == QUERIES ? NULL : root_operand(rewriter, slot + PAST_KEYS - KEYS);
    if (rank_of(x) == 3) {
        Value *heads =
            INTS(rewriter, attr_int(rewriter->root, slot == QUERIES ? "q_num_heads" : "kv_num_heads"));
        x = RESHAPE(rewriter, x, emit_sizes(rewriter, x, 0, 2), heads,
                    INTS(rewriter, size_of(x, 2) / fact_element(&heads->fact, 0)));
        x = emit_moved(rewriter, x, 2, 1);
    }
    return past ? emit_along_axis(rewriter, OP_CONCAT, 2, (Value *[]){past, x}, 2) : x;
}

static Value *emit_shared(Rewriter *rewriter, Value *x, int64_t heads)
{
    if (size_of(x, 1) == heads || size_of(x, 1) == 1)
        return x;
    Value *sources = EMIT(rewriter, OP_DIV, emit_count_to(rewriter, INT(rewriter, heads)),
                          INT(rewriter, heads / size_of(x, 1)));
    return emit_gathered(rewriter, x, sources, 1);
}

static Value *emit_masked(Rewriter *rewriter, Value *scores)
{
    Value *mask = root_operand(rewriter, MASK), *past = root_operand(rewriter, PAST_KEYS),
          *lengths = root_operand(rewriter, LENGTHS);
    Value *never = emit_like(rewriter, scores, -INFINITY),
          *keys = emit_count_to(rewriter, emit_size(rewriter, scores, 3));
    if (mask)
        scores = dtype_of(mask) == DT_BOOL
                     ? EMIT(rewriter, OP_WHERE, mask, scores, never)
                     : EMIT(rewriter, OP_ADD, scores, emit_cast(rewriter, mask, dtype_of(scores)));
    if (attr_int(rewriter->root, "is_causal")) {
        Value *rows = emit_along(rewriter, emit_count_to(rewriter, emit_size(rewriter, scores, 2)), 0, 2);
        rows = past ? EMIT(rewriter, OP_ADD, rows, emit_size(rewriter, past, 2)) : rows;
        scores = EMIT(rewriter, OP_WHERE, EMIT(rewriter, OP_LESS_EQUAL, keys, rows), scores, never);
    }
    if (lengths)
        scores = EMIT(rewriter, OP_WHERE, EMIT(rewriter, OP_LESS, keys, emit_along(rewriter, lengths, 0, 4)),
                      scores, never);
    return scores;
}

static bool has_known_heads(const Value *x)
{
    return dim_is_number(size_of(x, rank_of(x) - 1)) && (rank_of(x) == 3 || dim_is_number(size_of(x, 1)));
}

Verdict expand_attention(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    for (int slot = QUERIES; slot <= VALUES; slot++)
        if (!has_known_heads(node_operand(root, slot)))
            return decline(rewriter, UNKNOWN_SIZE);
    Value *q = emit_heads(rewriter, QUERIES), *k = emit_heads(rewriter, KEYS),
          *v = emit_heads(rewriter, VALUES);
    const Value *mask = node_operand(root, MASK);
    if (mask && dims_differ(size_of(mask, rank_of(mask) - 1), size_of(k, 2)))
        return decline(rewriter, "its mask is shorter than its keys");
    double scale = attr_float(root, "scale"), cap = attr_float(root, "softcap");
    Node *product = BUILD(rewriter, OP_MAT_MUL, q, emit_shared(rewriter, k, size_of(q, 1)));
    attr_set_int(product, "transpose_b", 1);
    Value *stages[4] = {EMIT(rewriter, OP_MUL, built(product),
                             emit_like(rewriter, q, scale != 0 ? scale : 1 / sqrt((double)size_of(q, 3))))};
    int64_t stage = attr_int(root, "qk_matmul_output_mode");
    if (cap > 0 && root->results.count > 3 && (stage == 1 || stage == 2))
        return decline(rewriter, "ONNX's releases disagree on the scores around a softcap");
    Value *capped = stages[0];
    if (cap > 0)
        capped = FORMULA(rewriter, "Mul(Tanh(Div(x, cap)), cap)", {"x", capped},
                         {"cap", emit_like(rewriter, q, cap)});
    stages[2] = stages[1] = emit_masked(rewriter, capped);
    stages[3] = EMIT(rewriter, OP_SOFTMAX, stages[2], INT(rewriter, -1));
    Value *y = EMIT(rewriter, OP_MAT_MUL, stages[3], emit_shared(rewriter, v, size_of(q, 1)));
    if (rank_of(node_operand(root, QUERIES)) == 3) {
        y = emit_moved(rewriter, y, 1, 2);
        y = RESHAPE(rewriter, y, emit_sizes(rewriter, y, 0, 2), emit_product(rewriter, y, 2, 4));
    }
    return replace_results(rewriter, (Value *[]){y, k, v, stages[stage & 3]});
}

/* A table with a row for each token, to broadcast over the heads. */
static Value *emit_angles(Rewriter *rewriter, int slot, int heads_axis)
{
    Value *table = root_operand(rewriter, slot), *positions = root_operand(rewriter, 3);
    return emit_unsqueezed(rewriter, positions ? emit_gathered(rewriter, table, positions, 0) : table,
                           heads_axis);
}

Verdict expand_rotary_embedding(Rewriter *rewriter)
{
    Value *given = root_operand(rewriter, 0), *x = given, *cosines = root_operand(rewriter, 1);
    Dim pairs = size_of(cosines, rank_of(cosines) - 1);
    int heads_axis = rank_of(x) == 3 ? 2 : 1, step = attr_int(rewriter->root, "interleaved") ? 2 : 1;
    if (!has_known_heads(x) || !dim_is_number(pairs))
        return decline(rewriter, UNKNOWN_SIZE);
    int64_t heads = attr_int(rewriter->root, "num_heads");
    if (rank_of(x) == 3)
        x = RESHAPE(rewriter, x, emit_sizes(rewriter, x, 0, 2), INTS(rewriter, heads, size_of(x, 2) / heads));
    cosines = emit_angles(rewriter, 1, heads_axis);
    Value *sines = emit_angles(rewriter, 2, heads_axis),
          *real = emit_sliced(rewriter, x, 3, 0, step * pairs, step);
    Value *imaginary = emit_sliced(rewriter, x, 3, step == 2 ? 1 : pairs, 2 * pairs, step);
    Value *turned[] = {EMIT(rewriter, OP_SUB, EMIT(rewriter, OP_MUL, real, cosines),
                            EMIT(rewriter, OP_MUL, imaginary, sines)),
                       EMIT(rewriter, OP_ADD, EMIT(rewriter, OP_MUL, real, sines),
                            EMIT(rewriter, OP_MUL, imaginary, cosines))};
    Value *y = step == 1 ? emit_along_axis(rewriter, OP_CONCAT, 2, turned, 3)
                         : RESHAPE(rewriter, emit_along_axis(rewriter, OP_STACK, 2, turned, 4),
                                   emit_sizes(rewriter, x, 0, 3), INTS(rewriter, 2 * pairs));
    if (2 * pairs != size_of(x, 3))
        y = emit_along_axis(rewriter, OP_CONCAT, 2,
                            (Value *[]){y, emit_sliced(rewriter, x, 3, 2 * pairs, INT64_MAX, 1)}, 3);
    return replace_root(rewriter, x == given ? y : RESHAPE(rewriter, y, emit_shape(rewriter, given)));
}
