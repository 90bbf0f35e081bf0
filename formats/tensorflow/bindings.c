/* Each kind of binding, read and written. */
#include "formats/tensorflow/bindings.h"

#include <math.h>
#include <string.h>

bool tf_put(const Writing *w, const char *name, const Tf__AttrValue *value, bool is_default)
{
    if (!is_default || !w->as_read || TF_ATTR(w->def, name))
        tf_set(ATTRS_OF(w->def), name, value, w->arena);
    return true;
}

const char *tf_stated_string(const Reading *r, const char *name, const char *otherwise)
{
    const Tf__AttrValue *value = name ? TF_ATTR(r->def, name) : NULL;
    return value ? tf_string(value, r->arena) : otherwise;
}

static bool their_int(const Reading *r, const Binding *b, int64_t *number)
{
    const Tf__AttrValue *value = TF_ATTR(r->def, b->theirs);
    if (value ? !TF_HOLDS(value, I) && !TF_HOLDS(value, B) : isnan(b->number))
        return false;
    *number = !value ? (int64_t)b->number : TF_HOLDS(value, B) ? value->b != 0 : value->i;
    return true;
}

static bool their_float(const Reading *r, const Binding *b, double *number)
{
    const Tf__AttrValue *value = TF_ATTR(r->def, b->theirs);
    *number = TF_HOLDS(value, F) ? value->f : b->number;
    return !value || TF_HOLDS(value, F);
}

static bool put_flag(const Writing *w, const Binding *b, bool flag)
{
    return tf_put(w, b->theirs, tf_value_bool(flag, w->arena), flag == b->number);
}

static bool put_int(const Writing *w, const Binding *b, int64_t number)
{
    return tf_put(w, b->theirs, tf_value_int(number, w->arena), (double)number == b->number);
}

static bool put_float(const Writing *w, const Binding *b, double number)
{
    return tf_put(w, b->theirs, tf_value_float(number, w->arena), (float)number == b->number);
}

static bool read_nothing(const Reading *r, const Binding *b)
{
    (void)r, (void)b;
    return true;
}

static bool write_nothing(const Writing *w, const Binding *b)
{
    (void)w, (void)b;
    return true;
}

static bool read_int(const Reading *r, const Binding *b)
{
    int64_t number;
    return their_int(r, b, &number) && (attr_set_int(r->node, b->ours, number), true);
}

static bool write_int(const Writing *w, const Binding *b)
{
    return put_int(w, b, attr_int(w->node, b->ours));
}

static bool write_flag(const Writing *w, const Binding *b)
{
    return put_flag(w, b, attr_int(w->node, b->ours));
}

static bool read_opposite(const Reading *r, const Binding *b)
{
    int64_t flag;
    return their_int(r, b, &flag) && (attr_set_int(r->node, b->ours, !flag), true);
}

static bool write_opposite(const Writing *w, const Binding *b)
{
    return put_flag(w, b, !attr_int(w->node, b->ours));
}

static bool read_float(const Reading *r, const Binding *b)
{
    double number;
    return their_float(r, b, &number) && (attr_set_float(r->node, b->ours, number), true);
}

static bool write_float(const Writing *w, const Binding *b)
{
    return put_float(w, b, attr_float(w->node, b->ours));
}

/* TensorFlow weighs the batch, and we the old statistics. */
static bool read_momentum(const Reading *r, const Binding *b)
{
    double factor;
    return their_float(r, b, &factor) && (attr_set_float(r->node, b->ours, 1 - factor), true);
}

static bool write_momentum(const Writing *w, const Binding *b)
{
    return put_float(w, b, 1 - attr_float(w->node, b->ours));
}

static bool read_radius(const Reading *r, const Binding *b)
{
    int64_t radius;
    if (!their_int(r, b, &radius) || radius < 0 || radius > INT32_MAX)
        return false;
    attr_set_int(r->node, b->ours, 2 * radius + 1);
    return true;
}

static bool write_radius(const Writing *w, const Binding *b)
{
    int64_t size = attr_int(w->node, b->ours);
    return size % 2 == 1 && put_int(w, b, size / 2);
}

static bool read_text(const Reading *r, const Binding *b)
{
    const char *text = tf_stated_string(r, b->theirs, NULL);
    return text && (attr_set_string(r->node, b->ours, text), true);
}

static bool write_text(const Writing *w, const Binding *b)
{
    return tf_put(w, b->theirs, tf_value_string(attr_string(w->node, b->ours), w->arena), false);
}

