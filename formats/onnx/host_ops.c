#include "formats/onnx/host_ops.h"

#include "graph/host_op.h"

static bool read_attribute(Attr *attr, const Onnx__Attribute *attribute, Arena *arena)
{
    switch (attribute ? attribute->kind : 0) {
    case HOLDS_INT: *attr = (Attr){.kind = ATTR_INT, .integer = attribute->integer}; break;
    case HOLDS_FLOAT: *attr = (Attr){.kind = ATTR_FLOAT, .real = attribute->real}; break;
    case HOLDS_INTS:
        *attr = (Attr){.kind = ATTR_INTS, .ints = {attribute->integers, (int)attribute->n_integers}};
        break;
    case HOLDS_FLOATS:
        *attr = (Attr){.kind = ATTR_TENSOR, .tensor = attribute_floats(attribute, arena)};
        break;
    case HOLDS_STRING:
        *attr = (Attr){
            .kind = ATTR_STRING,
            .string = arena_string(arena, or_empty((char *)attribute->string.data), attribute->string.len)};
        break;
    case HOLDS_TENSOR:
        *attr = (Attr){.kind = ATTR_TENSOR};
        return attribute->tensor && !attribute->tensor->n_external &&
               tensor_of_record(&attr->tensor, attribute->tensor, arena, &(Error){0}) == GOPT_OK &&
               attr->tensor;
    default: return false;
    }
    return true;
}

void onnx_read_attributes(Node *node)
{
    const Onnx__Node *record = node->record;
    for (size_t i = 0; RECORD_IS(record, node) && i < record->n_attributes; i++) {
        Attr attr;
        const char *name = attribute_in_ir(node, or_empty(record->attributes[i]->name));
        if (attr_find(node, name) || !read_attribute(&attr, record->attributes[i], node_arena(node)))
            continue;
        attr.name = name;
        PUSH(node_arena(node), node->attrs, attr);
    }
}

/* A vector of f32 is a list of floats, unless the file had a tensor there. */
static Onnx__Attribute *spell_attribute(const Attr *attr, const char *name, const Onnx__Attribute *old,
                                        Arena *arena)
{
    static const int kinds[] = {[ATTR_INT] = HOLDS_INT,
                                [ATTR_FLOAT] = HOLDS_FLOAT,
                                [ATTR_STRING] = HOLDS_STRING,
                                [ATTR_INTS] = HOLDS_INTS,
                                [ATTR_TENSOR] = HOLDS_TENSOR};
    Onnx__Attribute *attribute = record_new_attribute(arena, name, kinds[attr->kind]);
    if ((attribute->has_integer = attr->kind == ATTR_INT)) {
        attribute->integer = attr->integer;
    } else if ((attribute->has_real = attr->kind == ATTR_FLOAT)) {
        attribute->real = (float)attr->real;
    } else if ((attribute->has_string = attr->kind == ATTR_STRING)) {
        attribute->string = (ProtobufCBinaryData){strlen(attr->string), (uint8_t *)attr->string};
    } else if (attr->kind == ATTR_INTS) {
        SET_REPEATED(attribute, integers, ((struct {
                         int64_t *at;
                         int count;
                     }){(int64_t *)attr->ints.at, attr->ints.count}));
    } else if (attr->tensor->type.dtype == DT_F32 && attr->tensor->type.rank == 1 && !(old && old->tensor)) {
        attribute->kind = HOLDS_FLOATS;
        attribute->reals = tensor_copy(arena, attr->tensor)->data;
        attribute->n_reals = tensor_count(attr->tensor);
    } else {
        attribute->tensor = record_of_tensor(attr->tensor, NULL, arena);
    }
    return attribute;
}

static void name_op(Writer *writer, const Node *node, Onnx__Node *record)
{
    const char *kind = node_kind(node), *dot = strrchr(kind, '.');
    record->type = (char *)(dot ? dot + 1 : kind);
    if (dot) {
        record->domain = arena_string(writer->arena, kind, dot - kind);
        PUSH(writer->arena, writer->domains, record->domain);
    }
}

void onnx_write_attributes(Writer *writer, const Node *node, Onnx__Node *record)
{
    Arena *arena = writer->arena;
    LIST(Onnx__Attribute *) attributes = {0};
    if (!node->record)
        name_op(writer, node, record);
    for (size_t i = 0; i < record->n_attributes; i++)
        PUSH(arena, attributes, record->attributes[i]);
    EACH (attr, node->attrs) {
        const char *name = attribute_in_file(node, attr->name);
        const Onnx__Attribute *old = name ? record_attribute(record, name) : NULL;
        Attr was;
        if (!name || (read_attribute(&was, old, arena) && attrs_equal(&was, attr)))
            continue;
        Onnx__Attribute *new = spell_attribute(attr, name, old, arena);
        EACH (place, attributes)
            *place = *place == old ? new : *place;
        if (!old)
            PUSH(arena, attributes, new);
    }
    SET_REPEATED(record, attributes, attributes);
}
