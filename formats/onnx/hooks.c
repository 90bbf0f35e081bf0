/* What the table of spellings cannot say by itself. */
#include "formats/onnx/spelling.h"

static Value *ints_literal(const Draft *draft, int count, const int64_t *values)
{
    return draft_literal(draft, tensor_int_vector(draft->arena, DT_I64, count, values));
}

static Value *zeros_literal(const Draft *draft, Type type)
{
    return draft_literal(draft, tensor_new(draft->arena, type));
}

static const Type *operand_type_of(Draft *draft, const char *port)
{
    return &(*draft_operand(draft, port))->fact.type;
}

static bool all_are(Ints ints, int64_t value)
{
    for (int i = 0; i < ints.count; i++)
        if (ints.at[i] != value)
            return false;
    return true;
}

static void clear_ints(Draft *draft, const char *name)
{
    draft_set(draft, (Attr){name, ATTR_INTS});
}

static bool says(const Draft *draft, const char *name, const char *word)
{
    const Onnx__Attribute *attribute = record_attribute(draft->record, name);
    return attribute && attribute->string.len == strlen(word) &&
           memcmp(attribute->string.data, word, strlen(word)) == 0;
}

/* Runtimes disagree on automatic padding that comes with pads. */
static bool padding_is_clear(const Draft *draft)
{
    bool automatic = says(draft, "auto_pad", "VALID") || !attr_is(&draft->node, "padding", "explicit");
    return !automatic || all_are(attr_ints(&draft->node, "pads"), 0);
}

static void write_padding(Draft *draft)
{
    if (!attr_is(&draft->node, "padding", "explicit"))
        clear_ints(draft, "pads");
}

bool read_convolution(Draft *draft)
{
    const Onnx__Attribute *kernel = record_attribute(draft->record, "kernel_shape");
    if (kernel && kernel->n_integers)
        draft_set_int(draft, "spatial", (int64_t)kernel->n_integers);
    return padding_is_clear(draft) && attr_int(&draft->node, "groups") > 0;
}

/* The kernel's shape is optional, but many tools count on it. */
bool write_convolution(Draft *draft)
{
    const Type *filter = operand_type_of(draft, "w");
    if (filter->rank > 2 && type_count(filter) >= 0)
        draft_set(draft, (Attr){"kernel_shape", ATTR_INTS, .ints = {filter->dims + 2, filter->rank - 2}});
    write_padding(draft);
    return attr_int(&draft->node, "groups") > 0;
}

bool read_pool(Draft *draft)
{
    const Type *window = operand_type_of(draft, "window");
    int64_t ones[MAX_RANK];
    if (window->dims[0] > MAX_RANK)
        return false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        ones[axis] = 1;
    if (!*draft_operand(draft, "steps"))
        *draft_operand(draft, "steps") = ints_literal(draft, (int)window->dims[0], ones);
    draft_set_int(draft, "spatial", window->dims[0] - 2);

    /* The standard and the runtimes round differently here. */
    if (says(draft, "auto_pad", "VALID") && attr_int(&draft->node, "ceil_mode"))
        return false;
    return padding_is_clear(draft);
}

bool write_pool(Draft *draft)
{
    if (all_are(attr_ints(&draft->node, "dilations"), 1))
        clear_ints(draft, "dilations");
    write_padding(draft);
    return true;
}

bool read_lrn(Draft *draft)
{
    int64_t size = attr_int(&draft->node, "size");
    if (size > 0)
        draft_set(draft,
                  (Attr){"alpha", ATTR_FLOAT, .real = attr_float(&draft->node, "alpha") / (double)size});
    return size > 0;
}

bool write_lrn(Draft *draft)
{
    double size = (double)attr_int(&draft->node, "size");
    draft_set(draft, (Attr){"alpha", ATTR_FLOAT, .real = attr_float(&draft->node, "alpha") * size});
    return true;
}

/* To ONNX absent axes are empty ones. */
bool read_reduction(Draft *draft)
{
    if (!*draft_operand(draft, "axes") && !attr_int(&draft->node, "empty_is_all"))
        *draft_operand(draft, "axes") = zeros_literal(draft, TYPE_OF(DT_I64, 0));
    return true;
}

bool write_reduction(Draft *draft)
{
    const Value *axes = *draft_operand(draft, "axes");
    if (!axes || type_count(&axes->fact.type) > 0)
        draft_set_int(draft, "empty_is_all", 1);
    return true;
}

bool read_split(Draft *draft)
{
    const Onnx__Attribute *parts = record_attribute(draft->record, "num_outputs");
    return !parts || (parts->integer == draft->results && !*draft_operand(draft, "sizes"));
}

static bool axis_from_front(Draft *draft, int64_t *axis)
{
    int rank = operand_type_of(draft, "x")->rank;
    Ints given;
    if (!known_ints(*draft_operand(draft, "axis"), &given, draft->arena) || given.count != 1)
        return false;
    *axis = given.at[0] < 0 ? given.at[0] + rank : given.at[0];
    return *axis >= 0 && *axis < rank;
}