/* Each of the binding's words in turn, as they spell it and as we do. */
static bool next_word(const char **words, const char **theirs, const char **ours, Arena *arena)
{
    size_t length = strcspn(*words, " ");
    char *lower = arena_string(arena, *words, length);
    for (size_t i = 0; i < length; i++)
        if (lower[i] >= 'A' && lower[i] <= 'Z')
            lower[i] = (char)(lower[i] - 'A' + 'a');
    *theirs = arena_string(arena, *words, length);
    *ours = lower;
    *words += length + ((*words)[length] == ' ');
    return length > 0;
}

static bool read_lower_case(const Reading *r, const Binding *b)
{
    if (!TF_ATTR(r->def, b->theirs))
        return !isnan(b->number);
    const char *text = tf_stated_string(r, b->theirs, NULL), *words = b->word, *theirs, *ours;
    while (text && next_word(&words, &theirs, &ours, r->arena))
        if (strcmp(text, theirs) == 0)
            return attr_set_string(r->node, b->ours, ours), true;
    return false;
}

static bool write_lower_case(const Writing *w, const Binding *b)
{
    const char *words = b->word, *theirs, *ours;
    while (next_word(&words, &theirs, &ours, w->arena))
        if (attr_is(w->node, b->ours, ours))
            return tf_put(w, b->theirs, tf_value_string(theirs, w->arena), false);
    return false;
}

/* Attributes of theirs that are operands of ours. */
static bool set_literal(const Reading *r, const Binding *b, Value *literal)
{
    node_set_operand(r->node, tf_slot(r->slots, b->ours), literal)->file_slot = NO_SLOT;
    return true;
}

static const Tensor *take_constant(const Writing *w, const Binding *b)
{
    int slot = tf_slot(w->slots, b->ours);
    const Value *value = node_operand(w->node, slot);
    if (!value || !value->fact.constant || tensor_count(value->fact.constant) > MAX_RANK)
        return NULL;
    w->spelled[slot] = true;
    return value->fact.constant;
}

static bool read_int_operand(const Reading *r, const Binding *b)
{
    int64_t number;
    return their_int(r, b, &number) && set_literal(r, b, literal_int(r->node->graph, number));
}

static bool write_int_operand(const Writing *w, const Binding *b)
{
    const Tensor *tensor = take_constant(w, b);
    return tensor && tensor_count(tensor) == 1 && put_int(w, b, tensor_int(tensor, 0));
}

static bool read_ints_operand(const Reading *r, const Binding *b)
{
    const Tf__ListValue *list = tf_list(TF_ATTR(r->def, b->theirs));
    if (!list->n_i)
        return !isnan(b->number);
    return list->n_i <= MAX_RANK && set_literal(r, b, literal_ints(r->node->graph, (int)list->n_i, list->i));
}

static bool write_ints_operand(const Writing *w, const Binding *b)
{
    const Tensor *tensor = take_constant(w, b);
    int64_t numbers[MAX_RANK];
    int count = tensor ? (int)tensor_count(tensor) : 0;
    for (int i = 0; i < count; i++)
        numbers[i] = tensor_int(tensor, i);
    return tf_put(w, b->theirs, tf_value_ints(numbers, count, w->arena), count == 0);
}

static bool read_float_operand(const Reading *r, const Binding *b)
{
    double number;
    return their_float(r, b, &number) &&
           set_literal(r, b, literal_new(r->node->graph, tensor_float_scalar(r->arena, DT_F32, number)));
}

static bool write_float_operand(const Writing *w, const Binding *b)
{
    const Tensor *tensor = take_constant(w, b);
    return tensor && tensor_count(tensor) == 1 && put_float(w, b, tensor_float(tensor, 0));
}

/* The op works on one fixed axis. */
static bool read_axis(const Reading *r, const Binding *b)
{
    return set_literal(r, b, literal_int(r->node->graph, (int64_t)b->number));
}

static bool write_axis(const Writing *w, const Binding *b)
{
    const Tensor *tensor = take_constant(w, b);
    if (!tensor || tensor_count(tensor) != 1)
        return false;
    int rank = node_operand(w->node, 0)->fact.type.rank;
    int64_t axis = tensor_int(tensor, 0), fixed = (int64_t)b->number;
    return axis == fixed || (rank > 0 && axis == (fixed < 0 ? fixed + rank : fixed - rank));
}

/* The op's name implies an attribute of ours. A hint is one that need not hold for writing. */
static bool read_is(const Reading *r, const Binding *b)
{
    if (b->word)
        attr_set_string(r->node, b->ours, b->word);
    else if (!isnan(b->number))
        attr_set_int(r->node, b->ours, (int64_t)b->number);
    return true;
}

