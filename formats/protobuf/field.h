/* A message's fields, reached through their descriptors. */
#ifndef FORMATS_PROTOBUF_FIELD_H
#define FORMATS_PROTOBUF_FIELD_H

#include "formats/protobuf/wire.h"

#include <protobuf-c/protobuf-c.h>

typedef ProtobufCFieldDescriptor Field;

enum { MAX_MESSAGE_DEPTH = 256 }; /* room for MAX_NESTING bodies of three messages each */

/* Counts one more message within one of kind `owner`, and within the file. Fails past graph/limits.h. */
Status count_message(int *in_owner, int *in_file, const ProtobufCMessageDescriptor *owner, Error *err);

static inline bool field_is_repeated(const Field *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED;
}

bool field_is_unsigned(const Field *field);
size_t field_size(const Field *field);        /* of one element in memory */
WireType field_wire_type(const Field *field); /* of one element, unless packed */

/* How many elements would be written, and where the first one is. */
size_t field_count(const ProtobufCMessage *message, const Field *field);
void *field_elements(const ProtobufCMessage *message, const Field *field);

/* Marks the field as set, or appends to it, and gives the element to fill. A repeated field must have got all
 * of its elements this way. */
void *field_add(ProtobufCMessage *message, const Field *field, Arena *arena);

/* The member that is set of the field's oneof, or NULL. */
const Field *field_chosen(const ProtobufCMessage *message, const Field *field);

#endif
