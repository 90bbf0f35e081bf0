/* The bindings that depend on where the channels are. */
#include "formats/tensorflow/bindings.h"

#include "graph/perm.h"

#include <math.h>
#include <string.h>

/* The binding's number is that of the spatial axes; 0 for any number under the 2-D names, and -1 for 2 or 3.
 */
static const char *const data_formats[2][2] = {{"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}};

bool tf_read_layout(const Reading *r, const Binding *b)
{
    const char *format = tf_stated_string(r, b->theirs, data_formats[b->number == 3][true]);
    for (int i = 0; format && i < 4; i++) {
        int spatial = 2 + i / 2;
        if (strcmp(format, data_formats[i / 2][i % 2]) != 0 ||
            (b->number >= 0 && spatial != fmax(b->number, 2)))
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

bool tf_write_layout(const Writing *w, const Binding *b)
{
    int spatial = b->number == 0 ? 2 : spatial_axes(w->node);
    bool last = attr_is(w->node, b->ours, "nhwc");
    if (b->number > 0 ? spatial != b->number : spatial != 2 && spatial != 3)
        return false;
    if (!b->theirs)
        return last || !op_is(w->node->op, BY_LAYOUT);
    return tf_put(w, b->theirs, tf_value_string(data_formats[spatial - 2][last], w->arena),
                  last && (spatial == 2 || b->number == 3));
}

static int first_spatial_axis(const Node *node)
{
    return !op_is(node->op, BY_LAYOUT) || node_is_channels_last(node) ? 1 : 2;
}

/* Their list has `width` entries for every axis. All but those of the spatial axes must be `neutral`. */
static bool spatial_entries(const Node *node, const Tf__ListValue *list, int width, int neutral,
                            int64_t *entries)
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

bool ints_all_equal(Ints entries, int64_t number)
{
    for (int i = 0; i < entries.count; i++)
        if (entries.at[i] != number)
            return false;
    return true;
}

/* Strides or dilations; optional if the binding's number says so. */
bool tf_read_spatial(const Reading *r, const Binding *b)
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

bool tf_write_spatial(const Writing *w, const Binding *b)
{
    Ints entries = attr_ints(w->node, b->ours);
    return tf_put(w, b->theirs, entries_for_all_axes(w, entries, 1, 1), ints_all_equal(entries, 1));
}

/* SAME or VALID, and EXPLICIT where the binding names it. */
bool tf_read_padding(const Reading *r, const Binding *b)
{
    const char *padding = tf_stated_string(r, b->theirs, NULL);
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

bool tf_write_padding(const Writing *w, const Binding *b)
{
    Ints pads = attr_ints(w->node, "pads");
    bool same = attr_is(w->node, b->ours, "same_upper"), padded = !same && !ints_all_equal(pads, 0);
    if (attr_is(w->node, b->ours, "same_lower") || (padded && !b->word))
        return false;
    if (b->word)
        tf_put(w, "explicit_paddings", padded ? entries_for_all_axes(w, pads, 2, 0) : tf_value_list(w->arena),
               !padded);
    return tf_put(w, b->theirs, tf_value_string(same ? "SAME" : padded ? b->word : "VALID", w->arena), false);
}

/* A permutation, as the letters of the axes before and after it. */
bool tf_read_formats(const Reading *r, const Binding *b)
{
    const char *from = tf_stated_string(r, "src_format", "NHWC"),
               *to = tf_stated_string(r, "dst_format", "NCHW");
    int64_t axes[5];
    int rank = from && to && strlen(from) == strlen(to) ? (int)strnlen(from, 6) : 0;
    if (rank != 4 && rank != 5)
        return false;
    for (int i = 0; i < rank; i++)
        axes[i] = strchr(from, to[i]) ? strchr(from, to[i]) - from : -1;
    Perm perm;
    return perm_from_ints(&perm, axes, rank) && (attr_set_ints(r->node, b->ours, rank, axes), true);
}

bool tf_write_formats(const Writing *w, const Binding *b)
{
    Ints axes = attr_ints(w->node, b->ours);
    Perm perm;
    if ((axes.count != 4 && axes.count != 5) || !perm_from_ints(&perm, axes.at, axes.count))
        return false;
    const char *from = tf_string(TF_ATTR(w->def, "src_format"), w->arena);
    if (!from || strlen(from) != (size_t)perm.rank)
        from = data_formats[perm.rank - 4][!perms_equal(perm, perm_to_channels_last(perm.rank))];
    char *to = NEW_ARRAY(w->arena, char, perm.rank + 1);
    for (int i = 0; i < perm.rank; i++)
        to[i] = from[perm.axis[i]];
    return tf_put(w, "src_format", tf_value_string(from, w->arena), false) &&
           tf_put(w, "dst_format", tf_value_string(to, w->arena), false);
}