static bool write_is(const Writing *w, const Binding *b)
{
    return b->word ? attr_is(w->node, b->ours, b->word) : attr_int(w->node, b->ours) == (int64_t)b->number;
}

/* An attribute of theirs that we know with its default value alone. */
static bool read_only(const Reading *r, const Binding *b)
{
    const Tf__AttrValue *value = TF_ATTR(r->def, b->theirs);
    int64_t number;
    if (TF_HOLDS(value, TYPE))
        return value->type == b->number;
    if (!b->word)
        return their_int(r, b, &number) && number == (int64_t)b->number;
    const char *text = tf_stated_string(r, b->theirs, b->word);
    return text && strcmp(text, b->word) == 0;
}

static bool write_tensor(const Writing *w, const Binding *b)
{
    return tf_put(w, b->theirs, tf_value_tensor(node_result(w->node, 0)->fact.constant, w->arena), false);
}

/* The importer gives a placeholder its type, since an opaque one needs it too. */
static bool write_shape(const Writing *w, const Binding *b)
{
    const Value *result = node_result(w->node, 0);
    return tf_put(w, b->theirs,
                  tf_value_shape(result->declared ? result->declared : &result->fact.type, w->arena), false);
}

/* A list of sizes, -1 where unknown. It is absent if even the rank is. */
static bool read_sizes(const Reading *r, const Binding *b)
{
    const Tf__AttrValue *shape = TF_ATTR(r->def, b->theirs);
    if (!shape)
        return true;
    if (!TF_HOLDS(shape, SHAPE) || shape->shape->n_dim > MAX_RANK)
        return false;
    int64_t sizes[MAX_RANK];
    for (size_t axis = 0; axis < shape->shape->n_dim; axis++)
        sizes[axis] = shape->shape->dim[axis]->size < 0 ? -1 : shape->shape->dim[axis]->size;
    if (!shape->shape->unknown_rank)
        attr_set_ints(r->node, b->ours, (int)shape->shape->n_dim, sizes);
    return true;
}

static bool write_sizes(const Writing *w, const Binding *b)
{
    Ints sizes = attr_ints(w->node, b->ours);
    if (sizes.count > MAX_RANK)
        return false;
    Type type = sizes.count ? type_shaped(DT_UNKNOWN, sizes.count, sizes.at)
                            : type_ranked(DT_UNKNOWN, attr_find(w->node, b->ours) ? 0 : RANK_UNKNOWN);
    return tf_put(w, b->theirs, tf_value_shape(&type, w->arena), type.rank == RANK_UNKNOWN);
}

static bool read_variable(const Reading *r, const Binding *b)
{
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    const char *name = tf_stated_string(r, b->theirs, ""), *container = tf_stated_string(r, "container", "");
    const Tf__AttrValue *dtype = TF_ATTR(r->def, "dtype");
    if (!name || !container || !TF_HOLDS(dtype, TYPE) || !dtype_size(dtype_from_tensorflow(dtype->type)))
        return false;
    if (!*name || strcmp(name, anonymous) == 0)
        name = r->def->name;
    attr_set_string(r->node, b->ours, *container ? arena_printf(r->arena, "%s/%s", container, name) : name);
    if (r->node->op != OP_VAR_HANDLE)
        return true;
    attr_set_tensor(r->node, "like", tensor_new(r->arena, TYPE_OF(dtype_from_tensorflow(dtype->type), 0)));
    return read_sizes(r, &(Binding){.theirs = "shape", .ours = "shape"});
}

/* For writing only: what a node must be like, unless it was read with this spelling. */
static bool write_guard(const Writing *w, const Binding *b)
{
    return w->as_read || b->allows_node(w->node);
}

/* The op means ours only if its first input and its output have one type, which the binding allows. */
static bool read_types(const Reading *r, const Binding *b)
{
    const Spelling *spelling = ((const NodeRecord *)r->def)->spelling;
    Args inputs = tf_args(spelling->inputs), outputs = tf_args(spelling->outputs);
    DType dtype = tf_arg_dtype(&outputs.at[0], 0, r->def);
    for (int i = 0; i < inputs.count; i++)
        if (tf_arg_dtype(&inputs.at[i], 0, r->def) != dtype)
            return false;
    return b->allows_type(dtype);
}

static bool write_types(const Writing *w, const Binding *b)
{
    return w->as_read || b->allows_type(node_result(w->node, 0)->fact.type.dtype);
}

