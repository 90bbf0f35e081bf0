#include "formats/protobuf/wire.h"

Bytes bytes_take(Bytes *rest, uint64_t size)
{
    Bytes front = {rest->data, size < rest->size ? size : rest->size};
    if (front.size)
        *rest = (Bytes){rest->data + front.size, rest->size - front.size};
    return front;
}

uint64_t little_endian(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

WireState wire_varint(Bytes *rest, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < 10; i++) {
        if (i == rest->size)
            return WIRE_CUT_SHORT;
        *value |= (uint64_t)(rest->data[i] & 0x7f) << 7 * i;
        if (rest->data[i] < 0x80) {
            bytes_take(rest, i + 1);
            return WIRE_WHOLE;
        }
    }
    return WIRE_MALFORMED;
}

WireState wire_field(Bytes *rest, WireField *field)
{
    *field = (WireField){.tag = *rest};
    uint64_t tag;
    WireState state = wire_varint(rest, &tag);
    if (state != WIRE_WHOLE)
        return state;
    field->tag.size -= rest->size;
    if (tag < 8 || tag > UINT32_MAX || field->tag.size > 5)
        return WIRE_MALFORMED;

    field->type = (WireType)(tag & 7);
    if (field->type == WIRE_VARINT || field->type == WIRE_SIZED)
        state = wire_varint(rest, &field->value);
    else if (field->type == WIRE_FIXED32 || field->type == WIRE_FIXED64)
        field->value = field->type == WIRE_FIXED32 ? 4 : 8;
    else
        return WIRE_MALFORMED;
    field->number = (uint32_t)(tag >> 3);
    if (state != WIRE_WHOLE || field->type == WIRE_VARINT)
        return state;

    field->payload = bytes_take(rest, field->value);
    return field->payload.size == field->value ? WIRE_WHOLE : WIRE_CUT_SHORT;
}

WireField wire_find(Bytes message, uint32_t number)
{
    for (WireState state = WIRE_WHOLE; message.size && state == WIRE_WHOLE;) {
        WireField field;
        state = wire_field(&message, &field);
        if (field.number == number)
            return field;
    }
    return (WireField){0};
}
