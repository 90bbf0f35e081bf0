#include "graph/shapes/einsum.h"

#include "graph/shapes/layers.h"

#include <string.h>

enum { NO_ELLIPSIS = -1 };

/* A term as it is written. */
typedef struct {
    Term letters;
    int ellipsis; /* how many letters come before it */
} Spelling;

static Status malformed(Inference *inference)
{
    return MISFIT(inference, "the equation '%.200s' is malformed, or does not fit the operands",
                  attr_string(inference->node, "equation"));
}

static int letter_label(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A';
    return letter >= 'a' && letter <= 'z' ? EINSUM_LETTERS / 2 + letter - 'a' : -1;
}

/* Stops at the first character that cannot belong to the term. */
static Spelling read_term(const char **text)
{
    Spelling spelling = {.ellipsis = NO_ELLIPSIS};
    for (;; ++*text) {
        int label = letter_label(**text);
        if (label >= 0 && spelling.letters.rank < MAX_RANK) {
            spelling.letters.label[spelling.letters.rank++] = (uint8_t)label;
        } else if (strncmp(*text, "...", 3) == 0 && spelling.ellipsis == NO_ELLIPSIS) {
            spelling.ellipsis = spelling.letters.rank;
            *text += 2;
        } else if (**text != ' ') {
            return spelling;
        }
    }
}

/* The axes under an ellipsis take the last labels, so that they line up from the right. */
static bool spell_out(const Spelling *spelling, int rank, Term *term)
{
    int extra = rank - spelling->letters.rank;
    if (extra < 0 || rank > MAX_RANK || (extra && spelling->ellipsis == NO_ELLIPSIS))
        return false;
    term->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int past = axis - spelling->ellipsis;
        if (past >= 0 && past < extra)
            term->label[axis] = (uint8_t)(EINSUM_LABELS - extra + past);
        else
            term->label[axis] = spelling->letters.label[past < 0 ? axis : axis - extra];
    }
    return true;
}

static Status note_sizes(Inference *inference, Equation *equation, const Term *term, const Type *type)
{
    for (int axis = 0; axis < term->rank; axis++) {
        for (int earlier = 0; earlier < axis; earlier++)
            if (term->label[earlier] == term->label[axis] &&
                dims_differ(type->dims[earlier], type->dims[axis]))
                return MISFIT(inference, "%s has no such diagonal", type_text(type).chars);
        Type size = TYPE_OF(type->dtype, equation->size[term->label[axis]]);
        if (broadcast_with(inference, &size, (Type[]){TYPE_OF(type->dtype, type->dims[axis])}) != GOPT_OK)
            return malformed(inference);
        equation->size[term->label[axis]] = size.dims[0];
    }
    return GOPT_OK;
}

/* Without an arrow, the result has the ellipsis and then the letters that occur once, in order. */
static Status read_result(Inference *inference, const char *text, const int *uses, Equation *equation)
{
    Spelling spelling = {0};
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        spelling = read_term(&text);
    } else {
        for (int label = 0; label < EINSUM_LETTERS; label++) {
            if (uses[label] == 1 && spelling.letters.rank == MAX_RANK)
                return malformed(inference);
            if (uses[label] == 1)
                spelling.letters.label[spelling.letters.rank++] = (uint8_t)label;
        }
    }
    int rank = spelling.letters.rank;
    for (int label = EINSUM_LETTERS; label < EINSUM_LABELS && spelling.ellipsis != NO_ELLIPSIS; label++)
        rank += uses[label] > 0;
    if (*text || !spell_out(&spelling, rank, &equation->result))
        return malformed(inference);

    bool seen[EINSUM_LABELS] = {0};
    for (int axis = 0; axis < rank; axis++) {
        int label = equation->result.label[axis];
        if (seen[label] || !uses[label])
            return malformed(inference);
        seen[label] = true;
    }
    return GOPT_OK;
}

Status equation_infer(Inference *inference, Equation *equation)
{
    const char *text = attr_string(inference->node, "equation");
    int count = inference->node->operands.count, uses[EINSUM_LABELS] = {0};
    *equation = (Equation){NEW_ARRAY(inference->arena, Term, count), .result.rank = RANK_UNKNOWN};
    for (int label = 0; label < EINSUM_LABELS; label++)
        equation->size[label] = 1;

    for (int slot = 0; slot < count; slot++) {
        if (!operand_fact(inference, slot) || (slot && *text++ != ','))
            return malformed(inference);
        Spelling spelling = read_term(&text);
        Type type = *operand_type(inference, slot);
        if (type.rank == RANK_UNKNOWN && spelling.ellipsis != NO_ELLIPSIS)
            return GOPT_OK;
        if (type.rank == RANK_UNKNOWN)
            type = type_ranked(type.dtype, spelling.letters.rank);
        Term *term = &equation->operands[slot];
        if (!spell_out(&spelling, type.rank, term))
            return malformed(inference);
        TRY(note_sizes(inference, equation, term, &type));
        for (int axis = 0; axis < term->rank; axis++)
            uses[term->label[axis]]++;
    }
    return count ? read_result(inference, text, uses, equation) : malformed(inference);
}

Status shape_einsum(Inference *inference)
{
    Equation equation;
    DType dtype;
    TRY(match_dtypes(inference, "N", &dtype));
    TRY(equation_infer(inference, &equation));
    if (!inference->symbols && !dim_is_number(dim_product(NULL, equation.size, EINSUM_LABELS)))
        return MISFIT(inference, "it has too many products to add up");
    Type y = type_ranked(dtype, equation.result.rank);
    for (int axis = 0; axis < y.rank; axis++)
        y.dims[axis] = equation.size[equation.result.label[axis]];
    set_result(inference, 0, y);
    return GOPT_OK;
}
