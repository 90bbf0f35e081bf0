#include "formats/tensorflow/host_ops.h"

#include "graph/host_op.h"

#include <string.h>

static bool read_attribute(Attr *attr, const Tf__AttrValue *value, Arena *arena)
{
    const Tf__ListValue *list = tf_list(value);
    if (TF_HOLDS(value, I) || TF_HOLDS(value, B))
        *attr = (Attr){.kind = ATTR_INT, .integer = TF_HOLDS(value, I) ? value->i : value->b};
    else if (TF_HOLDS(value, F))
        *attr = (Attr){.kind = ATTR_FLOAT, .real = value->f};
    else if (TF_HOLDS(value, S))
        *attr = (Attr){.kind = ATTR_STRING, .string = tf_string(value, arena)};
    else if (TF_HOLDS(value, TYPE) && dtype_size(dtype_from_tensorflow(value->type)))
        *attr = (Attr){.kind = ATTR_STRING, .string = dtype_name(dtype_from_tensorflow(value->type))};
    else if (list->n_i > 0)
        *attr = (Attr){.kind = ATTR_INTS, .ints = {list->i, (int)list->n_i}};
    else if (list->n_f > 0)
        *attr = (Attr){.kind = ATTR_TENSOR,
                       .tensor = tensor_view(arena, TYPE_OF(DT_F32, (Dim)list->n_f), list->f)};
    else
        return false;
    return true;
}

void tf_read_host_attributes(Node *node)
{
    const Tf__NodeDef *def = node->record;
    for (size_t i = 0; def && i < def->n_attr; i++) {
        Attr attr;
        const char *key = def->attr[i]->key, *name = attribute_in_ir(node, key);
        if (*key == '_' || attr_find(node, name) ||
            !read_attribute(&attr, TF_ATTR(def, key), node_arena(node)))
            continue;
        attr.name = name;
        PUSH(node_arena(node), node->attrs, attr);
    }
}

/* The IR has neither bools nor types among its attributes, so they are words, unless the file had a string.
 */
static Tf__AttrValue *spell_word(const char *word, const Tf__AttrValue *old, Arena *arena)
{
    if (!TF_HOLDS(old, S) && dtype_size(dtype_named(word)))
        return tf_value_type(dtype_to_tensorflow(dtype_named(word)), arena);
    if (!TF_HOLDS(old, S) && (strcmp(word, "true") == 0 || strcmp(word, "false") == 0))
        return tf_value_bool(*word == 't', arena);
    return tf_value_string(word, arena);
}

static Tf__AttrValue *spell_tensor(const Tensor *tensor, Arena *arena)
{
    if (tensor->type.dtype == DT_BOOL && tensor->type.rank == 0)
        return tf_value_bool(tensor_int(tensor, 0), arena);
    if (tensor->type.dtype != DT_F32 || tensor->type.rank != 1)
        return tf_value_tensor(tensor, arena);
    Tf__AttrValue *value = tf_value_list(arena);
    value->list->f = tensor_copy(arena, tensor)->data;
    value->list->n_f = tensor_count(tensor);
    return value;
}

static Tf__AttrValue *spell_attribute(const Attr *attr, const Tf__AttrValue *old, Arena *arena)
{
    switch (attr->kind) {
    case ATTR_INT:
        return TF_HOLDS(old, B) ? tf_value_bool(attr->integer, arena) : tf_value_int(attr->integer, arena);
    case ATTR_FLOAT: return tf_value_float(attr->real, arena);
    case ATTR_STRING: return spell_word(attr->string, old, arena);
    case ATTR_INTS: return tf_value_ints(attr->ints.at, attr->ints.count, arena);
    default: return spell_tensor(attr->tensor, arena);
    }
}

void tf_write_host_attributes(const Node *node, Tf__NodeDef *def, Arena *arena)
{
    def->op = (char *)node_kind(node);
    EACH (attr, node->attrs) {
        const char *name = attribute_in_file(node, attr->name);
        const Tf__AttrValue *old = name ? TF_ATTR(def, name) : NULL;
        Attr was;
        if (name && !(read_attribute(&was, old, arena) && attrs_equal(&was, attr)))
            tf_set(ATTRS_OF(def), name, spell_attribute(attr, old, arena), arena);
    }
}
