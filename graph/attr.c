#include "graph/ir.h"
#include "graph/number.h"

#include <stdlib.h>
#include <string.h>

const Attr *attr_find(const Node *node, const char *name)
{
    EACH (attr, node->attrs)
        if (strcmp(attr->name, name) == 0)
            return attr;
    return NULL;
}

static const Attr *find_of_kind(const Node *node, const char *name, AttrKind kind)
{
    const Attr *attr = attr_find(node, name);
    return attr && attr->kind == kind ? attr : NULL;
}

/* Empty, or starting with a space, when the row gives none. */
static const char *default_of(const Node *node, const char *name)
{
    const char *text = op_attribute_default(node->op, name);
    return text && *text != ' ' ? text : "";
}

int64_t attr_int(const Node *node, const char *name)
{
    const Attr *attr = find_of_kind(node, name, ATTR_INT);
    return attr ? attr->integer : strtoll(default_of(node, name), NULL, 10);
}

double attr_float(const Node *node, const char *name)
{
    const Attr *attr = attr_find(node, name);
    if (attr && (attr->kind == ATTR_FLOAT || attr->kind == ATTR_INT))
        return attr->kind == ATTR_FLOAT ? attr->real : (double)attr->integer;
    return number_parse(default_of(node, name), NULL);
}

const char *attr_string(const Node *node, const char *name)
{
    const Attr *attr = find_of_kind(node, name, ATTR_STRING);
    return attr ? attr->string : "";
}

bool attr_is(const Node *node, const char *name, const char *word)
{
    const Attr *attr = find_of_kind(node, name, ATTR_STRING);
    if (attr)
        return strcmp(attr->string, word) == 0;
    const char *text = default_of(node, name);
    return strcspn(text, " ") == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

DType attr_dtype(const Node *node, const char *name)
{
    for (DType dtype = 0; dtype < DT_COUNT; dtype++)
        if (attr_is(node, name, dtype_name(dtype)))
            return dtype;
    return DT_UNKNOWN;
}

Ints attr_ints(const Node *node, const char *name)
{
    const Attr *attr = find_of_kind(node, name, ATTR_INTS);
    return attr ? attr->ints : (Ints){0};
}

const Tensor *attr_tensor(const Node *node, const char *name)
{
    const Attr *attr = find_of_kind(node, name, ATTR_TENSOR);
    return attr ? attr->tensor : NULL;
}

bool attrs_equal(const Attr *a, const Attr *b)
{
    if (!b || a->kind != b->kind)
        return false;
    switch (a->kind) {
    case ATTR_STRING: return strcmp(a->string, b->string) == 0;
    case ATTR_INTS:
        return a->ints.count == b->ints.count &&
               (a->ints.count == 0 || memcmp(a->ints.at, b->ints.at, a->ints.count * sizeof(int64_t)) == 0);
    case ATTR_TENSOR: return tensors_identical(a->tensor, b->tensor);
    default: return a->integer == b->integer;
    }
}

void attr_set(Node *node, Attr attr)
{
    node_mark_edited(node);
    Attr *old = (Attr *)attr_find(node, attr.name);
    if (old)
        *old = attr;
    else
        PUSH(node_arena(node), node->attrs, attr);
}

void attr_set_int(Node *node, const char *name, int64_t value)
{
    attr_set(node, (Attr){name, ATTR_INT, .integer = value});
}

void attr_set_float(Node *node, const char *name, double value)
{
    attr_set(node, (Attr){name, ATTR_FLOAT, .real = value});
}

void attr_set_string(Node *node, const char *name, const char *value)
{
    attr_set(node, (Attr){name, ATTR_STRING, .string = value});
}

void attr_set_ints(Node *node, const char *name, int count, const int64_t *values)
{
    const int64_t *copy = arena_copy(node_arena(node), values, count * sizeof *values);
    attr_set(node, (Attr){name, ATTR_INTS, .ints = {copy, count}});
}

void attr_set_tensor(Node *node, const char *name, const Tensor *value)
{
    attr_set(node, (Attr){name, ATTR_TENSOR, .tensor = value});
}

bool node_is_channels_last(const Node *node)
{
    return attr_is(node, "layout", "nhwc");
}