/* ONNX has no size that stands for the rest. */
static bool spell_out_rest(Draft *draft, Ints sizes, Dim whole)
{
    int64_t *spelled = arena_copy(draft->arena, sizes.at, sizes.count * sizeof *spelled), *rest = NULL;
    for (int i = 0; i < sizes.count; i++) {
        if (spelled[i] < 0)
            rest = &spelled[i];
        else
            whole = dim_subtract(whole, spelled[i]);
    }
    if (!rest)
        return true;
    *rest = whole;
    *draft_operand(draft, "sizes") = ints_literal(draft, sizes.count, spelled);
    return dim_is_number(whole);
}

bool write_split(Draft *draft)
{
    const Value *sizes = *draft_operand(draft, "sizes");
    int64_t axis;
    Dim whole = axis_from_front(draft, &axis) ? operand_type_of(draft, "x")->dims[axis] : DIM_UNKNOWN;
    Ints known;
    if (sizes)
        return !known_ints(sizes, &known, draft->arena) || spell_out_rest(draft, known, whole);
    draft_set_int(draft, "num_outputs", draft->results);
    return draft->opset >= 18 || !dim_is_number(whole) || whole % draft->results == 0;
}

/* Opset 10 does not say how `nearest` rounds when it shrinks, and runtimes do not round down there. */
bool check_old_resize(Draft *draft)
{
    const Value *scales = *draft_operand(draft, "scales");
    const Tensor *known = scales ? scales->fact.constant : NULL;
    if (!attr_is(&draft->node, "mode", "nearest"))
        return true;
    for (int64_t i = 0; known && i < tensor_count(known); i++)
        if (tensor_float(known, i) < 1)
            return false;
    return known != NULL;
}

/* Before opset 13 these inputs are empty rather than absent. */
bool write_resize(Draft *draft)
{
    Value **inputs[] = {draft_operand(draft, "region"), draft_operand(draft, "scales")};
    for (int i = 0; draft->opset < 13 && i < COUNT_OF(inputs); i++)
        if (!*inputs[i])
            *inputs[i] = zeros_literal(draft, TYPE_OF(DT_F32, 0));
    return true;
}

bool read_fill(Draft *draft)
{
    if (!*draft_operand(draft, "value"))
        *draft_operand(draft, "value") = zeros_literal(draft, TYPE_SCALAR(DT_F32));
    return true;
}

bool read_range(Draft *draft)
{
    draft_set_int(draft, "fine_count", 1);
    return true;
}

bool read_dft(Draft *draft)
{
    if (!*draft_operand(draft, "axis"))
        *draft_operand(draft, "axis") = draft_literal(draft, tensor_int_scalar(draft->arena, DT_I64, -2));
    return true;
}

bool read_mean_variance_norm(Draft *draft)
{
    if (!*draft_operand(draft, "axes"))
        *draft_operand(draft, "axes") = ints_literal(draft, 3, (const int64_t[]){0, 2, 3});
    return true;
}

/* What a zero means matters only where it differs from the size that it would copy. */
bool write_reshape(Draft *draft)
{
    const Type *x = operand_type_of(draft, "x");
    Ints shape;
    if (!known_ints(*draft_operand(draft, "shape"), &shape, draft->arena))
        return true;
    for (int i = 0; i < shape.count; i++)
        if (shape.at[i] == 0 && (i >= x->rank || x->dims[i] != 0))
            return true;
    draft_set_int(draft, "zero_copies", 1);
    return true;
}

/* On the last axis the old meaning and the new are one. */
bool write_softmax(Draft *draft)
{
    int64_t axis;
    if (axis_from_front(draft, &axis) && axis == operand_type_of(draft, "x")->rank - 1) {
        draft_set_int(draft, "trailing", draft->opset < 13);
        *draft_operand(draft, "axis") = ints_literal(draft, 1, &axis);
    }
    return true;
}

/* Before opset 11 the addend is required, and before 7 it does not broadcast unasked. */
bool write_gemm(Draft *draft)
{
    DType dtype = operand_type_of(draft, "a")->dtype;
    if (draft->opset >= 11 || *draft_operand(draft, "c"))
        return true;
    if (draft->opset < 7 || !dtype_size(dtype))
        return false;
    *draft_operand(draft, "c") = zeros_literal(draft, TYPE_OF(dtype, 1));
    return true;
}

/* A row for each axis becomes all beginnings, then all ends. */
bool write_pad(Draft *draft)
{
    Value **pads = draft_operand(draft, "pads");
    Ints rows;
    if ((*pads)->fact.type.rank == 2) {
        if (!known_ints(*pads, &rows, draft->arena))
            return false;
        int64_t *flat = NEW_ARRAY(draft->arena, int64_t, rows.count);
        for (int i = 0; i < rows.count; i++)
            flat[i / 2 + i % 2 * (rows.count / 2)] = rows.at[i];
        *pads = ints_literal(draft, rows.count, flat);
    }
    return draft->opset >= 19 || !attr_is(&draft->node, "mode", "wrap");
}
