#include "formats/protobuf/field.h"

#include "graph/limits.h"

#include <string.h>

#define MEMBER(T, message, offset) ((T *)((char *)(message) + (offset)))

static const struct {
    size_t size;
    WireType wire;
    bool is_unsigned;
} types[] = {
    [PROTOBUF_C_TYPE_INT32] = {4, WIRE_VARINT},
    [PROTOBUF_C_TYPE_SINT32] = {4, WIRE_VARINT},
    [PROTOBUF_C_TYPE_UINT32] = {4, WIRE_VARINT, true},
    [PROTOBUF_C_TYPE_ENUM] = {4, WIRE_VARINT},
    [PROTOBUF_C_TYPE_INT64] = {8, WIRE_VARINT},
    [PROTOBUF_C_TYPE_SINT64] = {8, WIRE_VARINT},
    [PROTOBUF_C_TYPE_UINT64] = {8, WIRE_VARINT, true},
    [PROTOBUF_C_TYPE_BOOL] = {sizeof(protobuf_c_boolean), WIRE_VARINT},
    [PROTOBUF_C_TYPE_SFIXED32] = {4, WIRE_FIXED32},
    [PROTOBUF_C_TYPE_FIXED32] = {4, WIRE_FIXED32, true},
    [PROTOBUF_C_TYPE_FLOAT] = {4, WIRE_FIXED32},
    [PROTOBUF_C_TYPE_SFIXED64] = {8, WIRE_FIXED64},
    [PROTOBUF_C_TYPE_FIXED64] = {8, WIRE_FIXED64, true},
    [PROTOBUF_C_TYPE_DOUBLE] = {8, WIRE_FIXED64},
    [PROTOBUF_C_TYPE_STRING] = {sizeof(char *), WIRE_SIZED},
    [PROTOBUF_C_TYPE_BYTES] = {sizeof(ProtobufCBinaryData), WIRE_SIZED},
    [PROTOBUF_C_TYPE_MESSAGE] = {sizeof(void *), WIRE_SIZED},
};

bool field_is_unsigned(const Field *field)
{
    return types[field->type].is_unsigned;
}

size_t field_size(const Field *field)
{
    return types[field->type].size;
}

WireType field_wire_type(const Field *field)
{
    return types[field->type].wire;
}

static bool field_is_in_oneof(const Field *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

const Field *field_chosen(const ProtobufCMessage *message, const Field *field)
{
    if (!field_is_in_oneof(field))
        return NULL;
    return protobuf_c_message_descriptor_get_field(message->descriptor,
                                                   *MEMBER(uint32_t, message, field->quantifier_offset));
}

/* Without a flag, as in proto3, a field is set when it is not zero or empty. */
static bool holds_something(const Field *field, const void *element)
{
    if (field->type == PROTOBUF_C_TYPE_STRING) {
        const char *string = *(char *const *)element;
        return string && (field->label == PROTOBUF_C_LABEL_NONE ? *string : string != field->default_value);
    }
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return ((const ProtobufCBinaryData *)element)->len;
    return little_endian(element, (int)field_size(field)) != 0;
}

size_t field_count(const ProtobufCMessage *message, const Field *field)
{
    if (field_is_repeated(field))
        return *MEMBER(size_t, message, field->quantifier_offset);
    if (field_is_in_oneof(field))
        return *MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    if (field->quantifier_offset)
        return *MEMBER(protobuf_c_boolean, message, field->quantifier_offset) != 0;
    return field->label == PROTOBUF_C_LABEL_REQUIRED ||
           holds_something(field, field_elements(message, field));
}

void *field_elements(const ProtobufCMessage *message, const Field *field)
{
    void **member = MEMBER(void *, message, field->offset);
    return field_is_repeated(field) ? *member : member;
}

void *field_add(ProtobufCMessage *message, const Field *field, Arena *arena)
{
    if (!field_is_repeated(field)) {
        if (field->quantifier_offset)
            *MEMBER(uint32_t, message, field->quantifier_offset) = field_is_in_oneof(field) ? field->id : 1;
        return field_elements(message, field);
    }

    char **elements = MEMBER(char *, message, field->offset);
    size_t count = (*MEMBER(size_t, message, field->quantifier_offset))++, size = field_size(field);
    if ((count & (count - 1)) == 0) { /* the room is the next power of two */
        char *grown = arena_alloc(arena, count ? 2 * count : 1, size);
        if (count)
            memcpy(grown, *elements, count * size);
        *elements = grown;
    }
    return *elements + count * size;
}

Status count_message(int *in_owner, int *in_file, const ProtobufCMessageDescriptor *owner, Error *err)
{
    if (++*in_owner > MAX_NODES)
        return FAIL(err, GOPT_INVALID, "a '%s' has more than %d nodes or other parts, which is the limit",
                    owner->short_name, MAX_NODES);
    if (++*in_file > MAX_MESSAGES)
        return FAIL(err, GOPT_INVALID, "it has more than %d messages, which is the limit", MAX_MESSAGES);
    return GOPT_OK;
}
