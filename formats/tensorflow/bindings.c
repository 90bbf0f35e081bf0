/* Each kind of binding, read and written. Either way the answer is false if the meaning would not be kept. */
#include "formats/tensorflow/spelling.h"

#include "graph/perm.h"

#include <math.h>
#include <string.h>

/* An attribute that the record left to its default stays out while it has that value, for older consumers. */
static bool put(const Writing *w, const char *name, const Tf__AttrValue *value, bool is_default)
{
    if (!is_default || !w->as_read || TF_ATTR(w->def, name))
        tf_set(ATTRS_OF(w->def), name, value, w->arena);
    return true;
}

static const char *their_string(const Reading *r, const char *name, const char *otherwise)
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

static bool put_int(const Writing *w, const Binding *b, int64_t number)
{
    return put(w, b->theirs, tf_value_int(number, w->arena), (double)number == b->number);
}

static bool put_float(const Writing *w, const Binding *b, double number)
{
    return put(w, b->theirs, tf_value_float(number, w->arena), (float)number == b->number);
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
    bool flag = attr_int(w->node, b->ours);
    return put(w, b->theirs, tf_value_bool(flag, w->arena), flag == b->number);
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
    const char *text = their_string(r, b->theirs, NULL);
    return text && (attr_set_string(r->node, b->ours, text), true);
}

static bool write_text(const Writing *w, const Binding *b)
{
    return put(w, b->theirs, tf_value_string(attr_string(w->node, b->ours), w->arena), false);
}

/* Each of the binding's words in turn, as they spell it and as we do. */
static bool next_word(const char **words, const char **theirs, const char **ours, Arena *arena)
{
    size_t length = strcspn(*words, " ");
    char *lower = arena_string(arena, *words, length);
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)(lower[i] - 'A' + 'a');
    *theirs = arena_string(arena, *words, length);
    *ours = lower;
    *words += length + ((*words)[length] == ' ');
    return length > 0;
}

static bool read_lower_case(const Reading *r, const Binding *b)
{
    const char *text = their_string(r, b->theirs, NULL), *words = b->word, *theirs, *ours;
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
            return put(w, b->theirs, tf_value_string(theirs, w->arena), false);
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
    return put(w, b->theirs, tf_value_ints(numbers, count, w->arena), count == 0);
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
    int64_t number;
    if (!b->word)
        return their_int(r, b, &number) && number == (int64_t)b->number;
    const char *text = their_string(r, b->theirs, b->word);
    return text && strcmp(text, b->word) == 0;
}

