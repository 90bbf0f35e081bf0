/* Protobuf's wire format, read without a schema. */
#ifndef FORMATS_PROTOBUF_WIRE_H
#define FORMATS_PROTOBUF_WIRE_H

#include "formats/file.h"

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2, WIRE_FIXED32 = 5 } WireType;
typedef enum { WIRE_WHOLE, WIRE_CUT_SHORT, WIRE_MALFORMED } WireState;

typedef struct {
    uint32_t number; /* 0 if even the tag is bad */
    WireType type;
    uint64_t value; /* a varint's; otherwise the size that the payload should have */
    Bytes tag;
    Bytes payload; /* as much of it as there is */
} WireField;

/* Each takes what it reads off the front of `rest`. */
Bytes bytes_take(Bytes *rest, uint64_t size); /* or as many as there are */
WireState wire_varint(Bytes *rest, uint64_t *value);
WireState wire_field(Bytes *rest, WireField *field);

/* The first field with this number, even if it is cut short. Its number is 0 if there is none. */
WireField wire_find(Bytes message, uint32_t number);

uint64_t little_endian(const uint8_t *bytes, int size);

#endif