static const struct {
    BindingReader *read;
    BindingWriter *write;
} codecs[] = {
    [BIND_FLAG] = {read_int, write_flag},
    [BIND_OPPOSITE] = {read_opposite, write_opposite},
    [BIND_INT] = {read_int, write_int},
    [BIND_FLOAT] = {read_float, write_float},
    [BIND_TEXT] = {read_text, write_text},
    [BIND_LOWER_CASE] = {read_lower_case, write_lower_case},
    [BIND_INT_OPERAND] = {read_int_operand, write_int_operand},
    [BIND_INTS_OPERAND] = {read_ints_operand, write_ints_operand},
    [BIND_FLOAT_OPERAND] = {read_float_operand, write_float_operand},
    [BIND_AXIS] = {read_axis, write_axis},
    [BIND_IS] = {read_is, write_is},
    [BIND_HINT] = {read_is, write_nothing},
    [BIND_ONLY] = {read_only, write_nothing},
    [BIND_CLAIM] = {read_nothing, write_nothing},
    [BIND_LAYOUT] = {tf_read_layout, tf_write_layout},
    [BIND_PADDING] = {tf_read_padding, tf_write_padding},
    [BIND_SPATIAL] = {tf_read_spatial, tf_write_spatial},
    [BIND_MOMENTUM] = {read_momentum, write_momentum},
    [BIND_RADIUS] = {read_radius, write_radius},
    [BIND_FORMATS] = {tf_read_formats, tf_write_formats},
    [BIND_TENSOR] = {read_nothing, write_tensor},
    [BIND_SHAPE] = {read_nothing, write_shape},
    [BIND_SIZES] = {read_sizes, write_sizes},
    [BIND_VARIABLE] = {read_variable, write_nothing},
    [BIND_BODY] = {read_nothing, write_nothing},
    [BIND_TYPES] = {read_types, write_types},
    [BIND_GUARD] = {read_nothing, write_guard},
};

static bool names_attribute(const Args *args, const char *name)
{
    for (int i = 0; i < args->count; i++)
        if (strcmp(args->at[i].type, name) == 0 || strcmp(args->at[i].count, name) == 0)
            return true;
    return false;
}

static bool binds(const Spelling *spelling, const char *name, bool theirs)
{
    for (const Binding *b = spelling->bindings; b->kind != BIND_END; b++) {
        const char *bound = theirs ? b->theirs : b->ours;
        if (bound && strcmp(bound, name) == 0)
            return true;
    }
    return false;
}

/* Those that start with an underscore are notes for TensorFlow's runtime, and change no result. */
bool tf_read_attributes(const Reading *reading, const Spelling *spelling)
{
    Args inputs = tf_args(spelling->inputs), outputs = tf_args(spelling->outputs);
    for (size_t i = 0; i < reading->def->n_attr; i++) {
        const char *name = reading->def->attr[i]->key;
        if (*name != '_' && !binds(spelling, name, true) && !names_attribute(&inputs, name) &&
            !names_attribute(&outputs, name))
            return false;
    }
    for (const Binding *b = spelling->bindings; b->kind != BIND_END; b++)
        if (!codecs[b->kind].read(reading, b))
            return false;
    if (op_has_attribute(spelling->op, "to")) {
        DType to = tf_arg_dtype(&outputs.at[outputs.count - 1], 0, reading->def);
        attr_set_string(reading->node, "to", dtype_name(to));
        return to != DT_UNKNOWN;
    }
    return true;
}

/* Whether a spelling may be silent about it. The types and the layout speak for `to` and `spatial`. */
static bool goes_without_saying(const Node *node, const Attr *attr)
{
    const Node blank = {.op = node->op};
    if (strcmp(attr->name, "to") == 0 || strcmp(attr->name, "spatial") == 0 || node->op == OP_VARIABLE ||
        node->op == OP_VAR_HANDLE)
        return true;
    if (attr->kind == ATTR_INTS)
        return ints_all_equal(attr->ints, strcmp(attr->name, "dilations") == 0);
    if (attr->kind == ATTR_STRING)
        return attr_is(&blank, attr->name, attr->string);
    return attr->kind != ATTR_TENSOR && strcmp(attr->name, "end") != 0 &&
           (float)attr_float(node, attr->name) == (float)attr_float(&blank, attr->name);
}

bool tf_write_attributes(const Writing *writing, const Spelling *spelling)
{
    EACH (attr, writing->node->attrs)
        if (!binds(spelling, attr->name, false) && !goes_without_saying(writing->node, attr))
            return false;
    for (const Binding *b = spelling->bindings; b->kind != BIND_END; b++)
        if (!codecs[b->kind].write(writing, b))
            return false;
    return true;
}