/* The binding's number is that of the spatial axes; 0 for any number under the 2-D names, and -1 for 2 or 3. */
static const char *const data_formats[2][2] = {{"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}};

static bool read_layout(const Reading *r, const Binding *b)
{
    const char *format = their_string(r, b->theirs, data_formats[b->number == 3][true]);
    for (int i = 0; format && i < 4; i++) {
        int spatial = 2 + i / 2;
        if (strcmp(format, data_formats[i / 2][i % 2]) != 0 || (b->number >= 0 && spatial != fmax(b->number, 2)))
            continue;
        attr_set_string(r->node, b->ours, i % 2 ? "nhwc" : "nchw");
        if (op_has_attribute(r->node->op, "spatial"))
            attr_set_int(r->node, "spatial", spatial);
        return true;
    }
    return false;
}

static int spatial_axes(const Node *node)
{
    if (attr_find(node, "spatial") && attr_int(node, "spatial") > 0)
        return attr_int(node, "spatial") < MAX_RANK ? (int)attr_int(node, "spatial") : MAX_RANK;
    int rank = node_operand(node, 0)->fact.type.rank;
    if (rank == RANK_UNKNOWN)
        rank = node_result(node, 0)->fact.type.rank;
    return rank == RANK_UNKNOWN ? 2 : rank - 2;
}

static bool write_layout(const Writing *w, const Binding *b)
{
    int spatial = b->number == 0 ? 2 : spatial_axes(w->node);
    bool last = attr_is(w->node, b->ours, "nhwc");
    if (b->number > 0 ? spatial != b->number : spatial != 2 && spatial != 3)
        return false;
    if (!b->theirs)
        return last || !op_is(w->node->op, BY_LAYOUT);
    return put(w, b->theirs, tf_value_string(data_formats[spatial - 2][last], w->arena),
               last && (spatial == 2 || b->number == 3));
}

static int first_spatial_axis(const Node *node)
{
    return !op_is(node->op, BY_LAYOUT) || node_is_channels_last(node) ? 1 : 2;
}

/* Their list has `width` entries for every axis. All but those of the spatial axes must be `neutral`. */
static bool spatial_entries(const Node *node, const Tf__ListValue *list, int width, int neutral, int64_t *entries)
{
    int spatial = spatial_axes(node), first = first_spatial_axis(node);
    if (list->n_i != (size_t)width * (spatial + 2))
        return false;
    for (int i = 0; i < (int)list->n_i; i++) {
        int axis = i / width - first;
        if (axis >= 0 && axis < spatial)
            entries[i % width * spatial + axis] = list->i[i];
        else if (list->i[i] != neutral)
            return false;
    }
    return true;
}

static Tf__AttrValue *entries_for_all_axes(const Writing *w, Ints entries, int width, int neutral)
{
    int spatial = spatial_axes(w->node), first = first_spatial_axis(w->node), count = width * (spatial + 2);
    int64_t all[2 * (MAX_RANK + 2)];
    for (int i = 0; i < count; i++) {
        int axis = i / width - first, at = i % width * spatial + axis;
        all[i] = axis >= 0 && axis < spatial && at < entries.count ? entries.at[at] : neutral;
    }
    return tf_value_ints(all, count, w->arena);
}

static bool all_equal(Ints entries, int64_t number)
{
    for (int i = 0; i < entries.count; i++)
        if (entries.at[i] != number)
            return false;
    return true;
}

/* Strides or dilations; optional if the binding's number says so. */
static bool read_spatial(const Reading *r, const Binding *b)
{
    const Tf__AttrValue *value = TF_ATTR(r->def, b->theirs);
    int64_t entries[MAX_RANK];
    if (!value)
        return !isnan(b->number);
    if (!spatial_entries(r->node, tf_list(value), 1, 1, entries))
        return false;
    attr_set_ints(r->node, b->ours, spatial_axes(r->node), entries);
    return true;
}

static bool write_spatial(const Writing *w, const Binding *b)
{
    Ints entries = attr_ints(w->node, b->ours);
    return put(w, b->theirs, entries_for_all_axes(w, entries, 1, 1), all_equal(entries, 1));
}

/* SAME or VALID, and EXPLICIT where the binding names it. */
static bool read_padding(const Reading *r, const Binding *b)
{
    const char *padding = their_string(r, b->theirs, NULL);
    int64_t pads[2 * MAX_RANK];
    if (!padding)
        return false;
    if (strcmp(padding, "SAME") == 0)
        return attr_set_string(r->node, b->ours, "same_upper"), true;
    if (!b->word || strcmp(padding, b->word) != 0)
        return strcmp(padding, "VALID") == 0;
    if (!spatial_entries(r->node, tf_list(TF_ATTR(r->def, "explicit_paddings")), 2, 0, pads))
        return false;
    attr_set_ints(r->node, "pads", 2 * spatial_axes(r->node), pads);
    return true;
}

static bool write_padding(const Writing *w, const Binding *b)
{
    Ints pads = attr_ints(w->node, "pads");
    bool same = attr_is(w->node, b->ours, "same_upper"), padded = !same && !all_equal(pads, 0);
    if (attr_is(w->node, b->ours, "same_lower") || (padded && !b->word))
        return false;
    if (b->word)
        put(w, "explicit_paddings", padded ? entries_for_all_axes(w, pads, 2, 0) : tf_value_list(w->arena), !padded);
    return put(w, b->theirs, tf_value_string(same ? "SAME" : padded ? b->word : "VALID", w->arena), false);
}

/* A permutation, as the letters of the axes before and after it. */
static bool read_formats(const Reading *r, const Binding *b)
{
    const char *from = their_string(r, "src_format", "NHWC"), *to = their_string(r, "dst_format", "NCHW");
    int64_t axes[5];
    int rank = from && to && strlen(from) == strlen(to) ? (int)strnlen(from, 6) : 0;
    if (rank != 4 && rank != 5)
        return false;
    for (int i = 0; i < rank; i++)
        axes[i] = strchr(from, to[i]) ? strchr(from, to[i]) - from : -1;
    Perm perm;
    return perm_from_ints(&perm, axes, rank) && (attr_set_ints(r->node, b->ours, rank, axes), true);
}

static bool write_formats(const Writing *w, const Binding *b)
{
    Ints axes = attr_ints(w->node, b->ours);
    Perm perm;
    if ((axes.count != 4 && axes.count != 5) || !perm_from_ints(&perm, axes.at, axes.count))
        return false;
    const char *from = data_formats[perm.rank - 4][!perms_equal(perm, perm_to_channels_last(perm.rank))];
    char *to = NEW_ARRAY(w->arena, char, perm.rank + 1);
    for (int i = 0; i < perm.rank; i++)
        to[i] = from[perm.axis[i]];
    return put(w, "src_format", tf_value_string(from, w->arena), false) &&
           put(w, "dst_format", tf_value_string(to, w->arena), false);
}

static bool write_tensor(const Writing *w, const Binding *b)
{
    return put(w, b->theirs, tf_value_tensor(node_result(w->node, 0)->fact.constant, w->arena), false);
}

/* The importer gives a placeholder its type, since an opaque one needs it too. */
static bool write_shape(const Writing *w, const Binding *b)
{
    const Value *result = node_result(w->node, 0);
    return put(w, b->theirs, tf_value_shape(result->declared ? result->declared : &result->fact.type, w->arena), false);
}

static bool read_variable(const Reading *r, const Binding *b)
{
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    const char *name = their_string(r, b->theirs, ""), *container = their_string(r, "container", "");
    const Tf__AttrValue *dtype = TF_ATTR(r->def, "dtype"), *shape = TF_ATTR(r->def, "shape");
    if (!name || !container || !TF_HOLDS(dtype, TYPE) || !dtype_size(dtype_from_tensorflow(dtype->type)))
        return false;
    if (!*name || strcmp(name, anonymous) == 0)
        name = r->def->name;
    attr_set_string(r->node, b->ours, *container ? arena_printf(r->arena, "%s/%s", container, name) : name);
    if (r->node->op != OP_VAR_HANDLE)
        return true;
    Type type = type_from_shape(dtype_from_tensorflow(dtype->type), TF_HOLDS(shape, SHAPE) ? shape->shape : NULL);
    attr_set_tensor(r->node, "like", tensor_new(r->arena, TYPE_OF(type.dtype, 0)));
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = dim_is_number(type.dims[axis]) ? type.dims[axis] : -1;
    if (shape && type.rank != RANK_UNKNOWN)
        attr_set_ints(r->node, "shape", type.rank, type.dims);
    return true;
}

/* A variable's value is not part of a GraphDef, so only one that came from a file can be written. */
static bool write_variable(const Writing *w, const Binding *b)
{
    (void)b;
    return w->as_read;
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
    bool (*read)(const Reading *r, const Binding *b);
    bool (*write)(const Writing *w, const Binding *b);
} codecs[] = {
    [BIND_FLAG] = {read_int, write_flag},
    [BIND_INT] = {read_int, write_int},
    [BIND_FLOAT] = {read_float, write_float},
    [BIND_TEXT] = {read_text, write_text},
    [BIND_LOWER_CASE] = {read_lower_case, write_lower_case},
    [BIND_INT_OPERAND] = {read_int_operand, write_int_operand},
    [BIND_INTS_OPERAND] = {read_ints_operand, write_ints_operand},
    [BIND_AXIS] = {read_axis, write_axis},
    [BIND_IS] = {read_is, write_is},
    [BIND_HINT] = {read_is, write_nothing},
    [BIND_ONLY] = {read_only, write_nothing},
    [BIND_CLAIM] = {read_nothing, write_nothing},
    [BIND_LAYOUT] = {read_layout, write_layout},
    [BIND_PADDING] = {read_padding, write_padding},
    [BIND_SPATIAL] = {read_spatial, write_spatial},
    [BIND_MOMENTUM] = {read_momentum, write_momentum},
    [BIND_RADIUS] = {read_radius, write_radius},
    [BIND_FORMATS] = {read_formats, write_formats},
    [BIND_TENSOR] = {read_nothing, write_tensor},
    [BIND_SHAPE] = {read_nothing, write_shape},
    [BIND_VARIABLE] = {read_variable, write_variable},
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
        return all_equal(attr->ints, strcmp(attr->name, "dilations") == 0);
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
